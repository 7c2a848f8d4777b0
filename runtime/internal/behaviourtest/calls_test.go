package behaviourtest

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func stopWork(step *process.Step) { work.Stop(step) }

func begins(prefix string, n int, text string) []any {
	return each(numbered(prefix, n), func(id string) any { return Begin{id, text} })
}

// startOther starts a node on which the text "other" starts a second call, which has a binding of its own.
// The node is alone, since a binding's limits hold for each node.
func startOther(t suite.T, retry process.Retry, bind func(*process.Call[string, string]) process.Binding) *fixture {
	other := process.NewCall[string, string]("other", retry)
	s := script{"work": startWork, "other": func(step *process.Step) { other.Start(step, "") }}
	rule := process.OnCall(other, func(t *texts, step *process.Step, out string, err error) { s.outcome(t, step, "other", out, err) })
	f := prepare(t, s.app(rule), func(c *runtime.Config) { c.Calls = append(c.Calls, bind(other)) })
	f.site.Size = 1
	require.NoError(t, f.open())
	return f
}

func (both) TestEachStartHasItsOwnKeyAndOneOutcome(t suite.T) {
	f := script{"work": startWork}.start(t)
	f.publish(Begin{"a", "work"})
	f.service.fail(errNo)
	f.publish(Note{"a", "work"})
	f.service.answer(func(context.Context, process.Attempt) (string, error) { panic("boom") })
	f.publish(Note{"a", "work"})
	f.advance(time.Hour)

	f.saw("a", "work", "work=ok", "work", "work=test.no", "work", "work=baton.gave_up")
	assert.Equal(t, []int{1, 1, 1, 2, 3}, each(f.service.made(), func(a process.Attempt) int { return a.Number }))
	assert.Len(t, f.service.keys(), 3)
}

func (both) TestStopEndsTheRetries(t suite.T) {
	f := script{"work": startWork, "stop": stopWork}.start(t)
	f.service.fail(errBroken)
	f.publish(Begin{"a", "work"})
	call := f.inspect(flow("a")).Calls[0]
	assert.Equal(t, "broken", call.LastError)
	assert.Equal(t, f.service.keys(), []string{call.IdempotencyKey})
	f.publish(Note{"a", "stop"})
	f.advance(time.Hour)
	f.saw("a", "work", "stop", "work=baton.gave_up")
	assert.Len(t, f.service.made(), 1)
}

func (both) TestAStoppedAttemptInFlightMayStillSucceed(t suite.T) {
	f := script{"work": startWork, "stop": stopWork}.start(t)
	release := f.service.hang()
	require.NoError(t, f.try("a", Open{"work"}))
	require.NoError(t, f.try("a", Do{"stop"}))
	release()
	f.settle()
	f.saw("a", "work", "stop", "work=ok")
}

func (both) TestTheOutcomeOfAStoppedCallNeverAnswersItsSuccessor(t suite.T) {
	f := script{"work": startWork, "again": func(step *process.Step) { stopWork(step); startWork(step) }}.start(t)
	release := f.service.hang()
	require.NoError(t, f.try("a", Open{"work"}))
	f.eventually(func() bool { return len(f.service.made()) == 1 })
	f.service.fail(errBroken)
	require.NoError(t, f.try("a", Do{"again"}))
	release()
	f.settle()
	f.saw("a", "work", "again")
	assert.Equal(t, []journal.Kind{journal.CallAnswered}, f.late("a"))
	assert.Len(t, f.service.keys(), 2)
}

func (both) TestAFailedFiredCallIsListedAndCanBeRetried(t suite.T) {
	f := script{"fire": func(step *process.Step) { work.Fire(step, ""); work.Fire(step, ""); step.End() }}.start(t)
	f.service.fail(errNo)
	f.publish(Begin{"a", "fire"})
	assert.Equal(t, runtime.Ended, f.status("a"))
	f.service.answer(nil)
	f.done(f.Retry(f.ctx, f.problems(runtime.FailedCall, runtime.FailedCall)...))
	f.problems()
	f.saw("a", "fire")
	assert.Len(t, f.service.made(), 4)
	assert.Len(t, f.service.keys(), 2)
}

func (both) TestBackoffDoublesWithinItsBounds(t suite.T) {
	failing := &service{}
	failing.fail(errBroken)
	f := startOther(t, process.Retry{Attempts: 7, First: time.Second, Max: 10 * time.Second},
		func(c *process.Call[string, string]) process.Binding { return c.Bind(failing.call) })
	f.publish(Begin{"a", "other"})
	jittered := false
	for _, seconds := range []int{1, 2, 4, 8, 10, 10} {
		ceiling, wait := time.Duration(seconds)*time.Second, f.inspect(flow("a")).Calls[0].NextAttempt.Sub(f.clock.Now())
		require.GreaterOrEqual(t, wait, ceiling/2)
		require.LessOrEqual(t, wait, ceiling)
		jittered = jittered || wait < ceiling
		before := len(failing.made())
		f.advance(wait - 1)
		require.Len(t, failing.made(), before)
		f.advance(1)
		require.Len(t, failing.made(), before+1)
	}
	assert.True(t, jittered)
	f.saw("a", "other", "other=baton.gave_up")
}

func (both) TestTenASecondHoldsWhileAnotherServiceHangs(t suite.T) {
	limited := &service{}
	f := startOther(t, process.Retry{}, func(c *process.Call[string, string]) process.Binding { return c.Bind(limited.call).PerSecond(10) })
	f.service.hang()
	f.post(begins("hung", 1100, "work")...)
	f.eventually(func() bool { return len(f.service.made()) == 1024 }) // The default concurrency.
	f.post(begins("a", 40, "other")...)
	f.eventually(func() bool { return f.count(runtime.Query{}) == 1140 })

	for want := 1; want <= 31; want++ {
		f.eventually(func() bool { return len(limited.made()) >= want })
		f.clock.Advance(99 * time.Millisecond)
		for _, id := range numbered("l", 8) { // A round of every partition at this time.
			require.NoError(t, f.try(id, Add{"quiet"}))
		}
		require.Len(t, limited.made(), want)
		f.clock.Advance(time.Millisecond)
	}
	assert.Len(t, f.service.made(), 1024)
}

func (both) TestConcurrencyBoundsTheAttemptsInFlight(t suite.T) {
	slow := &service{}
	release := slow.hang()
	var inFlight atomic.Int32
	f := startOther(t, process.Retry{Timeout: patience}, func(c *process.Call[string, string]) process.Binding {
		return c.Bind(func(ctx context.Context, a process.Attempt, in string) (string, error) {
			defer inFlight.Add(-1)
			assert.LessOrEqual(t, inFlight.Add(1), int32(3))
			return slow.call(ctx, a, in)
		}).Concurrency(3)
	})
	f.post(append(begins("a", 100, "other"), Begin{"free", "work"})...)
	f.eventually(func() bool { return len(slow.made()) >= 3 && len(f.service.made()) == 1 })
	release()
	f.settle()
	assert.Len(t, slow.made(), 100)
	assert.Len(t, slow.keys(), 100)
}

// startDeaf starts a flow whose call times out, ignores that, and succeeds when it is released.
func startDeaf(t suite.T, attempts int) (f *fixture, release func()) {
	released := make(chan struct{})
	f = startOther(t, process.Retry{Attempts: attempts, Timeout: time.Millisecond}, func(c *process.Call[string, string]) process.Binding {
		return c.Bind(func(ctx context.Context, _ process.Attempt, _ string) (string, error) {
			<-ctx.Done()
			<-released
			return "late", nil
		})
	})
	f.publish(Begin{"a", "other"})
	return f, func() { close(released) }
}

func (both) TestASuccessAfterItsTimeOutCountsIfItIsTheFirstOutcome(t suite.T) {
	f, release := startDeaf(t, 2)
	assert.Contains(t, f.inspect(flow("a")).Calls[0].LastError, "no answer within 1ms")
	release()
	f.eventually(func() bool { return len(f.seen("a")) == 2 })
	f.advance(time.Hour)
	f.saw("a", "other", "other=late")
	f.problems()
}

func (both) TestASuccessAfterGivingUpIsListed(t suite.T) {
	f, release := startDeaf(t, 1)
	release()
	f.eventually(func() bool { return f.inspect(flow("a")).Late > 0 })
	f.saw("a", "other", "other=baton.gave_up")
	problems := f.problems(runtime.LateSuccess)
	assert.ErrorIs(t, f.Retry(f.ctx, problems...), runtime.ErrConflict)
	f.done(f.Dismiss(f.ctx, problems...))
	f.problems()
}

func TestAStalledDiskDoesNotLetLimitedAttemptsPileUp(t *testing.T) {
	d := newDisk()
	f := prepare(suite.Embedded(t), script{"work": startWork}.app(), on(d))
	f.config.Calls[0] = f.config.Calls[0].PerSecond(10)
	require.NoError(t, f.open())
	f.publish(begins("a", 40, "work")...)
	require.Len(t, f.service.made(), 1)

	held, release := d.hold(t)
	f.clock.Advance(100 * time.Millisecond)
	<-held
	for range 20 {
		f.clock.Advance(100 * time.Millisecond)
		time.Sleep(time.Millisecond) // Room for a wrong gate to give permits. A right one passes without it.
	}
	release()
	f.settle()
	assert.Len(t, f.service.made(), 2)
	f.advance(time.Second)
	assert.Len(t, f.service.made(), 12)
}
