package trip

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/trip/leg"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
)

var (
	errSoldOut = messages.Reject("supplier.sold_out", "sold out")

	flight = leg.Book{What: "flight", Suppliers: []string{"dear-air", "cheap-air", "cheap-air"}}
	hotel  = leg.Book{What: "hotel", Suppliers: []string{"inn"}}
	car    = leg.Book{What: "car", Suppliers: []string{"cars"}}
)

func price(r leg.Request) (int64, error) {
	return map[string]int64{"dear-air": 300, "cheap-air": 100, "inn": 80, "cars": 40}[r.Supplier], nil
}

func agree(leg.Request) (struct{}, error) { return struct{}{}, nil }

func TestEachLegTakesItsCheapestQuote(t *testing.T) {
	for seed := range uint64(5) {
		s := runtimetest.New(t, App, runtimetest.Seed(seed))
		runtimetest.Fake(s, leg.Quote, price)
		runtimetest.Fake(s, leg.Reserve, agree)
		s.When("t", Plan{Legs: []leg.Book{flight, hotel}})
		s.Then(leg.Booked{Supplier: "cheap-air", Cents: 100}, leg.Booked{Supplier: "inn", Cents: 80}, Confirmed{Cents: 180})
		children := s.ThenEnded(Process, "t").Children
		require.ElementsMatch(t, []journal.Stream{leg.Process.Stream("t/1"), leg.Process.Stream("t/2")}, children)
		s.ThenEnded(leg.Process, "t/1")
	}
}

func TestASlowSupplierIsLeftOut(t *testing.T) {
	s := runtimetest.New(t, App)
	quote := runtimetest.Fake(s, leg.Quote, nil)
	runtimetest.Fake(s, leg.Reserve, agree)
	s.When("t", Plan{Legs: []leg.Book{flight}})
	quote.For("dear-air").Answer(300, nil)
	s.Advance(29 * time.Second)
	s.Then()
	s.Advance(time.Second)
	s.Then(leg.Booked{Supplier: "dear-air", Cents: 300}, Confirmed{Cents: 300})
	quote.For("cheap-air").Answer(100, nil)
	s.Then()
	s.ThenEnded(Process, "t")
}

func TestLegsAreUndoneInReverse(t *testing.T) {
	s := runtimetest.New(t, App)
	quote, reserve := runtimetest.Fake(s, leg.Quote, nil), runtimetest.Fake(s, leg.Reserve, agree)
	release := runtimetest.Fake(s, leg.Release, nil)
	s.When("t", Plan{Legs: []leg.Book{hotel, car, {What: "boat", Suppliers: []string{"boats"}}}})
	quote.For("cars").Answer(40, nil)
	quote.For("boats").Answer(0, errSoldOut)
	quote.For("inn").Answer(80, nil)
	s.Then(leg.Booked{Supplier: "cars", Cents: 40}, leg.Booked{Supplier: "inn", Cents: 80})

	for _, r := range []leg.Request{{Supplier: "inn", Leg: "t/1", What: "hotel"}, {Supplier: "cars", Leg: "t/2", What: "car"}} {
		s.Crash()
		require.Equal(t, []leg.Request{r}, release.InFlight())
		release.Answer(struct{}{}, nil)
		s.Then(leg.Cancelled{Supplier: r.Supplier})
	}
	require.ElementsMatch(t, reserve.Inputs(), release.Inputs())
	s.ThenFailed(Process, "t", ErrNoTrip)
	_, err := runtime.Await[Confirmed](t.Context(), s.Node(), Process.Stream("t"), 0)
	require.ErrorIs(t, err, ErrNoTrip)
}

func TestAReservationOfUnknownEffectIsReleased(t *testing.T) {
	s := runtimetest.New(t, App)
	runtimetest.Fake(s, leg.Quote, price)
	reserve := runtimetest.Fake(s, leg.Reserve, func(leg.Request) (struct{}, error) { return struct{}{}, errors.New("timed out") })
	release := runtimetest.Fake(s, leg.Release, agree)
	s.When("t", Plan{Legs: []leg.Book{hotel}})
	s.Advance(time.Minute)
	require.Len(t, reserve.Attempts(), 5)
	require.Equal(t, reserve.Inputs(), release.Inputs())
	s.ThenFailed(leg.Process, "t/1", leg.ErrNoOffer)
	s.ThenFailed(Process, "t", ErrNoTrip)
}

func TestATripWhoseLegCannotBeUndoneParks(t *testing.T) {
	s := runtimetest.New(t, App)
	booking, undoing := runtimetest.Fake(s, book, nil), runtimetest.Fake(s, undo, nil) // No leg runs.
	s.When("t", Plan{Legs: []leg.Book{hotel, car}})
	booking.For("t/1").Answer(leg.Booked{Supplier: "inn", Cents: 80}, nil)
	booking.For("t/2").Answer(leg.Booked{}, leg.ErrNoOffer)
	undoing.For("t/1").Answer(leg.Cancelled{}, leg.ErrNotBooked)
	require.Contains(t, s.ThenParked(Process, "t").Parking, "not booked")
}

func TestEmptyPlansAreRefused(t *testing.T) {
	s := runtimetest.New(t, App)
	s.When("t", Plan{})
	s.ThenRejected(ErrNoTrip)
	s.When("t", Plan{Legs: []leg.Book{{What: "flight"}}})
	s.ThenFailed(Process, "t", ErrNoTrip)
}
