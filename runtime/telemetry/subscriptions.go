package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/runtime"
)

// subscriptionState is the metrics of the named subscriptions.
type subscriptionState struct{ lag, changed *prometheus.Desc }

func newSubscriptionState() subscriptionState {
	return subscriptionState{
		lag:     desc("subscription_lag_records", "Records after the position that a named subscription has acknowledged.", "subscription"),
		changed: desc("subscription_changed_timestamp_seconds", "When a named subscription was last created, acknowledged or reset.", "subscription"),
	}
}

func (s subscriptionState) descs() []*prometheus.Desc { return []*prometheus.Desc{s.lag, s.changed} }

func (s subscriptionState) collect(ctx context.Context, node *runtime.Node, to chan<- prometheus.Metric) error {
	all, err := node.Subscriptions(ctx)
	for _, sub := range all {
		to <- gauge(s.lag, float64(sub.Lag), sub.Name)
		to <- gauge(s.changed, sub.Changed.Unix(), sub.Name)
	}
	return err
}
