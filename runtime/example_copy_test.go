package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
)

type (
	PaidEuros struct{ Euros int }
	Paid      struct{ Cents int }
)

func (PaidEuros) MessageName() string { return "till.PaidEuros" }
func (Paid) MessageName() string      { return "till.Paid" }

// Amounts were stored in euros, and empty ones are of no use.
var inCents = repair.Define("in-cents",
	repair.Map(func(e PaidEuros) Paid { return Paid{Cents: 100 * e.Euros} }),
	repair.Drop(func(e Paid) bool { return e.Cents == 0 }),
)

func printTill(ctx context.Context, dir string) {
	node := exampleMust(runtime.Open(ctx, nil, runtime.Config{Dir: dir}))
	for r, err := range node.Forward(ctx, journal.Stream{Name: "till", ID: "t-1"}, 0) {
		fmt.Println(r.Seq, r.Type, string(exampleMust(r, err).Data))
	}
	exampleMust(0, node.Close())
}

func ExampleNode_Copy() {
	ctx, root := context.Background(), exampleMust(os.MkdirTemp("", "baton"))
	defer os.RemoveAll(root) //nolint:errcheck // It is only a temporary directory.
	old := exampleMust(runtime.Open(ctx, nil, runtime.Config{Dir: filepath.Join(root, "old")}))
	till := journal.Stream{Name: "till", ID: "t-1"}
	exampleMust(old.Submit(ctx, runtime.Event(till, PaidEuros{2}), runtime.Event(till, Paid{0}), runtime.Event(till, Paid{50})))

	done, err := old.Copy(ctx, runtime.CopyOptions{
		Operator: repair.Operator{Who: "ops", Why: "amounts in cents"},
		Dir:      filepath.Join(root, "new"), Partitions: 32, Transform: inCents,
	})
	fmt.Println(done.Changed, "changed,", done.Dropped, "dropped,", err)

	_, err = old.Publish(ctx, till, Paid{1})
	fmt.Println("moved:", errors.Is(err, runtime.ErrMoved))
	exampleMust(0, old.Close())
	printTill(ctx, filepath.Join(root, "new"))
	// Output:
	// 1 changed, 1 dropped, <nil>
	// moved: true
	// 1 till.Paid {"Cents":200}
	// 2 till.Paid {"Cents":50}
}

func ExampleImport() {
	ctx, dir := context.Background(), exampleMust(os.MkdirTemp("", "baton"))
	defer os.RemoveAll(dir) //nolint:errcheck // It is only a temporary directory.
	events := `{"stream":"till","id":"t-1","type":"till.Paid","data":{"Cents":250},"time":"2019-05-01T12:00:00+02:00"}`

	exampleMust(runtime.Import(ctx, strings.NewReader(events), runtime.ImportOptions{
		Operator: repair.Operator{Who: "ops", Why: "leaving the old store"}, Dir: dir,
	}))
	printTill(ctx, dir)
	// Output: 1 till.Paid {"Cents":250}
}
