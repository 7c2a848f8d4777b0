package member

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

// trim keeps the log bounded, on the node that owns the home partition.
//
// When the log has outgrown twice the size of the latest checkpoints, the partition that holds it back furthest
// writes another. So a round of checkpoints follows at least as many bytes of log, and the total cost stays linear.
func (m *Member) trim() {
	for rest := time.Second; jetlog.Sleep(m.ctx, rest); {
		if route, _ := m.lanes[keys.Home].current(); route.local == nil || m.leaving.Load() {
			rest = time.Second
			continue
		}
		more, err := m.trimOnce(m.ctx)
		if rest = time.Second; more {
			rest = 0
		} else if err != nil && m.ctx.Err() == nil {
			m.logger.Info("the log could not be trimmed, and will be tried again", "error", err)
			rest = 5 * time.Second
		}
	}
}

// trimOnce takes one step, and reports whether another is needed at once.
func (m *Member) trimOnce(ctx context.Context) (more bool, err error) {
	short, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	info, err := m.Log.Info(short, m.Log.Names.Log())
	if err != nil || info.State.Bytes <= m.LogBytes {
		return false, err
	}
	kept, needed := make([][]*storepb.Checkpoint, len(m.replicas)), make([]uint64, len(m.replicas))
	var latest uint64
	for _, p := range m.engine.Store.AllPartitions() {
		// An entry that is out of date names older checkpoints, which only keeps more of the log.
		last, err := m.Log.Last(ctx, p)
		if err != nil {
			return false, err
		}
		if kept[p] = last.GetCheckpoints(); len(kept[p]) == 2 {
			needed[p] = kept[p][0].At.GetSeq()
		}
		if n := len(kept[p]); n > 0 {
			latest += kept[p][n-1].Bytes
		}
	}
	floor := slices.Min(needed)
	if floor > info.State.FirstSeq {
		m.logger.Debug("trimming the log", "before", floor, "bytes", info.State.Bytes)
		if err := m.Log.Trim(ctx, floor); err != nil {
			return false, err
		}
		collecting, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return true, m.Log.Collect(collecting, kept)
	}
	if info.State.Bytes <= 2*latest {
		return false, nil
	}
	return m.checkpoint(ctx, laggard(kept, needed))
}

// laggard returns the partition that needs the oldest entries. Among those that need them all, each
// gets its first checkpoint before any gets its second.
func laggard(kept [][]*storepb.Checkpoint, needed []uint64) (p keys.Partition) {
	for i := range kept {
		if needed[i] < needed[p] || needed[i] == needed[p] && len(kept[i]) < len(kept[p]) {
			p = keys.Partition(i)
		}
	}
	return p
}

func (m *Member) checkpoint(ctx context.Context, p keys.Partition) (done bool, err error) {
	owner, _ := m.lanes[p].current()
	if owner.node == "" {
		return false, fmt.Errorf("partition %d has no owner", p)
	}
	_, err = m.query(ctx, owner.node, &storepb.Query{Kind: storepb.Query_CHECKPOINT, Partition: uint32(p)}, time.Hour)
	return err == nil, err
}
