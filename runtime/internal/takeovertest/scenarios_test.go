package takeovertest

import (
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

func (both) TestPreviewMoveReaddressAndRollBack100Orders(t suite.T) {
	w := open(t, orderV1, orderV2, v1ToV2, v2ToV1)
	ids := numbered("o", 99)
	publishEach(w, ids, placed)
	w.publish(Placed{Order: "odd"})

	before := w.feed()
	summary, err := takeover.Summarize(w.node.Preview(w.ctx, v1ToV2, everyone))
	w.NoError(err)
	w.Equal(takeover.Summary{Moves: 99, Stays: 1, Reasons: map[string]int{takeover.ErrStay.Error(): 1}}, summary)
	w.False(w.preview(v1ToV2, everyone)["odd"].Moves())
	w.settle()
	w.Equal(before, w.feed())

	r := w.rollout(v1ToV2, everyone)
	w.done(r, 99, 1)
	w.ElementsMatch(ids, w.live(2))
	publishEach(w, ids[:10], func(id string) Readdressed { return Readdressed{id, "work"} })
	w.done(w.rollback(r), 99, 0)
	w.Len(w.live(1), 100)

	publishEach(w, append(ids, "odd"), paid)
	w.advance(time.Hour)
	for i, id := range ids {
		w.Equal([]string{map[bool]string{true: "ship work", false: "ship home"}[i < 10]}, w.handled(id))
		w.on(id, 1, runtime.Ended)
	}
	w.Equal([]string{"ship "}, w.handled("odd"))
}

func (both) TestVersion2HandlesTheMessagesQueuedBehindTheHandoffInOrder(t suite.T) {
	afterTheSecond := takeover.Define(v1, v2, func(_ *takeover.Handoff, d diary) (diary, error) {
		if len(d.Seen) < 2 {
			return d, takeover.ErrStay
		}
		return d, nil
	})
	queue := []any{Do{ID: "a", Note: "1"}, Do{ID: "a", Note: "2"}, Do{ID: "a", Note: "3"}, Do{ID: "a", Note: "4"}, Do{ID: "a", Note: "5"}}
	want := []string{"1:1", "1:2", "2:3", "2:4", "2:5"}
	t.Run("on their way", func(t suite.T) {
		w := open(t, v1, v2, afterTheSecond)
		w.publish(Begin{ID: "a"})
		w.rollout(afterTheSecond, everyone)
		w.publish(queue...)
		w.Equal(want, w.seen("a"))
	})
	t.Run("in its inbox", func(t suite.T) {
		w := open(t, v1, v2, afterTheSecond)
		w.publish(slices.Concat([]any{Begin{ID: "a"}, Do{ID: "a", PanicOn: 1}}, queue)...)
		w.done(w.rollout(afterTheSecond, everyone), 0, 1)
		w.NoError(w.node.Skip(w.ctx, stream("a")))
		w.settle()
		w.Equal(want, w.seen("a"))
	})
}

func (both) TestAnOrderShipsOnceAfterAdoptFails(t suite.T) {
	failures := map[string]func(*process.Step) error{
		"error": func(*process.Step) error { return errNo },
		"panic": func(*process.Step) error { panic("a bug") },
		"park":  func(step *process.Step) error { step.Park(errNo); return nil },
	}
	for name, fail := range failures {
		t.Run(name, func(t suite.T) {
			plan := takeover.Define(orderV1, orderV2, func(h *takeover.Handoff, _ stateV1) (stateV2, error) {
				deadline.Stop(h.Step)
				h.Send(h.ID(), Cancel{})
				return stateV2{}, fail(h.Step)
			})
			w := open(t, orderV1, orderV2, plan)
			w.publish(placed("a"))
			want := w.inspect("a")
			r := w.rollout(plan, everyone)
			w.done(r, 0, 1)
			want.Stayed = w.stayed(r)["a"]
			w.NotEmpty(want.Stayed)
			w.Equal(want, w.inspect("a"))
			w.publish(paid("a"))
			w.advance(time.Hour)
			w.Equal([]string{"ship home"}, w.handled("a"))
			w.on("a", 1, runtime.Ended)
		})
	}
}

func TestAnOrderIsWholeAfterACrashAtEveryWriteOfAHandoff(t *testing.T) {
	claiming := takeover.Define(orderV1, orderV2, func(h *takeover.Handoff, old stateV1) (stateV2, error) {
		ticket.Claim(h.Step, "ticket of "+h.ID())
		h.Send("adopted "+h.ID(), Cancel{})
		return reshape(h, old)
	})
	for name, plan := range map[string]takeover.Definition{"plain": v1ToV2, "with outputs": claiming} {
		t.Run(name, func(t *testing.T) {
			w := open(suite.Embedded(t), orderV1, orderV2, plan)
			w.publish(placed("paid"), placed("unpaid"), Placed{Order: "stays"})
			outcomes := map[int]bool{}
			w.crashAtEveryWrite(func() { w.rollout(plan, everyone) }, func(w *world) {
				w.deploy(w.app...)
				w.settle()
				rollouts, err := w.node.Rollouts(w.ctx)
				w.NoError(err)
				moves := len(rollouts)
				if outcomes[moves] = true; moves > 0 {
					w.done(rollouts[0], 2, 1)
				}
				for id, moves := range map[string]int{"paid": moves, "unpaid": moves, "stays": 0} {
					w.on(id, 1+moves, runtime.Running)
					w.Len(w.records(stream(id), journal.Takeover), 3*moves)
					w.Equal(map[string]time.Duration{"deadline/": 30 * time.Minute}, w.timers(id))
					if plan == claiming {
						w.Len(w.handled("adopted "+id), moves)
						w.Len(w.inspect(id).Claims, moves)
					}
				}
				w.publish(paid("paid"), paid("stays"))
				w.advance(time.Hour)
				w.Equal([][]string{{"ship home"}, {"cancel"}, {"ship "}}, [][]string{w.handled("paid"), w.handled("unpaid"), w.handled("stays")})
			})
			w.Len(outcomes, 2, "crashes fall both before and after the rollout is durable")
		})
	}
}

func (both) TestAFiredTimerNeverFiresAgainAndAPendingOneFiresOnTime(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: 30 * time.Second, pong: time.Hour}})
	w.advance(10 * time.Minute)
	w.done(w.rollout(up, everyone), 1, 0)
	w.advance(3 * time.Hour)
	w.Equal([]string{"1:ping/", "2:pong/"}, w.seen("a"))
	w.Equal(epoch.Add(time.Hour), w.records(stream("a"), journal.TimerFired)[1].Time)
}

func (both) TestAHandoffIsRefusedUntilThePlanMapsOrDropsPaidAndTheTimer(t suite.T) {
	const patience process.Timer = "patience"
	settling := process.Define("order", 2, append(orderRules((*stateV2).address)[:2],
		process.On(func(e Settled) string { return e.Order }, func(s *stateV2, step *process.Step, _ Settled) { finish(step, Ship{s.Delivery.To}) }),
		process.OnTimer(patience, func(_ *stateV2, step *process.Step) { finish(step, Cancel{}) }),
	)...)
	bare := takeover.Define(orderV1, settling, reshape)
	w := open(t, orderV1, settling, bare)
	w.publish(placed("mapped"), placed("dropped"))
	for plan, lacks := range map[takeover.Definition]string{
		bare:                                 "no rule for message test.Paid, timer deadline:",
		bare.Drop(Paid{}):                    "no rule for timer deadline:",
		bare.RenameTimer(deadline, patience): "no rule for message test.Paid:",
	} {
		w.deploy(orderV1, settling, plan)
		w.Contains(w.preview(plan, everyone)["mapped"].Reason, lacks)
		w.done(w.rollout(plan, everyone), 0, 2)
	}
	for id, plan := range map[string]takeover.Definition{"mapped": bare.Drop(Paid{}).RenameTimer(deadline, patience), "dropped": bare.Drop(Paid{}, deadline)} {
		w.deploy(orderV1, settling, plan)
		w.done(w.rollout(plan, only(id)), 1, 0)
	}
	w.advance(time.Hour)
	w.publish(Settled{"dropped"})
	w.Equal([]string{"cancel"}, w.handled("mapped"))
	w.Equal([]string{"ship home"}, w.handled("dropped"))
}

func (both) TestABuildWithOnlyVersion2RefusesToOpenOnThreeOpenOrders(t suite.T) {
	w := open(t, orderV1)
	publishEach(w, numbered("o", 3), placed)
	err := w.tryDeploy(orderV2)
	w.ErrorIs(err, runtime.ErrIncompatible)
	w.ErrorContains(err, "order 1: it has 3 live instances")
	w.ErrorContains(err, "keep the version until they have ended or a rollout has moved them")
}

func (both) TestTheFirstCallsOfTwoVersionsHaveDifferentKeys(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a", Fetch: "same"})
	w.done(w.rollout(up, everyone), 1, 0)
	w.publish(Do{ID: "a", Fetch: "same"})
	w.Equal([]string{"1:fetched same <nil>", "2:fetched same <nil>"}, w.seen("a"))
	w.Len(w.service.keysOf("same"), 2)
}
