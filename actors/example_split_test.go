package actors_test

import (
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

type (
	Offer   struct{ Percent int }
	Offered struct{ Percent int }
	Buy     struct{ Euros int }
	Bought  struct{ Euros int }
	Ship    struct{}
	Shipped struct{}
)

func (Offer) MessageName() string   { return "offer.Offer" }
func (Offered) MessageName() string { return "offer.Offered" }
func (Buy) MessageName() string     { return "cart.Buy" }
func (Bought) MessageName() string  { return "cart.Bought" }
func (Ship) MessageName() string    { return "cart.Ship" }
func (Shipped) MessageName() string { return "cart.Shipped" }

type (
	Discount struct{ Percent int }
	Cart     struct{ Spent int }
	Parcels  struct{ Waiting int }
)

func (Discount) offer(d *actors.Decision, c Offer) error {
	d.Emit(Offered(c))
	return nil
}

func (s *Discount) offered(e Offered) { s.Percent = e.Percent }

var Offers = actors.Define("offer", actors.Decide(Discount.offer), actors.Apply((*Discount).offered)).ExpireAfter(time.Hour)

func (Cart) buy(d *actors.Decision, c Buy) error {
	discount := Offers.Read(d)                               // The offer with this cart's ID.
	d.Emit(Bought{c.Euros * (100 - discount.Percent) / 100}) // What was used goes into the event, which outlasts the offer.
	return nil
}

func (s *Cart) bought(e Bought) { s.Spent += e.Euros }

var Carts = actors.Define("cart", actors.Decide(Cart.buy), actors.Apply((*Cart).bought))

var ErrNothingToShip = messages.Reject("cart.nothing_to_ship", "nothing waits to be shipped")

func (p Parcels) ship(d *actors.Decision, _ Ship) error {
	if p.Waiting == 0 {
		return ErrNothingToShip
	}
	d.Emit(Shipped{})
	return nil
}

var Shipping = actors.Define("cart", actors.Decide(Parcels.ship), // The same name, so the same stream.
	actors.Apply(func(p *Parcels, _ Bought) { p.Waiting++ }), actors.Apply(func(p *Parcels, _ Shipped) { p.Waiting-- }))

var CartsAndShipping = actors.Share(Carts, Shipping)

func openWith(app ...messages.Definition) (context.Context, *runtime.Node, *runtime.ManualClock) {
	ctx, clock := context.Background(), runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	node, err := runtime.Open(ctx, app, runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock})
	if err != nil {
		panic(err)
	}
	return ctx, node, clock
}

// A cart also reads a second stream, its offer, which expires on its own.
func ExampleEntity_Read() {
	ctx, node, clock := openWith(Carts, Offers)
	defer node.Close() //nolint:errcheck // The store is in memory.

	_, err := node.Send(ctx, "c-1", Offer{Percent: 20})
	fmt.Println(err)
	fmt.Println(runtime.Ask[Bought](ctx, node, "c-1", Buy{Euros: 100}))
	clock.Advance(time.Hour)
	fmt.Println(runtime.Ask[Bought](ctx, node, "c-1", Buy{Euros: 100}))
	for r, err := range node.Forward(ctx, Offers.Stream("c-1"), 0) {
		fmt.Println(r.Seq, r.Type, err)
	}
	// Output:
	// <nil>
	// {80} <nil>
	// {100} <nil>
	// 2 baton.StreamExpired <nil>
}

// Selling and shipping have states and rules of their own, and one stream.
func ExampleShare() {
	ctx, node, _ := openWith(CartsAndShipping, Offers)
	defer node.Close() //nolint:errcheck // The store is in memory.

	for _, command := range []any{Ship{}, Buy{Euros: 30}, Buy{Euros: 12}, Ship{}} {
		receipt, err := node.Send(ctx, "c-1", command)
		fmt.Println(receipt.Seq, err)
	}
	fmt.Println(CartsAndShipping.Load(ctx, node, "c-1"))
	// Output:
	// 0 nothing waits to be shipped
	// 1 <nil>
	// 2 <nil>
	// 3 <nil>
	// {{42} {1}} 3 <nil>
}
