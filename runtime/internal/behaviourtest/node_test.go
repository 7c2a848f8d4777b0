package behaviourtest

import (
	"context"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestIdleActorsArePassivatedAndComeBackWhole(t suite.T) {
	f := script{}.start(t, func(c *runtime.Config) { c.PassivateAfter = time.Minute })
	f.send("a", Open{"1"})
	f.send("l", Add{"1"})
	f.advance(59 * time.Second)
	assert.Equal(t, 2, f.Stats().ActiveActors)
	f.advance(2 * time.Minute)
	assert.Zero(t, f.Stats().ActiveActors)
	f.send("a", Do{"2"})
	f.send("l", Add{"2"})
	f.saw("a", "1", "2")
	assert.Equal(t, []string{"1", "2"}, f.listed("l"))
}

func (both) TestAHalfAppliedDecisionLeavesNoTrace(t suite.T) {
	fragile := actors.Define("list",
		actors.Decide(func(s texts, d *actors.Decision, c Add) error {
			d.Emit(Added{strings.Join(s.Texts, "") + c.Text})
			return nil
		}),
		actors.Apply(func(s *texts, e Added) {
			if s.Texts = []string{e.Text}; strings.HasSuffix(e.Text, "!") {
				panic("boom")
			}
		}))
	f := start(t, runtime.App{fragile})
	_, err := f.Submit(f.ctx, runtime.Command("l", Add{"a"}), runtime.Command("l", Add{"!"}), runtime.Command("l", Add{"b"}))
	require.ErrorIs(t, err, runtime.ErrFailed)
	assert.Equal(t, []string{"a", "ab"}, f.listed("l"))
}

func (both) TestCloseAnswersWaitersEndsAttemptsAndLeavesNoGoroutine(t suite.T) {
	f := prepare(t, script{"work": startWork}.app())
	f.site.Size = 1 // Another would take the calls over, and make attempts of its own.
	f.service.hang()
	label := time.Now().Format(time.RFC3339Nano)
	// Every goroutine that the node starts inherits the label.
	pprof.Do(f.ctx, pprof.Labels("node", label), func(context.Context) { require.NoError(t, f.open()) })
	running := func() bool {
		var profile strings.Builder
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		return strings.Contains(profile.String(), label)
	}
	f.post(begins("a", 20, "work")...)
	f.eventually(func() bool { return len(f.service.made()) == 20 })
	waited := background(func() error { return f.Wait(f.ctx, flow("a0")) })
	asked := f.ask(f.ctx, "b", new(Done))
	require.True(t, running())

	require.NoError(t, f.Close())
	assert.ErrorIs(t, waited(), runtime.ErrClosed)
	assert.Error(t, asked())
	<-f.Done()
	assert.ErrorIs(t, f.Err(), runtime.ErrClosed)
	assert.ErrorIs(t, f.try("l", Add{"x"}), runtime.ErrClosed)
	f.eventually(func() bool { return !running() })

	f.service.answer(nil)
	f.restart(0)
	f.saw("a0", "work", "work=ok")
	assert.Len(t, f.service.made(), 40)
	assert.Len(t, f.service.keys(), 20)
}

func (both) TestCloseUnderLoadAnswersEachCommandTruly(t suite.T) {
	f := script{}.start(t)
	var waits []func() error
	accepted := make([]int, 16)
	for i, id := range numbered("l", len(accepted)) {
		waits = append(waits, background(func() error {
			for ; ; accepted[i]++ {
				if err := f.try(id, Add{"x"}); err != nil {
					return err
				}
			}
		}))
	}
	f.eventually(func() bool { return len(f.listed("l0")) > 10 })
	require.NoError(t, f.Close())
	errs := each(waits, func(wait func() error) error { return wait() })
	require.NoError(t, f.open())
	for i, id := range numbered("l", len(accepted)) {
		if stored := len(f.listed(id)); stored != accepted[i] {
			assert.Equal(t, accepted[i]+1, stored)
			assert.ErrorIs(t, errs[i], runtime.ErrUnknownOutcome)
		}
	}
}

func TestAFullNodeHasCallersWaitAndThenTryAgain(t *testing.T) {
	d := newDisk()
	f := script{}.start(suite.Embedded(t), on(d), func(c *runtime.Config) { c.AdmitBytes = 2000 })
	f.settle()
	held, release := d.hold(t)
	first := background(func() error { return f.try("l", Add{"first"}) })
	<-held
	patient := background(func() error { return f.try("l", Add{strings.Repeat("larger than all the room", 100)}) })

	ctx, cancel := context.WithTimeout(f.ctx, 20*time.Millisecond)
	defer cancel()
	_, err := f.Send(ctx, "l", Add{"impatient"})
	require.ErrorIs(t, err, runtime.ErrTryAgain)
	release()
	require.NoError(t, first())
	f.done(patient())
	assert.Len(t, f.listed("l"), 2)
	assert.Zero(t, f.Stats().AdmittedBytes)
}
