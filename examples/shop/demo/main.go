// Demo runs orders on version 1 of fulfil, moves them to version 2 while their charges are open, and finishes them.
// What it prints is read back from the node. It fails if an order, a bag or a cent is unaccounted for.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/fulfil"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	out    io.Writer
	node   *runtime.Node
	clock  *runtime.ManualClock
	bank   *bank
	orders []order
}

// order is one that the demo has placed, each for a household of its own.
type order struct {
	id string
	*shoppb.PlaceOrder
}

func run(ctx context.Context, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "baton-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	d := &demo{out: out, clock: runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)), bank: newBank()}
	if d.node, err = runtime.Open(ctx, shop.App, runtime.Config{Dir: dir, Calls: d.bank.calls(), Clock: d.clock}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.node.Close()) }()

	for _, act := range []func(context.Context) error{d.begin, d.stall, d.preview, d.takeOver, d.finish, d.history, d.audit} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) begin(ctx context.Context) error {
	d.heading("Orders start on version 1, which reserves bags, charges, and confirms.")
	if err := d.node.Promote(ctx, fulfil.V1); err != nil { // A process that is new to a store starts on its highest version.
		return err
	}
	if err := d.place(ctx, "NL", 1200, 2400); err != nil {
		return err
	}
	return d.counts(ctx)
}

func (d *demo) stall(ctx context.Context) error {
	d.heading("The payment service goes on taking money, but its answers get lost. More orders come.")
	d.bank.silent.Store(true)
	if err := d.place(ctx, "DE", 900); err != nil {
		return err
	}
	if err := d.pass(ctx, fulfil.Patience); err != nil { // That order is now overdue, and tries to void its charge.
		return err
	}
	if err := d.place(ctx, "BE", 1500, 3000, 4500, shop.CardLimit+1); err != nil {
		return err
	}
	return d.counts(ctx)
}

func (d *demo) preview(ctx context.Context) error {
	d.heading("Version 2 screens buyers, and has another state. A preview of the takeover changes nothing.")
	results := map[string]takeover.Result{}
	for r, err := range d.node.Preview(ctx, fulfil.V1ToV2, takeover.Options{}) {
		if err != nil {
			return err
		}
		results[r.ID] = r
	}
	for _, o := range d.orders {
		if r, running := results[o.id]; running && r.Moves() {
			d.line("%s would move, with %s", o.id, carried(r))
		} else if running {
			d.line("%s would stay, with %s: %s", o.id, carried(r), r.Reason)
		}
	}
	if shown := results[shownOrder]; shown.Moves() {
		d.line("%s before  %s", shownOrder, shown.Before)
		d.line("%s after   %s", shownOrder, shown.After)
	}
	return nil
}

func (d *demo) takeOver(ctx context.Context) error {
	d.heading("Version 2 is promoted, and takes over.")
	if err := d.node.Promote(ctx, fulfil.V2); err != nil {
		return err
	}
	rollout, err := d.node.Rollout(ctx, fulfil.V1ToV2, takeover.Options{})
	if err != nil {
		return err
	}
	p, err := rollout.Wait(ctx)
	if err != nil {
		return err
	} else if p.Moved == 0 {
		return errors.New("the rollout moved no order")
	}
	d.line("%s: %d moved, %d stayed", p.ID, p.Moved, p.Stayed)
	return d.counts(ctx)
}

func (d *demo) finish(ctx context.Context) error {
	d.heading("The service answers again. Open calls are retried under their old keys, and new orders are screened.")
	d.bank.silent.Store(false)
	if err := errors.Join(d.place(ctx, "FR", 1800), d.place(ctx, shop.SuspectCountry, 1800), d.pass(ctx, 10*time.Minute)); err != nil {
		return err
	}
	return d.counts(ctx)
}

// place places an order for each price, and lets it get as far as it can.
func (d *demo) place(ctx context.Context, country string, prices ...int64) error {
	for _, cents := range prices {
		n := len(d.orders) + 1
		o := order{fmt.Sprint("order-", n), &shoppb.PlaceOrder{HouseholdId: fmt.Sprint("household-", n), Bags: 2, Cents: cents, Country: country}}
		if _, err := d.node.Send(ctx, o.id, o.PlaceOrder); err != nil {
			return err
		}
		d.orders = append(d.orders, o)
	}
	return d.node.Settle(ctx)
}

func (d *demo) pass(ctx context.Context, span time.Duration) error {
	return d.clock.RunUntil(ctx, d.node, d.clock.Now().Add(span))
}
