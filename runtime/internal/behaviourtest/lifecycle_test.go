package behaviourtest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

// late returns the kinds of the late records in a flow's history, which its count must agree with.
func (f *fixture) late(id string) (kinds []journal.Kind) {
	f.t.Helper()
	for _, r := range f.history(flow(id)) {
		if r.Late {
			kinds = append(kinds, r.Kind)
		}
	}
	assert.Len(f.t, kinds, f.inspect(flow(id)).Late)
	return kinds
}

func (f *fixture) firstVersion() runtime.VersionInfo {
	f.t.Helper()
	info, err := f.Process(f.ctx, "flow")
	require.NoError(f.t, err)
	return info.Versions[0]
}

func (both) TestEarlyEventsAreHeldAndDeliveredInOrder(t suite.T) {
	f := script{}.start(t)
	f.publish(Note{"a", "1"}, Note{"a", "2"})
	assert.Equal(t, runtime.NotStarted, f.status("a"))
	f.restart(week - time.Second)
	f.publish(Begin{"a", "begin"}, Note{"a", "3"})
	f.saw("a", "begin", "1", "2", "3")
	f.advance(2 * week)
	f.problems()
}

func (both) TestAnUnmatchedEventCanBeRetriedOrDismissed(t suite.T) {
	f := script{"claim": claim("v")}.start(t)
	f.publish(Note{"a", "by ID"}, Hook{"v", "by key"}, Note{"b", "dismissed"})
	f.advance(week)
	f.publish(Begin{"a", "claim"})
	f.saw("a", "claim")
	for _, p := range f.problems(runtime.Unmatched, runtime.Unmatched, runtime.Unmatched) {
		if p.Stream.ID == "b" {
			f.done(f.Dismiss(f.ctx, p))
		} else {
			f.done(f.Retry(f.ctx, p))
		}
		assert.ErrorIs(t, f.Retry(f.ctx, p), runtime.ErrNotFound)
	}
	assert.ElementsMatch(t, []string{"claim", "by ID", "by key"}, f.seen("a"))
	f.problems()
}

func (both) TestAnEventForAnotherVersionIsHeldUntilTheHandoffOrTheEnd(t suite.T) {
	s := script{"end": end}
	extraCommand := process.OnCommand(func(*texts, *process.Step, bounce) error { return nil })
	v1, v2 := s.version(1), s.version(2, process.On(Extra.id, s.extra), extraCommand)
	f := start(t, runtime.App{list, v1, v2, keep(v1, v2)})
	f.done(f.Promote(f.ctx, v1))
	f.publish(Begin{"a", "begin"}, Extra{"a", "new"}, Note{"a", "old"}, Begin{"b", "begin"}, Extra{"b", "new"}, Note{"b", "end"})
	assert.ErrorIs(t, f.try("a", bounce{}), process.ErrNoRule)
	f.advance(2 * week)
	f.problems()
	f.takeOver(keep(v1, v2))
	f.settle()
	f.saw("a", "begin", "old", "new")
	assert.Equal(t, []journal.Kind{journal.EventReceived}, f.late("b"))
}

func (both) TestNoHoldCountsAndSkips(t suite.T) {
	s := script{"claim": claim("v")}
	for name, rule := range map[string]process.Rule[texts]{"a": process.On(Extra.id, s.extra), "v": process.On(Extra.id, s.extra).By(charge)} {
		f := start(t, s.app(rule.NoHold()))
		f.publish(Extra{name, "early"})
		f.publish(Begin{"a", "claim"})
		f.publish(Extra{name, "in time"})
		f.advance(2 * week)
		f.saw("a", "claim", "in time")
		f.problems()
		assert.Equal(t, 1, f.firstVersion().Skipped)
	}
}

func (both) TestACommandIsNeverHeldAndARejectedStartStartsNothing(t suite.T) {
	f := script{}.start(t)
	require.ErrorIs(t, f.try("a", Do{"early"}), process.ErrNotStarted)
	require.ErrorIs(t, f.try("a", Open{"no"}), errNo)
	_, err := f.Inspect(f.ctx, flow("a"))
	require.ErrorIs(t, err, runtime.ErrNotFound)
	f.send("a", Open{"open"})
	f.saw("a", "open")
}

func (both) TestAStartRuleRunsOnlyWhenNoInstanceDoes(t suite.T) {
	s := script{}
	starts := process.StartOn(Extra.id, func(state *texts, step *process.Step, _ Extra) { s.run(state, step, "started") })
	f := start(t, s.app(starts, process.On(Extra.id, s.extra)))
	f.publish(Extra{"a", "1"}, Extra{"a", "2"})
	f.saw("a", "started", "2")
	assert.Empty(t, f.late("a"))
}

func (both) TestLateMessagesAreCountedAndShown(t suite.T) {
	f := script{"end": end}.start(t)
	f.publish(Begin{"a", "begin"}, Begin{"a", "again"})
	assert.ErrorIs(t, f.try("a", Open{"again"}), process.ErrStarted)
	f.send("a", Do{"end"})
	f.restart(0)
	f.publish(Note{"a", "after"}, Begin{"a", "after"})
	assert.ErrorIs(t, f.try("a", Do{"after"}), process.ErrEnded)
	assert.ErrorIs(t, f.try("a", Open{"after"}), process.ErrEnded)

	f.saw("a", "begin", "end")
	event, command := journal.EventReceived, journal.CommandReceived
	assert.Equal(t, []journal.Kind{event, command, event, event, command, command}, f.late("a"))
	assert.Equal(t, 6, f.firstVersion().Late)
}

func (both) TestStragglersOfOneRunNeverReachTheNext(t suite.T) {
	s := script{"claim": claim("v"), "end": end}
	f := start(t, runtime.App{list, s.version(1).Cyclic()})
	f.publish(Begin{"a", "claim"}, Note{"a", "end"}, Note{"a", "between"}, Begin{"a", "second"})
	f.publish(Hook{"v", "for the first run"})
	f.saw("a", "second")
	assert.Len(t, f.late("a"), 2)
}

func (both) TestEndAndFailStopTheTimers(t suite.T) {
	f := script{"set": startAlarm, "end": end, "fail": fail}.start(t)
	f.publish(Begin{"a", "set"}, Note{"a", "end"}, Begin{"b", "set"}, Note{"b", "fail"})
	f.advance(2 * time.Hour)
	assert.Empty(t, f.late("a"))
	assert.Empty(t, f.late("b"))
	assert.ErrorIs(t, f.inspect(flow("b")).Err, errNo)
	assert.Equal(t, 2, f.count(runtime.Query{Status: runtime.Ended}))
}

func (both) TestAnEndCompletesOnceCommandsAndFiredCallsAreDone(t suite.T) {
	s := script{
		"bad":   park,
		"sends": func(step *process.Step) { step.Send("parked", Do{"x"}); step.End() },
		"fires": func(step *process.Step) { work.Fire(step, ""); step.End() },
	}
	f := s.start(t)
	f.service.fail(errBroken)
	f.publish(Begin{"parked", "begin"}, Note{"parked", "bad"})
	f.publish(Begin{"a", "sends"}, Begin{"b", "fires"})
	assert.Zero(t, f.count(runtime.Query{Status: runtime.Ended}))

	f.service.answer(nil)
	f.done(f.Skip(f.ctx, flow("parked")))
	f.advance(time.Second)
	assert.Equal(t, 2, f.count(runtime.Query{Status: runtime.Ended}))
}

func (both) TestEndingWithAnOpenCallParksUnlessItIsStopped(t suite.T) {
	f := script{"work": startWork, "end": end, "stop": func(step *process.Step) { work.Stop(step); step.End() }}.start(t)
	release := f.service.hang()
	for id, text := range map[string]string{"a": "end", "b": "stop"} {
		require.NoError(t, f.try(id, Open{"work"}))
		f.post(Note{id, text})
		f.eventually(func() bool { return f.status(id) != runtime.Running })
	}
	release()
	f.settle()
	assert.Equal(t, runtime.Parked, f.status("a"))
	assert.Equal(t, runtime.Ended, f.status("b"))
	assert.Equal(t, []journal.Kind{journal.CallAnswered}, f.late("b"))
}
