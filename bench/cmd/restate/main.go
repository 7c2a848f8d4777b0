// Command restate runs the workloads on a Restate server, and hosts the services that it invokes.
package main

import (
	"context"

	restate "github.com/restatedev/sdk-go"

	"github.com/baton/baton/bench/harness"
)

func main() { harness.Main(open) }

func open(ctx context.Context, env harness.Env) (harness.Peer, error) {
	c := newClient(env)
	if err := c.deploy(ctx, checkout(env.Calls), counter(), payment{env.Ledger, 1}.service()); err != nil {
		return harness.Peer{}, err
	}
	incr := func(ctx context.Context, key string) (int64, error) {
		return invoke[int64](ctx, c, "Counter", key, "incr", 1)
	}
	err := harness.Await(ctx, func(ctx context.Context) error {
		_, err := incr(ctx, "ready")
		return err
	})
	return harness.Peer{
		Saga: func(ctx context.Context, order harness.Order) error {
			_, err := invoke[string](ctx, c, "Checkout", order.ID, "run", order)
			return err
		},
		Incr:     incr,
		Takeover: takeover(c, env.Ledger),
		Close:    c.close,
	}, err
}

func checkout(calls *harness.Calls) restate.ServiceDefinition {
	run := func(ctx restate.WorkflowContext, _ harness.Order) (string, error) {
		for _, step := range harness.Steps() {
			call := func(restate.RunContext) (string, error) { return calls.Run(step), nil }
			if _, err := restate.Run(ctx, call); err != nil {
				return "", err
			}
		}
		return "done", nil
	}
	return restate.NewWorkflow("Checkout").Handler("run", restate.NewWorkflowHandler(run))
}

func counter() restate.ServiceDefinition {
	incr := func(ctx restate.ObjectContext, by int64) (int64, error) {
		n, err := restate.Get[int64](ctx, "n")
		if err != nil {
			return 0, err
		}
		restate.Set(ctx, "n", n+by)
		return n + by, nil
	}
	return restate.NewObject("Counter").Handler("incr", restate.NewObjectHandler(incr))
}
