package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
)

// repairState is the metrics of repairs, summed by operation, since their IDs have no bound.
type repairState struct{ repairs, changes, heldUp *prometheus.Desc }

func newRepairState() repairState {
	return repairState{
		repairs: desc("repairs", "Repairs, by status.", "operation", "status"),
		changes: desc("repair_changes", "Changes of repairs that have started, by status.", "operation", "status"),
		heldUp:  desc("repairs_held_up", "Repairs that need an operator."),
	}
}

func (r repairState) describe(to chan<- *prometheus.Desc) {
	to <- r.repairs
	to <- r.changes
	to <- r.heldUp
}

func (r repairState) collect(ctx context.Context, node *runtime.Node, to chan<- prometheus.Metric) error {
	type series struct {
		desc      *prometheus.Desc
		operation string
		status    repair.Status
	}
	sums, heldUp := map[series]int64{}, 0
	for p, err := range node.Repairs(ctx) {
		if err != nil {
			return err
		}
		if sums[series{r.repairs, p.Operation, p.Status}]++; p.Status == repair.Draft || p.Status == repair.Discarded {
			continue
		}
		sums[series{r.changes, p.Operation, repair.Made}] += p.Made
		sums[series{r.changes, p.Operation, repair.Refused}] += p.Refused
		sums[series{r.changes, p.Operation, repair.Pending}] += p.Changes - p.Made - p.Refused
		if over, _ := p.Outcome(); over && p.Status != repair.Done {
			heldUp++
		}
	}
	for s, n := range sums {
		to <- gauge(s.desc, n, s.operation, string(s.status))
	}
	to <- gauge(r.heldUp, heldUp)
	return nil
}
