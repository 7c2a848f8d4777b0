package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/runtime"
)

// copyState is the metrics of a copy of the store.
type copyState struct{ phase, records *prometheus.Desc }

func newCopyState() copyState {
	return copyState{
		phase:   desc("copy_phase", "1 for the phase that the store is in with its copy.", "phase"),
		records: desc("copy_records", "Records of the copy that this node is making: in the old store, read, and written.", "count"),
	}
}

func (c copyState) descs() []*prometheus.Desc { return []*prometheus.Desc{c.phase, c.records} }

func (c copyState) collect(ctx context.Context, node *runtime.Node, to chan<- prometheus.Metric) error {
	s, err := node.CopyStatus(ctx)
	if err != nil {
		return err
	}
	for _, phase := range []runtime.CopyPhase{runtime.CopyNone, runtime.CopyFollowed, runtime.CopyPaused, runtime.CopyReplaced} {
		to <- gauge(c.phase, one(s.Phase == phase), string(phase))
	}
	if p := s.Progress; p != nil {
		to <- gauge(c.records, p.Total, "total")
		to <- gauge(c.records, p.Read, "read")
		to <- gauge(c.records, p.Written, "written")
	}
	return nil
}
