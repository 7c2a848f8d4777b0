package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/examples/shop/fulfil"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/orders"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// shownOrder is the one that the account follows through the takeover.
const shownOrder = "order-4"

func (d *demo) heading(text string) { fmt.Fprintf(d.out, "\n%s\n", text) }

func (d *demo) line(format string, args ...any) {
	fmt.Fprintln(d.out, "  "+strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (d *demo) counts(ctx context.Context) error {
	info, err := d.node.Process(ctx, fulfil.V1.Name())
	for _, v := range info.Versions {
		if v.Running+v.Ended > 0 {
			d.line("version %d: %d running, %d ended", v.Number, v.Running, v.Ended)
		}
	}
	return err
}

func carried(r takeover.Result) string {
	var all []string
	for _, call := range r.Calls {
		all = append(all, "an open "+call.Name)
	}
	for _, timer := range r.Timers {
		all = append(all, fmt.Sprintf("its %s at %s", timer.Name, timer.Due.Format("15:04")))
	}
	return strings.Join(all, " and ")
}

func (d *demo) history(ctx context.Context) error {
	d.heading("The history of " + shownOrder + " is one stream. Version 1 starts the charge, and version 2 gets the answer.")
	for r, err := range d.node.Forward(ctx, fulfil.V1.Stream(shownOrder), 0) {
		if err != nil {
			return err
		}
		subject := cmp.Or(r.Name, strings.TrimPrefix(r.Type, "baton."))
		if r.Kind == journal.Ended {
			subject = ""
		}
		d.line("%-3d %s  v%d  %-14s %s", r.Seq, r.Time.Format(time.TimeOnly), r.Version, r.Kind, subject)
	}
	return nil
}

func (d *demo) audit(ctx context.Context) error {
	d.heading("The books:")
	for _, o := range d.orders {
		if err := d.auditOrder(ctx, o); err != nil {
			return fmt.Errorf("%s: %w", o.id, err)
		}
	}
	for p, err := range d.node.Problems(ctx) {
		return cmp.Or(err, fmt.Errorf("%s is %s: %s", p.Stream, p.Kind, p.Reason))
	}
	d.heading(fmt.Sprintf("Nothing was lost: all %d orders ended, and only the confirmed ones hold bags and were charged, once.", len(d.orders)))
	return nil
}

func (d *demo) auditOrder(ctx context.Context, o order) error {
	in, inErr := d.node.Inspect(ctx, fulfil.V1.Stream(o.id))
	state, _, stateErr := orders.Entity.Load(ctx, d.node, o.id)
	home, _, homeErr := household.Entity.Load(ctx, d.node, o.GetHouseholdId())
	if err := cmp.Or(inErr, stateErr, homeErr); err != nil {
		return err
	}
	bags, cents := home.Held[o.id], d.bank.balance(o.id)
	d.line("%s  v%d  %d bags  %4d cents  %s %s", o.id, in.Version, bags, cents, state.Status, state.Reason)
	sold := state.Status == orders.Confirmed && bags == int(o.GetBags()) && cents == o.GetCents()
	undone := state.Status == orders.Cancelled && bags == 0 && cents == 0
	if in.Status != runtime.Ended || !sold && !undone {
		return fmt.Errorf("its process is %s, and the order is %s with %d bags held and %d cents taken", in.Status, state.Status, bags, cents)
	}
	return nil
}
