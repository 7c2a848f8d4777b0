package cluster_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
)

// load adds to some counters through a node, until stop returns how much each has had.
func (s *site) load(via string, ids []string) (stop func() int) {
	const burst = 25
	loading, cancel := context.WithCancel(s.ctx)
	s.t.Cleanup(cancel)
	added, inputs := 0, each(slices.Repeat(ids, burst), func(id string) runtime.Input { return runtime.Command(id, counter.Add{By: 1}) })
	wait := background(func() (err error) {
		for tick := time.Tick(50 * time.Millisecond); loading.Err() == nil && err == nil; <-tick {
			_, err = s.node(via).Submit(s.ctx, inputs...)
			added += burst
		}
		return err
	})
	return func() int {
		cancel()
		s.NoError(wait())
		return added
	}
}

func TestADrainedNodeOwnsNothingUntilItIsUndrained(t *testing.T) {
	s := running(t)
	ids := s.idsOn("n1")[:1]
	stop := s.load("n1", ids)
	s.NoError(s.node("n2").Drain(s.ctx, "n1"))
	s.Zero(member(s.status("n2"), "n1").Owns)
	s.NoError(s.node("n2").Drain(s.ctx, "n2"))
	s.ErrorIs(s.node("n2").Drain(s.ctx, "n3"), runtime.ErrConflict)
	s.ErrorIs(s.node("n2").Drain(s.ctx, "nobody"), runtime.ErrNotFound)
	added := stop()

	s.restart("n1")
	s.count("n1")
	s.True(member(s.status("n1"), "n1").Draining)
	s.Equal(partitions, member(s.status("n1"), "n3").Owns)
	s.NoError(s.node("n3").Undrain(s.ctx, "n1"))
	s.NoError(s.node("n1").Undrain(s.ctx, "n2"))
	s.awaitBalance(founders()...)
	s.Equal(added, s.total("n2", ids[0]))
	s.counted("n2", 1)
}

func TestDrainedNodesTakeOverFromTheLastThatIsNot(t *testing.T) {
	s := running(t)
	s.count("n1")
	s.NoError(s.node("n3").Drain(s.ctx, "n1"))
	s.NoError(s.node("n3").Drain(s.ctx, "n2"))
	s.restart("n1")
	s.restart("n2")
	s.stop("n3")
	s.count("n1")
	s.counted("n2", 2)
}

func (s *site) stream(name string) jetstream.StreamState {
	s.t.Helper()
	conn := s.nats.Connect(s.t)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.NoError(err)
	stream, err := js.Stream(s.ctx, name)
	s.NoError(err)
	return stream.CachedInfo().State
}

func TestTheLogStaysBoundedAndANodeThatWasAwayRestoresFromCheckpoints(t *testing.T) {
	const logBytes = 16 << 10
	s := running(t, func(c *settings) { c.cluster.LogBytes = logBytes })
	s.count("n3")
	s.stop("n3")
	left, rounds := s.stream("baton_log").LastSeq, 1
	for range 3 {
		// Reads add to the log and not to the data, so the checkpoints stay small.
		for s.stream("baton_log").Bytes < 3*logBytes {
			s.count("n1")
			rounds++
			for range 4 {
				s.counted("n2", rounds)
			}
		}
		s.eventually("the log to be trimmed", func() bool {
			return s.stream("baton_log").Bytes <= max(logBytes, 2*s.stream("OBJ_baton_checkpoints").Bytes)
		})
	}
	s.eventually("the log to lose what n3 lacks", func() bool {
		s.counted("n2", rounds)
		return s.stream("baton_log").FirstSeq > left+100
	})

	s.start("n3", "n4")
	s.awaitBalance("n1", "n2", "n3", "n4")
	s.NoError(s.node("n3").Drain(s.ctx, "n1"))
	s.NoError(s.node("n3").Drain(s.ctx, "n2"))
	s.stop("n1", "n2")
	s.count("n4")
	s.counted("n3", rounds+1)
}
