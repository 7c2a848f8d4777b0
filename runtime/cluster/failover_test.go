package cluster_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/commit"
)

// isolate cuts a node off, and waits until another sees all its partitions taken. The node is told nothing.
func (s *site) isolate(name, witness string) {
	s.t.Helper()
	s.wire(name).Cut()
	s.await(witness, func(status runtime.ClusterStatus) bool {
		return !slices.ContainsFunc(status.Partitions, func(p runtime.PartitionStatus) bool { return p.Owner == "" || p.Owner == name })
	})
}

func TestADeposedOwnerAnswersNothingFromWhatItHas(t *testing.T) {
	s := running(t)
	s.restart("n1", timeout(3*time.Second))
	s.awaitBalance(founders()...)
	id, key := s.idsOn("n1")[0], runtime.IdempotencyKey("k")
	s.submit("n1", runtime.Command(id, counter.Add{By: 1}, key))
	s.isolate("n1", "n2")
	s.submit("n2", runtime.Command(id, counter.Add{By: 1}), runtime.Command(id, Open{"open"}))

	deposed := s.node("n1")
	send := func(command any, options ...runtime.Option) func() error {
		return background(func() error { _, err := deposed.Send(s.ctx, id, command, options...); return err })
	}
	rejection, conflict, repeat := send(Do{"it has not started, as far as n1 knows"}), send(counter.Add{By: 1}, runtime.Expect(7)), send(counter.Add{By: 1}, key)
	_, _, err := counter.Entity.Load(s.ctx, deposed, id)
	s.ErrorIs(err, runtime.ErrUnavailable)
	s.ErrorContains(err, "quorum")
	for _, wait := range []func() error{rejection, conflict, repeat} {
		s.ErrorIs(wait(), runtime.ErrUnknownOutcome)
	}

	s.wire("n1").Mend()
	s.awaitBalance(founders()...)
	s.Equal(2, s.total("n1", id))
}

func TestRequestsTakeEffectOnceAndInOrderThroughFailovers(t *testing.T) {
	s := running(t)
	ids, texts := numbered("j", 12), []string{"open"}
	s.command("n3", ids, Open{"open"})
	sending, stop := context.WithCancel(s.ctx)
	defer stop()
	sent := background(func() (err error) {
		for sending.Err() == nil && err == nil {
			var inputs []runtime.Input
			for _, text := range numbered("t", len(texts)+3)[len(texts):] {
				texts = append(texts, text)
				inputs = append(inputs, each(ids, func(id string) runtime.Input { return runtime.Command(id, Do{text}) })...)
			}
			_, err = s.node("n3").Submit(s.ctx, inputs...)
			time.Sleep(20 * time.Millisecond)
		}
		return err
	})
	s.wire("n1").Deafen() // It goes on committing, and never learns of it.
	s.isolate("n1", "n3")
	s.wire("n1").Mend()
	s.awaitBalance(founders()...)
	s.wire("n3").Mend() // The sender loses what was on its way.
	s.restart("n2")
	s.awaitBalance(founders()...)
	stop()
	s.NoError(sent())
	s.saw("n1", ids, texts...)
}

func TestWaitsOutliveAFailover(t *testing.T) {
	for name, lose := range map[string]func(*site){
		"stopped": func(s *site) { s.stop("n1") },
		"cut off": func(s *site) { s.isolate("n1", "n2") },
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t)
			id, via := s.idsOn("n1")[0], s.node("n2")
			var asked, awaited Done
			waits := []func() error{
				background(func() (err error) { awaited, err = runtime.Await[Done](s.ctx, via, job(id), 0); return err }),
				background(func() error { return via.Wait(s.ctx, job(id)) }),
				background(func() (err error) { asked, err = runtime.Ask[Done](s.ctx, via, id, Open{"open"}); return err }),
			}
			s.eventually("the job to start", func() bool { return s.live("n2", v1) == 1 })
			lose(s)
			s.submit("n3", runtime.Command(id, Do{"answer"}), runtime.Command(id, Do{"end"}))
			for _, wait := range waits {
				s.NoError(wait())
			}
			s.Equal([]Done{{id}, {id}}, []Done{asked, awaited})
			s.saw("n2", []string{id}, "open", "answer", "end")
		})
	}
}

func TestTimersCallsAndKeysOutliveTheirNode(t *testing.T) {
	s := running(t)
	ids, key := s.idsOn("n1"), runtime.IdempotencyKey("k")
	first, err := s.node("n1").Send(s.ctx, ids[0], counter.Add{By: 1}, key)
	s.NoError(err)
	s.command("n2", ids, Open{"arm"})
	s.command("n2", ids, Do{"work"})
	s.awaitAttempts(ids)
	s.service.release()
	s.isolate("n1", "n2")
	s.saw("n2", ids, "arm", "work", "worked")

	s.clock.Advance(time.Hour) // The node that is cut off fires the timers too.
	s.settle("n2")
	s.wire("n1").Mend()
	s.awaitBalance(founders()...)
	s.saw("n1", ids, "arm", "work", "worked", "alarm")
	s.Equal(2*len(ids), s.total("n3", "total"))
	s.retriedUnderOneKey(ids)
	again, err := s.node("n3").Send(s.ctx, ids[0], counter.Add{By: 1}, key)
	s.NoError(err)
	s.Equal(first, again)
}

func (s *site) awaitAttempts(ids []string) {
	s.t.Helper()
	for _, id := range ids {
		s.eventually("an attempt", func() bool { return len(s.service.attempts(id)) > 0 })
	}
}

func (s *site) retriedUnderOneKey(ids []string) {
	s.t.Helper()
	for _, id := range ids {
		s.Greater(len(s.service.attempts(id)), 1, id)
		s.Len(slices.Compact(s.service.attempts(id)), 1, id)
	}
}

// stall is a log whose commits wait while a test has it locked, as during an election.
type stall struct {
	commit.Log
	*sync.RWMutex
}

func (l stall) Commit(b *journal.Batch, done func(error)) {
	go func() {
		l.RLock()
		defer l.RUnlock()
		l.Log.Commit(b, done)
	}()
}

func TestARequestThatWasRefusedIsNotTakenWhenItIsSentAgain(t *testing.T) {
	var stalled sync.RWMutex
	s := running(t, func(c *settings) { c.Wiring.Log = func(inner commit.Log) commit.Log { return stall{inner, &stalled} } })
	id := s.idsOn("n1")[0]
	stalled.Lock()
	time.AfterFunc(3*time.Second, stalled.Unlock) // Long enough for n2 to send them again.
	add := func(options ...runtime.Option) runtime.Input {
		return runtime.Command(id, counter.Add{By: 1}, options...)
	}
	results, _ := s.node("n2").Submit(s.ctx, add(runtime.Expect(1)), add(runtime.Expect(1), runtime.IdempotencyKey("k")), add())
	s.ErrorIs(results[0].Err, runtime.ErrWrongSeq)
	s.ErrorIs(results[1].Err, runtime.ErrWrongSeq)
	s.NoError(results[2].Err)
	s.settle("n2")
	s.Equal(1, s.total("n2", id), "ErrWrongSeq says that nothing was written")
	s.submit("n2", add(runtime.Expect(1), runtime.IdempotencyKey("k")))
	s.Equal(2, s.total("n2", id), "the caller's own repeat tries afresh")
}

func TestAWaitThatMissesTheEndOfARunIsNotAnsweredByTheNext(t *testing.T) {
	s := running(t, build(runtime.App{counter.Entity, v1.Cyclic()}))
	id, via := s.idsOn("n1")[0], s.node("n2")
	asked := background(func() error { _, err := runtime.Ask[Done](s.ctx, via, id, Open{"open"}); return err })
	s.eventually("the asker to know that the job has started", func() bool { return s.live("n2", v1) == 1 && via.Stats().AdmittedBytes == 0 })
	s.isolate("n2", "n1")
	s.submit("n3", runtime.Command(id, Do{"end"}), runtime.Command(id, Open{"answer"}))
	s.wire("n2").Mend()
	s.ErrorIs(asked(), process.ErrNoAnswer)
}

func TestASendUntilTheEndIsNotKeptWaitingByTheNextRun(t *testing.T) {
	s := running(t, build(runtime.App{counter.Entity, v1.Cyclic()}))
	id, via := s.idsOn("n1")[0], s.node("n2")
	ended := background(func() error { _, err := via.Send(s.ctx, id, Open{"open"}, runtime.UntilEnded()); return err })
	s.eventually("the sender to know that the job has started", func() bool { return s.live("n2", v1) == 1 && via.Stats().AdmittedBytes == 0 })
	s.isolate("n2", "n1")
	s.submit("n3", runtime.Command(id, Do{"end"}), runtime.Command(id, Open{"next"}))
	s.wire("n2").Mend()
	s.NoError(ended())
}
