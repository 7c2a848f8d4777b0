package projection_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/reports"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
)

func open(ctx context.Context) *runtime.Node {
	clock := runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	node, err := runtime.Open(ctx, runtime.App{household.Entity, reports.Bags}, runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock})
	if err != nil {
		log.Fatal(err)
	}
	return node
}

func ExampleView_Get() {
	ctx := context.Background()
	node := open(ctx)
	defer node.Close() //nolint:errcheck // The example has printed its results.

	receipt, _ := node.Send(ctx, "h-1", household.Reserve{Order: "o-1", Bags: 2})
	day, err := reports.Bags.Get(ctx, node, "2030-01-01", receipt)
	fmt.Println(day.Bags, err)

	for row, err := range reports.Bags.Scan(ctx, node, projection.Query{Prefix: "2030-01"}) {
		fmt.Println(row.Key, row.Value.Bags, err)
	}
	// Output:
	// 2 <nil>
	// 2030-01-01 2 <nil>
}

func ExampleView_Run() {
	ctx := context.Background()
	node := open(ctx)
	defer node.Close() //nolint:errcheck // The example has printed its results.
	_, _ = node.Submit(ctx,
		runtime.Command("h-1", household.Reserve{Order: "o-1", Bags: 3}),
		runtime.Command("h-2", household.Reserve{Order: "o-2", Bags: 1}),
	)

	large := projection.Define("large", 1, projection.OnAt(
		func(e household.Reserved, at projection.At) string {
			if e.Bags < 3 {
				return "" // No row.
			}
			return at.Stream.ID
		},
		func(orders *[]string, e household.Reserved, _ projection.At) { *orders = append(*orders, e.Order) },
	))
	rows, err := large.Run(ctx, node)
	fmt.Println(len(rows), *rows["h-1"], err)

	for match, err := range node.FindStreams(ctx, runtime.EventSearch{Type: "household.Reserved", Where: map[string]string{"bags": "3"}}) {
		fmt.Println(match.Stream, match.First, err)
	}
	// Output:
	// 1 [o-1] <nil>
	// household/h-1 2 <nil>
}
