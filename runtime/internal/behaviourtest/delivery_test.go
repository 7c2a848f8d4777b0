package behaviourtest

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestALocalMessageDoesNotOvertakeAStoredOne(t suite.T) {
	s := script{
		"flood": func(step *process.Step) {
			for range 1024 { // What follows these no longer fits in the input's own batch.
				step.Emit(Note{"idle", ""})
			}
			step.Send("a", Do{"again"})
			step.Send("l", Add{"first"})
		},
		"again": func(step *process.Step) { step.Send("l", Add{"second"}) },
	}
	f := s.start(t, partitions(1))
	f.send("a", Open{"flood"})
	assert.Equal(t, []string{"first", "second"}, f.listed("l"))
}

func (both) TestManyCommandsOfOneStepArriveOnceAndInOrder(t suite.T) {
	want := numbered("t", 1500)
	s := script{"flood": func(step *process.Step) {
		for _, text := range want {
			step.Send("a", Add{text})
			step.Send("b", Add{text})
		}
		step.End()
	}}
	f := s.start(t)
	f.send("a", Open{"flood"})
	assert.Equal(t, want, f.listed("a"))
	assert.Equal(t, want, f.listed("b"))
	assert.Equal(t, runtime.Ended, f.status("a"))
}

func (both) TestTwoStreamsThatTalkForEverBlockNoOther(t suite.T) {
	for _, n := range []int{1, 4} {
		t.Run(fmt.Sprint(n, " partitions"), func(t suite.T) {
			var turns atomic.Int64
			chatter := process.OnCommand(func(_ *texts, step *process.Step, c bounce) error {
				turns.Add(1)
				step.Send(c.Back, bounce{step.ID()})
				return nil
			})
			f := start(t, script{"set": startAlarm}.app(chatter), partitions(n))
			f.publish(Begin{"a", "set"}, Begin{"b", "set"})
			require.NoError(t, f.try("a", bounce{"b"}))
			for _, id := range numbered("l", 4) {
				require.NoError(t, f.try(id, Add{"x"}))
			}
			f.clock.Advance(time.Hour)
			f.eventually(func() bool { return slices.Contains(f.seen("a"), "alarm") })

			require.NoError(t, f.Close())
			before := turns.Load()
			require.NoError(t, f.open())
			f.eventually(func() bool { return turns.Load() > before })
			f.done(f.Terminate(f.ctx, flow("a"), flow("b")))
		})
	}
}

type bounce struct{ Back string }

func (bounce) MessageName() string { return "test.Bounce" }

func (both) TestALongBacklogKeepsItsOrder(t suite.T) {
	want := numbered("t", 200)
	notes := each(want, func(text string) any { return Note{"a", text} })
	t.Run("held for the start", func(t suite.T) {
		f := script{}.start(t)
		f.publish(notes...)
		f.publish(Begin{"a", "begin"}, Note{"a", "newer"})
		f.saw("a", slices.Concat([]string{"begin"}, want, []string{"newer"})...)
	})
	t.Run("held for a claim", func(t suite.T) {
		f := script{"claim": claim("v")}.start(t)
		f.publish(each(want, func(text string) any { return Hook{"v", text} })...)
		f.publish(Begin{"a", "claim"}, Hook{"v", "newer"})
		f.saw("a", slices.Concat([]string{"claim"}, want, []string{"newer"})...)
	})
	t.Run("behind a parked input", func(t suite.T) {
		f := script{"bad": park}.start(t)
		f.publish(Begin{"a", "begin"}, Note{"a", "bad"})
		f.publish(notes...)
		require.NoError(t, f.Skip(f.ctx, flow("a")))
		f.publish(Note{"a", "newer"})
		f.saw("a", slices.Concat([]string{"begin"}, want, []string{"newer"})...)
		assert.Empty(t, f.inspect(flow("a")).Held)
	})
}

func (both) TestAWideFanOutLosesNothing(t suite.T) {
	tags := numbered("t", 40)
	s := script{"fan": func(step *process.Step) {
		for i, tag := range tags {
			work.For(tag).Start(step, "")
			askList.For(tag).Start(step, Add{"x"})
			alarm.For(tag).Start(step, time.Duration(i+1)*time.Minute)
			charge.Claim(step, tag)
		}
	}, "end": end}
	f := s.start(t)
	f.service.hang()
	f.post(Begin{"a", "fan"})
	f.eventually(func() bool { return len(f.service.made()) == len(tags) })
	f.service.answer(nil)
	f.restart(0)
	f.publish(each(tags, func(tag string) any { return Hook{tag, "hook:" + tag} })...)
	f.advance(time.Hour)

	want := []string{"fan"}
	for _, tag := range tags {
		want = append(want, "work:"+tag+"=ok", "list:"+tag+"=x", "alarm:"+tag, "hook:"+tag)
	}
	assert.ElementsMatch(t, want, f.seen("a"))
	assert.Len(t, f.service.keys(), len(tags))
	f.send("a", Do{"end"})
	in := f.inspect(flow("a"))
	assert.Equal(t, runtime.Ended, in.Status)
	assert.Zero(t, len(in.Timers)+len(in.Calls)+len(in.Claims))
}

// The instance takes its held events a few at a time, and the commands arrive meanwhile.
func (both) TestCommandsWaitInOrderWhileTheirInstanceTakesHeldEvents(t suite.T) {
	held, commands := numbered("held", 300), numbered("command", 20)
	for name, early := range map[string]func(id, text string) any{
		"for the start": func(id, text string) any { return Note{id, text} },
		"for a claim":   func(id, text string) any { return Hook{"v" + id, text} },
	} {
		t.Run(name, func(t suite.T) {
			f := script{"claim": func(step *process.Step) { charge.Claim(step, "v"+step.ID()) }, "end": end}.start(t)
			for _, id := range numbered("a", 6) {
				f.publish(each(held, func(text string) any { return early(id, text) })...)
				inputs := each(append(commands, "end"), func(text string) runtime.Input { return runtime.Command(id, Do{text}) })
				_, err := f.Submit(f.ctx, slices.Insert(inputs, 0, runtime.Command(id, Open{"claim"}))...)
				f.done(err)
				f.saw(id, slices.Concat([]string{"claim"}, held, commands, []string{"end"})...)
				assert.Zero(t, f.inspect(flow(id)).Late)
			}
			f.problems()
		})
	}
}
