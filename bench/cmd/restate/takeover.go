package main

import (
	"context"
	"time"

	restate "github.com/restatedev/sdk-go"

	"github.com/baton/baton/bench/harness"
)

func takeover(c *client, ledger *harness.Ledger) *harness.Takeover {
	handler := func(name string) func(context.Context, string) error {
		return func(ctx context.Context, id string) error {
			_, err := invoke[bool](ctx, c, "Payment", id, name, true)
			return err
		}
	}
	return &harness.Takeover{
		Start:  handler("start"),
		Deploy: func(ctx context.Context) error { return c.deploy(ctx, payment{ledger, 2}.service()) },
		Move:   handler("move"),
		Pay:    handler("finish"),
	}
}

// payment is one version of the process, written by hand as a state machine in a virtual object,
// since a Restate workflow cannot resume on code that its journal does not fit. Its timer is a
// delayed message to itself. Each handler reports whether it changed anything.
type payment struct {
	ledger  *harness.Ledger
	version int
}

func (p payment) service() restate.ServiceDefinition {
	return restate.NewObject("Payment").
		Handler("start", restate.NewObjectHandler(p.start)).
		Handler("move", restate.NewObjectHandler(p.move)).
		Handler("finish", restate.NewObjectHandler(p.finish))
}

func (p payment) start(ctx restate.ObjectContext, _ bool) (bool, error) {
	id := restate.Key(ctx)
	state, err := restate.Run(ctx, func(restate.RunContext) (harness.StateV1, error) { return p.ledger.Reserve(id), nil })
	if err != nil {
		return false, err
	}
	restate.Set(ctx, "v1", state)
	restate.ObjectSend(ctx, "Payment", id, "finish").Send(false, restate.WithDelay(time.Until(state.Deadline)))
	return true, nil
}

func (p payment) move(ctx restate.ObjectContext, _ bool) (bool, error) {
	old, err := restate.Get[*harness.StateV1](ctx, "v1")
	if err != nil {
		return false, err
	}
	if old == nil || p.version == 1 {
		return false, nil
	}
	state := old.Convert()
	restate.Clear(ctx, "v1")
	restate.Set(ctx, "v2", state)
	return call(ctx, func() { p.ledger.Fraud(state) })
}

// finish takes the payment, or the timer if paid is false. Either may reach version 2 before the move.
func (p payment) finish(ctx restate.ObjectContext, paid bool) (bool, error) {
	if _, err := p.move(ctx, true); err != nil {
		return false, err
	}
	keys, err := restate.Keys(ctx)
	if err != nil {
		return false, err
	}
	if len(keys) == 0 {
		return false, nil
	}
	restate.ClearAll(ctx)
	id := restate.Key(ctx)
	return call(ctx, func() { p.ledger.Finish(id, p.version, paid) })
}

// call runs do as a durable step.
func call(ctx restate.Context, do func()) (bool, error) {
	return restate.Run(ctx, func(restate.RunContext) (bool, error) {
		do()
		return true, nil
	})
}
