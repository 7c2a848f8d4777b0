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

func (both) TestOldInstancesFinishOnTheirVersionBesideNewOnes(t suite.T) {
	w := open(t, orderV1)
	w.publish(placed("old"))
	w.deploy(orderV1, orderV2, v1ToV2)
	w.publish(placed("after the deploy"))
	w.promote(orderV2)
	w.publish(placed("new"))
	for id, version := range map[string]int{"old": 1, "after the deploy": 1, "new": 2} {
		w.publish(paid(id))
		w.on(id, version, runtime.Ended)
		w.Equal([]string{"ship home"}, w.handled(id))
	}
}

func (both) TestReplayRebuildsTheStateAndRepeatsNoOutput(t suite.T) {
	plan := takeover.Replay(v1, v2, nil)
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "a", Note: "start", Ship: "home", Fetch: "x", Claim: "gold", Timers: deadlines{ping: time.Minute, pong: time.Hour}})
	w.publish(Begin{ID: "a", Note: "late"}, Do{ID: "a", Note: "skipped", PanicOn: 1})
	w.NoError(w.node.Skip(w.ctx, stream("a")))
	w.publish(Hit{"gold"})
	w.publish(Do{ID: "a", Poke: "nobody"})
	w.advance(time.Minute)
	w.done(w.rollout(plan, everyone), 1, 0)
	w.advance(time.Hour)
	w.Equal([]string{"2:start", "2:fetched x <nil>", "2:hit gold", "2:rejected", "2:ping/", "2:pong/"}, w.seen("a"))
	w.Equal([]string{"ship home"}, w.handled("a"))
	w.Len(w.service.keysOf("x"), 1)
}

func (both) TestReplayGivesAdoptTheRebuiltStateAndKeepsRealDeadlines(t suite.T) {
	plan := takeover.Replay(orderV1, orderV2, func(_ *takeover.Handoff, s stateV2) (stateV2, error) {
		s.Delivery.To += ", checked"
		return s, nil
	})
	w := open(t, orderV1, orderV2, plan)
	w.publish(placed("a"), Readdressed{"a", "work"})
	w.NoError(w.node.MoveTimer(w.ctx, stream("a"), deadline, epoch.Add(time.Hour)))
	w.done(w.rollout(plan, everyone), 1, 0)
	w.advance(59 * time.Minute)
	w.publish(paid("a"))
	w.Equal([]string{"ship work, checked"}, w.handled("a"))
}

func (both) TestReplayKeepsAnInstanceWhoseHistoryHasNoRuleUnlessThatIsDropped(t suite.T) {
	to := scripted(2, "Extra")
	plan := takeover.Replay(v1, to, nil)
	w := open(t, v1, to, plan)
	w.publish(Begin{ID: "a", Note: "start"}, Extra{ID: "a", Note: "extra"})
	w.Contains(w.stayed(w.rollout(plan, everyone))["a"], "no rule for event test.Extra")
	w.deploy(v1, to, plan.Drop(Extra{}))
	w.done(w.rollout(plan, everyone), 1, 0)
	w.Equal([]string{"2:start"}, w.seen("a"))
}

func (both) TestALazyRolloutMovesEachInstanceJustBeforeItsNextInput(t suite.T) {
	w := open(t, v1, v2, up)
	w.service.set(hanging)
	w.publish(Begin{ID: "event"}, Begin{ID: "command"}, Begin{ID: "call", Fetch: "x"}, Begin{ID: "idle"})
	r := w.rollout(up, lazily)
	w.crash()
	w.Empty(w.live(2))

	w.publish(Do{ID: "event", Note: "x"})
	reply, err := runtime.Ask[Replied](w.ctx, w.node, "command", Poke{Reply: true})
	w.NoError(err)
	w.service.release()
	w.Equal(runtime.RolloutRunning, w.progress(r).Status)
	w.Equal([]any{[]string{"2:x"}, Replied{2}, []string{"2:fetched x <nil>"}}, []any{w.seen("event"), reply, w.seen("call")})
	w.Equal([]string{"idle"}, w.live(1))

	w.NoError(w.found(r).Widen(w.ctx, everyone))
	w.Equal(1, w.progress(r).Left, "a lazy rollout stays lazy")
	w.publish(Do{ID: "idle"})
	w.done(r, 4, 0)
}

func (both) TestALazyRolloutFinishesWhenAnEagerOneMovesTheRest(t suite.T) {
	w := open(t, v1, v2, up)
	ids := w.begin("o", 10)
	r := w.rollout(up, lazily)
	w.publish(Do{ID: ids[0]})
	w.done(w.rollout(up, everyone), 9, 0)
	w.done(r, 1, 0)
}

func (both) TestALazyRolloutFinishesWhenItsLastInstancesAreGone(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "terminated"}, Begin{ID: "skipped", PanicOn: 1})
	r := w.rollout(up, lazily)
	w.NoError(w.node.Terminate(w.ctx, stream("terminated")))
	w.settle()
	w.NoError(w.node.Skip(w.ctx, stream("skipped")))
	w.done(r, 0, 0)
}

func (both) TestAChainIsOneHandoffAndOnlyItsLastVersionNeedsRules(t suite.T) {
	middle := process.Define[diary]("order", 2)
	adopt := func(a actor) func(*takeover.Handoff, diary) (diary, error) {
		return func(h *takeover.Handoff, d diary) (diary, error) {
			a.run(&d, h.Step, Do{Note: "adopted", Ship: h.ID()})
			if a == 3 && h.ID() == "stays" {
				return d, takeover.ErrStay
			}
			return d, nil
		}
	}
	plan := takeover.Chain(takeover.Define(v1, middle, adopt(2)).RenameTimer(ping, "unknown"), takeover.Define(middle, v3, adopt(3)).RenameTimer("unknown", pang))
	w := open(t, v1, v3, plan)
	publishEach(w, []string{"moves", "stays"}, func(id string) Begin { return Begin{ID: id, Timers: deadlines{ping: time.Hour}} })
	w.done(w.rollout(plan, everyone), 1, 1)
	w.advance(time.Hour)
	w.Equal([]string{"2:adopted", "3:adopted", "3:pang/"}, w.seen("moves"))
	w.Len(w.records(stream("moves"), journal.Takeover), 3)
	w.Len(w.handled("moves"), 2)
	w.Equal([]string{"1:ping/"}, w.seen("stays"))
	w.Empty(w.handled("stays"))
}

func (both) TestAProcessOfAnotherNameTakesOverTheSameStreams(t suite.T) {
	purchase := process.Define("purchase", 1, actor(4).rules()...).Replaces("order")
	plan := takeover.Define(v3, purchase, keep)
	w := open(t, v3)
	w.publish(Begin{ID: "a", Claim: "gold", Timers: deadlines{ping: time.Hour}})
	w.deploy(v3, purchase, plan)
	w.promote(purchase)
	w.publish(Begin{ID: "a", Note: "a second start"}, Begin{ID: "new", Note: "start"})
	w.done(w.rollout(plan, everyone), 1, 0)
	w.Empty(w.info(v3).Needed)

	w.ErrorIs(w.tryDeploy(process.Define("purchase", 1, actor(4).rules()...)), runtime.ErrIncompatible)
	w.deploy(purchase)
	w.publish(Hit{"gold"})
	w.advance(time.Hour)
	w.Equal([]string{"4:hit gold", "4:ping/"}, w.seen("a"))
	w.Equal([]string{"4:start"}, w.seen("new"))
	byNewName, err := w.node.Inspect(w.ctx, purchase.Stream("a"))
	w.NoError(err)
	w.Equal(w.inspect("a"), byNewName)
	w.Equal("purchase", byNewName.Process)
}

func (both) TestANewStoreStartsOnTheNameThatReplaces(t suite.T) {
	w := newWorld(t, 1)
	w.deploy(v3, process.Define("purchase", 1, actor(4).rules()...).Replaces("order"))
	w.publish(Begin{ID: "a", Note: "start"})
	w.Equal([]string{"4:start"}, w.seen("a"))
}

// retire leaves the instance "a" on the retired version 1, with an event, a timer and a call's outcome held.
func retire(t suite.T) *world {
	w := open(t, v1, v2)
	w.service.set(hanging)
	w.publish(Begin{ID: "a", Fetch: "x", Timers: deadlines{ping: time.Minute}})
	w.promote(v2)
	w.deploy(retired1, v2, takeover.Define(retired1, v2, keep))
	w.publish(Do{ID: "a", Note: "event"})
	w.advance(time.Minute)
	w.service.release()
	w.advance(30 * 24 * time.Hour)
	w.Len(w.inspect("a").Held, 3)
	return w
}

func (both) TestARetiredVersionHoldsItsInputsUntilItsInstancesMove(t suite.T) {
	w := retire(t)
	_, err := w.node.Send(w.ctx, "a", Poke{})
	w.ErrorIs(err, runtime.ErrParked)
	w.ErrorIs(w.node.Promote(w.ctx, retired1), runtime.ErrInvalid)
	w.Len(w.health(), 1)
	w.Contains(w.health()[0], "retired order 1")
	w.done(w.rollout(up, everyone), 1, 0)
	w.Equal([]string{"2:event", "2:ping/", "2:fetched x <nil>"}, w.seen("a"))
	w.Empty(w.health())
}

func (both) TestTheStoreRemembersWhatARetiredVersionHandled(t suite.T) {
	w := retire(t)
	to := scripted(2, "Extra")
	plan := takeover.Define(retired1, to, keep)
	w.deploy(retired1, to, plan)
	w.Contains(w.stayed(w.rollout(plan, everyone))["a"], "no rule for message test.Extra")
}

func TestUnretiringSurvivesACrashAtEveryWrite(t *testing.T) {
	w := retire(suite.Embedded(t))
	w.close()
	w.crashAtEveryWrite(func() { w.deploy(v1, v2) }, func(w *world) {
		w.deploy(v1, v2)
		w.settle()
		w.Equal([]string{"1:event", "1:ping/", "1:fetched x <nil>"}, w.seen("a"))
	})
}
