package takeovertest

import (
	"testing"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

// forgetting loses the state, so only an exact rollback brings it back.
var forgetting = takeover.Define(v1, v2, func(*takeover.Handoff, diary) (diary, error) { return diary{}, nil })

func (w *world) restored(id string) bool {
	w.t.Helper()
	records := w.records(stream(id), journal.Takeover)
	return decoded[*takeover.Completed](w, records[len(records)-1]).Restored
}

func (both) TestExactRollbackNeedsNoPlanAndRewritesNoHistory(t suite.T) {
	plan := forgetting.RenameTimer(ping, pong).RenameTimer(pong, ping)
	w := open(t, v1, v2, plan)
	w.service.set(hanging)
	w.publish(Begin{ID: "a", Note: "start", Fetch: "x", Claim: "gold", Timers: deadlines{ping: time.Minute, pong: time.Hour}})
	before := w.inspect("a")
	r := w.rollout(plan, everyone)
	history := collect(w, w.node.Forward(w.ctx, stream("a"), 0))

	back := w.rollback(r)
	w.done(back, 1, 0)
	w.True(w.restored("a"))
	after := w.inspect("a")
	before.Seq, before.MovedBy = after.Seq, back.ID
	w.Equal(before, after)
	w.Equal(history, collect(w, w.node.Forward(w.ctx, stream("a"), 0))[:len(history)])
	w.Equal([]any{runtime.RolloutStopped, r.ID}, []any{w.progress(r).Status, w.progress(back).Undoes})
	w.Equal(back.ID, w.rollback(r).ID)
	w.ErrorIs(back.Widen(w.ctx, everyone), runtime.ErrConflict)

	w.service.release()
	w.advance(time.Hour)
	w.Equal([]string{"1:start", "1:fetched x <nil>", "1:ping/", "1:pong/"}, w.seen("a"))
}

func (both) TestExactRollbackRenamesOnlyTheTimersThatWereRenamed(t suite.T) {
	w := open(t, v1, v2, renaming)
	w.publish(Begin{ID: "a", Timers: deadlines{ping.For("x"): time.Minute, pong.For("y"): time.Hour}})
	before := w.timers("a")
	w.done(w.rollback(w.rollout(renaming, everyone)), 1, 0)
	w.Equal(before, w.timers("a"))
}

func (both) TestExactRollbackOfAChainUndoesEachRename(t suite.T) {
	plan := takeover.Chain(swapping, takeover.Define(v2, v3, keep).RenameTimer(pong, pang))
	w := open(t, v1, v3, plan)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Minute, pong: time.Hour}})
	before := w.timers("a")
	r := w.rollout(plan, everyone)
	w.Equal(map[string]time.Duration{"pang/": time.Minute, "ping/": time.Hour}, w.timers("a"))
	w.done(w.rollback(r), 1, 0)
	w.Equal(before, w.timers("a"))
}

func (both) TestRollbackMendsAnInstanceThatTheNewVersionParked(t suite.T) {
	w := open(t, v1, v2, forgetting)
	w.publish(Begin{ID: "a", Note: "1"})
	r := w.rollout(forgetting, everyone)
	w.publish(Do{ID: "a", Note: "2", PanicOn: 2}, Do{ID: "a", Note: "3"})
	w.done(w.rollback(r), 1, 0)
	w.Equal([]string{"1:1", "1:2", "1:3"}, w.seen("a"))
}

func (both) TestAnInstanceThatHasChangedNeedsAReversePlanAndStaysWholeWithoutOne(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(step *process.Step) {
		if step.ID() == "had outputs" {
			step.Send(step.ID(), Cancel{})
		}
	})).Drop(pang)
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "idle"}, Begin{ID: "stepped"}, Begin{ID: "had outputs"}, Begin{ID: "lost a timer", Timers: deadlines{pang: time.Hour}})
	r := w.rollout(plan, everyone)
	w.publish(Do{ID: "stepped", Note: "kept"})
	back := w.rollback(r)
	w.done(back, 1, 3)
	w.Equal([]string{"idle"}, w.live(1))
	w.Contains(w.stayed(back)["stepped"], "no plan from order 2 to order 1")

	w.NoError(back.Stop(w.ctx))
	w.deploy(v1, v2, plan, down)
	w.rollback(r)
	w.Empty(w.live(2))
	w.False(w.restored("stepped"))
	w.Equal([]string{"2:kept"}, w.seen("stepped"))
}

func (both) TestRollbackMovesOnlyWhatItsRolloutMoved(t suite.T) {
	w := open(t, v1, v2, up, down)
	w.publish(Begin{ID: "mine"}, Begin{ID: "another's"})
	r := w.rollout(up, only("mine"))
	newer := w.rollout(up, everyone)
	w.promote(v2)
	w.publish(Begin{ID: "born there"})
	_, err := r.Rollback(w.ctx)
	w.ErrorIs(err, runtime.ErrConflict)
	w.Equal(runtime.RolloutDone, w.progress(r).Status)
	w.NoError(newer.Stop(w.ctx))
	w.done(w.rollback(r), 1, 0)
	w.Equal([]string{"mine"}, w.live(1))
	w.True(w.info(v2).Current)
}

func (both) TestARepeatedRollbackLeavesANewerRolloutAlone(t suite.T) {
	w := open(t, v1, v2, up, down)
	w.publish(Begin{ID: "a"}, Begin{ID: "b"})
	r := w.rollout(up, everyone)
	back := w.rollback(r)
	w.Equal(back.ID, w.progress(r).UndoneBy)
	canary := w.rollout(up, only("a"))
	_, err := r.Rollback(w.ctx)
	w.ErrorIs(err, runtime.ErrConflict)
	w.done(canary, 1, 0)

	w.NoError(canary.Stop(w.ctx))
	again := w.rollback(r)
	w.done(again, 0, 1)
	w.Contains(w.stayed(again)["a"], canary.ID)
	w.Equal([]string{"a"}, w.live(2))
}

func (both) TestTwoRolloutsUnwindByTwoRollbacks(t suite.T) {
	onward := takeover.Define(v2, v3, keep)
	w := open(t, v1, v2, v3, up, down, onward)
	w.publish(Begin{ID: "a"})
	first := w.rollout(up, everyone)
	w.done(w.rollback(w.rollout(onward, everyone)), 1, 0)
	w.done(w.rollback(first), 1, 0)
	w.on("a", 1, runtime.Running)
}

func (both) TestRollbackLeavesACyclicInstancesNextRunAlone(t suite.T) {
	w := open(t, v1.Cyclic(), v2.Cyclic(), up, down)
	w.publish(Begin{ID: "a"})
	r := w.rollout(up, everyone)
	w.promote(v2)
	w.publish(Do{ID: "a", End: true}, Begin{ID: "a"})
	w.rollback(r)
	w.on("a", 2, runtime.Running)
}

func (both) TestARollbackCanBeRolledBack(t suite.T) {
	w := open(t, orderV1, orderV2, v1ToV2, v2ToV1)
	w.publish(placed("idle"), placed("busy"))
	back := w.rollback(w.rollout(v1ToV2, everyone))
	w.publish(Readdressed{"busy", "work"})
	w.done(w.rollback(back), 2, 0)
	w.Equal([]bool{true, false}, []bool{w.restored("idle"), w.restored("busy")})
	w.Len(w.live(2), 2)
	w.publish(paid("idle"), paid("busy"))
	w.Equal([][]string{{"ship home"}, {"ship work"}}, [][]string{w.handled("idle"), w.handled("busy")})
}

func TestRollbackSurvivesACrashAtEveryWrite(t *testing.T) {
	w := open(suite.Embedded(t), orderV1, orderV2, v1ToV2, v2ToV1)
	w.publish(placed("idle"), placed("busy"))
	r := w.rollout(v1ToV2, everyone)
	w.publish(Readdressed{"busy", "work"})
	w.crashAtEveryWrite(func() { w.rollback(r) }, func(w *world) {
		w.deploy(w.app...)
		w.done(w.rollback(r), 2, 0)
		w.publish(paid("busy"))
		w.advance(time.Hour)
		w.Equal([][]string{{"cancel"}, {"ship work"}}, [][]string{w.handled("idle"), w.handled("busy")})
		w.Len(w.records(stream("idle"), journal.Takeover), 6)
	})
}

func (both) TestNothingRollsBackToARetiredVersion(t suite.T) {
	w := retire(t)
	r := w.rollout(up, everyone)
	_, err := r.Rollback(w.ctx)
	w.ErrorIs(err, runtime.ErrConflict)
	w.done(r, 1, 0)
}

func (both) TestExactRollbackRefusesAStateThatItsVersionNoLongerReads(t suite.T) {
	w := open(t, orderV1, orderV2, v1ToV2)
	w.publish(placed("a"))
	r := w.rollout(v1ToV2, everyone)
	w.deploy(process.Define("order", 1, orderRules((*stateV2).address)...), orderV2)
	w.done(w.rollback(r), 0, 1)
	w.publish(paid("a"))
	w.Equal([]string{"ship home"}, w.handled("a"))
}
