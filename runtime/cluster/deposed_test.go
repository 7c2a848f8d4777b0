package cluster_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/runtime/internal/commit"
)

// The old owner never hears of its successor, and is asked nothing that would make it commit.
func TestAnIdleOwnerThatWasDeposedFindsOutAndTakesUpItsSuccessorsTimers(t *testing.T) {
	s := running(t)
	ids := slices.DeleteFunc(s.idsOn("n2"), func(id string) bool { return partitionOf(id) == partitionOf("total") })[:1]
	s.isolate("n2", "n1")
	s.command("n1", ids, Open{"arm"})
	successor, witness := s.status("n1").Partitions[partitionOf(ids[0])].Owner, "n1"
	if successor == witness {
		witness = "n3"
	}
	s.wire(successor).Cut()
	s.wire("n2").Mend()
	s.clock.Advance(time.Hour)
	s.eventually("the timer to fire", func() bool { return s.total(witness, "total") == 1 })
}

// tripwire is a log that cuts its node off in place of its next write, once it is armed.
type tripwire struct {
	commit.Log
	armed *atomic.Pointer[natstest.Wire]
}

func (l tripwire) Commit(b *journal.Batch, done func(error)) {
	if !b.Empty() {
		if wire := l.armed.Swap(nil); wire != nil {
			wire.Cut()
		}
	}
	l.Log.Commit(b, done)
}

func TestOpenOutlivesTheLossOfTheNodeThatStoresItsBuild(t *testing.T) {
	var armed atomic.Pointer[natstest.Wire]
	s := running(t, func(c *settings) { c.Wiring.Log = func(inner commit.Log) commit.Log { return tripwire{inner, &armed} } })
	home := s.status("n1").Partitions[keys.Home].Owner
	others := slices.DeleteFunc(founders(), func(name string) bool { return name == home })
	s.stop(others[0])
	armed.Store(s.wire(home))
	s.NoError(s.open(others[0], build(secondBuild()), timeout(500*time.Millisecond))) // A failover takes longer.
	s.Nil(armed.Load())
	s.await(others[1], func(status runtime.ClusterStatus) bool { return len(member(status, others[1]).Lacks) > 0 })
}
