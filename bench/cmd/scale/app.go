package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	place struct {
		Due time.Time
		// Timers is how many tagged timers it sets, a millisecond apart.
		Timers int
	}
	touch struct{}

	stateV1 struct {
		Customer string
		Touched  int
		Left     int
	}
	stateV2 struct{ Order stateV1 }
)

func (place) MessageName() string { return "order.Place" }
func (touch) MessageName() string { return "order.Touch" }

const deadline process.Timer = "deadline"

var (
	v1 = process.Define("order", 1,
		process.StartOnCommand((*stateV1).place), process.OnCommand((*stateV1).touch), process.OnTimer(deadline, (*stateV1).expire))
	v2 = process.Define("order", 2,
		process.OnCommand(func(s *stateV2, step *process.Step, c touch) error { return s.Order.touch(step, c) }),
		process.OnTimer(deadline, func(s *stateV2, step *process.Step) { s.Order.expire(step) }))
	plan = takeover.Define(v1, v2, func(_ *takeover.Handoff, old stateV1) (stateV2, error) { return stateV2{old}, nil })
)

func (s *stateV1) place(step *process.Step, c place) error {
	s.Customer, s.Left = "customer-of-"+step.ID(), max(c.Timers, 1)
	for i := range s.Left {
		deadline.For(strconv.Itoa(i)).StartAt(step, c.Due.Add(time.Duration(i)*time.Millisecond))
	}
	return nil
}

func (s *stateV1) touch(*process.Step, touch) error {
	s.Touched++
	return nil
}

func (s *stateV1) expire(step *process.Step) {
	if s.Left--; s.Left == 0 {
		step.End()
	}
}

// with runs do on a node in dir, and closes it.
func with(ctx context.Context, dir string, clock runtime.Clock, do func(*runtime.Node) error) error {
	return withApp(ctx, runtime.App{v1, v2, plan, counter.Entity}, runtime.Config{Dir: dir, Clock: clock}, func(node *runtime.Node) error {
		if err := node.Promote(ctx, v1); err != nil {
			return err
		}
		return do(node)
	})
}

func withApp(ctx context.Context, app runtime.App, c runtime.Config, do func(*runtime.Node) error) error {
	node, err := runtime.Open(ctx, app, c)
	if err != nil {
		return err
	}
	return errors.Join(do(node), node.Close())
}

// orderID scatters the orders over the key space, as UUIDs would.
func orderID(n int) string { return fmt.Sprintf("order-%016x", uint64(n)*0x9e3779b97f4a7c15) }

// submit sends n commands, a thousand at a time.
func submit(ctx context.Context, node *runtime.Node, n int, command func(i int) runtime.Input) error {
	var inputs []runtime.Input
	for i := range n {
		if inputs = append(inputs, command(i)); len(inputs) == 1000 || i == n-1 {
			if _, err := node.Submit(ctx, inputs...); err != nil {
				return err
			}
			inputs = inputs[:0]
		}
	}
	return nil
}

func placeOrders(ctx context.Context, node *runtime.Node, n int, due time.Time) error {
	return submit(ctx, node, n, func(i int) runtime.Input { return runtime.Command(orderID(i), place{Due: due}) })
}

// expect fails unless a query counts so many instances.
func expect(ctx context.Context, node *runtime.Node, q runtime.Query, want int) error {
	got, err := node.Count(ctx, q)
	if err == nil && got != want {
		return fmt.Errorf("wrong result: %+v counts %d instances, not %d", q, got, want)
	}
	return err
}
