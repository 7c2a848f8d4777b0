package household_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/runtime"
)

func open(ctx context.Context) *runtime.Node {
	clock := runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	node, err := runtime.Open(ctx, runtime.App{household.Entity}, runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock})
	if err != nil {
		panic(err)
	}
	return node
}

func Example() {
	ctx := context.Background()
	node := open(ctx)
	defer func() { _ = node.Close() }()

	receipt, err := node.Send(ctx, "h-1", household.Reserve{Order: "o-1", Bags: 2})
	fmt.Println(receipt.First, receipt.Seq, err) // 1 2 <nil>: DayOpened, then Reserved.

	_, err = node.Send(ctx, "h-1", household.Reserve{Order: "o-2", Bags: 2})
	fmt.Println(errors.Is(err, household.ErrOverLimit)) // true

	released, err := runtime.Ask[household.Released](ctx, node, "h-1", household.Release{Order: "o-1"})
	fmt.Println(released.Bags, err) // 2 <nil>

	state, seq, err := household.Entity.Load(ctx, node, "h-1")
	fmt.Println(state.Left, seq, err) // 3 3 <nil>

	// Output:
	// 1 2 <nil>
	// true
	// 2 <nil>
	// 3 3 <nil>
}

func Example_idempotencyKey() {
	ctx := context.Background()
	node := open(ctx)
	defer func() { _ = node.Close() }()

	key := runtime.IdempotencyKey("request-7")
	first, _ := node.Send(ctx, "h-1", household.Reserve{Order: "o-1", Bags: 2}, key)
	again, err := node.Send(ctx, "h-1", household.Reserve{Order: "o-1", Bags: 2}, key)
	fmt.Println(again == first, err) // true <nil>

	_, err = node.Send(ctx, "h-1", household.Reserve{Order: "o-1", Bags: 1}, key)
	fmt.Println(errors.Is(err, runtime.ErrKeyReused)) // true

	// Output:
	// true <nil>
	// true
}

func Example_expect() {
	ctx := context.Background()
	node := open(ctx)
	defer func() { _ = node.Close() }()

	_, seq, _ := household.Entity.Load(ctx, node, "h-1")
	_, err := node.Send(ctx, "h-1", household.Reserve{Order: "o-1", Bags: 1}, runtime.Expect(seq))
	fmt.Println(err) // <nil>

	_, err = node.Send(ctx, "h-1", household.Reserve{Order: "o-2", Bags: 1}, runtime.Expect(seq))
	fmt.Println(errors.Is(err, runtime.ErrWrongSeq)) // true

	// Output:
	// <nil>
	// true
}

func Example_submit() {
	ctx := context.Background()
	node := open(ctx)
	defer func() { _ = node.Close() }()

	id := actors.ID("1012 AB", "17") // A postcode and a house number.
	results, err := node.Submit(ctx,
		runtime.Command(id, household.Reserve{Order: "o-1", Bags: 2}),
		runtime.Command(id, household.Reserve{Order: "o-2", Bags: 2}),
		runtime.Command(id, household.Reserve{Order: "o-3", Bags: 1}),
	)
	fmt.Println(errors.Is(err, household.ErrOverLimit), results[2].Err) // true <nil>

	// Output: true <nil>
}
