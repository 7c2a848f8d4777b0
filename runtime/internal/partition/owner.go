package partition

import (
	"slices"
	"sync/atomic"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal/keys"
)

// gauges is what other goroutines may know of a partition, as of its last round.
type gauges struct {
	activeActors atomic.Int64
	turns        atomic.Uint64
	owed         atomic.Bool
	drained      atomic.Bool
}

func (p *Partition) measure() {
	p.activeActors.Store(int64(len(p.active.byStream)))
	p.turns.Store(p.active.turns)
	p.owed.Store(p.post.Backlog() > 0 && !p.paused())
	p.drained.Store(p.waiting.closing && p.sealed == nil && !p.open.wanted && len(p.waiting.tasks) == 0 && p.attempts == 0)
}

// Release frees what its reads hold of the store. Its dispatcher must have stopped.
func (p *Partition) Release() { p.env.W.Rest() }

// Number returns which partition it is.
func (p *Partition) Number() keys.Partition { return p.env.W.Partition() }

// ActiveActors counts the actors in memory.
func (p *Partition) ActiveActors() int { return int(p.activeActors.Load()) }

// Turns counts the messages that the partition has handled.
func (p *Partition) Turns() uint64 { return p.turns.Load() }

// Owed reports whether a parcel waits for its acknowledgement.
func (p *Partition) Owed() bool { return p.owed.Load() }

// Drained reports whether the partition is closed, and has committed all that it took and all that its attempts returned.
func (p *Partition) Drained() bool { return p.drained.Load() }

// Resend carries unacknowledged parcels again, for a transport that may lose them: those for the partitions
// that have moved, and those that have waited since the call before.
func (p *Partition) Resend(moved []keys.Partition) {
	p.do(func() {
		for to := range keys.Partition(p.Partitions) {
			if len(moved) == 0 && p.post.Overdue(to) || slices.Contains(moved, to) {
				p.resend(to)
			}
		}
	})
}

func (p *Partition) resend(to keys.Partition) {
	if parcels := p.post.Unacknowledged(to); len(parcels) > 0 {
		p.open.parcels, p.open.wanted = append(p.open.parcels, parcels...), true
	}
}

// Depose stops the partition for good, and drops what it has not committed. Nobody is answered: callers
// ask the next owner. The channel is closed once it no longer reads the store.
func (p *Partition) Depose() <-chan struct{} {
	stopped := make(chan struct{})
	p.mu.Lock()
	p.arrived.closing, p.arrived.deposed = true, stopped
	p.mu.Unlock()
	p.Wake()
	return stopped
}

func (p *Partition) stop() {
	select {
	case <-p.waiting.deposed:
		return
	default:
	}
	p.cancel()
	p.alarm.Set(nanos.Never)
	p.env.Calls.Close()
	unstarted := p.env.Calls.Seal()
	if p.sealed != nil {
		unstarted, p.sealed.attempts = append(unstarted, p.sealed.attempts...), nil
	}
	for _, attempt := range unstarted {
		p.Runner.Drop(attempt)
	}
	p.active.stop()
	p.env.W.Rest()
	close(p.waiting.deposed)
}
