package shop_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/fulfil"
	"github.com/baton/baton/examples/shop/orders"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/runtime"
)

func TestAnOrderIsConfirmed(t *testing.T) {
	n, err := runtime.Open(t.Context(), shop.App, runtime.Config{Dir: t.TempDir(), Calls: shop.Calls()})
	require.NoError(t, err)
	defer func() { require.NoError(t, n.Close()) }()
	_, err = n.Send(t.Context(), "o", &shoppb.PlaceOrder{HouseholdId: "h", Bags: 1, Cents: 5})
	require.NoError(t, err)
	require.NoError(t, n.Wait(t.Context(), fulfil.V2.Stream("o")))
	s, _, err := orders.Entity.Load(t.Context(), n, "o")
	require.NoError(t, err)
	require.Equal(t, orders.Confirmed, s.Status)
}
