package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
)

type (
	sell struct {
		Day      string `json:"day"`
		Customer string `json:"customer"`
		Cents    int    `json:"cents"`
	}
	sold  sell
	sales struct {
		Count int `json:"count"`
		Cents int `json:"cents"`
	}
)

func (sell) MessageName() string { return "basket.Sell" }
func (sold) MessageName() string { return "basket.Sold" }

func (s *sales) add(e sold, _ projection.At) { s.Count, s.Cents = s.Count+1, s.Cents+e.Cents }

// A basket has ten events, each a turn of its own.
const basketEvents = 10

var basket = actors.Define("basket", actors.Decide(func(_ struct{}, d *actors.Decision, c sell) error {
	d.Emit(sold(c))
	return nil
}))

func sale(i int) runtime.Input {
	n := i / basketEvents
	day := time.Date(2030, 1, 1+n%365, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	return runtime.Command(orderID(n), sell{day, fmt.Sprint("customer-", n*7919%20_000), 1 + i%100})
}

// rebuild measures building projections over some events, and over ten times as many.
func rebuild(ctx context.Context, s settings) error {
	views := []*projection.View[sales]{
		projection.Define("by-day", 1, projection.OnAt(func(e sold, _ projection.At) string { return e.Day }, (*sales).add)),
		projection.Define("by-customer", 1, projection.OnAt(func(e sold, _ projection.At) string { return e.Customer }, (*sales).add)),
		projection.Define("by-basket", 1, projection.OnAt(projection.ByStream[sold], (*sales).add)),
	}
	stored := 0
	for _, events := range []int{s.instances, 10 * s.instances} {
		err := withApp(ctx, runtime.App{basket}, runtime.Config{Dir: s.dir}, func(node *runtime.Node) error {
			return submit(ctx, node, events-stored, func(i int) runtime.Input { return sale(stored + i) })
		})
		for _, v := range views {
			if err == nil {
				err = withApp(ctx, runtime.App{basket, v}, runtime.Config{Dir: s.dir}, func(node *runtime.Node) error { return build(ctx, node, v, events) })
			}
			if err == nil { // So that the next build is alone.
				err = withApp(ctx, runtime.App{basket}, runtime.Config{Dir: s.dir}, func(node *runtime.Node) error {
					return errors.Join(node.RetireProjection(ctx, v.Name(), 1), node.Settle(ctx))
				})
			}
		}
		if stored = events; err != nil {
			return err
		}
	}
	return nil
}

func build(ctx context.Context, node *runtime.Node, v *projection.View[sales], events int) error {
	peak := watchMemory()
	took, err := timed(func() error {
		return errors.Join(node.RebuildProjection(ctx, v.Name(), 1), node.AwaitProjection(ctx, v.Name(), 1))
	})
	mib, rows, folded := peak(), 0, 0
	if err != nil {
		return err
	}
	for row, err := range v.Scan(ctx, node, projection.Query{}) {
		if err != nil {
			return err
		}
		rows, folded = rows+1, folded+row.Value.Count
	}
	if folded != events {
		return fmt.Errorf("wrong result: %s has folded %d events of %d", v.Describe(), folded, events)
	}
	show(fmt.Sprintf("%d events into %d rows %s", events, rows, v.Name()), "%d a second; peak MiB in each quarter %v", perSecond(events, took), mib)
	return nil
}

// longEntity measures loading an entity with a long stream, on a node that has just been opened.
func longEntity(ctx context.Context, s settings) error {
	events := s.instances + 99 // As many as there can be after the snapshot.
	err := with(ctx, s.dir, nil, func(node *runtime.Node) error {
		return submit(ctx, node, events, func(int) runtime.Input { return runtime.Command("long", counter.Add{By: 1}) })
	})
	if err != nil {
		return err
	}
	err = with(ctx, s.dir, nil, func(node *runtime.Node) error {
		began := time.Now()
		state, _, err := counter.Entity.Load(ctx, node, "long")
		show(fmt.Sprintf("loading an entity with %d events", events), "%v", time.Since(began).Round(10*time.Microsecond))
		if err == nil && int(state.Total) != events {
			return fmt.Errorf("wrong result: the total is %d", state.Total)
		}
		return err
	})
	return errors.Join(err, with(ctx, s.dir, nil, func(node *runtime.Node) error {
		took, err := timed(func() error {
			_, err := node.Send(ctx, "long", counter.Add{By: 1})
			return err
		})
		show("its first command, with the fsync", "%v", took.Round(10*time.Microsecond))
		return err
	}))
}
