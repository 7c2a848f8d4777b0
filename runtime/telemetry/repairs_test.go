package telemetry_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
)

func TestMetricsShowRepairs(t *testing.T) {
	o := observe(t, vfs.NewMem(), nil, shop.Calls())
	_, err := o.Send(t.Context(), "c", counter.Add{By: 1})
	require.NoError(t, err)
	r, err := o.Repair(t.Context(), repair.Request{Operator: repair.Operator{Who: "a", Why: "b"}},
		repair.List(repair.Closing{Stream: counter.Entity.Stream("c")}, repair.Closing{Stream: counter.Entity.Stream("absent")}))
	require.NoError(t, err)
	_, err = r.Wait(t.Context())
	require.ErrorIs(t, err, runtime.ErrNotFound)
	metrics := o.scrape()
	for _, line := range []string{
		`baton_repairs{operation="close",status="done"} 1`,
		`baton_repair_changes{operation="close",status="made"} 1`,
		`baton_repair_changes{operation="close",status="refused"} 1`,
		`baton_repair_changes{operation="close",status="pending"} 0`,
		`baton_repairs_held_up 0`,
	} {
		require.Contains(t, metrics, line+"\n")
	}
}
