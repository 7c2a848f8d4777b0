package shop_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/examples/shop/fulfil"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/orders"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

func twoBags() *shoppb.PlaceOrder {
	return &shoppb.PlaceOrder{HouseholdId: "h", Bags: 2, Cents: 500, Country: "NL"}
}

// ended checks that order o has ended on a version, and was confirmed unless it has a reason.
func (w *world) ended(version int, reason string) {
	w.t.Helper()
	in, order := w.inspect(fulfil.V1.Stream("o")), load(w, orders.Entity, "o")
	require.Equal(w.t, runtime.Ended, in.Status)
	require.Equal(w.t, version, in.Version)
	require.Equal(w.t, reason, order.Reason)
	require.Equal(w.t, map[bool]orders.Status{true: orders.Confirmed, false: orders.Cancelled}[reason == ""], order.Status)
}

// endedWithBags also checks that only a confirmed order has kept its bags.
func (w *world) endedWithBags(version int, reason string) {
	w.t.Helper()
	w.ended(version, reason)
	require.Equal(w.t, map[bool]int{true: 1, false: 3}[reason == ""], load(w, household.Entity, "h").Left)
}

func TestEveryEndingOfAnOpenCharge(t *testing.T) {
	for _, ending := range []struct {
		name         string
		meanwhile    any
		charge, void error
		reason       string
		voids        int
	}{
		{name: "paid"},
		{name: "declined", charge: payments.ErrDeclined, reason: fulfil.Declined},
		{name: "no answer by the deadline", charge: errDown, reason: fulfil.TimedOut, voids: 1},
		{name: "void refused", charge: errDown, void: messages.Reject("settled", "too late"), reason: fulfil.RefundDue, voids: 1},
		{name: "cancelled by the customer", meanwhile: &shoppb.CancelOrder{Reason: "mistake"}, reason: "mistake", voids: 1},
		{name: "confirmed by hand", meanwhile: &shoppb.ConfirmOrder{}},
	} {
		for _, r := range routes() {
			t.Run(ending.name+"/"+r.name, func(t *testing.T) {
				w := newWorld(t, shop.App)
				w.promote(r, fulfil.V1, fulfil.V2)
				w.answer(payments.Charge, errDown)
				require.NoError(t, w.send("o", twoBags()))
				w.follow(r, fulfil.V1ToV2)
				if ending.meanwhile != nil {
					require.NoError(t, w.send("o", ending.meanwhile))
				}
				w.answer(payments.Charge, ending.charge)
				w.answer(payments.Void, ending.void)
				w.pass(fulfil.Patience)

				w.endedWithBags(r.end, ending.reason)
				require.Equal(t, []int{1, ending.voids}, []int{w.made(payments.Charge), w.made(payments.Void)})
			})
		}
	}
}

func TestAChargeInFlightAtTheDeadlineDecides(t *testing.T) {
	for _, r := range routes() {
		t.Run(r.name, func(t *testing.T) {
			w := newWorld(t, shop.App)
			w.promote(r, fulfil.V1, fulfil.V2)
			begun, finish := make(chan struct{}), make(chan error)
			w.answerWith(payments.Charge, func() error { close(begun); return <-finish })
			_, err := w.Send(t.Context(), "o", twoBags())
			require.NoError(t, err)
			<-begun
			w.follow(r, fulfil.V1ToV2)
			w.clock.Advance(fulfil.Patience)
			require.Eventually(t, func() bool { return w.inspect(fulfil.V1.Stream("o")).Calls[0].Stopped }, 20*time.Second, time.Millisecond)
			finish <- nil
			w.pass(0)
			w.endedWithBags(r.end, "")
		})
	}
}

// slowHousehold parks at a reservation until answers is set, and so keeps an order waiting.
func slowHousehold(answers *atomic.Bool, rejection error) *process.Version[int] {
	return process.Define("household", 1,
		process.StartOnCommand(func(held *int, step *process.Step, c household.Reserve) error {
			if !answers.Load() {
				return errDown
			}
			*held = c.Bags
			step.Emit(household.Reserved{Order: c.Order, Bags: c.Bags})
			return rejection
		}),
		process.OnCommand(func(held *int, _ *process.Step, _ household.Release) error {
			*held = 0
			return nil
		}))
}

func TestEveryEndingOfAnOpenReservation(t *testing.T) {
	for _, ending := range []struct {
		name      string
		after     time.Duration
		rejection error
		reason    string
	}{
		{"granted", 0, nil, ""},
		{"refused", 0, household.ErrOverLimit, fulfil.OverLimit},
		{"granted after the deadline", fulfil.Patience, nil, fulfil.TimedOut},
		{"refused after the deadline", fulfil.Patience, household.ErrOverLimit, fulfil.OverLimit},
	} {
		for _, r := range routes() {
			t.Run(ending.name+"/"+r.name, func(t *testing.T) {
				var answers atomic.Bool
				slow := slowHousehold(&answers, ending.rejection)
				w := newWorld(t, runtime.App{slow, orders.Entity, fulfil.V1, fulfil.V2, fulfil.V1ToV2})
				w.promote(r, fulfil.V1, fulfil.V2)
				require.NoError(t, w.send("o", twoBags()))
				w.pass(ending.after)
				w.follow(r, fulfil.V1ToV2)
				answers.Store(true)
				require.NoError(t, w.Resume(t.Context(), slow.Stream("h")))
				w.pass(0)

				w.ended(r.end, ending.reason)
				sold := map[bool]int{true: 1}[ending.reason == ""]
				require.Equal(t, []int{sold, sold * (r.end - 1)}, []int{w.made(payments.Charge), w.made(fraud.Check)})
				if ending.rejection == nil {
					held, err := runtime.StateOf(t.Context(), w.Node, slow, "h")
					require.NoError(t, err)
					require.Equal(t, 2*sold, held)
				}
			})
		}
	}
}

func TestABuyerWhoIsNotClearedIsNotCharged(t *testing.T) {
	for reason, answer := range map[string]error{fulfil.Suspect: fraud.ErrSuspect, fulfil.TimedOut: errDown} {
		w := newWorld(t, shop.App)
		w.answer(fraud.Check, answer)
		require.NoError(t, w.send("o", twoBags()))
		w.pass(fulfil.Patience)
		w.endedWithBags(2, reason)
		require.Zero(t, w.made(payments.Charge))
	}
}

func TestAVoidStaysOnVersion1AndOutlastsAnOutage(t *testing.T) {
	w := newWorld(t, shop.App)
	require.NoError(t, w.Promote(t.Context(), fulfil.V1))
	w.answer(payments.Charge, errDown)
	w.answer(payments.Void, errDown)
	require.NoError(t, w.send("o", twoBags()))
	w.pass(fulfil.Patience)
	_, err := w.Rollout(t.Context(), fulfil.V1ToV2, takeover.Options{})
	require.NoError(t, err)
	w.pass(3 * time.Hour)
	require.NotEmpty(t, w.inspect(fulfil.V1.Stream("o")).Stayed)

	w.answer(payments.Void, nil)
	w.pass(time.Hour)
	w.endedWithBags(1, fulfil.TimedOut)
}

func TestAnotherReservationInAnOrdersNameStartsNoSecondCharge(t *testing.T) {
	w := newWorld(t, shop.App)
	w.answer(payments.Charge, errDown)
	require.NoError(t, w.send("o", twoBags()))
	require.NoError(t, w.send("h", household.Reserve{Order: "o", Bags: 1}))
	w.pass(fulfil.Patience)
	w.endedWithBags(2, fulfil.TimedOut)
	require.Equal(t, 1, w.made(payments.Charge))
}

func TestTheStandInsSayYesAndNo(t *testing.T) {
	declined, suspect := twoBags(), twoBags()
	declined.Cents, suspect.Country = shop.CardLimit+1, shop.SuspectCountry
	for reason, order := range map[string]*shoppb.PlaceOrder{"": twoBags(), fulfil.Declined: declined, fulfil.Suspect: suspect} {
		w := newShop(t)
		require.NoError(t, w.send("o", order))
		w.endedWithBags(2, reason)
	}
}

func TestAnOrderRefusesWhatWouldNotFit(t *testing.T) {
	w := newShop(t)
	for _, order := range []*shoppb.PlaceOrder{
		{Bags: 1, Cents: 1}, {HouseholdId: "h", Cents: 1}, {HouseholdId: "h", Bags: 1}, {HouseholdId: strings.Repeat("h", 600), Bags: 1, Cents: 1},
	} {
		require.ErrorIs(t, w.send("o", order), orders.ErrIncomplete)
	}
	require.ErrorIs(t, w.send("o", &shoppb.ConfirmOrder{}), orders.ErrNotOpen)
	require.NoError(t, w.send("o", twoBags()))
	require.ErrorIs(t, w.send("o", twoBags()), orders.ErrExists)
	require.NoError(t, w.send("o", &shoppb.CancelOrder{Reason: "too late"}))
	w.endedWithBags(2, "")
}
