package browsertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/runtime/httpapi"
)

func (s *site) progress(id string) runtime.Progress {
	return must(must(s.node.FindRollout(s.Context(), id)).Progress(s.Context()))
}

func (s *site) promoted() int { return must(s.node.Process(s.Context(), "delivery")).Current().Number }

func (s *site) pass(d time.Duration) {
	s.clock.Advance(d)
	s.settle()
}

func TestPreviewRolloutAndRollback(t *testing.T) {
	s := start(t, httpapi.Options{Token: fullToken})
	s.book(99)
	s.publish(sample.Booked{Parcel: "p-far", Zone: sample.Islands})
	before := s.delivery("p-7").State
	tab := s.open("#/takeover")
	tab.signIn(fullToken)

	tab.click("Preview")
	tab.sees("Previewed 80", `− zone:"south"`, `+ route.zone:"south"`)
	tab.click("Preview all 100")
	tab.sees("Would move 99", "Would stay 1", "version 2 has no ferry routes")
	require.Equal(t, 100, s.count(1, runtime.Running))
	require.Empty(t, must(s.node.Rollouts(t.Context())))

	tab.fill("percent", "50")
	tab.fill("per_second", "5")
	tab.click("Start rollout")
	tab.sees("It covers 50% of 100 instances, at 5 a second")
	tab.check("dialog")
	tab.click("Start rollout")
	tab.sees("rollout-1 running")
	options := s.progress("rollout-1").Options
	require.Equal(t, []any{50, 5.0, 2}, []any{options.Percent, options.PerSecond, s.promoted()})

	s.pass(2 * time.Second)
	tab.until(`document.querySelector(".chart path.line")`)
	tab.click("Pause")
	tab.sees("rollout-1 paused")
	paused := s.progress("rollout-1")
	require.Equal(t, runtime.RolloutPaused, paused.Status)
	require.Less(t, paused.Moved, 30)
	tab.check("paused")

	tab.click("Widen")
	tab.fill("per_second", "1000\r")
	tab.sees("now covers 100%")
	tab.click("Resume")
	tab.sees("Resumed rollout-1")
	for s.progress("rollout-1").Status == runtime.RolloutRunning {
		s.pass(time.Second)
	}
	tab.sees("rollout-1 done", "Moved 99", "p-far version 2 has no ferry routes")
	require.Equal(t, 99, s.count(2, runtime.Running))

	tab.click("Roll back")
	tab.sees("up to 99 instances back to v1", "Instances that started on v2 stay there")
	tab.click("Cancel")
	tab.until(`!document.querySelector("dialog")`)
	require.Len(t, must(s.node.Rollouts(t.Context())), 1)
	tab.confirm("Roll back")
	tab.sees("rollout-2 done", "Moved 99", "what rollout-1 moved")
	require.Equal(t, []int{100, 1}, []int{s.count(1, runtime.Running), s.promoted()})
	require.JSONEq(t, string(before), string(s.delivery("p-7").State))

	s.publish(sample.Booked{Parcel: "p-later", Zone: "south"})
	tab.sees("done rollback", "Rolls back rollout-1")
	tab.click("rollout-1")
	tab.sees("Rolled back by rollout-2", "Now on v1 101", "Progress 99 instances moved", "offers them the handoff no more")
	require.NotContains(t, tab.text(), "Roll back…")

	tab.visit("#/instances/delivery/p-7")
	tab.sees("TakeoverCompleted took over from v2")
	tab.sees("Taken over from v1 to v2 by rollout-1", "Rolled back from v2 to v1 by rollout-2")
}
