package repairtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/dispatch"
)

func (both) TestCorrectionsReachStatesSnapshotsAndProjections(t suite.T) {
	f := start(t, bank())
	f.submit(deposits("a", 150, 0)...) // A snapshot has taken in the events that are wrong.
	change := fixing("a", 150, repair.Cancel(100), repair.Correct(2, Credited{N: 1002}), repair.Append(Deposited{Tag: "refund", N: -5}))
	want := balance{Entries: 150, Total: 150*151/2 - 100 + 1000 - 5}

	preview := f.preview(change)
	f.Equal([]string{"projection totals 1"}, preview.Rebuilds)
	f.JSONEq(`{"Entries":150,"Total":11325,"Notes":0}`, string(preview.Effects[0].Before))
	f.JSONEq(`{"Entries":150,"Total":12220,"Notes":0}`, string(preview.Effects[0].After))
	f.Len(f.records("a"), 150)

	r := f.repair(change)
	f.Equal(want, f.balance("a"))
	f.Equal([]string{"151 baton.Cancelled", "152 baton.Corrected", "153 t.Deposited"}, f.history("a")[150:])
	f.Equal(r.ID, f.records("a")[150].CorrelationID)
	row, err := totals.Get(f.ctx, f.Node, "a")
	f.NoError(err)
	f.Equal(sum{want.Entries, want.Total}, row, "the rebuild is a part of the repair")
	f.NoError(f.Wait(f.ctx, journal.Stream{Name: "watcher", ID: "refund"}), "a compensating event reaches processes")

	then, _, err := account.LoadAt(f.ctx, f.Node, "a", actors.AtSeq(150))
	f.NoError(err)
	f.Equal(11325, then.Total, "a read as of an earlier point shows what was known then")

	f.send("a", Deposit{N: 1})
	f.JSONEq(`{"Tag":"","N":1,"Seen":150}`, string(f.records("a")[153].Data))
	f.repair(fixing("a", 154, repair.Correct(100, Deposited{N: 7})))
	f.Equal(map[string]sum{"a": {152, want.Total + 8}}, f.sound())

	trail := collect(t, f.AuditTrail(f.ctx, 0))
	f.Equal(repair.Audited{Operator: request().Operator, Operation: "correct", ID: r.ID, Target: "account/a"}, trail[0].Audited)
	f.Equal("made 1 of 1 changes", trail[1].Outcome)
	f.Len(trail, 4)
}

func (both) TestAWrongCorrectionChangesNothing(t suite.T) {
	f := start(t, bank())
	f.submit(deposits("a", 5, 0)...)
	f.repair(fixing("a", 5, repair.Cancel(4)))
	f.NoError(f.Truncate(f.ctx, account.Stream("a"), 3))
	before := f.history("a")
	for want, change := range map[error]repair.Change{
		runtime.ErrWrongSeq:    fixing("a", 5, repair.Append(Noted{})),
		runtime.ErrNotFound:    fixing("a", 6, repair.Append(Noted{}), repair.Cancel(7)),
		journal.ErrTruncated:   fixing("a", 6, repair.Cancel(2)),
		runtime.ErrInvalid:     fixing("a", 6, repair.Cancel(6)),
		runtime.ErrFailed:      fixing("a", 6, repair.Correct(3, Deposited{N: poison})),
		runtime.ErrUnknownType: fixing("a", 6, repair.Append(7)),
	} {
		f.ErrorIs(f.try(change), want)
	}
	for want, changes := range map[string][]repair.Change{
		"is a command":      {fixing("a", 6, repair.Append(Deposit{}))},
		"only a repair":     {fixing("a", 6, repair.Append(repair.Cancelled{Seq: 3}))},
		"two fixes":         {fixing("a", 6, repair.Cancel(3), repair.Cancel(3))},
		"two changes":       {fixing("a", 6, repair.Cancel(3)), fixing("a", 6, repair.Cancel(5))},
		"all corrections":   {fixing("a", 6, repair.Cancel(3)), closing("b")},
		"expects seq":       {fixing("a", 0, repair.Cancel(3))},
		"no published":      {repair.Correction{Stream: journal.Stream{Name: "payer", ID: "p"}, Expect: 1, Fixes: []repair.Fix{repair.Cancel(1)}}},
		"has no events":     {fixing("nobody", 1, repair.Cancel(1))},
		"nothing to repair": nil,
	} {
		f.ErrorContains(f.try(changes...), want)
	}
	_, err := f.Repair(f.ctx, repair.Request{}, repair.List(closing("a")))
	f.ErrorContains(err, "who asks for this, and why")
	_, err = f.Publish(f.ctx, journal.Stream{Name: "outside", ID: "x"}, repair.Initialized{})
	f.ErrorIs(err, runtime.ErrInvalid)
	f.ErrorIs(f.preview(fixing("a", 5, repair.Cancel(3))).Refusal, runtime.ErrWrongSeq)
	f.Equal(before, f.history("a"))
	f.Equal(balance{Entries: 4, Total: 11}, f.balance("a"))
	f.verify()
}

func (both) TestABulkCorrectionFixesWhatASearchFinds(t suite.T) {
	f := start(t, bank())
	const streams = 600 // More than one page.
	var inputs []runtime.Input
	for i := range streams {
		inputs = append(inputs, runtime.Command(fmt.Sprint(i), Deposit{N: 1}), runtime.Command(fmt.Sprint(i), Deposit{N: 10 + i%10/9}))
	}
	f.submit(inputs...)
	changes := collect(t, f.ForEach(f.ctx, runtime.EventSearch{Type: "t.Deposited", Where: map[string]string{"N": "10"}}, func(found runtime.Found) (repair.Change, error) {
		return repair.Correction{Stream: found.Stream, Expect: found.Seq, Fixes: []repair.Fix{repair.Cancel(found.Events[0])}}, nil
	}))
	f.send("7", Note{}) // It moves on after it has been looked at.

	keyed := request()
	keyed.IdempotencyKey = "k"
	r, err := f.Repair(f.ctx, keyed, repair.List(changes...))
	f.NoError(err)
	p, err := r.Wait(f.ctx)
	f.ErrorIs(err, runtime.ErrWrongSeq)
	f.Equal([]int64{540, 539, 1, 539}, []int64{p.Changes, p.Made, p.Refused, p.Events})
	refused := slices.DeleteFunc(collect(t, r.Results(f.ctx)), func(r repair.Result) bool { return r.Status == repair.Made })
	f.Equal("7", refused[0].Stream.ID)

	again, err := f.Repair(f.ctx, keyed, repair.List(changes...))
	f.NoError(err)
	f.Equal(r.ID, again.ID)
	_, err = f.Repair(f.ctx, keyed, repair.List(changes[1:]...))
	f.ErrorIs(err, runtime.ErrKeyReused)
	rows := f.sound()
	f.Equal([]sum{{1, 1}, {2, 11}, {2, 12}}, []sum{rows["0"], rows["7"], rows["9"]})
}

func TestCancellingAnEventThatCannotBeReadRevivesItsEntity(t *testing.T) {
	f := start(suite.Embedded(t), runtime.App{account})
	f.send("a", Deposit{N: 1}, Deposit{N: 13}, Deposit{N: 2})
	newer := actors.Define("account", actors.Apply(func(b *balance, e Credited) { b.add(e.N) }))
	f.deploy(runtime.App{newer, messages.Upcast(func(e Deposited) Credited {
		if e.N == 13 {
			panic("unlucky")
		}
		return Credited(e)
	})})
	_, _, err := newer.Load(f.ctx, f.Node, "a")
	f.ErrorContains(err, "unlucky")
	f.repair(fixing("a", 3, repair.Cancel(2)))
	b, _, err := newer.Load(f.ctx, f.Node, "a")
	f.NoError(err)
	f.Equal(balance{Entries: 2, Total: 3}, b)
}

func TestAListThatFailsLateChangesNothing(t *testing.T) {
	f := start(suite.Embedded(t), bank())
	f.send("0", Deposit{N: 1})
	broken := errors.New("the list broke")
	_, err := f.Repair(f.ctx, request(), func(yield func(repair.Change, error) bool) {
		for i := range 600 {
			yield(fixing(fmt.Sprint(i), 1, repair.Cancel(1)), nil)
		}
		yield(nil, broken)
	})
	f.ErrorIs(err, broken)
	f.settle()
	f.Equal(repair.Discarded, collect(t, f.Repairs(f.ctx))[0].Status)
	f.Len(f.records("0"), 1)
	f.verify()
}

func TestAStoppedRepairRefusesWhatItHasNotBegun(t *testing.T) {
	f := prepare(suite.Embedded(t))
	f.config.Wiring.Dispatcher = dispatch.NewSerial(1) // A repair then moves only while it is waited for.
	f.deploy(bank())
	f.send("a", Deposit{N: 1})
	for _, change := range []repair.Change{fixing("a", 1, repair.Cancel(1)), inPlace(tidy, "a"), closing("a")} {
		r := f.begin(change)
		f.NoError(r.Stop(f.ctx, repair.Operator{Who: "lead", Why: "wrong ticket"}))
		p, err := r.Wait(f.ctx)
		f.ErrorIs(err, runtime.ErrHalted)
		f.True(p.Stopped)
	}
	f.Equal([]string{"1 t.Deposited"}, f.history("a"))
	f.Equal("lead", collect(t, f.AuditTrail(f.ctx, 0))[0].Who)
	f.sound()
}

func TestARepairDoesNotRebuildAwayWhatTruncationHasRemoved(t *testing.T) {
	f := start(suite.Embedded(t), bank(plain))
	f.submit(append(deposits("closed", 3, 0), deposits("a", 3, 0)...)...)
	f.Equal([]string{"projection plain 1"}, f.preview(closing("closed")).Strands)
	f.repair(closing("closed"))

	cancel := fixing("a", 3, repair.Cancel(1))
	f.ErrorContains(f.preview(cancel).Refusal, "projection plain 1")
	f.ErrorIs(f.try(cancel), journal.ErrTruncated)
	f.ErrorIs(f.try(inPlace(tidy, "a")), journal.ErrTruncated)
	f.Equal(map[string]sum{"closed": {3, 6}, "a": {3, 6}}, f.rows(plain))

	accepting := request()
	accepting.AcceptLoss = true
	r, err := f.Repair(f.ctx, accepting, repair.List(cancel))
	f.NoError(err)
	f.wait(r)
	f.Equal(map[string]sum{"a": {2, 5}}, f.rows(plain))
	f.repair(fixing("a", 4, repair.Cancel(2))) // Its rows have nothing more to lose.
	f.Equal(map[string]sum{"closed": {3, 6}, "a": {1, 3}}, f.sound())

	f.NoError(f.Truncate(f.ctx, account.Stream("a"), 4))
	f.send("b", Deposit{N: 1})
	f.ErrorIs(f.try(fixing("b", 1, repair.Cancel(1))), journal.ErrTruncated)
}

// model is an account's events as corrections have left them. Anything else is nil.
type model []any

func (m model) balance() (b balance) {
	for _, e := range m {
		switch e := e.(type) {
		case Deposited:
			b.add(e.N)
		case WasReset:
			b = balance{Total: e.To}
		}
	}
	return b
}

// A truncated stream never yields a partial state, whatever is corrected before or after, with or without origins.
func TestRandomRepairsLeaveTheStateOfAModel(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f, def := prepare(suite.Embedded(t)), []*actors.Entity[balance]{account, cyclic}[seed%2]
			f.config.Wiring.Dispatcher, f.config.MaxActive, f.config.Partitions = dispatch.NewSerial(seed), int(seed%3), 1
			f.deploy(runtime.App{def, identity})
			w := walk{f, rand.New(rand.NewPCG(seed, 0)), def, nil}
			for range 80 {
				w.step()
				got, seq, err := def.Load(f.ctx, f.Node, "a")
				f.NoError(err)
				f.Equal(w.model.balance(), got)
				f.EqualValues(len(w.model), seq)
			}
			f.verify()
		})
	}
}

var identity = repair.Define("identity")

type walk struct {
	*fixture
	random *rand.Rand
	def    *actors.Entity[balance]
	model  model
}

func (w *walk) step() {
	seq := journal.Seq(len(w.model))
	switch choice := w.random.IntN(12); {
	case seq == 0 || choice < 3:
		for range 1 + w.random.IntN(60) {
			var written []journal.Record
			n := w.random.IntN(100)
			w.submit(runtime.Command("a", Deposit{N: n}, runtime.WithRecords(&written)))
			w.JSONEq(fmt.Sprintf(`{"Tag":"","N":%d,"Seen":%d}`, n, w.model.balance().Entries), string(written[0].Data))
			w.model = append(w.model, Deposited{N: n})
		}
	case choice == 3 && w.def == cyclic:
		w.send("a", Reset{1000})
		w.model = append(w.model, WasReset{1000})
	case choice == 4:
		w.NoError(w.Truncate(w.ctx, account.Stream("a"), w.anySeq()))
	case choice == 5 && w.random.IntN(2) == 0:
		w.repair(closing("a"))
		w.model = append(w.model, nil)
	case choice == 5:
		w.rewrite()
	default:
		w.amend()
	}
}

// anySeq prefers an origin or a correction, where the edge cases are.
func (w *walk) anySeq() journal.Seq {
	records := w.records("a")
	special := slices.DeleteFunc(slices.Clone(records), func(r journal.Record) bool { return r.Type == "t.Deposited" })
	if len(special) > 0 && w.random.IntN(3) == 0 {
		records = special
	}
	return records[w.random.IntN(len(records))].Seq
}

func (w *walk) amend() {
	events := []any{nil, Deposited{N: w.random.IntN(100)}}
	if w.def == cyclic {
		events = append(events, WasReset{2000})
	}
	fix := repair.Fix{Seq: w.anySeq(), Event: events[w.random.IntN(len(events))]}
	// A standard event cannot be corrected, nor can an origin be taken from under a truncation.
	if err := w.try(fixing("a", journal.Seq(len(w.model)), fix)); !errors.Is(err, runtime.ErrInvalid) && !errors.Is(err, journal.ErrTruncated) {
		w.NoError(err)
		w.model[fix.Seq-1] = fix.Event
		w.model = append(w.model, nil)
	}
}

// rewrite copies the stream in place, which moves the model's events to the copies' sequences.
func (w *walk) rewrite() {
	var copies model
	rest := slices.Clone(w.model)
	for _, r := range w.records("a") {
		if e := w.model[r.Seq-1]; e != nil || r.Type == repair.InitializedType {
			copies, rest[r.Seq-1] = append(copies, e), nil
		}
	}
	if err := w.try(inPlace(identity, "a")); !errors.Is(err, journal.ErrTruncated) {
		w.NoError(err)
		w.model = slices.Concat(rest, model{nil}, copies)
	}
}
