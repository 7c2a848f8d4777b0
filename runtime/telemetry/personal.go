package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/runtime"
)

// keyState is the metrics of erasures and sweeps.
type keyState struct{ erased, erasing, unswept *prometheus.Desc }

func newKeyState() keyState {
	return keyState{
		erased:  desc("erasures_total", "Erasures that are done, in the whole store."),
		erasing: desc("erasures_open", "Erasures that are under way."),
		unswept: desc("unswept_keys", "Destroyed keys whose bytes may still be on a disk."),
	}
}

func (k keyState) describe(to chan<- *prometheus.Desc) {
	to <- k.erased
	to <- k.erasing
	to <- k.unswept
}

func (k keyState) collect(status runtime.KeyStatus, to chan<- prometheus.Metric) {
	to <- prometheus.MustNewConstMetric(k.erased, prometheus.CounterValue, float64(status.Erased))
	to <- gauge(k.erasing, status.Erasing)
	to <- gauge(k.unswept, status.Unswept)
}
