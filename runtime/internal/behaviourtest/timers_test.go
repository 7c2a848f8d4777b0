package behaviourtest

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestAStoppedOrReplacedTimerIsNeverDelivered(t suite.T) {
	s := script{
		"set": func(step *process.Step) {
			for _, tag := range []string{"kept", "stopped", "replaced"} {
				alarm.For(tag).Start(step, time.Hour)
			}
		},
		"change": func(step *process.Step) {
			alarm.For("stopped").Stop(step)
			alarm.For("replaced").Start(step, 2*time.Hour)
		},
		"bad": park,
	}
	f := s.start(t)
	f.publish(Begin{"a", "set"}, Note{"a", "change"}, Begin{"b", "set"}, Note{"b", "bad"}, Note{"b", "change"})
	f.advance(time.Hour)
	f.saw("a", "set", "change", "alarm:kept")

	f.done(f.Skip(f.ctx, flow("b"))) // Its three timers have fired, and wait behind the change.
	f.saw("b", "set", "change", "alarm:kept")
	f.advance(week)
	f.saw("a", "set", "change", "alarm:kept", "alarm:replaced")
	f.saw("b", "set", "change", "alarm:kept", "alarm:replaced")
}

func (both) TestAnOverdueTimerFiresOnce(t suite.T) {
	f := script{"set": startAlarm}.start(t)
	f.publish(Begin{"a", "set"})
	f.restart(59 * time.Minute)
	f.saw("a", "set")
	f.restart(week)
	f.restart(week)
	f.saw("a", "set", "alarm")
}

func (both) TestNowIsUTCAndNeverGoesBack(t suite.T) {
	f := script{"tell": func(step *process.Step) { step.Send("l", Add{step.Now().Format(time.RFC3339)}) }}.start(t)
	f.clock.Set(epoch().In(time.FixedZone("east", 3600)))
	f.publish(Begin{"a", "tell"})
	f.restart(-time.Hour)
	f.publish(Note{"a", "tell"})
	assert.Equal(t, []string{"2030-01-01T09:00:00Z", "2030-01-01T09:00:00Z"}, f.listed("l"))
	assert.Equal(t, epoch(), f.history(list.Stream("l"))[1].Time)
}

func (both) TestMoreTimersThanMemoryKeepsFireOnceAndInOrder(t suite.T) {
	tags := numbered("t", 1200)
	const far process.Timer = "far"
	s := script{
		"set": func(step *process.Step) {
			for i, tag := range slices.Backward(tags) {
				far.For(tag).Start(step, time.Duration(i+1)*time.Second)
			}
		},
		"thin": func(step *process.Step) {
			for _, tag := range tags[400:700] {
				far.For(tag).Stop(step)
			}
		},
	}
	rule := process.OnTimer(far, func(_ *texts, step *process.Step) { step.Send("l", Add{step.Tag()}) })
	f := start(t, s.app(rule))
	f.publish(Begin{"a", "set"}, Note{"a", "thin"})
	assert.Equal(t, runtime.Timer{Name: "far", Tag: "t0", Due: epoch().Add(time.Second)}, f.inspect(flow("a")).Timers[0])
	f.clock.Advance(800 * time.Second)
	f.settle()
	assert.Len(t, f.listed("l"), 500)
	f.restart(time.Hour)
	assert.Equal(t, slices.Concat(tags[:400], tags[700:]), f.listed("l"))
}
