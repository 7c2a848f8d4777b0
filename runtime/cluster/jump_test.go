package cluster_test

import (
	"testing"
	"time"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
)

func TestARequestThatIsSentAgainAfterTheClockHasJumpedTakesEffectOnce(t *testing.T) {
	s := running(t, timeout(time.Minute))
	id := s.idsOn("n1")[0]
	s.wire("n3").Deafen()
	sent := background(func() error { _, err := s.node("n3").Send(s.ctx, id, counter.Add{By: 1}); return err })
	s.eventually("the command to be stored", func() bool { return s.total("n1", id) == 1 })
	s.isolate("n3", "n1")
	s.clock.Advance(time.Hour)
	s.submit("n1", runtime.Command(id, counter.Add{By: 1})) // Its partition has done its chores by now.
	s.wire("n3").Mend()
	s.NoError(sent())
	s.Equal(2, s.total("n1", id))
}
