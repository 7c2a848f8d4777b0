package historytest

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestARowHasTheWritesOfItsReceipts(t suite.T) {
	v := byTag(1)
	f := start(t, account(), v)
	_, err := v.Get(f.ctx, f.Node, "food")
	f.ErrorIs(err, projection.ErrNotFound)
	for i := range 30 {
		receipts := f.submit(entry(fmt.Sprint("a", i%7), "food", 2), runtime.Event(journal.Stream{Name: "bank", ID: fmt.Sprint(i)}, Booked{"food", 1}))
		f.Equal(3*(i+1), f.row(v, "food", receipts...).Total)
	}
	_, err = v.Get(f.ctx, f.Node, "food", journal.Receipt{Stream: stream("a0"), Seq: 99})
	f.ErrorIs(err, runtime.ErrInvalid)
	f.settle()
	f.Equal(runtime.ProjectionVersion{Version: 1, Status: runtime.ProjectionLive}, f.standing(v))
}

func (both) TestARowCarriesTheSequenceThatTheNextWriteExpects(t suite.T) {
	v := projection.Define("latest", 1, projection.OnAt(projection.ByStream[Booked], func(seq *journal.Seq, _ Booked, at projection.At) { *seq = at.Seq }))
	f := start(t, account(), v)
	seq, err := v.Get(f.ctx, f.Node, "a", f.submit(entry("a", "", 1, 2, 3))...)
	f.NoError(err)
	f.submit(runtime.Command("a", Book{"", ones(1)}, runtime.Expect(seq)))
	_, err = f.Send(f.ctx, "a", Book{"", ones(1)}, runtime.Expect(seq))
	f.ErrorIs(err, runtime.ErrWrongSeq)
}

func (both) TestAScanIsInTheOrderOfTheKeysAcrossPartitions(t suite.T) {
	v := byTag(1)
	f := start(t, account(), v)
	var inputs []runtime.Input
	var want []string
	for i := range 200 {
		want = append(want, fmt.Sprintf("k/%03d", i))
		inputs = append(inputs, entry(fmt.Sprint("a", i%9), want[i], 1))
	}
	receipts := f.submit(append(inputs, entry("a", "k", 1), entry("a", "k0", 1), entry("a", "", 1))...)
	keys := func(q projection.Query) (found []string) {
		for _, row := range collect(t, v.Scan(f.ctx, f.Node, q, receipts...)) {
			found = append(found, row.Key)
		}
		return found
	}
	f.Equal(want, keys(projection.Query{Prefix: "k/"}))
	f.Equal(want[151:], keys(projection.Query{Prefix: "k/1", After: "k/150"}))
	f.Len(keys(projection.Query{}), 202, "an empty key makes no row")
}

func (both) TestAnEventFeedsSeveralRowsAndARowCanBeRemoved(t suite.T) {
	v := perAccount(1)
	f := start(t, account(), v)
	rows := f.rows(v, f.submit(entry("a", "", 5), entry("b", "", 5), runtime.Command("b", Clear{}), runtime.Command("a", Clear{}), entry("a", "", 7))...)
	f.Len(rows, 3)
	f.Equal([]int{7, 10, 7}, []int{rows["a"].Total, rows["amount/5"].Total, rows["amount/7"].Total})
}

func (both) TestANewVersionBuildsBesideTheOldAndTheNameSwitchesBothWays(t suite.T) {
	v1, open := byTag(1), atomic.Bool{}
	v2 := projection.Define("by-tag", 2, projection.OnAt(tagOf, func(s *sum, e Booked, _ projection.At) {
		if !open.Load() {
			panic("not yet")
		}
		s.Total -= e.Amount
	}))
	f := start(t, account(), v1)
	f.submit(entry("a", "food", ones(3000)...), entry("b", "food", 1))
	f.deploy(account(), v1, v2)
	named := func(after ...journal.Receipt) int {
		row, err := f.Row(f.ctx, "by-tag", 0, "food", after...)
		f.NoError(err)
		return row.Version
	}
	f.ErrorIs(f.AwaitProjection(f.ctx, "by-tag", 2), projection.ErrStopped)
	f.ErrorIs(f.SwitchProjection(f.ctx, "by-tag", 2), projection.ErrStopped)
	f.Equal(1, named())
	f.Equal(uint64(3001), f.standing(v2).Build.Total)

	open.Store(true)
	f.NoError(f.ResumeProjection(f.ctx, "by-tag", 2, ""))
	receipts := f.submit(entry("a", "food", 1))
	f.built(v2)
	f.Equal([]int{3002, -3002}, []int{f.row(v1, "food", receipts...).Total, f.row(v2, "food", receipts...).Total})
	f.Equal(1, named(), "only a switch moves the name")
	for _, version := range []int{2, 1, 2} {
		f.NoError(f.SwitchProjection(f.ctx, "by-tag", version))
		f.Equal(version, named(receipts...))
	}
	f.ErrorIs(f.SwitchProjection(f.ctx, "by-tag", 3), runtime.ErrNotFound)
	f.ErrorIs(f.RetireProjection(f.ctx, "by-tag", 2), runtime.ErrConflict)
}

func (both) TestRetiringFreesTheRowsAndARebuildBringsThemBack(t suite.T) {
	v1, v2 := perAccount(1), perAccount(2)
	f := start(t, account(), v1, v2)
	amounts := make([]int, 9000)
	for i := range amounts {
		amounts[i] = i
	}
	want := f.rows(v1, f.submit(entry("a", "", amounts...))...)
	f.settle()
	before := f.verified()
	f.NoError(f.RetireProjection(f.ctx, "per-account", 1))
	f.settle()
	f.Less(f.verified(), before-8900)
	_, err := v1.Get(f.ctx, f.Node, "a")
	f.ErrorIs(err, projection.ErrNotFound)
	f.deploy(account(), v1, v2)
	f.Equal(runtime.ProjectionRetired, f.standing(v1).Status)

	f.NoError(f.RebuildProjection(f.ctx, "per-account", 1))
	f.built(v1)
	f.Equal(want, f.rows(v1))
}

func (both) TestAVersionThatABuildLacksWaitsAndThenCatchesUp(t suite.T) {
	v1, v2 := byTag(1), byTag(2)
	f := start(t, account(), v1)
	f.submit(entry("a", "food", 1))
	f.deploy(account(), v2)
	f.built(v2)
	row, err := f.Row(f.ctx, "by-tag", 0, "food", f.submit(entry("a", "food", 1))...)
	f.NoError(err)
	f.Equal(2, row.Version, "the name follows, since nothing has version 1")
	f.Equal(runtime.ProjectionAbsent, f.standing(v1).Status)
	f.submit(entry("a", "other", 1))
	f.ErrorIs(f.Truncate(f.ctx, stream("a"), 3), runtime.ErrTryAgain, "version 1 has yet to fold the second")
	warnings, err := f.Health(f.ctx)
	f.NoError(err)
	f.Contains(strings.Join(warnings, "\n"), "no build has projection by-tag 1")

	f.deploy(account(), v1, v2)
	f.Equal(3, f.row(v1, "food", f.submit(entry("a", "food", 1))...).Total)
}

func (both) TestAVersionCannotChangeUnderItsRows(t suite.T) {
	f := start(t, account(), byTag(1))
	reshaped := projection.Define("by-tag", 1, projection.On(func(e Booked) string { return e.Tag }, func(*struct{ Cents int }, Booked) {}))
	wider := projection.Define("by-tag", 1, projection.OnAt(tagOf, (*sum).add), projection.Remove[sum](projection.ByStream[Cleared]))
	for _, err := range []error{f.try(account(), reshaped), f.try(account(), wider)} {
		f.ErrorIs(err, runtime.ErrIncompatible)
		f.ErrorContains(err, "give it a new version")
	}
	f.ErrorIs(f.try(account(), byTag(1), byTag(1), projection.Define[sum]("", 0)), runtime.ErrDefinition)
}

// failing panics on the amount 13, in its fold or in its row's function, while it is broken.
func failing(broken *atomic.Bool, inRow bool) *projection.View[sum] {
	check := func(e Booked, here bool) {
		if here && e.Amount == 13 && broken.Load() {
			panic("unlucky")
		}
	}
	return projection.Define("failing", 1, projection.OnAt(
		func(e Booked, _ projection.At) string { check(e, inRow); return e.Tag },
		func(s *sum, e Booked, at projection.At) { s.add(e, at); check(e, !inRow) },
	))
}

func (both) TestAFailedFoldStopsAtItsEventUntilItIsResumed(t suite.T) {
	for _, inRow := range []bool{false, true} {
		broken, sound := &atomic.Bool{}, byTag(1)
		v := failing(broken, inRow)
		f := start(t, account(), v, sound)
		broken.Store(true)
		receipts := f.submit(entry("a", "food", 1, 2, 13, 100))
		_, err := v.Get(f.ctx, f.Node, "food", receipts...)
		f.ErrorIs(err, projection.ErrStopped)
		f.Equal(116, f.row(sound, "food", receipts...).Total, "other projections go on")

		f.deploy(account(), v, sound)
		f.Equal(3, f.row(v, "food").Total, "it has the events before that one, and nothing of the failed fold")
		standing := f.standing(v)
		f.Equal(runtime.ProjectionStopped, standing.Status)
		f.Equal(&runtime.Stoppage{Event: "account/a/3", Type: "test.Booked", Reason: "panic: unlucky", Time: epoch()}, standing.Stoppage)
		warnings, err := f.Health(f.ctx)
		f.NoError(err)
		f.Contains(strings.Join(warnings, "\n"), "account/a/3")
		f.ErrorIs(f.Truncate(f.ctx, stream("a"), 4), runtime.ErrTryAgain, "it has yet to fold those events")

		f.NoError(f.ResumeProjection(f.ctx, "failing", 1, ""))
		_, err = v.Get(f.ctx, f.Node, "food", receipts...)
		f.ErrorIs(err, projection.ErrStopped)
		broken.Store(false)
		f.NoError(f.ResumeProjection(f.ctx, "failing", 1, ""))
		f.Equal(f.row(sound, "food"), f.row(v, "food", receipts...))
	}
}

func (both) TestASkippedEventStaysSkippedInARebuild(t suite.T) {
	broken := &atomic.Bool{}
	broken.Store(true)
	v := failing(broken, false)
	f := start(t, account(), v)
	f.ErrorIs(f.ResumeProjection(f.ctx, "failing", 1, "account/a/2"), runtime.ErrConflict)
	receipts := f.submit(entry("a", "food", 1, 13, 100))
	_, err := v.Get(f.ctx, f.Node, "food", receipts...)
	f.ErrorIs(err, projection.ErrStopped)
	f.NoError(f.ResumeProjection(f.ctx, "failing", 1, "account/a/2"))
	f.Equal(101, f.row(v, "food", receipts...).Total)
	f.NoError(f.RebuildProjection(f.ctx, "failing", 1))
	f.built(v)
	f.Equal(101, f.row(v, "food").Total)
	f.Equal([]string{"account/a/2"}, f.standing(v).Skipped)
}

func (both) TestASkippedEventLeavesTheRowsThatItDidNotFailOn(t suite.T) {
	rules := []projection.Rule[sum]{projection.OnAt(tagOf, func(_ *sum, e Booked, _ projection.At) { _ = 1 / (e.Amount - 13) })}
	for i := range 8 { // Some are in other partitions.
		rules = append(rules, projection.OnAt(func(Booked, projection.At) string { return fmt.Sprint("total", i) }, (*sum).add))
	}
	v := projection.Define("many", 1, rules...)
	f := start(t, account(), v)
	receipts := f.submit(entry("a", "food", 1, 13, 100))
	_, err := v.Get(f.ctx, f.Node, "food", receipts...)
	f.ErrorIs(err, projection.ErrStopped)
	f.NoError(f.ResumeProjection(f.ctx, "many", 1, "account/a/2"))
	f.built(v)
	for i := range 8 {
		f.Equal(101, f.row(v, fmt.Sprint("total", i), receipts...).Total)
	}
}

func (both) TestARowOverTheLimitStopsTheProjectionAndLargeRowsFoldInSteps(t suite.T) {
	v := projection.Define("text", 1, projection.On(func(e Booked) string { return e.Tag }, func(text *string, e Booked) { *text += strings.Repeat("x", e.Amount) }))
	f := start(t, account(), v)
	var large, small []runtime.Input
	for i := range 24 {
		large, small = append(large, entry("a", fmt.Sprint(i), 600<<10)), append(small, entry("a", fmt.Sprint(i), 1))
	}
	f.submit(large...)
	for _, row := range collect(t, v.Scan(f.ctx, f.Node, projection.Query{}, f.submit(small...)...)) {
		f.Equal(600<<10+1, len(row.Value))
	}
	_, err := v.Get(f.ctx, f.Node, "0", f.submit(entry("a", "0", 600<<10))...)
	f.ErrorIs(err, projection.ErrStopped)
	f.ErrorContains(err, "Limits.State")
}

func (both) TestAOneOffProjectionAndASearchFindTheStreamsThatABugTouched(t suite.T) {
	f := start(t, account())
	f.submit(entry("a", "food", 1, -4, -4), entry("b", "food", 2), entry("c", "rent", -4), runtime.Event(journal.Stream{Name: "bank", ID: "x"}, Booked{"food", -4}))
	f.clock.Advance(patience)
	f.submit(entry("d", "food", -4))

	negative := projection.Define("negative", 1, projection.OnAt(func(e Booked, at projection.At) string {
		if e.Amount >= 0 {
			return ""
		}
		return at.Stream.String()
	}, func(n *int, _ Booked, _ projection.At) { *n++ }))
	rows, err := negative.Run(f.ctx, f.Node)
	f.NoError(err)
	f.Equal(map[string]*int{"account/a": new(2), "account/c": new(1), "account/d": new(1), "bank/x": new(1)}, rows)

	search := runtime.EventSearch{Type: "test.Booked", Name: "account", Until: f.Now(), Where: map[string]string{"Tag": "food", "Amount": "-4"}}
	f.Equal([]runtime.Match{{Stream: stream("a"), Events: 2, First: 2, Last: 3}}, collect(t, f.FindStreams(f.ctx, search)))
	f.Equal([]runtime.Match{{Stream: stream("d"), Events: 1, First: 1, Last: 1}}, collect(t, f.FindStreams(f.ctx, runtime.EventSearch{Since: f.Now()})))
	f.Empty(collect(t, f.FindStreams(f.ctx, runtime.EventSearch{Where: map[string]string{"Tag": "Tag"}})), "a field's name is not its value")
}
