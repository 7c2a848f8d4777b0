package telemetry_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/runtime/subscription"
)

func TestMetricsShowProjectionsAndSubscriptions(t *testing.T) {
	o := observe(t, vfs.NewMem(), nil, shop.Calls())
	require.NoError(t, o.CreateSubscription(t.Context(), "a \"mail\"\n", subscription.Filter{}, subscription.Start))
	o.publish(unknown{})
	o.publish(unknown{})
	metrics := o.scrape()
	for _, line := range []string{
		`baton_subscription_lag_records{subscription="a \"mail\"\n"} 2`,
		`baton_projection_current_version{projection="bags-by-day"} 1`,
		`baton_projection_lag_records{projection="bags-by-day",version="1"} 0`,
		`baton_projection_status{projection="bags-by-day",status="live",version="1"} 1`,
		`baton_projection_status{projection="bags-by-day",status="stopped",version="1"} 0`,
	} {
		require.Contains(t, metrics, line+"\n")
	}
}
