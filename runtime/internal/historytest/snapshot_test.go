package historytest

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

// counting is a node that counts the events which it yields forward.
type counting struct {
	*runtime.Node
	events int
}

func (c *counting) Forward(ctx context.Context, s journal.Stream, after journal.Seq) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for r, err := range c.Node.Forward(ctx, s, after) {
			if c.events++; !yield(r, err) {
				return
			}
		}
	}
}

// load returns an entity's state, and how many events it replayed.
func load[S any](f *fixture, e *actors.Entity[S], id string) (state S, replayed int) {
	f.t.Helper()
	from := &counting{Node: f.Node}
	state, _, err := e.Load(f.ctx, from, id)
	f.NoError(err)
	return state, from.events
}

func (f *fixture) snapshots(id string) (seqs []journal.Seq) {
	f.t.Helper()
	all, err := f.Snapshots(f.ctx, stream(id))
	f.NoError(err)
	for _, s := range all {
		seqs = append(seqs, s.Seq)
	}
	return seqs
}

// singly books n ones, each in a turn of its own.
func (f *fixture) singly(id string, n int) {
	f.t.Helper()
	inputs := make([]runtime.Input, n)
	for i := range inputs {
		inputs[i] = entry(id, "food", 1)
	}
	f.submit(inputs...)
}

// doubled is the account with another state type.
type doubled struct{ Halves int }

func doubledAccount() *actors.Entity[doubled] {
	return actors.Define("account", actors.Decide(book[doubled]), actors.Apply(func(s *doubled, e Booked) { s.Halves += 2 * e.Amount }))
}

func (both) TestALongStreamLoadsFromItsOneSnapshot(t suite.T) {
	f := start(t, account())
	f.singly("a", 350)
	f.Equal([]journal.Seq{300}, f.snapshots("a"))
	f.deploy(account())
	f.singly("a", 1)
	state, replayed := load(f, account(), "a")
	f.Equal([]int{351, 51}, []int{state.Total, replayed})
	f.verified()
}

func (both) TestAVeryLongStreamKeepsAFewSnapshotsForPastStates(t suite.T) {
	f := start(t, account())
	f.submit(slices.Repeat([]runtime.Input{entry("a", "food", ones(1000)...)}, 140)...)
	f.Equal([]journal.Seq{140_000, 131_000, 114_000, 98_000, 81_000, 65_000, 49_000, 32_000, 16_000}, f.snapshots("a"))
	from := &counting{Node: f.Node}
	state, _, err := account().LoadAt(f.ctx, from, "a", actors.AtSeq(65_500))
	f.NoError(err)
	f.Equal([]int{65_500, 500}, []int{state.Total, from.events})
}

func (both) TestAChangedStateTypeGivesTheRightStateByReplay(t suite.T) {
	f := start(t, account())
	f.singly("a", 150)
	f.Equal([]journal.Seq{100}, f.snapshots("a"))
	state, replayed := load(f, doubledAccount(), "a")
	f.Equal([]int{300, 150}, []int{state.Halves, replayed})

	f.deploy(doubledAccount())
	f.settle()
	f.Equal([]journal.Seq{150}, f.snapshots("a"), "the old one is purged and a new one made, with no command")
	state, replayed = load(f, doubledAccount(), "a")
	f.Equal([]int{300, 0}, []int{state.Halves, replayed})
}

func (both) TestAChangedStateTypeOnATruncatedStreamIsAClearError(t suite.T) {
	f := start(t, account())
	f.singly("a", 150)
	f.NoError(f.Truncate(f.ctx, stream("a"), 101))
	f.deploy(doubledAccount())
	f.settle()
	_, _, err := doubledAccount().Load(f.ctx, f.Node, "a")
	f.ErrorIs(err, journal.ErrTruncated)
	f.ErrorContains(err, "before sequence 101 are truncated")
	for range 2 { // A failed load must not leave half a state for the second.
		_, err = f.Send(f.ctx, "a", Book{"food", ones(1)})
		f.ErrorIs(err, journal.ErrTruncated)
	}

	f.deploy(account())
	f.singly("a", 1)
	state, _ := load(f, account(), "a")
	f.Equal(151, state.Total, "the earlier definition still reads it")
}

func (both) TestASnapshotIsDiscardedOnlyForAChangeThatMatters(t suite.T) {
	f := start(t, account())
	f.submit(runtime.Command("cleared", Clear{}))
	f.singly("cleared", 120)
	f.singly("plain", 120)
	clearing := account(actors.Apply(func(b *balance, _ Cleared) { b.Total = 1000 }))
	state, replayed := load(f, clearing, "cleared")
	f.Equal([]int{1120, 121}, []int{state.Total, replayed}, "it has a rule now for an event that the snapshot passed over")
	_, replayed = load(f, clearing, "plain")
	f.Equal(20, replayed)
	_, replayed = load(f, account().Revision(2), "plain")
	f.Equal(120, replayed)
}

type item struct{ Count int }

// aliased keeps a pointer into its own list.
type aliased struct {
	Items   []*item
	Current *item
}

// lossy has a field that JSON does not store.
type lossy struct {
	Total int `json:"-"`
}

func (both) TestAStateThatWouldNotReadBackTheSameGetsNoSnapshot(t suite.T) {
	for _, def := range (runtime.App{
		actors.Define("account", actors.Decide(book[lossy]), actors.Apply(func(s *lossy, e Booked) { s.Total += e.Amount })),
		actors.Define("account", actors.Decide(book[aliased]), actors.Apply(func(s *aliased, _ Booked) {
			if s.Current == nil {
				s.Current = &item{}
				s.Items = append(s.Items, s.Current)
			}
			s.Current.Count++
		})),
	}) {
		f := start(t, def)
		f.singly("a", 120)
		f.Empty(f.snapshots("a"))
		f.ErrorIs(f.Truncate(f.ctx, stream("a"), 50), runtime.ErrConflict)
		f.Len(collect(t, f.Forward(f.ctx, stream("a"), 0)), 120)
	}
}

func (both) TestAStateAsOfASequenceOrATime(t suite.T) {
	f := start(t, account())
	for range 12 {
		f.clock.Advance(time.Hour)
		f.submit(entry("a", "food", ones(20)...))
	}
	at := func(p actors.Point) (int, error) {
		state, seq, err := account().LoadAt(f.ctx, f.Node, "a", p)
		f.Equal(int(seq), state.Entries)
		return state.Total, err
	}
	hour := func(n int) time.Time { return epoch().Add(time.Duration(n) * time.Hour) }
	check := func(cases map[actors.Point]int) {
		for p, want := range cases {
			total, err := at(p)
			f.NoError(err)
			f.Equal(want, total, "%v", p)
		}
	}
	check(map[actors.Point]int{actors.AtSeq(0): 0, actors.AtSeq(33): 33, actors.AtTime(epoch()): 0, actors.AtTime(hour(1)): 20})
	_, err := at(actors.AtSeq(241))
	f.ErrorIs(err, runtime.ErrNotFound)

	f.NoError(f.Truncate(f.ctx, stream("a"), 50))
	check(map[actors.Point]int{
		actors.AtSeq(49): 49, actors.AtSeq(200): 200, actors.AtSeq(240): 240,
		actors.AtTime(hour(3)): 60, actors.AtTime(hour(7).Add(-1)): 120, actors.AtTime(hour(99)): 240,
	})
	for _, p := range []actors.Point{actors.AtSeq(48), actors.AtTime(hour(2))} {
		_, err = at(p)
		f.ErrorIs(err, journal.ErrTruncated)
	}
	state, seq, err := f.EntityStateAt(f.ctx, stream("a"), actors.AtSeq(50))
	f.NoError(err)
	f.Equal(journal.Seq(50), seq)
	f.Contains(string(state), `"Total":50`)
}

func (both) TestTruncationKeepsTheStateTheNumbersAndTheRows(t suite.T) {
	v := byTag(1)
	f := start(t, account(), v)
	f.singly("a", 5000)
	f.submit(runtime.Command("a", Book{"food", ones(10)}, runtime.CorrelationID("ten")))
	want, _ := load(f, account(), "a")
	for _, before := range []journal.Seq{4500, 5005, 5005, 3} {
		f.NoError(f.Truncate(f.ctx, stream("a"), before))
	}
	f.ErrorIs(f.Truncate(f.ctx, stream("a"), 5011), runtime.ErrInvalid)
	f.ErrorIs(f.Truncate(f.ctx, stream("nobody"), 1), runtime.ErrNotFound)
	f.Equal([]journal.Seq{5004}, f.snapshots("a"))
	f.Equal(journal.Seq(5005), collect(t, f.Forward(f.ctx, stream("a"), 0))[0].Seq)
	correlated, err := f.Correlated(f.ctx, "ten")
	f.NoError(err)
	f.Len(correlated, 6)
	f.verified()

	f.deploy(account(), v)
	state, _ := load(f, account(), "a")
	f.Equal(want, state)
	receipts := f.submit(entry("a", "food", 1))
	f.Equal(journal.Seq(5011), receipts[0].Seq)
	f.ErrorIs(f.RebuildProjection(f.ctx, v.Name(), 1), runtime.ErrConflict)
	f.Equal(5011, f.row(v, "food", receipts...).Total)
	f.NoError(f.RebuildProjection(f.ctx, v.Name(), 1, runtime.AcceptLoss()))
	f.built(v)
	f.Equal(7, f.row(v, "food").Total)
}

func (both) TestTruncationAtAnOriginNeedsNoSnapshot(t suite.T) {
	f := start(t, account())
	f.singly("a", 120)
	f.submit(runtime.Command("a", Carry{}), entry("a", "food", 5))
	f.NoError(f.Truncate(f.ctx, stream("a"), 121))
	f.Empty(f.snapshots("a"))
	state, _ := load(f, account().Revision(7), "a")
	f.Equal(125, state.Total)
}
