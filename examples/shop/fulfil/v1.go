package fulfil

import (
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/process"
)

// V1 reserves, then charges.
var V1 = process.Define("fulfil", 1,
	process.StartOn((*shoppb.OrderPlaced).GetOrderId, (*stateV1).placed),
	process.On(household.Reserved.OrderID, (*stateV1).reserved).NoHold(), // Bags can be reserved without an order.
	process.OnRejected((*stateV1).refused),
	process.OnTimer(deadline, (*stateV1).expired),
	process.OnCall(payments.Charge, (*stateV1).charged),
	process.OnCall(confirm, (*stateV1).confirmed),
	process.OnCall(payments.Void, (*stateV1).voided),
)

type stateV1 struct {
	Phase     phase  `json:"phase"`
	Household string `json:"household"`
	Cents     int64  `json:"cents"`
}

func (s *stateV1) placed(step *process.Step, e *shoppb.OrderPlaced) {
	*s = stateV1{Phase: reserve(step, e), Household: e.GetHouseholdId(), Cents: e.GetCents()}
}

func (s *stateV1) reserved(step *process.Step, _ household.Reserved) {
	switch s.Phase {
	case reserving:
		s.Phase = charge(step, s.Cents)
	case overdue:
		cancel(step, s.Household, TimedOut)
	}
}

func (s *stateV1) refused(step *process.Step, _ household.Reserve, _ error) {
	afterRefusal(step, s.Phase)
}

func (s *stateV1) expired(step *process.Step) { s.Phase = expire(step, s.Phase) }

func (s *stateV1) charged(step *process.Step, r payments.Receipt, err error) {
	s.Phase = afterCharge(step, s.Household, s.Cents, r, err)
}

func (s *stateV1) confirmed(step *process.Step, _ *shoppb.OrderConfirmed, err error) {
	s.Phase = afterConfirm(step, s.Cents, err)
}

func (s *stateV1) voided(step *process.Step, _ payments.Receipt, err error) {
	afterVoid(step, s.Household, err)
}
