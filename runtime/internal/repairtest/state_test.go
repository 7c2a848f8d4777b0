package repairtest

import (
	"fmt"
	"testing"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestATransformMustSayWhatBecomesOfAClosedState(t suite.T) {
	events := repair.Map(func(e Deposited) Deposited { return Deposited{N: e.N * 100} })
	state := func(b balance) balance { return balance{b.Entries, b.Total * 100, b.Notes} }
	half, whole := repair.Define("half", events), repair.Define("whole", events, repair.MapState("account", state))
	other := repair.Define("other", events, repair.MapState("other", state))
	split := repair.Define("split", repair.Move(func(r journal.Record) journal.Stream { return account.Stream(fmt.Sprint("part-", r.Seq)) }))
	narrow := repair.Define("narrow", repair.MapState("account", func(s sum) sum { return s }))
	f := start(t, bank(half, whole, other, split, narrow))
	for _, id := range []string{"a", "b"} {
		f.submit(deposits(id, 2, 0)...)
		f.repair(closing(id))
		f.send(id, Deposit{N: 4})
	}
	for _, c := range []repair.Change{inPlace(half, "a"), inPlace(other, "a"), moved(rename, "a"), moved(split, "a")} {
		f.ErrorIs(f.preview(c).Refusal, journal.ErrTruncated)
		f.ErrorIs(f.try(c), journal.ErrTruncated)
	}
	f.ErrorContains(f.try(inPlace(narrow, "a")), "$.Notes is gone")
	f.Equal(7, f.balance("a").Total)
	f.repair(inPlace(whole, "a"))
	f.Equal(700, f.balance("a").Total)

	accepting, change := request(), repair.List(inPlace(half, "b"))
	accepting.AcceptLoss = true
	f.NoError(collect(t, f.PreviewRepair(f.ctx, accepting, change))[0].Refusal)
	r, err := f.Repair(f.ctx, accepting, change)
	f.NoError(err)
	f.wait(r)
	f.Equal(map[string]sum{"a": {3, 700}, "b": {3, 403}}, f.sound())
}

func TestAPreviewShowsTwoChangesThatNeedOneStream(t *testing.T) {
	one := repair.Define("one", repair.Move(func(journal.Record) journal.Stream { return account.Stream("m") }))
	f := start(suite.Embedded(t), bank(one))
	for _, id := range []string{"a", "b", "c"} {
		f.send(id, Deposit{N: 1})
	}
	for _, changes := range [][]repair.Change{{moved(one, "a"), moved(one, "b")}, {moved(rename, "a", "c"), inPlace(tidy, "b", "c")}} {
		previews := collect(t, f.PreviewRepair(f.ctx, request(), repair.List(changes...)))
		f.NoError(previews[0].Refusal)
		f.ErrorIs(previews[1].Refusal, runtime.ErrConflict)
		f.ErrorContains(previews[1].Refusal, "--merge")
	}
	f.ErrorContains(f.try(moved(one, "a"), moved(one, "b")), "--merge")
}

func TestAStreamWithNoCopiesSaysThatItsEventsWereDropped(t *testing.T) {
	none := repair.Define("none", repair.Drop[Deposited](nil))
	f := start(suite.Embedded(t), bank(none))
	f.send("a", Deposit{N: 1})
	f.repair(moved(none, "a"))
	_, err := f.Send(f.ctx, "a", Deposit{N: 1})
	f.ErrorIs(err, repair.ErrInvalidated)
	f.ErrorContains(err, "all its events were dropped")
}
