// Package fulfil takes a placed order to its end: it reserves the bags, charges, and confirms or cancels.
// Version 2 also screens the buyer, and V1ToV2 moves running orders to it.
package fulfil

import (
	"errors"
	"time"

	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/process"
)

// Patience is how long an order has to be paid.
const Patience = 5 * time.Minute

// The reasons for which an order is cancelled.
const (
	OverLimit = "over_limit"
	Declined  = "declined"
	Suspect   = "suspect"
	TimedOut  = "timed_out"
	// RefundDue means that the service refused to void a charge which may have gone through.
	RefundDue = "refund_due"
)

// phase is what an instance waits for.
type phase string

const (
	reserving  phase = "reserving"
	overdue    phase = "overdue" // Still reserving, and past the deadline.
	screening  phase = "screening"
	charging   phase = "charging"
	confirming phase = "confirming"
	voiding    phase = "voiding"
)

const deadline process.Timer = "deadline"

// confirm is an ask, because a customer may have cancelled the order meanwhile, and then needs the money back.
var confirm = process.NewAsk[*shoppb.ConfirmOrder, *shoppb.OrderConfirmed]("fulfil.confirm")

// What follows is the part of the steps that both versions share. Each returns the next phase.

func reserve(step *process.Step, e *shoppb.OrderPlaced) phase {
	step.Send(e.GetHouseholdId(), household.Reserve{Order: step.ID(), Bags: int(e.GetBags())})
	deadline.Start(step, Patience)
	return reserving
}

func charge(step *process.Step, cents int64) phase {
	payments.Charge.Start(step, payments.Payment{Order: step.ID(), Cents: cents})
	return charging
}

func void(step *process.Step, cents int64) phase {
	payments.Void.Start(step, payments.Payment{Order: step.ID(), Cents: cents})
	return voiding
}

// expire ends nothing: the household's answer, or the charge's outcome, is still to come, and decides.
func expire(step *process.Step, now phase) phase {
	if now == reserving {
		return overdue
	}
	payments.Charge.Stop(step)
	return now
}

// afterRefusal heeds only the answer that the instance waits for, as does the rule for Reserved:
// anyone may reserve bags in an order's name.
func afterRefusal(step *process.Step, now phase) {
	if now == reserving || now == overdue {
		step.Send(step.ID(), &shoppb.CancelOrder{Reason: OverLimit})
		step.End()
	}
}

func afterCharge(step *process.Step, householdID string, cents int64, r payments.Receipt, err error) phase {
	deadline.Stop(step)
	switch {
	case err == nil:
		confirm.Start(step, &shoppb.ConfirmOrder{ReceiptId: r.ID})
		return confirming
	case errors.Is(err, process.ErrGaveUp): // The charge may have gone through.
		return void(step, cents)
	}
	cancel(step, householdID, Declined)
	return charging
}

func afterConfirm(step *process.Step, cents int64, err error) phase {
	if err != nil && !errors.Is(err, process.ErrNoAnswer) { // With no answer, the order was confirmed already.
		return void(step, cents)
	}
	step.End()
	return confirming
}

func afterVoid(step *process.Step, householdID string, err error) {
	if err == nil {
		cancel(step, householdID, TimedOut)
		return
	}
	cancel(step, householdID, RefundDue)
	step.Fail(err)
}

func cancel(step *process.Step, householdID, reason string) {
	step.Send(householdID, household.Release{Order: step.ID()})
	step.Send(step.ID(), &shoppb.CancelOrder{Reason: reason})
	step.End()
}
