package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/takeover"
)

// long is the ID of the instance, the entity and the correlation that have a long history.
const long = "long"

func fill(ctx context.Context, app *sample.App, node *runtime.Node, s settings) error {
	err := errors.Join(
		node.Promote(ctx, app.V1), node.SwitchProjection(ctx, "parcels-by-zone", 1),
		node.RetireProjection(ctx, "parcels-by-zone", 2), node.RetireProjection(ctx, "parcels-by-zone", 3),
		sample.Publish(ctx, node, long, sample.Booked{Parcel: long}),
		sample.Each(s.instances, func(i int) error { return book(ctx, node, i) }),
		sample.Each(s.history, func(i int) error {
			scan := sample.Scanned{Parcel: long, Depot: fmt.Sprint("LDS-", i)}
			_, scanned := node.Publish(ctx, journal.Stream{Name: "depot", ID: long}, scan, runtime.CorrelationID(long))
			_, added := node.Send(ctx, long, counter.Add{By: 1})
			return errors.Join(scanned, added)
		}),
		node.Settle(ctx),
	)
	if err != nil {
		return err
	}
	rollout, err := node.Rollout(ctx, app.Plan, takeover.Options{Percent: 10, MaxParked: -1})
	if err == nil {
		_, err = rollout.Wait(ctx)
	}
	return errors.Join(err, node.Settle(ctx))
}

// book starts a delivery. A few park, a few have a call that fails, a few would stay in a rollout, and a few end.
func book(ctx context.Context, node *runtime.Node, i int) error {
	id := fmt.Sprint("p-", i)
	booked := sample.Booked{Parcel: id, Grams: int64(i)}
	switch i % 50 {
	case 1:
		return sample.Publish(ctx, node, id, booked, sample.Scanned{Parcel: id, Depot: fmt.Sprint("YRK-", i), Unknown: true})
	case 2:
		return sample.Publish(ctx, node, id, booked, sample.Delivered{Parcel: id})
	case 3:
		booked.Zone = sample.Islands
	}
	if i%1000 == 4 {
		booked.Zone = sample.North
	}
	return sample.Publish(ctx, node, id, booked)
}
