package journal

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// compactions lets Pebble run one compaction at a time, as its own scheduler would, but none until the store is open.
// Pebble's Open waits for any that replaying the log has set off, which takes seconds on a large store.
type compactions struct {
	db      pebble.DBForCompaction
	busy    atomic.Bool
	held    atomic.Bool
	wake    chan struct{}
	stop    chan struct{}
	granter sync.WaitGroup
}

func newCompactions() *compactions {
	c := &compactions{wake: make(chan struct{}, 1), stop: make(chan struct{})}
	c.busy.Store(true)
	return c
}

// allow lets compactions begin. Once refused, Pebble does not ask again, but waits to be granted one.
func (c *compactions) allow() {
	c.granter.Go(func() {
		for {
			select {
			case <-c.wake:
				c.grant()
			case <-c.stop:
				return
			}
		}
	})
	c.Done()
}

// hold lets no compaction begin until release, and waits for the one under way.
func (c *compactions) hold(failed <-chan struct{}) {
	for c.held.Store(true); c.busy.Load(); {
		select {
		case <-time.After(time.Millisecond):
		case <-failed:
			return
		}
	}
}

func (c *compactions) release() {
	c.held.Store(false)
	c.UpdateGetAllowedWithoutPermission()
}

func (c *compactions) grant() {
	if !c.held.Load() && c.busy.CompareAndSwap(false, true) {
		if waiting, _ := c.db.GetWaitingCompaction(); !waiting || !c.db.Schedule(c) {
			c.busy.Store(false)
		}
	}
}

// Register implements pebble.CompactionScheduler.
func (c *compactions) Register(_ int, db pebble.DBForCompaction) { c.db = db }

// Unregister implements pebble.CompactionScheduler.
func (c *compactions) Unregister() {
	close(c.stop)
	c.granter.Wait()
}

// TrySchedule implements pebble.CompactionScheduler.
func (c *compactions) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	if !c.held.Load() && c.busy.CompareAndSwap(false, true) {
		return true, c
	}
	c.UpdateGetAllowedWithoutPermission() // It may be the granter that is busy, finding that nothing waits.
	return false, nil
}

// UpdateGetAllowedWithoutPermission implements pebble.CompactionScheduler.
func (c *compactions) UpdateGetAllowedWithoutPermission() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Done implements pebble.CompactionGrantHandle.
func (c *compactions) Done() {
	c.busy.Store(false)
	c.UpdateGetAllowedWithoutPermission()
}

func (*compactions) Started()                                          {}
func (*compactions) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*compactions) CumulativeStats(pebble.CompactionGrantHandleStats) {}
