// Package payment is a process whose inputs are events from outside: an order ships if it is paid in time.
// Its ending adds 1 to the counter shipped-ORDER or expired-ORDER. Plans lead both ways between its two versions.
package payment

import (
	"math"
	"time"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// V1 ships as soon as the order is paid.
var V1 = process.Define("payment", 1,
	process.StartOn(Placed.id, (*StateV1).placed),
	process.On(ItemAdded.id, (*StateV1).itemAdded),
	process.On(Paid.id, func(_ *StateV1, step *process.Step, _ Paid) { ship(step) }),
	process.OnTimer(deadline, func(_ *StateV1, step *process.Step) { expire(step) }),
	// Version 1 makes no call. This rule lets an order come back while the fraud service has not answered.
	process.OnCall(fraud.CheckOrder, func(*StateV1, *process.Step, fraud.Clearance, error) {}),
)

// V2 ships once the order is paid and the fraud service has cleared it. A suspect order fails with fraud.ErrSuspect.
var V2 = process.Define("payment", 2,
	process.StartOn(Placed.id, (*StateV2).placed),
	process.On(ItemAdded.id, (*StateV2).itemAdded),
	process.On(Paid.id, (*StateV2).paid),
	process.OnTimer(deadline, (*StateV2).expired),
	process.OnCall(fraud.CheckOrder, (*StateV2).screened),
)

// V1ToV2 makes the fraud call that the order would have made at its start.
var V1ToV2 = takeover.Define(V1, V2, func(h *takeover.Handoff, old StateV1) (StateV2, error) {
	return screen(h.Step, old.Items), nil
})

// V2ToV1 stops the fraud call, and so ships an order that waited only for that.
var V2ToV1 = takeover.Define(V2, V1, func(h *takeover.Handoff, old StateV2) (StateV1, error) {
	if fraud.CheckOrder.Stop(h.Step); old.Paid {
		ship(h.Step)
	}
	return StateV1{Items: old.Basket.Items}, nil
})

const deadline process.Timer = "deadline"

// StateV1 is an order on version 1.
type StateV1 struct {
	Items []int64 `json:"items"`
}

func (s *StateV1) placed(step *process.Step, e Placed) {
	s.Items = []int64{}
	startDeadline(step, e)
}

func (s *StateV1) itemAdded(_ *process.Step, e ItemAdded) { s.Items = append(s.Items, e.Item) }

// StateV2 is an order on version 2.
type StateV2 struct {
	Basket Basket `json:"basket"`
	// Screening is set until the fraud service answers, and Paid if the money came before that.
	Screening bool `json:"screening,omitzero"`
	Paid      bool `json:"paid,omitzero"`
}

// Basket is what an order holds.
type Basket struct {
	Items []int64 `json:"items"`
}

func (s *StateV2) placed(step *process.Step, e Placed) {
	*s = screen(step, []int64{})
	startDeadline(step, e)
}

func (s *StateV2) itemAdded(_ *process.Step, e ItemAdded) {
	s.Basket.Items = append(s.Basket.Items, e.Item)
}

func (s *StateV2) paid(step *process.Step, _ Paid) {
	if !s.Screening {
		ship(step)
		return
	}
	s.Paid = true
	deadline.Stop(step) // It was paid in time, however long the fraud service takes.
}

func (s *StateV2) screened(step *process.Step, _ fraud.Clearance, err error) {
	if s.Screening = false; err != nil {
		step.Fail(err)
	} else if s.Paid {
		ship(step)
	}
}

func (s *StateV2) expired(step *process.Step) {
	fraud.CheckOrder.Stop(step)
	expire(step)
}

func screen(step *process.Step, items []int64) StateV2 {
	fraud.CheckOrder.Start(step, step.ID())
	return StateV2{Basket: Basket{items}, Screening: true}
}

func startDeadline(step *process.Step, e Placed) {
	const longest = math.MaxInt64 / int64(time.Millisecond) // More would overflow, and expire the order at once.
	deadline.Start(step, time.Duration(min(max(e.WithinMS, 0), longest))*time.Millisecond)
}

func ship(step *process.Step)   { finish(step, "shipped-") }
func expire(step *process.Step) { finish(step, "expired-") }

func finish(step *process.Step, counterPrefix string) {
	step.Send(counterPrefix+step.ID(), counter.Add{By: 1})
	step.End()
}
