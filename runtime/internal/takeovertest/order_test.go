package takeovertest

import (
	"time"

	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// An order starts on Placed and sets a 30-minute timer. Paid ships it, and the timer cancels it.

type (
	Placed      struct{ Order, Address string }
	Readdressed struct{ Order, Address string }
	Paid        struct{ Order string }
	Settled     struct{ Order string }
)

func (Placed) MessageName() string      { return "test.Placed" }
func (Readdressed) MessageName() string { return "test.Readdressed" }
func (Paid) MessageName() string        { return "test.Paid" }
func (Settled) MessageName() string     { return "test.Settled" }

const deadline process.Timer = "deadline"

type (
	stateV1 struct{ Address string }
	stateV2 struct{ Delivery struct{ To string } }
)

func finish(step *process.Step, command any) {
	step.Send(step.ID(), command)
	step.End()
}

// orderRules returns the rules for a state that keeps its address in a field. The last two take Paid and the timer.
func orderRules[S any](address func(*S) *string) []process.Rule[S] {
	return []process.Rule[S]{
		process.StartOn(func(e Placed) string { return e.Order }, func(s *S, step *process.Step, e Placed) {
			*address(s) = e.Address
			deadline.Start(step, 30*time.Minute)
		}),
		process.On(func(e Readdressed) string { return e.Order }, func(s *S, _ *process.Step, e Readdressed) { *address(s) = e.Address }),
		process.On(func(e Paid) string { return e.Order }, func(s *S, step *process.Step, _ Paid) { finish(step, Ship{*address(s)}) }),
		process.OnTimer(deadline, func(_ *S, step *process.Step) { finish(step, Cancel{}) }),
	}
}

func (s *stateV1) address() *string { return &s.Address }
func (s *stateV2) address() *string { return &s.Delivery.To }

var (
	orderV1 = process.Define("order", 1, orderRules((*stateV1).address)...)
	orderV2 = process.Define("order", 2, orderRules((*stateV2).address)...)

	v1ToV2 = takeover.Define(orderV1, orderV2, reshape)
	v2ToV1 = takeover.Define(orderV2, orderV1, unshape)
)

func reshape(_ *takeover.Handoff, old stateV1) (next stateV2, err error) {
	if old.Address == "" {
		return next, takeover.ErrStay
	}
	next.Delivery.To = old.Address
	return next, nil
}

func unshape(_ *takeover.Handoff, old stateV2) (stateV1, error) { return stateV1{old.Delivery.To}, nil }

func placed(id string) Placed { return Placed{id, "home"} }
func paid(id string) Paid     { return Paid{id} }
