package takeovertest

import (
	"fmt"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

func decoded[M any](w *world, r journal.Record) M {
	w.t.Helper()
	name, err := messages.Name(*new(M))
	w.NoError(err)
	w.Equal(name, r.Type)
	m, err := messages.Decode[M](r.Encoded)
	w.NoError(err)
	return m
}

func (both) TestTheThreeRecordsShareACorrelationIDAndChainByCausation(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(step *process.Step) { step.Send(step.ID(), Cancel{}) }))
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "a", Note: "hello"}, Begin{ID: "b"})
	before := w.inspect("a")
	r := w.rollout(plan, everyone)

	records := w.records(stream("a"), journal.Takeover)
	w.Len(records, 3)
	cause := r.ID
	for i, record := range records {
		w.Equal(before.Seq+journal.Seq(1+i), record.Seq)
		w.Equal([]int{1, 1, 2}[i], record.Version)
		w.Equal(records[0].CorrelationID, record.CorrelationID)
		w.Equal(cause, record.CausationID)
		cause = record.ID
	}
	end, requested := decoded[*takeover.EndYourselfDueToTakeover](w, records[0]), decoded[*takeover.Requested](w, records[1])
	w.Equal([]any{"order", uint32(1), r.ID}, []any{end.Process, end.Version, end.Rollout})
	w.JSONEq(string(before.State), string(requested.State))
	w.False(decoded[*takeover.Completed](w, records[2]).Restored)

	w.Equal(cause, w.records(stream("a"), journal.CommandSent)[0].CausationID)
	w.Equal(records[0].CorrelationID, w.records(warehouse.Stream("a"), journal.Event)[0].CorrelationID)
	w.NotEqual(records[0].CorrelationID, w.records(stream("b"), journal.Takeover)[0].CorrelationID)
	w.Equal([]any{r.ID, before.Started}, []any{w.inspect("a").MovedBy, w.inspect("a").Started})
}

func (both) TestAdoptIsTheNewVersionsFirstStep(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(step *process.Step) {
		ping.Stop(step)
		pong.Start(step, time.Hour)
		fetch.Start(step, "x")
		step.Emit(Replied{2})
	}))
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Hour}})
	w.done(w.rollout(plan, everyone), 1, 0)
	reply, err := runtime.Await[Replied](w.ctx, w.node, stream("a"), 0)
	w.NoError(err)
	w.Equal(Replied{2}, reply)
	w.advance(2 * time.Hour)
	w.Equal([]string{"2:fetched x <nil>", "2:pong/"}, w.seen("a"))
}

func (both) TestAdoptMayEndTheInstance(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(step *process.Step) { finish(step, Cancel{}) }))
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Hour}})
	w.done(w.rollout(plan, everyone), 1, 0)
	w.advance(2 * time.Hour)
	w.on("a", 2, runtime.Ended)
	w.Empty(w.seen("a"))
	w.Equal([]string{"cancel"}, w.handled("a"))
}

func (both) TestAdoptReadsOnlyThePresentRunsHistory(t suite.T) {
	from, to := v1.Cyclic(), v2.Cyclic()
	plan := takeover.Define(from, to, func(h *takeover.Handoff, _ diary) (diary, error) {
		first, err := takeover.First[Begin](h)
		return diary{[]string{first.Note}}, err
	})
	w := open(t, from, to, plan)
	w.publish(Begin{ID: "a", Note: "first run", End: true}, Begin{ID: "a", Note: "second run"})
	w.done(w.rollout(plan, everyone), 1, 0)
	w.Equal([]string{"second run"}, w.seen("a"))
}

func (both) TestAnOpenCallKeepsItsKeyAndAnswersToTheNewVersion(t suite.T) {
	for name, m := range map[string]mood{"in flight": hanging, "between attempts": failing} {
		for _, crash := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", crash ", crash), func(t suite.T) {
				w := open(t, v1, v2, up)
				w.service.set(m)
				w.publish(Begin{ID: "a", Fetch: "x"})
				before := w.inspect("a").Calls
				w.done(w.rollout(up, everyone), 1, 0)
				w.Equal(before, w.inspect("a").Calls)
				if crash {
					w.crash()
				}
				w.service.release()
				w.advance(time.Hour)
				w.Equal([]string{"2:fetched x <nil>"}, w.seen("a"))
				w.Equal([]string{before[0].IdempotencyKey}, w.service.keysOf("x"))
			})
		}
	}
}

func (both) TestAnOpenCallWithNoRuleKeepsTheInstanceUntilItIsAnswered(t suite.T) {
	to := scripted(2, "fetch")
	plan := takeover.Define(v1, to, keep).Drop(fetch)
	w := open(t, v1, to, plan)
	w.service.set(hanging)
	w.publish(Begin{ID: "a", Fetch: "x"})
	r := w.rollout(plan, everyone)
	w.Contains(w.stayed(r)["a"], "no rule for call fetch")
	w.service.release()
	w.done(r, 1, 0)
	w.Equal([]string{"1:fetched x <nil>"}, w.seen("a"))
}

func (both) TestAnAskIsAnsweredAfterBothSidesHaveMoved(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "asked"})
	w.publish(Begin{ID: "asker", Ask: "asked"})
	w.done(w.rollout(up, everyone), 2, 0)
	w.publish(Do{ID: "asked", Reply: true}, Do{ID: "asked", Reply: true})
	w.Equal([]string{"2:replied by 2"}, w.seen("asker"))
}

// pokeParked leaves "sender" with a command that waits at the parked "receiver", which version 1 will reject.
func (w *world) pokeParked() {
	w.publish(Begin{ID: "receiver"}, Do{ID: "receiver", PanicOn: 1})
	w.publish(Begin{ID: "sender", Poke: "receiver", RejectOn: 1})
	w.Equal(1, w.inspect("sender").Unanswered)
}

func (both) TestTheRejectionOfAnEarlierCommandReachesTheNewVersionOnce(t suite.T) {
	w := open(t, v1, v2, up)
	w.pokeParked()
	w.done(w.rollout(up, only("sender")), 1, 0)
	w.NoError(w.node.Skip(w.ctx, stream("receiver")))
	w.crash()
	w.Equal([]string{"2:rejected"}, w.seen("sender"))
	w.Zero(w.inspect("sender").Unanswered)
}

func (both) TestAnUnansweredCommandKeepsTheInstanceIfItsRejectionHasNoRule(t suite.T) {
	to := scripted(2, "Poke rejected")
	plan := takeover.Define(v1, to, keep)
	w := open(t, v1, to, plan)
	w.pokeParked()
	r := w.rollout(plan, only("sender"))
	w.Contains(w.stayed(r)["sender"], "the rejection of test.Poke")
	w.NoError(w.node.Skip(w.ctx, stream("receiver")))
	w.done(r, 1, 0)
	w.Equal([]string{"1:rejected"}, w.seen("sender"))
}

func (both) TestEventsThatOnlyTheNewVersionTakesAreHeldUntilTheHandoff(t suite.T) {
	from := scripted(1, "Extra")
	plan := takeover.Define(from, v2, keep)
	w := open(t, from, v2, plan)
	w.publish(Begin{ID: "a"}, Extra{ID: "a", Note: "x"}, Do{ID: "a", Note: "y"}, Extra{ID: "a", Note: "z"})
	w.advance(30 * 24 * time.Hour)
	w.Equal(2, w.preview(plan, everyone)["a"].Held)
	w.done(w.rollout(plan, everyone), 1, 0)
	w.Equal([]string{"1:y", "2:x", "2:z"}, w.seen("a"))
	w.Empty(w.inspect("a").Held)
}

func (both) TestHeldMessagesOfADroppedTypeAreListedAsUnmatched(t suite.T) {
	to := scripted(2, "Extra")
	plan := takeover.Define(v1, to, keep).Drop(Extra{})
	w := open(t, v1, to, plan)
	w.publish(Begin{ID: "a"}, Extra{ID: "a", PanicOn: 1}, Do{ID: "a", Note: "kept"}, Extra{ID: "a"})
	w.done(w.rollout(plan, everyone), 1, 0)
	w.Equal([]string{"2:kept"}, w.seen("a"))
	w.Len(w.problems(), 2)
	for _, p := range w.problems() {
		w.Equal([]any{runtime.Unmatched, "test.Extra"}, []any{p.Kind, p.Message.Type})
	}
}

func (both) TestParentAndChildAreTakenOverAloneAndStayLinked(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "parent", Spawn: "child"})
	w.done(w.rollout(up, only("parent")), 1, 0)
	w.on("child", 1, runtime.Running)
	w.done(w.rollout(up, only("child")), 1, 0)
	w.Equal([]journal.Stream{stream("child")}, w.inspect("parent").Children)
	w.Equal(stream("parent"), w.inspect("child").Parent)
}

func (both) TestIdempotencyKeysKeepTheirAnswersAcrossAHandoff(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a"})
	send := func() journal.Receipt {
		_, err := w.node.Send(w.ctx, "a", Poke{Note: "never", RejectOn: 1}, runtime.IdempotencyKey("rejected"))
		w.ErrorIs(err, errNo)
		receipt, err := w.node.Send(w.ctx, "a", Poke{Note: "once"}, runtime.IdempotencyKey("accepted"))
		w.NoError(err)
		return receipt
	}
	first := send()
	w.done(w.rollout(up, everyone), 1, 0)
	w.Equal(first, send())
	w.Equal([]string{"1:once"}, w.seen("a"))
}
