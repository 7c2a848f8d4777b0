package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/takeover"
)

// undisturbed returns the outcome of a store that is filled, takes some steps, and is never copied.
func undisturbed(t testing.TB, steps int) map[string]string {
	w := newWorld(t)
	n := w.open("old")
	w.fill(n)
	for i := range steps {
		require.NoError(t, w.step(n, i))
	}
	w.finish(n)
	return w.outcome(n)
}

func (both) TestEverythingArrivesWhole(t suite.T) {
	want := undisturbed(t, 0)
	for _, partitions := range []int{0, 1, 7} {
		t.Run(fmt.Sprint(partitions), func(t suite.T) {
			t.Parallel()
			w := newWorld(t)
			old := w.openOld(t.NewSite())
			w.fill(old)
			before := w.outcome(old)
			done := w.copy(old, w.options(partitions))
			assert.EqualValues(t, "done", done.Stage)
			assert.Equal(t, [2]int64{done.Total, done.Total}, [2]int64{done.Read, done.Written})

			n := w.openVerified("new")
			assert.Equal(t, map[int]int{0: 4, 1: 1, 7: 7}[partitions], n.Partitions())
			assert.Equal(t, w.rowsOf(w.export(old)), w.rowsOf(w.export(n)))
			assert.Equal(t, before, w.outcome(n))
			assert.Equal(t, []string{"ada@example.com true", "false"}, []string{before["ada"], before["bob"]})
			trip, err := n.Correlated(w.ctx, "trip-3")
			require.NoError(t, err)
			oldTrip, err := old.Correlated(w.ctx, "trip-3")
			require.NoError(t, err)
			assert.Len(t, trip, len(oldTrip))

			repeat := w.send(n, "a-1", deposit{[]int{10, 20}}, runtime.IdempotencyKey("k-6"))
			assert.Equal(t, []journal.Seq{5, 6}, []journal.Seq{repeat.First, repeat.Seq})
			w.finish(n)
			assert.Equal(t, want, w.outcome(n))
			w.requireOneKeyEach()
			assert.NotContains(t, w.export(n), `"key":"k-`, "idempotency keys are forgotten in time")

			var trail []string
			for _, e := range collect(w, n.AuditTrail(w.ctx, 0)) {
				if e.Operation == "copy" {
					trail = append(trail, strings.Join([]string{e.Who, e.Why, e.Target, e.Outcome}, "|"))
				}
			}
			assert.Equal(t, []string{"ops|a test|new|", "ops|a test|new|done"}, trail)
		})
	}
}

func (both) TestNothingAcknowledgedIsLostUnderLoad(t suite.T) {
	for _, partitions := range []int{0, 3} {
		t.Run(fmt.Sprint(partitions), func(t suite.T) {
			t.Parallel()
			w := newWorld(t)
			w.adjust = func(c *runtime.Config) { c.AdmitBytes = 0 }
			old := w.openOld(t.NewSite())
			w.fill(old)
			acknowledged := make([]int, 4)
			var writers, warm sync.WaitGroup
			for i := range acknowledged {
				warm.Add(1)
				warmed := sync.OnceFunc(warm.Done)
				writers.Go(func() {
					defer warmed()
					for ; ; acknowledged[i]++ {
						_, err := old.Publish(w.ctx, journal.Stream{Name: "hook", ID: fmt.Sprint("w-", i)}, poked{fmt.Sprint("o-", 8+i), acknowledged[i]})
						if warmed(); err != nil {
							assert.ErrorIs(t, err, runtime.ErrMoved)
							return
						}
					}
				})
			}
			warm.Wait()
			w.copy(old, w.options(partitions))
			writers.Wait()

			n := w.openVerified("new")
			w.pass(n, 0)
			for i, count := range acknowledged {
				assert.Len(t, w.history(n, "hook", fmt.Sprint("w-", i)), count)
				s, err := runtime.StateOf(w.ctx, n, orderV1, fmt.Sprint("o-", 8+i))
				require.NoError(t, err)
				require.Len(t, s.Pokes, count)
				assert.IsIncreasing(t, s.Pokes)
			}
		})
	}
}

func (both) TestTheOldStoreStaysStill(t suite.T) {
	w, site := newWorld(t), t.NewSite()
	old := w.openOld(site)
	w.fill(old)
	waited := make(chan error, 1)
	go func() { waited <- old.Wait(w.ctx, journal.Stream{Name: "order", ID: "o-9"}) }()
	w.copy(old, w.options(2))
	assert.ErrorContains(t, <-waited, "cut over to its copy in new")
	rows, attempts := w.rowsOf(w.export(old)), w.attempted()

	for range 2 {
		for i := range 8 {
			_, err := old.Send(w.ctx, fmt.Sprint("x-", i), note{})
			require.ErrorIs(t, err, runtime.ErrMoved)
			assert.ErrorContains(t, err, "its copy in new")
		}
		assert.ErrorIs(t, old.Promote(w.ctx, orderV2), runtime.ErrMoved)
		assert.EqualValues(t, 6, w.send(old, "a-1", deposit{[]int{10, 20}}, runtime.IdempotencyKey("k-6")).Seq, "a repeat gets its first answer")
		w.pass(old, 40*24*time.Hour)
		assert.Equal(t, attempts, w.attempted())
		assert.Equal(t, rows, w.rowsOf(w.export(old)))

		status, err := old.CopyStatus(w.ctx)
		require.NoError(t, err)
		assert.Equal(t, []string{"replaced", "ops", "new"}, []string{string(status.Phase), status.Who, status.Dir})
		warnings, err := old.Health(w.ctx)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(warnings, "\n"), "its copy in new has replaced it")
		assert.ErrorIs(t, old.CancelCopy(w.ctx, operator), runtime.ErrConflict)
		assert.EqualValues(t, "done", w.copy(old, w.options(2)).Stage)
		other := w.options(2)
		other.Dir = "other"
		_, err = old.Copy(w.ctx, other)
		assert.ErrorIs(t, err, runtime.ErrConflict)

		require.NoError(t, site.Close())
		old = w.openOld(site)
	}
}

func (both) TestACopyCanWaitAndBeCancelled(t suite.T) {
	w := newWorld(t)
	old := w.openOld(t.NewSite())
	w.fill(old)
	assert.ErrorIs(t, old.CancelCopy(w.ctx, operator), runtime.ErrNotFound)
	o := w.options(3)
	o.NoCutOver = true
	assert.EqualValues(t, "following", w.copy(old, o).Stage)
	require.NoError(t, w.step(old, 0))

	for want, change := range map[string]func(*runtime.CopyOptions){
		"was begun with 3 partitions": func(o *runtime.CopyOptions) { o.Partitions = 5 },
		"a copy to new is under way":  func(o *runtime.CopyOptions) { o.Dir = "other" },
	} {
		other := o
		change(&other)
		_, err := old.Copy(w.ctx, other)
		assert.ErrorIs(t, err, runtime.ErrConflict)
		assert.ErrorContains(t, err, want)
	}
	require.NoError(t, old.CancelCopy(w.ctx, repair.Operator{Who: "boss", Why: "not today"}))
	status, err := old.CopyStatus(w.ctx)
	require.NoError(t, err)
	assert.Equal(t, runtime.CopyNone, status.Phase)
	require.NoError(t, w.step(old, 1)) // No log has this, so the unfinished store is of no use.

	w.copy(old, w.options(5))
	n := w.openVerified("new")
	w.finish(n)
	assert.Equal(t, undisturbed(t, 2), w.outcome(n))
}

func (both) TestAFailedCutOverGivesTheStoreBack(t suite.T) {
	w := newWorld(t)
	old := w.openOld(t.NewSite())
	w.fill(old)
	ctx, cancel := context.WithCancel(w.ctx)
	o, steps := w.options(3), 0
	o.Progress = func(p runtime.CopyProgress) {
		if p.Stage == "following" && errors.Is(w.step(old, steps), runtime.ErrMoved) {
			cancel()
		} else if p.Stage == "following" {
			steps++
		}
	}
	_, err := old.Copy(ctx, o)
	require.ErrorIs(t, err, context.Canceled)
	for range 8 {
		require.NoError(t, w.step(old, steps))
		steps++
	}
	w.copy(old, w.options(3))
	n := w.openVerified("new")
	w.finish(n)
	assert.Equal(t, undisturbed(t, steps), w.outcome(n))
}

func (both) TestACutOverThatItsNodesLeaveHalfDoneCanBeFinished(t suite.T) {
	w, site := newWorld(t), t.NewSite()
	old := w.openOld(site)
	w.fill(old)
	closed := make(chan error, 1)
	o := w.options(3)
	o.Progress = func(p runtime.CopyProgress) {
		if status, _ := old.CopyStatus(w.ctx); status.Phase == runtime.CopyPaused {
			assert.Equal(t, &p, status.Progress)
			go func() { closed <- site.Close() }()
			assert.Eventually(t, func() bool { return old.Err() != nil }, time.Minute, time.Millisecond)
		}
	}
	_, err := old.Copy(w.ctx, o)
	require.ErrorIs(t, err, runtime.ErrClosed)
	require.NoError(t, <-closed)
	require.False(t, journal.HasStore("new", w.fs))

	old = w.openOld(site)
	require.ErrorIs(t, w.step(old, 0), runtime.ErrMoved)
	w.copy(old, w.options(3))
	n := w.openVerified("new")
	w.finish(n)
	assert.Equal(t, undisturbed(t, 0), w.outcome(n))
}

// lossy is a transport that carries no parcel.
type lossy struct{ delivery.Transport }

func (lossy) Carry(*storepb.Parcel) {}

func TestParcelsInFlightArriveOnceAndFirst(t *testing.T) {
	for _, partitions := range []int{0, 1, 9} {
		w := newWorld(t)
		old := w.open("old")
		w.fill(old)
		require.NoError(t, old.Close())
		w.adjust = func(c *runtime.Config) {
			c.Wiring.Transport = func(t delivery.Transport) delivery.Transport { return lossy{t} }
		}
		old = w.open("old")
		var want []int
		for i := range 300 {
			w.publish(old, "pokes", poked{"o-6", i})
			want = append(want, i)
		}
		require.Contains(t, w.export(old), `"row":"parcel"`)
		w.copy(old, w.options(partitions))

		w.adjust = func(c *runtime.Config) {
			if partitions > 0 { // Nothing may overtake them, even if a partition's own parcels are slow.
				c.Wiring.Transport = func(t delivery.Transport) delivery.Transport { return othersOnly{t} }
			}
		}
		n := w.openVerified("new")
		w.publish(n, "pokes", poked{"o-6", 300})
		w.pass(n, 0)
		s, err := runtime.StateOf(w.ctx, n, orderV1, "o-6")
		require.NoError(t, err)
		assert.Equal(t, append(want, 300), s.Pokes, "%d partitions", partitions)
	}
}

type othersOnly struct{ delivery.Transport }

func (o othersOnly) Carry(p *storepb.Parcel) {
	if p.From != p.To {
		o.Transport.Carry(p)
	}
}

func TestARunningRolloutAndProblemsGoOn(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	w.fill(old)
	rollout, err := old.Rollout(w.ctx, v1ToV2, takeover.Options{PerSecond: 1})
	require.NoError(t, err)
	w.pass(old, 2*time.Second)
	o := w.options(7)
	o.NoCutOver = true
	w.copy(old, o)
	w.pass(old, 2*time.Second)
	require.NoError(t, old.Dismiss(w.ctx, collect(w, old.Problems(w.ctx))[1]))
	before, err := rollout.Progress(w.ctx)
	require.NoError(t, err)
	require.True(t, before.Moved > 0 && before.Moved < 8, "%+v", before)
	w.copy(old, w.options(7))

	n := w.openVerified("new")
	for range orders {
		w.pass(n, 2*time.Second)
	}
	rollout, err = n.FindRollout(w.ctx, rollout.ID)
	require.NoError(t, err)
	after, err := rollout.Wait(w.ctx)
	require.NoError(t, err)
	assert.Equal(t, []int{8, 1}, []int{after.Moved, after.Stayed})

	unmatched := collect(w, n.Problems(w.ctx))[1:]
	require.Len(t, unmatched, 2)
	for _, p := range unmatched {
		w.send(n, "a-0", buy{p.Stream.ID})
		w.pass(n, 0)
		require.NoError(t, n.Retry(w.ctx, p))
		s, err := runtime.StateOf(w.ctx, n, orderV1, p.Stream.ID)
		require.NoError(t, err)
		assert.Len(t, s.Pokes, 1)
	}
	require.NoError(t, n.Close())
	w.openVerified("new")
}

func TestWhatIsRemovedDuringACopyIsRemovedFromIt(t *testing.T) {
	for _, partitions := range []int{0, 3} {
		w := newWorld(t)
		w.adjust = func(c *runtime.Config) { c.RetainEndedFor = time.Hour }
		old := w.open("old")
		w.fill(old)
		o := w.options(partitions)
		o.NoCutOver = true
		w.copy(old, o)
		w.finish(old)
		w.pass(old, 48*time.Hour)
		require.NoError(t, old.Truncate(w.ctx, account.Stream("a-1"), 6)) // That cuts a turn in two.
		require.NoError(t, old.Erase(w.ctx, "ada"))
		want, _, err := account.Load(w.ctx, old, "a-1")
		require.NoError(t, err)
		o.NoCutOver = false
		w.copy(old, o)

		n := w.openVerified("new")
		assert.Equal(t, w.rowsOf(w.export(old)), w.rowsOf(w.export(n)))
		assert.Empty(t, w.history(n, "order", "o-3"))
		got, _, err := account.Load(w.ctx, n, "a-1")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestACopyRefusesWhatItCannotDo(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	for want, change := range map[error]func(*runtime.CopyOptions){
		runtime.ErrInvalid:    func(o *runtime.CopyOptions) { o.Who = "" },
		runtime.ErrDefinition: func(o *runtime.CopyOptions) { o.Transform = repair.Define("") },
		runtime.ErrConflict:   func(o *runtime.CopyOptions) { o.Dir = "old" },
	} {
		o := w.options(0)
		change(&o)
		_, err := old.Copy(w.ctx, o)
		assert.ErrorIs(t, err, want)
	}
	_, err := old.Copy(w.ctx, w.options(256))
	assert.ErrorIs(t, err, runtime.ErrInvalid)
	status, err := old.CopyStatus(w.ctx)
	require.NoError(t, err)
	assert.Equal(t, runtime.CopyNone, status.Phase)
}
