// Package commit makes batches durable.
package commit

import (
	"sync"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/internal/dispatch"
)

// Log is where partitions commit. A partition has one batch in it at a time.
type Log interface {
	// Commit calls done once the batch is durable and in the store. An empty batch only confirms that
	// the partition may answer from what it has. After an error, the outcome is unknown. done does not block.
	Commit(b *journal.Batch, done func(error))
}

// Local is the log of an embedded node: Pebble's own. The batches that gather during one fsync share the next.
type Local struct {
	store *journal.Store
	wake  func()

	mu      sync.Mutex
	batches []*journal.Batch
	dones   []func(error)
}

// NewLocal returns the log of a store.
func NewLocal(store *journal.Store, d dispatch.Dispatcher) *Local {
	l := &Local{store: store}
	l.wake = d.Worker(l.run)
	return l
}

// Commit implements Log.
func (l *Local) Commit(b *journal.Batch, done func(error)) {
	if b.Empty() {
		done(l.store.Err())
		return
	}
	l.mu.Lock()
	l.batches, l.dones = append(l.batches, b), append(l.dones, done)
	l.mu.Unlock()
	l.wake()
}

func (l *Local) run() {
	l.mu.Lock()
	batches, dones := l.batches, l.dones
	l.batches, l.dones = nil, nil
	l.mu.Unlock()
	if len(batches) == 0 {
		return
	}
	err := l.store.Commit(batches...)
	for _, done := range dones {
		done(err)
	}
}
