package main

import (
	"context"
	"fmt"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	start struct{}
	paid  struct{ Order string }

	ending struct {
		Version int
		Paid    bool
	}
	stateV2 struct {
		harness.StateV2
		Screened, Decided, Paid bool
	}
)

func (start) MessageName() string { return "order.Start" }
func (paid) MessageName() string  { return "order.Paid" }
func (p paid) order() string      { return p.Order }

const deadline process.Timer = "deadline"

var (
	reserve = process.NewCall[string, harness.StateV1]("order.reserve", process.Retry{})
	fraud   = process.NewCall[harness.StateV2, struct{}]("order.fraud", process.Retry{})
	finish  = process.NewCall[ending, struct{}]("order.finish", process.Retry{})

	orderV1 = process.Define("order", 1,
		process.StartOnCommand(func(_ *harness.StateV1, step *process.Step, _ start) error {
			reserve.Start(step, step.ID())
			return nil
		}),
		process.OnCall(reserve, func(s *harness.StateV1, step *process.Step, reserved harness.StateV1, _ error) {
			*s = reserved
			deadline.StartAt(step, s.Deadline)
		}),
		process.On(paid.order, func(_ *harness.StateV1, step *process.Step, _ paid) { end(step, ending{1, true}) }),
		process.OnTimer(deadline, func(_ *harness.StateV1, step *process.Step) { end(step, ending{1, false}) }),
	)
	orderV2 = process.Define("order", 2,
		process.OnCall(fraud, func(s *stateV2, step *process.Step, _ struct{}, _ error) {
			s.Screened = true
			s.proceed(step)
		}),
		process.On(paid.order, func(s *stateV2, step *process.Step, _ paid) { s.decide(step, true) }),
		process.OnTimer(deadline, func(s *stateV2, step *process.Step) { s.decide(step, false) }),
	)
	orderV1ToV2 = takeover.Define(orderV1, orderV2, func(h *takeover.Handoff, old harness.StateV1) (stateV2, error) {
		fraud.Start(h.Step, old.Convert())
		return stateV2{StateV2: old.Convert()}, nil
	})
)

func (s *stateV2) decide(step *process.Step, paid bool) {
	if !s.Decided {
		s.Decided, s.Paid = true, paid
	}
	s.proceed(step)
}

func (s *stateV2) proceed(step *process.Step) {
	if s.Screened && s.Decided {
		end(step, ending{2, s.Paid})
	}
}

func end(step *process.Step, e ending) {
	finish.Fire(step, e)
	step.End()
}

func orderCalls(ledger *harness.Ledger) []process.Binding {
	return []process.Binding{
		reserve.Bind(func(_ context.Context, _ process.Attempt, id string) (harness.StateV1, error) {
			return ledger.Reserve(id), nil
		}),
		fraud.Bind(func(_ context.Context, _ process.Attempt, state harness.StateV2) (struct{}, error) {
			ledger.Fraud(state)
			return struct{}{}, nil
		}),
		finish.Bind(func(_ context.Context, attempt process.Attempt, e ending) (struct{}, error) {
			ledger.Finish(attempt.Instance.ID, e.Version, e.Paid)
			return struct{}{}, nil
		}),
	}
}

func orderTakeover(node *runtime.Node) *harness.Takeover {
	return &harness.Takeover{
		Start: func(ctx context.Context, id string) error {
			_, err := node.Send(ctx, id, start{})
			return err
		},
		Pay: func(ctx context.Context, id string) error {
			_, err := node.Publish(ctx, journal.Stream{Name: "payment", ID: id}, paid{id})
			return err
		},
		MoveAll: func(ctx context.Context) error {
			rollout, err := node.Rollout(ctx, orderV1ToV2, takeover.Options{})
			if err != nil {
				return err
			}
			if _, err := rollout.Wait(ctx); err != nil {
				return err
			}
			for stay, err := range rollout.Stayed(ctx) {
				if err != nil {
					return err
				}
				if stay.Reason != "it has ended" { // A payment came first.
					return fmt.Errorf("%s stayed: %s", stay.ID, stay.Reason)
				}
			}
			return nil
		},
	}
}
