package behaviourtest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func park(step *process.Step) { step.Park(errBroken) }

func (both) TestAFailedStepIsDiscardedAndParks(t suite.T) {
	for reason, wrong := range map[string]func(*process.Step){
		"broken":        park,
		"panic: boom":   func(*process.Step) { panic("boom") },
		"int is not a":  func(step *process.Step) { step.Emit(42) },
		"not a message": func(step *process.Step) { step.Send("l", struct{}{}) },
		"test.Done":     func(step *process.Step) { step.Send("l", Done{}) },
		"is empty":      func(step *process.Step) { step.Send("", Add{}) },
		"timer stray":   func(step *process.Step) { process.Timer("stray").Start(step, 0) },
		"call stray":    func(step *process.Step) { process.NewCall[int, int]("stray", process.Retry{}).Start(step, 0) },
		"not bound":     func(step *process.Step) { process.NewCall[int, int]("stray", process.Retry{}).Fire(step, 0) },
		"already open":  func(step *process.Step) { startWork(step); startWork(step) },
		"Limits.Turn": func(step *process.Step) {
			for range 1000 {
				step.Emit(Done{})
			}
		},
	} {
		t.Run(reason, func(t suite.T) {
			s := script{"bad": func(step *process.Step) { step.Send("l", Add{"x"}); work.Fire(step, ""); wrong(step) }}
			f := s.start(t, func(c *runtime.Config) { c.Limits.Turn = 10_000 })
			f.send("a", Open{"open"})
			err := f.try("a", Do{"bad"})
			require.ErrorIs(t, err, runtime.ErrFailed)
			require.ErrorContains(t, err, reason)
			f.problems() // An outside caller's command parks nothing.

			f.publish(Note{"a", "bad"})
			assert.Contains(t, f.problems(runtime.ParkedInstance)[0].Reason, reason)
			f.saw("a", "open")
			assert.Empty(t, f.listed("l"))
			assert.Empty(t, f.service.made())
		})
	}
}

func (both) TestAStatePastItsLimitParks(t suite.T) {
	f := script{}.start(t, func(c *runtime.Config) { c.Limits.State = 30 })
	f.publish(Begin{"a", "begin"}, Note{"a", "a text that no longer fits"})
	assert.Contains(t, f.problems(runtime.ParkedInstance)[0].Reason, "Limits.State")
}

// parked returns a flow "a" that has parked on "bad", with an event, a command and a timer behind it.
func parked(t suite.T) (*fixture, script) {
	s := script{"set": startAlarm, "bad": park, "sends": func(step *process.Step) { step.Send("a", Do{"command"}) }}
	f := s.start(t)
	f.publish(Begin{"a", "set"}, Note{"a", "bad"}, Note{"a", "event"})
	f.send("sender", Open{"sends"})
	f.restart(4 * week)
	f.problems(runtime.ParkedInstance)
	return f, script{"set": startAlarm}
}

func (both) TestAParkedInstanceRefusesOutsideCommands(t suite.T) {
	f, _ := parked(t)
	err := f.try("a", Do{"outside"}, runtime.IdempotencyKey("k"))
	require.ErrorIs(t, err, runtime.ErrParked)
	require.ErrorIs(t, err, runtime.ErrTryAgain)
	f.done(f.Skip(f.ctx, flow("a")))
	f.saw("a", "set", "event", "command", "alarm")
	f.send("a", Do{"outside"}, runtime.IdempotencyKey("k"))
	assert.Contains(t, f.seen("a"), "outside")
}

func (both) TestResumeOffersTheInputAgain(t suite.T) {
	f, mended := parked(t)
	f.done(f.Resume(f.ctx, flow("a")))
	f.problems(runtime.ParkedInstance)
	f.redeploy(mended.app())
	f.done(f.Resume(f.ctx, flow("a")))
	f.saw("a", "set", "bad", "event", "command", "alarm")
	f.problems()
}

func (both) TestSkipAtDropsOneInputOnly(t suite.T) {
	f, _ := parked(t)
	f.publish(Note{"a", "bad"})
	seq := f.inspect(flow("a")).Seq
	f.done(f.SkipAt(f.ctx, flow("a"), seq))
	assert.ErrorIs(t, f.SkipAt(f.ctx, flow("a"), seq), runtime.ErrWrongSeq)
	assert.Equal(t, runtime.Parked, f.status("a"))
}

func (both) TestTerminateEndsAParkedInstance(t suite.T) {
	f, _ := parked(t)
	f.done(f.Terminate(f.ctx, flow("a")))
	f.saw("a", "set")
	f.saw("sender", "sends", "command=baton.ended")
	assert.ErrorIs(t, f.Wait(f.ctx, flow("a")), process.ErrTerminated)
	assert.Empty(t, f.inspect(flow("a")).Held)
	f.problems()
}

func (both) TestAnErrorOnAnotherInstancesCommandParksTheReceiver(t suite.T) {
	f := script{"sends": func(step *process.Step) { step.Send("a", Do{"broken"}) }}.start(t)
	f.publish(Begin{"a", "begin"})
	f.publish(Begin{"sender", "sends"})
	assert.Equal(t, flow("a"), f.problems(runtime.ParkedInstance)[0].Stream)
	f.done(f.Skip(f.ctx, flow("a")))
	f.saw("sender", "sends", "broken=baton.skipped")
}

func (both) TestAnInstanceThatParksOnItsStartKeepsItsHeldEvents(t suite.T) {
	f := script{"bad": park}.start(t)
	f.publish(Note{"a", "early"}, Begin{"a", "bad"}, Note{"a", "behind"})
	f.advance(2 * week)
	f.problems(runtime.ParkedInstance)
	f.redeploy(script{}.app())
	f.done(f.Resume(f.ctx, flow("a")))
	f.saw("a", "bad", "early", "behind")
}

func (both) TestResumeRunsAFailedCallAgainUnderItsKey(t suite.T) {
	f := script{"work": startWork, "work=baton.gave_up": park}.start(t)
	f.service.fail(errBroken)
	f.publish(Begin{"a", "work"})
	f.advance(time.Minute)
	f.service.answer(nil)
	f.done(f.Retry(f.ctx, f.problems(runtime.ParkedInstance)...))
	f.saw("a", "work", "work=ok")
	assert.Len(t, f.service.made(), 4)
	assert.Len(t, f.service.keys(), 1)
}
