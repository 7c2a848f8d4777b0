package shop_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/household"
)

func TestAThousandConcurrentReservationsGetThreeBags(t *testing.T) {
	w := newShop(t)
	errs := make([]error, 1000)
	var senders sync.WaitGroup
	for i := range errs {
		senders.Go(func() { _, errs[i] = w.Send(t.Context(), "h", household.Reserve{Order: fmt.Sprint(i), Bags: 1}) })
	}
	senders.Wait()

	accepted := map[string]int{}
	for i, err := range errs {
		if !errors.Is(err, household.ErrOverLimit) {
			require.NoError(t, err)
			accepted[fmt.Sprint(i)] = 1
		}
	}
	require.Len(t, accepted, 3)
	require.Equal(t, household.State{Day: "2030-01-01", Held: accepted}, load(w, household.Entity, "h"))
	w.pass(8 * 24 * time.Hour) // Reservations without an order must not turn up as unmatched.
}

func TestOnlyOneToThreeBagsCanBeReserved(t *testing.T) {
	w := newShop(t)
	for _, bags := range []int{-1, 0, 4} {
		require.ErrorIs(t, w.send("h", household.Reserve{Order: "o", Bags: bags}), household.ErrOverLimit)
	}
	require.Zero(t, load(w, household.Entity, "h"))
}

func TestBagsComeBackOnceAndOnlyToTheirOwnDay(t *testing.T) {
	w := newShop(t)
	for _, command := range []any{
		household.Release{Order: "unknown"}, household.Reserve{Order: "a", Bags: 2}, household.Reserve{Order: "b", Bags: 1},
		household.Release{Order: "a"}, household.Release{Order: "a"},
	} {
		require.NoError(t, w.send("h", command))
	}
	require.Equal(t, 2, load(w, household.Entity, "h").Left)

	w.pass(24 * time.Hour)
	require.NoError(t, w.send("h", household.Reserve{Order: "c", Bags: 3}))
	require.NoError(t, w.send("h", household.Release{Order: "b"}))
	require.Equal(t, household.State{Day: "2030-01-02", Held: map[string]int{"c": 3}}, load(w, household.Entity, "h"))
}
