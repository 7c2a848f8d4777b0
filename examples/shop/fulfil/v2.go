package fulfil

import (
	"errors"

	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// V2 screens the buyer before it charges.
var V2 = process.Define("fulfil", 2,
	process.StartOn((*shoppb.OrderPlaced).GetOrderId, (*stateV2).placed),
	process.On(household.Reserved.OrderID, (*stateV2).reserved).NoHold(),
	process.OnRejected((*stateV2).refused),
	process.OnTimer(deadline, (*stateV2).expired),
	process.OnCall(fraud.Check, (*stateV2).screened),
	process.OnCall(payments.Charge, (*stateV2).charged),
	process.OnCall(confirm, (*stateV2).confirmed),
	process.OnCall(payments.Void, (*stateV2).voided),
)

// V1ToV2 moves an order with its deadline. An open charge answers to version 2.
var V1ToV2 = takeover.Define(V1, V2, func(h *takeover.Handoff, old stateV1) (stateV2, error) {
	if old.Phase == voiding {
		return stateV2{}, takeover.ErrStay // Nearly done: version 1 finishes it.
	}
	placed, err := takeover.First[*shoppb.OrderPlaced](h) // Version 1's state lacks the country, but its history has it.
	buyer := fraud.Buyer{Household: old.Household, Country: placed.GetCountry()}
	return stateV2{Phase: old.Phase, Buyer: buyer, Cents: old.Cents}, err
})

type stateV2 struct {
	Phase phase       `json:"phase"`
	Buyer fraud.Buyer `json:"buyer"`
	Cents int64       `json:"cents"`
}

func (s *stateV2) placed(step *process.Step, e *shoppb.OrderPlaced) {
	buyer := fraud.Buyer{Household: e.GetHouseholdId(), Country: e.GetCountry()}
	*s = stateV2{Phase: reserve(step, e), Buyer: buyer, Cents: e.GetCents()}
}

func (s *stateV2) reserved(step *process.Step, _ household.Reserved) {
	switch s.Phase {
	case reserving:
		s.Phase = screening
		fraud.Check.Start(step, s.Buyer)
	case overdue:
		cancel(step, s.Buyer.Household, TimedOut)
	}
}

func (s *stateV2) refused(step *process.Step, _ household.Reserve, _ error) {
	afterRefusal(step, s.Phase)
}

func (s *stateV2) expired(step *process.Step) {
	if s.Phase != screening {
		s.Phase = expire(step, s.Phase)
		return
	}
	fraud.Check.Stop(step) // A check has no effect to undo, so its outcome can come late.
	cancel(step, s.Buyer.Household, TimedOut)
}

func (s *stateV2) screened(step *process.Step, _ fraud.Clearance, err error) {
	switch {
	case err == nil:
		s.Phase = charge(step, s.Cents)
	case errors.Is(err, process.ErrGaveUp):
		cancel(step, s.Buyer.Household, TimedOut)
	default:
		cancel(step, s.Buyer.Household, Suspect)
	}
}

func (s *stateV2) charged(step *process.Step, r payments.Receipt, err error) {
	s.Phase = afterCharge(step, s.Buyer.Household, s.Cents, r, err)
}

func (s *stateV2) confirmed(step *process.Step, _ *shoppb.OrderConfirmed, err error) {
	s.Phase = afterConfirm(step, s.Cents, err)
}

func (s *stateV2) voided(step *process.Step, _ payments.Receipt, err error) {
	afterVoid(step, s.Buyer.Household, err)
}
