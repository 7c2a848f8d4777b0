package runtime_test

import (
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/subscription"
)

// report prints what has been added since it last ran.
func report(ctx context.Context, node *runtime.Node) error {
	added := subscription.Filter{Types: []string{"counter.Added"}}
	if err := node.CreateSubscription(ctx, "report", added, subscription.Start); err != nil {
		return err
	}
	for batch, err := range node.Subscribe(ctx, subscription.Options{Name: "report"}) {
		if err != nil {
			return err
		}
		for _, e := range batch.Events {
			event, err := messages.Decode[counter.Added](e.Encoded)
			if err != nil {
				return err
			}
			fmt.Println(e.Stream, e.Seq, event.By)
		}
		if err := node.Acknowledge(ctx, "report", batch.Position); err != nil || batch.CaughtUp {
			return err // Without CaughtUp here, the loop goes on with each new event.
		}
	}
	return nil
}

func ExampleNode_Subscribe() {
	ctx := context.Background()
	node, err := runtime.Open(ctx, runtime.App{counter.Entity}, runtime.Config{Dir: "data", FS: vfs.NewMem()})
	if err != nil {
		panic(err)
	}
	defer node.Close() //nolint:errcheck // The store is in memory.
	for _, by := range []int64{5, 7} {
		if _, err := node.Send(ctx, "c1", counter.Add{By: by}); err != nil {
			panic(err)
		}
		if err := report(ctx, node); err != nil {
			panic(err)
		}
	}
	// Output:
	// counter/c1 1 5
	// counter/c1 2 7
}
