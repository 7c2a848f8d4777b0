package behaviourtest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func emit(text string) func(*process.Step) {
	return func(step *process.Step) { step.Emit(Done{text}) }
}

func fail(step *process.Step) { step.Fail(errNo) }

// ask asks a new flow in the background, and returns once its command is durable.
func (f *fixture) ask(ctx context.Context, id string, answer *Done) (wait func() error) {
	wait = background(func() (err error) {
		*answer, err = runtime.Ask[Done](ctx, f.Node, id, Open{"open"})
		return err
	})
	f.eventually(func() bool { return len(f.history(flow(id))) > 0 })
	return wait
}

func (both) TestARejectionDiscardsTheTurn(t suite.T) {
	f := script{"no": func(step *process.Step) { startAlarm(step); startWork(step); step.Send("l", Add{"x"}) }}.start(t)
	require.ErrorIs(t, f.try("l", Add{"no"}), errNo)
	f.send("a", Open{"open"})
	err := f.try("a", Do{"no"})
	require.ErrorIs(t, err, errNo)
	require.ErrorIs(t, err, messages.ErrRejected)
	f.advance(2 * time.Hour)
	f.saw("a", "open")
	assert.Empty(t, f.history(list.Stream("l")))
	assert.Empty(t, f.service.made())
}

func (both) TestAnIdempotencyKeyGetsTheFirstAnswer(t suite.T) {
	f := script{}.start(t)
	key := runtime.IdempotencyKey("k")
	first := f.send("l", Add{"x"}, key)
	require.ErrorIs(t, f.try("a", Do{"x"}, key), process.ErrNotStarted)
	require.ErrorIs(t, f.try("other", Add{"broken"}, key), runtime.ErrFailed)
	f.send("l", Add{"y"})
	f.send("a", Open{"open"})
	f.restart(week - time.Second)

	assert.Equal(t, first, f.send("l", Add{"x"}, key))
	assert.ErrorIs(t, f.try("a", Do{"x"}, key), process.ErrNotStarted, "a rejection is remembered")
	assert.NoError(t, f.try("other", Add{"x"}, key), "a failure is not")
	assert.ErrorIs(t, f.try("l", Add{"z"}, key), runtime.ErrKeyReused)
	answer, err := runtime.Ask[Added](f.ctx, f.Node, "l", Add{"x"}, key)
	require.NoError(t, err)
	assert.Equal(t, Added{"x"}, answer)

	f.advance(time.Second)
	f.send("l", Add{"z"}, key)
	assert.Equal(t, []string{"x", "y", "z"}, f.listed("l"))
}

func (both) TestConcurrentSendersCannotForkAStream(t suite.T) {
	f := script{}.start(t, func(c *runtime.Config) { c.MaxActive = 1 })
	var senders sync.WaitGroup
	var won atomic.Int32
	for _, text := range numbered("t", 100) {
		senders.Go(func() {
			assert.NoError(t, f.try("all", Add{text}))
			assert.NoError(t, f.try("keyed", Add{"x"}, runtime.IdempotencyKey("k")))
			if err := f.try("expected", Add{text}, runtime.Expect(0)); err == nil {
				won.Add(1)
			} else {
				assert.ErrorIs(t, err, runtime.ErrWrongSeq)
			}
		})
	}
	senders.Wait()
	assert.ElementsMatch(t, numbered("t", 100), f.listed("all"))
	assert.Len(t, f.listed("keyed"), 1)
	assert.Len(t, f.listed("expected"), 1)
	assert.EqualValues(t, 1, won.Load())
}

func (both) TestAwaitReturnsTheFirstEventAfterAPosition(t suite.T) {
	f := script{"1": emit("one"), "2": emit("two"), "end": end}.start(t)
	first := f.send("a", Open{"1"})
	second := f.send("a", Do{"2"})
	f.send("a", Do{"end"})
	f.restart(52 * week)
	for after, want := range map[journal.Seq]string{0: "one", first.Seq: "two"} {
		got, err := runtime.Await[Done](f.ctx, f.Node, flow("a"), after)
		require.NoError(t, err)
		assert.Equal(t, Done{want}, got)
	}
	_, err := runtime.Await[Done](f.ctx, f.Node, flow("a"), second.Seq)
	assert.ErrorIs(t, err, process.ErrNoAnswer)
}

func (both) TestAwaitIgnoresEventsUpToItsPosition(t suite.T) {
	f := script{}.start(t)
	var got Added
	want := numbered("t", 101)
	wait := background(func() (err error) {
		got, err = runtime.Await[Added](f.ctx, f.Node, list.Stream("l"), 100)
		return err
	})
	for _, text := range want {
		f.send("l", Add{text})
	}
	require.NoError(t, wait())
	assert.Equal(t, want[100], got.Text)
}

func (both) TestAskWaitsForALaterStep(t suite.T) {
	f := script{"answer": emit("yes"), "end": end, "fail": fail}.start(t)
	for text, want := range map[string]error{"answer": nil, "end": process.ErrNoAnswer, "fail": errNo} {
		var answer Done
		wait := f.ask(f.ctx, text, &answer)
		f.publish(Note{text, text})
		require.ErrorIs(t, wait(), want)
		assert.Equal(t, want == nil, answer.Text == "yes")
	}
	assert.ErrorIs(t, f.Wait(f.ctx, flow("fail")), errNo)
	assert.NoError(t, f.Wait(f.ctx, flow("end")))
}

func (both) TestAskIgnoresEarlierTurns(t suite.T) {
	f := script{"1": emit("one"), "2": emit("two")}.start(t)
	f.send("a", Open{"1"})
	answer, err := runtime.Ask[Done](f.ctx, f.Node, "a", Do{"2"})
	require.NoError(t, err)
	assert.Equal(t, Done{"two"}, answer)

	f.send("l", Add{"x"})
	_, err = runtime.Ask[Added](f.ctx, f.Node, "l", Add{"quiet"})
	assert.ErrorIs(t, err, process.ErrNoAnswer)
	_, err = runtime.Ask[Added](f.ctx, f.Node, "l", Add{"no"})
	assert.ErrorIs(t, err, errNo)
}

func (both) TestCancellingStopsOnlyTheWaiting(t suite.T) {
	f := script{"answer": emit("yes")}.start(t)
	ctx, cancel := context.WithCancel(f.ctx)
	asked := f.ask(ctx, "a", new(Done))
	awaited := background(func() error {
		_, err := runtime.Await[Done](ctx, f.Node, flow("a"), 0)
		return err
	})
	cancel()
	require.ErrorIs(t, asked(), context.Canceled)
	require.ErrorIs(t, awaited(), context.Canceled)
	_, err := f.Send(ctx, "a", Do{"never"})
	require.ErrorIs(t, err, runtime.ErrTryAgain)

	f.send("a", Do{"answer"})
	f.saw("a", "open", "answer")
}

func (both) TestCloseDoesNotTellAnAskThatNothingWasDone(t suite.T) {
	f := script{}.start(t)
	wait := f.ask(f.ctx, "a", new(Done))
	require.NoError(t, f.Close())
	err := wait()
	require.Error(t, err)
	assert.NotErrorIs(t, err, runtime.ErrTryAgain)
}

func (both) TestEmittedAndPublishedEventsReachProcesses(t suite.T) {
	f := script{"tell": func(step *process.Step) { step.Emit(Begin{"b", "emitted"}) }}.start(t)
	f.publish(Begin{"a", "tell"})
	f.saw("b", "emitted")
	for _, name := range []string{"flow", "list", "$schedule"} {
		_, err := f.Publish(f.ctx, journal.Stream{Name: name, ID: "a"}, Done{})
		assert.ErrorIs(t, err, runtime.ErrInvalid)
	}
}

func (both) TestANewProcessDoesNotReactToOldHistory(t suite.T) {
	f := start(t, runtime.App{list})
	f.publish(Begin{"old", "begin"})
	f.redeploy(script{}.app())
	f.publish(Begin{"new", "begin"})
	f.saw("new", "begin")
	assert.Equal(t, 1, f.count(runtime.Query{}))
}

func (both) TestARejectionOfASentCommand(t suite.T) {
	s := script{
		"ruled":   func(step *process.Step) { step.Send("b", Do{"x"}) },
		"unruled": func(step *process.Step) { step.Send("l", Add{"no"}) },
		"ending":  func(step *process.Step) { step.Send("c", Do{"x"}); step.End() },
	}
	f := s.start(t)
	f.publish(Begin{"ruled", "ruled"}, Begin{"unruled", "unruled"}, Begin{"ending", "ending"})
	f.saw("ruled", "ruled", "x=baton.not_started")
	assert.Equal(t, runtime.Parked, f.status("unruled"))
	assert.Equal(t, runtime.Parked, f.status("ending"))

	f.send("c", Open{"open"})
	f.done(f.Resume(f.ctx, flow("ending")))
	f.saw("c", "open", "x")
	assert.Equal(t, runtime.Ended, f.status("ending"))
}
