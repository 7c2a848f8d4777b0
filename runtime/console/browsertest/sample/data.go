package sample

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/fulfil"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// Each calls do for 0 to n-1, many at once, so that their writes share fsyncs.
func Each(n int, do func(i int) error) error {
	var (
		g    errgroup.Group
		next atomic.Int64
	)
	for range min(n, 1024) {
		g.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

// Publish publishes events in order, to the stream depot/ID.
func Publish(ctx context.Context, node *runtime.Node, id string, events ...messages.Named) error {
	for _, e := range events {
		if _, err := node.Publish(ctx, journal.Stream{Name: "depot", ID: id}, e); err != nil {
			return err
		}
	}
	return nil
}

// Fill gives a node a few hours of trade: parked deliveries, a failing call, unmatched events and a canary, rollout-1.
// The node must hold events for less than an hour.
func (a *App) Fill(ctx context.Context, node *runtime.Node, clock *runtime.ManualClock) error {
	pass := func(d time.Duration) error {
		err := node.Settle(ctx)
		clock.Advance(d)
		return errors.Join(err, node.Settle(ctx))
	}
	err := errors.Join(
		node.Promote(ctx, a.V1), node.Promote(ctx, fulfil.V1), node.Promote(ctx, payment.V1),
		Publish(ctx, node, "o-9001", payment.Paid{Order: "o-9001"}), Publish(ctx, node, "o-9002", payment.Paid{Order: "o-9002"}),
		trade(ctx, node, 0, 120), pass(3*time.Hour),
		node.Promote(ctx, fulfil.V2), node.Promote(ctx, payment.V2, runtime.Percent(20)),
		trade(ctx, node, 120, 120), pass(17*time.Minute), node.Promote(ctx, a.V2),
	)
	if err != nil {
		return err
	}
	if _, err := node.Rollout(ctx, a.Plan, takeover.Options{Percent: 25, IDs: []string{"p-1001"}}); err != nil {
		return err
	}
	return errors.Join(pass(4*time.Minute), Publish(ctx, node, "p-1001", Scanned{Parcel: "p-1001", Depot: "YRK-9", Unknown: true}),
		pass(2*time.Minute), trade(ctx, node, 240, 60), pass(20*time.Second))
}

func trade(ctx context.Context, node *runtime.Node, from, n int) error {
	return Each(n, func(i int) error {
		return errors.Join(ship(ctx, node, from+i), sell(ctx, node, from+i))
	})
}

func ship(ctx context.Context, node *runtime.Node, i int) error {
	id, zone := fmt.Sprint("p-", 1000+i), []string{"south", "east", "west"}[i%3]
	if i%29 == 1 {
		zone = North
	} else if i%13 == 5 {
		zone = Islands
	}
	address := messages.NewPersonal(fmt.Sprint("c-", i%20), fmt.Sprint(i%90+1, " Mill Lane"))
	events := []messages.Named{Booked{id, zone, int64(250 + 37*i), address}, Scanned{Parcel: id, Depot: fmt.Sprint("LDS-", i%4+1)}}
	if i%17 == 3 {
		events = append(events, Scanned{id, fmt.Sprint("YRK-", i%3+7), true})
	} else if i%3 == 0 {
		events = append(events, Delivered{id})
	}
	return Publish(ctx, node, id, events...)
}

func sell(ctx context.Context, node *runtime.Node, i int) error {
	id := fmt.Sprint("o-", 1000+i)
	order := &shoppb.PlaceOrder{HouseholdId: fmt.Sprint("h-", i%110), Bags: 1, Cents: int64(1250 + 400*i), Country: "GB"}
	if i%11 == 0 {
		order.Country = shop.SuspectCountry
	}
	_, ordered := node.Send(ctx, id, order)
	_, checked := node.Send(ctx, "k-"+id[2:], checkout.Place{Payload: "one bag"})
	events := []messages.Named{payment.Placed{Order: id, WithinMS: (48 * time.Hour).Milliseconds()}, payment.ItemAdded{Order: id, Item: int64(i % 7)}}
	if i%4 != 0 {
		events = append(events, payment.Paid{Order: id})
	}
	return errors.Join(ordered, checked, Publish(ctx, node, id, events...))
}
