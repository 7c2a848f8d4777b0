package shop_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

func (w *world) publish(events ...any) {
	for _, event := range events {
		_, err := w.Publish(w.t.Context(), journal.Stream{Name: "web", ID: "o"}, event)
		require.NoError(w.t, err)
	}
	w.pass(0)
}

func (w *world) counted(status runtime.Status, shipped, expired int64) runtime.Instance {
	w.t.Helper()
	in := w.inspect(payment.V1.Stream("o"))
	require.Equal(w.t, status, in.Status)
	require.Equal(w.t, []int64{shipped, expired}, []int64{load(w, counter.Entity, "shipped-o").Total, load(w, counter.Entity, "expired-o").Total})
	return in
}

func withinAMinute() payment.Placed { return payment.Placed{Order: "o", WithinMS: 60_000} }

func TestEveryEndingOfAPayment(t *testing.T) {
	for name, service := range map[string]error{"screened": nil, "screening": errDown} {
		for _, r := range routes() {
			open := func(t *testing.T) *world {
				w := newWorld(t, shop.App)
				w.promote(r, payment.V1, payment.V2)
				w.answer(fraud.CheckOrder, service)
				w.publish(payment.ItemAdded{Order: "o", Item: 1}, withinAMinute())
				w.follow(r, payment.V1ToV2)
				w.publish(payment.ItemAdded{Order: "o", Item: 2})
				return w
			}
			t.Run("paid while "+name+"/"+r.name, func(t *testing.T) {
				w := open(t)
				w.publish(payment.Paid{Order: "o"}, payment.Paid{Order: "o"})
				if w.pass(2 * time.Hour); service != nil && r.end == 2 {
					w.counted(runtime.Running, 0, 0)
				}
				w.answer(fraud.CheckOrder, nil)
				w.pass(time.Hour)
				state := []string{`{"items":[1,2]}`, `{"basket":{"items":[1,2]}}`}[r.end-1]
				if service != nil && r.end == 2 {
					state = `{"basket":{"items":[1,2]},"paid":true}`
				}
				require.JSONEq(t, state, string(w.counted(runtime.Ended, 1, 0).State))
			})
			t.Run("expired while "+name+"/"+r.name, func(t *testing.T) {
				w := open(t)
				w.pass(time.Minute - time.Millisecond)
				w.counted(runtime.Running, 0, 0)
				w.pass(time.Millisecond)
				w.publish(payment.Paid{Order: "o"})
				require.Equal(t, r.end, w.counted(runtime.Ended, 0, 1).Version)
			})
		}
	}
}

func TestASuspectPaymentFailsAndShipsNothing(t *testing.T) {
	w := newWorld(t, shop.App)
	w.answer(fraud.CheckOrder, fraud.ErrSuspect)
	w.publish(withinAMinute(), payment.Paid{Order: "o"})
	require.ErrorIs(t, w.counted(runtime.Ended, 0, 0).Err, fraud.ErrSuspect)
}

func TestGoingBackShipsAPaymentThatWaitedForTheFraudService(t *testing.T) {
	w := newWorld(t, shop.App)
	w.answer(fraud.CheckOrder, errDown)
	w.publish(withinAMinute(), payment.Paid{Order: "o"})
	w.moved(w.Rollout(t.Context(), payment.V2ToV1, takeover.Options{}))
	w.pass(0)
	require.Equal(t, 1, w.counted(runtime.Ended, 1, 0).Version)
}

func TestAPaymentMovesToAndFroWithItsCallInFlight(t *testing.T) {
	w := newWorld(t, shop.App)
	begun, finish := make(chan struct{}, 2), make(chan struct{})
	w.answerWith(fraud.CheckOrder, func() error { begun <- struct{}{}; <-finish; return nil })
	_, err := w.Publish(t.Context(), journal.Stream{Name: "web", ID: "o"}, withinAMinute())
	require.NoError(t, err)
	<-begun
	w.moved(w.Rollout(t.Context(), payment.V2ToV1, takeover.Options{}))
	w.moved(w.Rollout(t.Context(), payment.V1ToV2, takeover.Options{}))
	close(finish)
	w.publish(payment.Paid{Order: "o"})
	require.Equal(t, 2, w.counted(runtime.Ended, 1, 0).Version)
}

func TestAnExtremeDeadlineDoesNotWrapRound(t *testing.T) {
	w := newShop(t)
	w.publish(payment.Placed{Order: "o", WithinMS: math.MaxInt64})
	require.JSONEq(t, `{"basket":{"items":[]}}`, string(w.counted(runtime.Running, 0, 0).State))

	w = newShop(t)
	w.publish(payment.Placed{Order: "o", WithinMS: math.MinInt64 + 1e6})
	w.counted(runtime.Ended, 0, 1)
}
