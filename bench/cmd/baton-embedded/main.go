// Command baton-embedded runs the workloads on a Baton node in this process, with its default settings.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

func main() { harness.Main(open) }

func open(ctx context.Context, env harness.Env) (harness.Peer, error) {
	calls := orderCalls(env.Ledger)
	for step, call := range []*process.Call[string, string]{checkout.Reserve, checkout.Charge, checkout.Ship} {
		calls = append(calls, call.Bind(func(context.Context, process.Attempt, string) (string, error) {
			return env.Calls.Run(harness.Step(step)), nil
		}))
	}
	node, err := runtime.Open(ctx, runtime.App{checkout.Process, counter.Entity, orderV1, orderV2, orderV1ToV2}, runtime.Config{
		Dir: env.DataDir, Calls: calls, Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return harness.Peer{}, err
	}
	return harness.Peer{
		Saga: func(ctx context.Context, order harness.Order) error {
			_, err := node.Send(ctx, order.ID, checkout.Place{Payload: order.Payload}, runtime.UntilEnded())
			return err
		},
		Incr: func(ctx context.Context, key string) (int64, error) {
			receipt, err := node.Send(ctx, key, counter.Add{By: 1})
			return int64(receipt.Seq), err // Each command adds 1 and emits one event.
		},
		Embedded: true,
		Takeover: orderTakeover(node),
		Close:    node.Close,
	}, node.Promote(ctx, orderV1)
}
