package telemetry

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/runtime"
)

// projectionState is the metrics of the projections' versions that are not retired.
type projectionState struct{ lag, status, built, current *prometheus.Desc }

func newProjectionState() projectionState {
	return projectionState{
		lag:     desc("projection_lag_records", "Records that the rows which a version serves have yet to pass.", "projection", "version"),
		status:  desc("projection_status", "1 for a version's status, and 0 for the others.", "projection", "version", "status"),
		built:   desc("projection_build_ratio", "How far a build has come, while one is under way.", "projection", "version"),
		current: desc("projection_current_version", "The version that a name points to.", "projection"),
	}
}

func (s projectionState) descs() []*prometheus.Desc {
	return []*prometheus.Desc{s.lag, s.status, s.built, s.current}
}

func (s projectionState) collect(ctx context.Context, node *runtime.Node, to chan<- prometheus.Metric) error {
	all, err := node.Projections(ctx)
	for _, p := range all {
		to <- gauge(s.current, p.Current, p.Name)
		for _, v := range p.Versions {
			if v.Status != runtime.ProjectionRetired {
				s.collectVersion(p.Name, v, to)
			}
		}
	}
	return err
}

func (s projectionState) collectVersion(name string, v runtime.ProjectionVersion, to chan<- prometheus.Metric) {
	number := strconv.Itoa(v.Version)
	to <- gauge(s.lag, float64(v.Lag), name, number)
	for _, status := range []runtime.ProjectionStatus{runtime.ProjectionBuilding, runtime.ProjectionLive, runtime.ProjectionStopped, runtime.ProjectionAbsent} {
		to <- gauge(s.status, one(v.Status == status), name, number, string(status))
	}
	if v.Build != nil {
		to <- gauge(s.built, float64(v.Build.Done)/float64(max(v.Build.Total, 1)), name, number)
	}
}
