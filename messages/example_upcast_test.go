package messages_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

type PaidV1 struct{ Euros int64 }

type Paid struct {
	Cents    int64
	Currency string `baton:"required"`
	Method   string `baton:"default=card"`
}

func (PaidV1) MessageName() string { return "till.Paid" } // The old type keeps the stored name.
func (Paid) MessageName() string   { return "till.Paid2" }

func ExampleUpcast() {
	app := runtime.App{
		messages.Upcast(func(old PaidV1) Paid { return Paid{Cents: old.Euros * 100, Currency: "EUR", Method: "card"} }),
		messages.Downcast(func(e Paid) PaidV1 { return PaidV1{Euros: e.Cents / 100} }),
	}
	ctx, till := context.Background(), journal.Stream{Name: "till", ID: "1"}
	node, err := runtime.Open(ctx, app, runtime.Config{Dir: "data", FS: vfs.NewMem()})
	check(err)
	defer node.Close() //nolint:errcheck // The store is in memory.

	_, err = node.Publish(ctx, till, PaidV1{Euros: 3})
	check(err)
	for r, err := range node.Forward(ctx, till, 0) {
		check(err)
		older, err := node.OlderForms(r.Encoded)
		check(err)
		fmt.Printf("%s %s\n%s %s\n", r.Type, r.Data, older[0].Type, older[0].Data)
	}
	_, err = node.Publish(ctx, till, Paid{Cents: 250})
	fmt.Println(err)
	// Output:
	// till.Paid2 {"Cents":300,"Currency":"EUR","Method":"card"}
	// till.Paid {"Euros":3}
	// till.Paid2 lacks its required field Currency
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
