package takeovertest

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

var oneASecond = takeover.Options{PerSecond: 1}

// paceOf is how long oneASecond takes for n handoffs, at most.
func paceOf(n int) time.Duration { return time.Duration(n+1) * time.Second }

// halfway starts n instances and a paced rollout, and returns when that has two left to move.
func (w *world) halfway(n int) *runtime.Rollout {
	w.begin("o", n)
	r := w.rollout(up, oneASecond)
	w.advance(time.Duration(n-3) * time.Second)
	w.Equal(n-2, w.progress(r).Moved)
	return r
}

func (both) TestARolloutByIDsMovesThoseAndReportsTheOnesThatItCannot(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a"}, Begin{ID: "unlisted"}, Begin{ID: "ended", End: true})
	r := w.rollout(up, only("a", "a", "ended", "unknown"))
	p, err := r.Wait(w.ctx)
	w.NoError(err)
	w.Equal([]int{1, 2, 1}, []int{p.Moved, p.Stayed, p.Left})
	w.Equal(map[string]string{"ended": "it has ended", "unknown": "it has not started"}, w.stayed(r))
	_, err = w.node.Inspect(w.ctx, stream("unknown"))
	w.ErrorIs(err, runtime.ErrNotFound)
}

func (both) TestAPercentageIsStableAndWidens(t suite.T) {
	w := open(t, v1, v2, up)
	w.begin("o", 400)
	r := w.rollout(up, takeover.Options{Percent: 10})
	canary := w.live(2)
	w.InDelta(40, len(canary), 20)
	again := w.rollout(up, takeover.Options{Percent: 10})
	w.done(again, 0, 0)
	w.NoError(again.Stop(w.ctx))

	w.done(w.rollback(r), len(canary), 0)
	r = w.rollout(up, takeover.Options{Percent: 10})
	w.Equal(canary, w.live(2))
	w.NoError(r.Widen(w.ctx, takeover.Options{Percent: 50}))
	w.InDelta(200, w.progress(r).Moved, 40)
	w.NoError(r.Widen(w.ctx, takeover.Options{Percent: 20, IDs: w.live(1)[:1]}))
	w.Equal(50, w.progress(r).Options.Percent)
	w.NoError(r.Widen(w.ctx, everyone))
	w.done(r, 400, 0)
}

func (both) TestAPacedRolloutPausesResumesAndSurvivesCrashes(t suite.T) {
	w := open(t, v1, v2, up)
	w.begin("o", 30)
	r := w.rollout(up, oneASecond)
	w.advance(9 * time.Second)
	w.NoError(r.Pause(w.ctx))
	w.crash()
	w.advance(time.Hour)
	p, err := w.found(r).Wait(w.ctx)
	w.ErrorIs(err, runtime.ErrHalted)
	w.Equal([]any{runtime.RolloutPaused, 10, 20}, []any{p.Status, p.Moved, p.Left})
	w.Len(w.health(), 1)

	w.NoError(w.found(r).Resume(w.ctx))
	w.advance(4 * time.Second)
	w.Equal(15, w.progress(r).Moved, "the paused hour is not made up")
	w.crash()
	w.advance(paceOf(15))
	w.done(r, 30, 0)
	w.Empty(w.health())
}

func (both) TestAStoppedRolloutMakesNoMoreOffers(t suite.T) {
	w := open(t, v1, v2, up)
	r := w.halfway(10)
	w.NoError(r.Stop(w.ctx))
	w.NoError(r.Stop(w.ctx))
	w.ErrorIs(r.Resume(w.ctx), runtime.ErrHalted)
	w.ErrorIs(r.Widen(w.ctx, everyone), runtime.ErrHalted)
	w.crash()
	w.advance(time.Hour)
	p := w.progress(r)
	w.Equal([]any{runtime.RolloutStopped, 8, 2}, []any{p.Status, p.Moved, p.Left})
}

func (both) TestAnInstanceThatStayedIsOfferedAgainAfterItsNextStepUntilStop(t suite.T) {
	plan := takeover.Define(v1, v2, onceNoted)
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "a"}, Begin{ID: "b"})
	r := w.rollout(plan, everyone)
	w.crash()
	w.publish(Do{ID: "a"})
	w.done(r, 0, 2)
	w.publish(Do{ID: "a", Note: "ready"})
	w.done(r, 1, 1)
	w.Empty(w.inspect("a").Stayed)
	w.NoError(w.found(r).Stop(w.ctx))
	w.publish(Do{ID: "b", Note: "ready"})
	w.Equal([]string{"b"}, w.live(1))
}

func (both) TestInstancesThatStartBehindTheCursorAreMoved(t suite.T) {
	for _, paused := range []bool{false, true} {
		w := open(t, v1, v2, up)
		r := w.halfway(20)
		if paused {
			w.NoError(r.Pause(w.ctx))
		}
		w.clock.Set(epoch.Add(-time.Hour)) // The index is in order of start.
		w.begin("late", 20)
		w.NoError(r.Resume(w.ctx))
		w.advance(2 * time.Hour)
		w.done(r, 40, 0)
	}
}

func (both) TestInstancesThatStartDuringAnUnpacedRolloutAreMoved(t suite.T) {
	caught := 0
	for seed := uint64(1); seed <= 5; seed++ {
		w := newWorld(t, seed)
		w.deploy(v1)
		w.deploy(v1, v2, up)
		r, err := w.node.Rollout(w.ctx, up, everyone)
		w.NoError(err)
		var during []string
		for _, id := range numbered("o", 30) {
			_, err := w.node.Send(w.ctx, id, Spawn{})
			w.NoError(err)
			p, err := r.Progress(w.ctx)
			if w.NoError(err); p.Status == runtime.RolloutRunning {
				during = append(during, id)
			}
		}
		w.settle()
		w.Subset(w.live(2), during, "seed %d", seed)
		caught += len(during)
	}
	require.NotZero(t, caught)
}

func (both) TestWideningOnlyThePaceCoversNoMore(t suite.T) {
	w := open(t, v1, v2, up)
	r := w.rollout(up, takeover.Options{IDs: w.begin("o", 20)[:10], PerSecond: 1})
	w.NoError(r.Widen(w.ctx, takeover.Options{PerSecond: 10}))
	w.advance(time.Second)
	w.done(r, 10, 0)
	w.ErrorIs(r.Widen(w.ctx, lazily), runtime.ErrConflict)
}

func (both) TestALazyRolloutWaitsForInstancesThatStartBehindItsCursor(t suite.T) {
	w := open(t, v1, v2, up)
	early := w.begin("z", 1)
	r := w.rollout(up, lazily)
	late := w.begin("a", 10)
	for _, id := range slices.Concat(early, late) {
		w.Equal(runtime.RolloutRunning, w.progress(r).Status)
		w.publish(Do{ID: id})
	}
	w.done(r, 11, 0)
}

func (both) TestWidenOffersAListedIDThatStartedAfterItsOffer(t suite.T) {
	w := open(t, v1, v2, up)
	r := w.rollout(up, only("a"))
	w.publish(Begin{ID: "a"})
	w.NoError(r.Widen(w.ctx, everyone))
	w.done(r, 1, 0)
}

func (both) TestResumeOffersACyclicInstancesNewRun(t suite.T) {
	w := open(t, v1.Cyclic(), v2.Cyclic(), up)
	w.publish(Begin{ID: "a"})
	r := w.rollout(up, everyone)
	w.NoError(r.Pause(w.ctx))
	w.publish(Do{ID: "a", End: true}, Begin{ID: "a"})
	w.on("a", 1, runtime.Running)
	w.NoError(r.Resume(w.ctx))
	w.Zero(w.progress(r).Left)
}

func (both) TestARolloutPausesItselfWhenMovedInstancesPark(t suite.T) {
	w := open(t, v1, v2, up)
	r := w.halfway(30)
	breakSome := func(ids []string) { publishEach(w, ids, func(id string) Do { return Do{ID: id, PanicOn: 2} }) }
	breakSome(w.live(2)[:takeover.DefaultMaxParked])
	w.Equal(runtime.RolloutRunning, w.progress(r).Status)
	breakSome(w.live(2)[:1])
	w.advance(time.Hour)
	p := w.progress(r)
	w.Equal([]any{runtime.RolloutPaused, 28, 11}, []any{p.Status, p.Moved, p.Parked})
	w.Contains(w.health()[0], "11 moved instances have parked")

	w.NoError(r.Resume(w.ctx))
	w.advance(time.Hour)
	w.done(r, 30, 0)
}

func (both) TestWideningACanaryWhoseInstancesParkedPausesBeforeItMovesMore(t suite.T) {
	for maxParked, moved := range map[int]int{1: 2, 2: 20, -1: 20} {
		w := open(t, v1, v2, up)
		canary := w.begin("o", 20)[:2]
		r := w.rollout(up, takeover.Options{IDs: canary, MaxParked: maxParked})
		publishEach(w, canary, func(id string) Do { return Do{ID: id, PanicOn: 2} })
		w.Equal(moved == 2, len(w.health()) == 1, "health names a finished rollout that is past its threshold")
		w.NoError(r.Widen(w.ctx, everyone))
		w.Equal(moved, w.progress(r).Moved)
	}
}

func (both) TestInstancesThatWereParkedBeforeDoNotPauseARollout(t suite.T) {
	w := open(t, v1, v2, up)
	ids := w.begin("o", 20)
	publishEach(w, ids, func(id string) Do { return Do{ID: id, PanicOn: 1} })
	publishEach(w, ids, func(id string) Do { return Do{ID: id, PanicOn: 2} })
	r := w.rollout(up, everyone)
	w.done(r, 20, 0)
	w.Equal([]int{0, 20}, []int{w.progress(r).Parked, w.info(v2).Parked})
}

func (both) TestABuildWithoutThePlanPausesTheRollout(t suite.T) {
	w := open(t, v1, v2, up)
	r := w.halfway(10)
	w.deploy(v1, v2)
	w.advance(time.Hour)
	w.Contains(w.progress(r).Reason, "no plan")
	w.deploy(v1, v2, up)
	w.NoError(w.found(r).Resume(w.ctx))
	w.advance(time.Hour)
	w.done(r, 10, 0)
}

func (both) TestARolloutTheOtherWayStopsTheFirst(t suite.T) {
	w := open(t, v1, v2, up, down)
	r := w.halfway(10)
	w.done(w.rollout(down, everyone), 8, 0)
	w.advance(time.Hour)
	w.Equal(runtime.RolloutStopped, w.progress(r).Status)
	w.Len(w.live(1), 10)
}

func (both) TestOfTwoOpposedRolloutsThatStartAtOnceOneIsStopped(t suite.T) {
	w := newWorld(t, 0)
	w.deploy(v1, v2, up, down)
	for range 30 {
		var started [2]*runtime.Rollout
		var all errgroup.Group
		for i, plan := range []takeover.Definition{up, down} {
			all.Go(func() (err error) {
				started[i], err = w.node.Rollout(w.ctx, plan, everyone)
				return err
			})
		}
		w.NoError(all.Wait())
		stopped := func(i int) bool { return w.progress(started[i]).Status == runtime.RolloutStopped }
		w.NotEqual(stopped(0), stopped(1))
		w.NoError(errors.Join(started[0].Stop(w.ctx), started[1].Stop(w.ctx)))
	}
}

func (both) TestARolloutWithTheSameKeyIsTheSameRollout(t suite.T) {
	w := open(t, v1, v2, up, down)
	keyed := takeover.Options{IdempotencyKey: "release"}
	first := w.rollout(up, keyed)
	w.crash()
	w.Equal(first.ID, w.rollout(up, keyed).ID)
	_, err := w.node.Rollout(w.ctx, down, keyed)
	w.ErrorIs(err, runtime.ErrKeyReused)
	w.done(first, 0, 0)
}

func (both) TestBadOptionsStartNoRollout(t suite.T) {
	w := open(t, v1, v2, up)
	for _, o := range []takeover.Options{{Percent: -1}, {Percent: 101}, {PerSecond: -1}, {PerSecond: math.NaN()}, {IDs: []string{}}, only("")} {
		_, err := w.node.Rollout(w.ctx, up, o)
		w.ErrorIs(err, runtime.ErrInvalid)
		_, err = takeover.Summarize(w.node.Preview(w.ctx, up, o))
		w.ErrorIs(err, runtime.ErrInvalid)
	}
	_, err := w.node.Rollout(w.ctx, down, everyone)
	w.ErrorIs(err, runtime.ErrNotFound)
	rollouts, err := w.node.Rollouts(w.ctx)
	w.NoError(err)
	w.Empty(rollouts)
}
