package transfer_test

import (
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// The tests' app has rows in every table.
type (
	deposit   struct{ Cents []int }
	deposited struct {
		Cents int
		// Order starts an order.
		Order string `json:",omitempty"`
	}
	buy        struct{ Order string }
	note       struct{ Text string }
	noted      struct{ Text string }
	register   struct{ Email messages.Personal[string] }
	registered struct{ Email messages.Personal[string] }
	settled    struct{ Charge string }
	poked      struct {
		Order string
		N     int
	}
	wrap struct{}
)

func (deposit) MessageName() string    { return "t.Deposit" }
func (deposited) MessageName() string  { return "t.Deposited" }
func (buy) MessageName() string        { return "t.Buy" }
func (note) MessageName() string       { return "t.Note" }
func (noted) MessageName() string      { return "t.Noted" }
func (register) MessageName() string   { return "t.Register" }
func (registered) MessageName() string { return "t.Registered" }
func (settled) MessageName() string    { return "t.Settled" }
func (poked) MessageName() string      { return "t.Poked" }
func (wrap) MessageName() string       { return "t.Wrap" }

type balance struct {
	Cents int
	Email messages.Personal[string]
}

var errNothing = messages.Reject("t.nothing", "deposit something")

var account = actors.Define("account",
	actors.Decide(func(_ balance, d *actors.Decision, c deposit) error {
		for _, cents := range c.Cents {
			d.Emit(deposited{Cents: cents})
		}
		if len(c.Cents) == 0 {
			return errNothing
		}
		return nil
	}),
	actors.Decide(func(_ balance, d *actors.Decision, c buy) error { d.Emit(deposited{-1, c.Order}); return nil }),
	actors.Decide(func(_ balance, d *actors.Decision, c note) error { d.Emit(noted(c)); return nil }),
	actors.Decide(func(_ balance, d *actors.Decision, c register) error { d.Emit(registered(c)); return nil }),
	actors.Apply(func(b *balance, e deposited) { b.Cents += e.Cents }),
	actors.Apply(func(b *balance, e registered) { b.Email = e.Email }),
	actors.Apply(func(*balance, noted) {}),
)

type orderState struct {
	Pokes            []int
	Charged, Settled bool
}

const (
	deadline process.Timer = "deadline"
	reminder process.Timer = "reminder"
	chargeID process.Key   = "charge"
)

var charge = process.NewCall[string, bool]("charge", process.Retry{First: time.Hour, Max: time.Hour, Timeout: time.Minute})

func orderVersion(n int) *process.Version[orderState] {
	return process.Define("order", n,
		process.StartOn(func(e deposited) string { return e.Order }, func(_ *orderState, step *process.Step, _ deposited) {
			deadline.Start(step, 30*24*time.Hour)
			chargeID.Claim(step, "c-"+step.ID())
			charge.Start(step, "<"+step.ID()+">")
			if step.ID() == "o-0" { // More than a head holds, and a child.
				for tag := range 12 {
					reminder.For(string(rune('a'+tag))).Start(step, 365*24*time.Hour)
				}
				step.Send("parcel-0", wrap{})
			}
		}),
		process.On(func(e poked) string { return e.Order }, func(s *orderState, _ *process.Step, e poked) {
			if e.N < 0 {
				panic("a bad poke")
			}
			s.Pokes = append(s.Pokes, e.N)
		}),
		process.On(func(e settled) string { return e.Charge }, func(s *orderState, _ *process.Step, _ settled) { s.Settled = true }).By(chargeID),
		process.OnCall(charge, func(s *orderState, _ *process.Step, ok bool, _ error) { s.Charged = ok }),
		process.OnTimer(reminder, func(*orderState, *process.Step) {}),
		process.OnTimer(deadline, func(_ *orderState, step *process.Step) {
			step.Send("bank", deposit{[]int{1}})
			step.End()
		}),
	)
}

var (
	orderV1, orderV2 = orderVersion(1), orderVersion(2)
	v1ToV2           = takeover.Define(orderV1, orderV2, func(_ *takeover.Handoff, s orderState) (orderState, error) {
		if s.Settled {
			return s, takeover.ErrStay
		}
		return s, nil
	})
	wrapping = process.Define("wrapping", 1, process.StartOnCommand(func(_ *struct{}, step *process.Step, _ wrap) error {
		step.End()
		return nil
	}))
	totals = projection.Define("totals", 1, projection.OnAt(projection.ByStream, func(sum *int, e deposited, _ projection.At) { *sum += e.Cents }))

	testApp = runtime.App{account, orderV1, orderV2, v1ToV2, wrapping, totals}
)
