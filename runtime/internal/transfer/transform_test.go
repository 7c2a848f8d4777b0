package transfer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/subscription"
)

var (
	dropNotes = repair.Drop[noted](nil)
	// reshape drops, splits and merges, and leaves every balance as it was.
	reshape = repair.Define("reshape", dropNotes,
		repair.Merge(func(a, b deposited) (deposited, bool) { return deposited{Cents: 30}, a.Cents == 10 && b.Cents == 20 }),
		repair.Split(func(e deposited) []any {
			if e.Cents != 30 {
				return []any{e}
			}
			return []any{deposited{Cents: 5}, deposited{Cents: 10}, deposited{Cents: 15}}
		}),
		repair.Map(func(e registered) registered { return e }),
	)
)

func (w *world) transforming(partitions int, rules ...repair.Rule) runtime.CopyOptions {
	o := w.options(partitions)
	o.Transform = repair.Define("t", rules...)
	return o
}

// inTwoRuns copies with some writes between the history and the cut-over, and opens the new store.
func (w *world) inTwoRuns(old *runtime.Node, o runtime.CopyOptions, between func()) *runtime.Node {
	w.Helper()
	o.NoCutOver = true
	w.copy(old, o)
	between()
	o.NoCutOver = false
	w.copy(old, o)
	return w.openVerified("new")
}

func (w *world) records(n *runtime.Node, name, id string) []journal.Record {
	return collect(w, n.Forward(w.ctx, journal.Stream{Name: name, ID: id}, 0))
}

func (w *world) cents(n *runtime.Node, id string) (all []int) {
	for _, r := range w.records(n, "account", id) {
		e, err := messages.Decode[deposited](r.Encoded)
		require.NoError(w, err)
		all = append(all, e.Cents)
	}
	return all
}

func (both) TestWhatRefersToAnEventFollowsIt(t suite.T) {
	w := newWorld(t)
	old := w.openOld(t.NewSite())
	w.fill(old)
	o := w.options(0)
	o.Transform = reshape
	preview, err := old.PreviewCopy(w.ctx, o)
	require.NoError(t, err)
	assert.Equal(t, []int64{orders, 2 * orders, preview.Read}, []int64{preview.Changed, preview.Dropped, preview.Written})
	require.Len(t, preview.Samples, 20)
	assert.Len(t, preview.Samples[0].Copies, 3)

	var bought, gone journal.Receipt
	n := w.inTwoRuns(old, o, func() {
		gone = w.send(old, "z", note{}, runtime.IdempotencyKey("note"))
		w.send(old, "z", deposit{[]int{10, 20, 7}}, runtime.IdempotencyKey("live"), runtime.CausationID(journal.MessageID(gone.Stream, gone.Seq)))
		w.send(old, "z", note{})
		w.send(old, "z", note{})
		bought = w.send(old, "z", buy{"late"})
		w.pass(old, 0)
	})
	assert.Equal(t, []int{5, 10, 15, -1, 5, 10, 15, -1}, w.cents(n, "a-2"))
	assert.Equal(t, []int{5, 10, 15, 7, -1}, w.cents(n, "z"))
	assert.Equal(t, w.totals(old), w.totals(n))
	assert.Equal(t, w.outcome(old)["ada"], w.outcome(n)["ada"])

	assert.EqualValues(t, 7, bought.Seq)
	started := w.records(n, "order", "late")[0]
	assert.Equal(t, []string{"account/z/5", "account/z/5"}, []string{started.CausationID, started.CorrelationID})
	assert.Equal(t, "account/z/1#dropped", w.records(n, "account", "z")[0].CausationID)
	for key, want := range map[string][]journal.Seq{"live": {1, 4}, "note": {1, 0}} {
		command := map[string]any{"live": deposit{[]int{10, 20, 7}}, "note": note{}}[key]
		repeat := w.send(n, "z", command, runtime.IdempotencyKey(key))
		assert.Equal(t, want, []journal.Seq{repeat.First, repeat.Seq}, key)
	}

	w.finish(n) // The timers and calls that were pending carry the new ID too.
	chain, err := n.Correlated(w.ctx, "account/z/5")
	require.NoError(t, err)
	assert.Equal(t, "account/z/5", chain[0].ID)
	assert.True(t, slices.ContainsFunc(chain, func(r journal.Record) bool { return r.Kind == journal.TimerFired }))
	w.requireOneKeyEach()
}

func TestStreamsAreMergedByTimeAndSplit(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	for i, id := range []string{"b", "a", "b", "c", "a"} {
		w.send(old, id, deposit{[]int{i + 1}}, runtime.IdempotencyKey(fmt.Sprint("k-", i)))
		w.clock.Advance(time.Second)
	}
	w.send(old, "a", note{"mine"})
	n := w.inTwoRuns(old, w.transforming(3, repair.Move(func(r journal.Record) journal.Stream {
		if r.Type == "t.Noted" {
			return journal.Stream{Name: "notes", ID: r.Stream.ID}
		}
		return account.Stream("a")
	})), func() { w.send(old, "b", deposit{[]int{6}}) })

	assert.Equal(t, []int{1, 2, 3, 4, 5, 6}, w.cents(n, "a"))
	assert.Equal(t, repair.InvalidatedType, w.records(n, "account", "b")[0].Type)
	assert.Equal(t, []string{`1 t.Noted {"Text":"mine"}`}, w.history(n, "notes", "a"))
	assert.EqualValues(t, 3, w.send(n, "a", deposit{[]int{3}}, runtime.IdempotencyKey("k-2")).Seq, "the key has moved with its event")
	_, err := n.Send(w.ctx, "b", deposit{[]int{9}})
	assert.ErrorIs(t, err, repair.ErrInvalidated)
	w.pass(n, 8*24*time.Hour)
	assert.NotContains(t, w.export(n), `"key":"k-`)
}

func TestAMergeReachesAcrossTurnsAndCommits(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	for i := range 400 {
		w.send(old, fmt.Sprint("a-", i%2), deposit{[]int{1}})
	}
	w.copy(old, w.transforming(0, repair.Merge(func(a, b deposited) (deposited, bool) { return deposited{Cents: a.Cents + b.Cents}, a.Cents < 150 })))
	n := w.openVerified("new")
	assert.Equal(t, [][]int{{150, 50}, {150, 50}}, [][]int{w.cents(n, "a-0"), w.cents(n, "a-1")})
}

func TestATruncatedStreamKeepsItsState(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	for _, id := range []string{"before", "during"} {
		for _, command := range []any{note{}, deposit{[]int{1, 2}}, note{}, deposit{[]int{4, 8}}, note{}, deposit{[]int{16}}} {
			w.send(old, id, command)
		}
	}
	w.pass(old, 0)
	require.NoError(t, old.Truncate(w.ctx, account.Stream("before"), 4))

	o := w.transforming(0, dropNotes)
	_, err := old.Copy(w.ctx, o)
	require.ErrorIs(t, err, journal.ErrTruncated, "the projection would lose what it has folded")
	assert.False(t, slices.Contains(must(w.fs.List("")), "new"))

	moving := w.transforming(0, repair.Move(func(r journal.Record) journal.Stream { return account.Stream(r.Stream.ID + "-2") }))
	moving.AcceptLoss = true
	_, err = old.Copy(w.ctx, moving)
	require.ErrorContains(t, err, `moves events out of "account/before", which is truncated`)

	o.AcceptLoss = true
	n := w.inTwoRuns(old, o, func() { require.NoError(t, old.Truncate(w.ctx, account.Stream("during"), 6)) })
	for id, want := range map[string][]int{"before": {4, 8, 16}, "during": {8, 16}} {
		assert.Equal(t, want, w.cents(n, id))
		b, _, err := account.Load(w.ctx, n, id)
		require.NoError(t, err)
		assert.Equal(t, 31, b.Cents, id)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) repair(n *runtime.Node, change repair.Change) {
	w.Helper()
	r, err := n.Repair(w.ctx, repair.Request{Operator: operator}, repair.List(change))
	require.NoError(w, err)
	_, err = r.Wait(w.ctx)
	require.NoError(w, err)
}

func TestCorrectionsAreKeptOrApplied(t *testing.T) {
	for _, transformed := range []bool{false, true} {
		w := newWorld(t)
		old := w.open("old")
		w.send(old, "a", deposit{[]int{1, 2, 4}})
		w.repair(old, repair.Correction{Stream: account.Stream("a"), Expect: 3, Fixes: []repair.Fix{repair.Cancel(1), repair.Correct(2, deposited{Cents: 20})}})
		o := w.options(7)
		if transformed {
			o = w.transforming(7, dropNotes)
		}
		w.copy(old, o)
		n := w.openVerified("new")
		b, seq, err := account.Load(w.ctx, n, "a")
		require.NoError(t, err)
		assert.Equal(t, 24, b.Cents)
		assert.Equal(t, map[bool]journal.Seq{false: 5, true: 2}[transformed], seq)
		assert.Equal(t, map[string]int{"a": 24}, w.totals(n))
		assert.Len(t, collect(w, n.Repairs(w.ctx)), 1)
	}
}

func TestATransformThatCannotBeRightStopsTheCopy(t *testing.T) {
	for want, rule := range map[string]repair.Rule{
		"failed at account/a/1": repair.Map(func(deposited) deposited { panic("boom") }),
		"only Baton writes":     repair.Move(func(journal.Record) journal.Stream { return journal.Stream{Name: "order", ID: "o"} }),
		"the ID is empty":       repair.Move(func(journal.Record) journal.Stream { return account.Stream("") }),
		"a repair has changed":  dropNotes,
	} {
		w := newWorld(t)
		old := w.open("old")
		w.send(old, "a", deposit{[]int{1, 2}})
		o := w.transforming(0, rule)
		if o.NoCutOver = strings.Contains(want, "repair"); o.NoCutOver {
			w.copy(old, o)
			w.repair(old, repair.Correction{Stream: account.Stream("a"), Expect: 2, Fixes: []repair.Fix{repair.Cancel(1)}})
		}
		o.NoCutOver = false
		_, err := old.Copy(w.ctx, o)
		assert.ErrorContains(t, err, want)
		assert.False(t, journal.HasStore("new", w.fs) || journal.HasStore("new/restoring", w.fs))
		assert.Equal(t, runtime.CopyNone, must(old.CopyStatus(w.ctx)).Phase)
		w.send(old, "a", note{})
	}
}

// owed returns the IDs of the events that a subscription has yet to get, and acknowledges them.
func (w *world) owed(n *runtime.Node, name string) (ids []string) {
	w.Helper()
	for b, err := range n.Subscribe(w.ctx, subscription.Options{Name: name}) {
		require.NoError(w, err)
		for _, e := range b.Events {
			ids = append(ids, e.ID)
		}
		if b.CaughtUp {
			require.NoError(w, n.Acknowledge(w.ctx, name, b.Position))
			break
		}
	}
	slices.Sort(ids)
	return ids
}

func TestSubscriptionsMissNothingAndDoNotStartOver(t *testing.T) {
	for name, move := range map[string]func(*world, *runtime.Node) *runtime.Node{
		"verbatim":  func(w *world, old *runtime.Node) *runtime.Node { return w.inTwoRuns(old, w.options(0), func() {}) },
		"reshaped":  func(w *world, old *runtime.Node) *runtime.Node { return w.inTwoRuns(old, w.options(7), func() {}) },
		"rewritten": func(w *world, old *runtime.Node) *runtime.Node { return w.inTwoRuns(old, w.transforming(2), func() {}) },
		"imported": func(w *world, old *runtime.Node) *runtime.Node {
			require.NoError(w, w.importText(w.export(old), 7))
			return w.openVerified("new")
		},
	} {
		w := newWorld(t)
		old := w.open("old")
		require.NoError(t, old.CreateSubscription(w.ctx, "s", subscription.Filter{Streams: []string{"account"}}, subscription.Start))
		var want []string
		for round := range 2 {
			assert.Len(t, w.owed(old, "s"), 9*round)
			for i := range 9 {
				if r := w.send(old, fmt.Sprint("a-", i), deposit{[]int{1}}); round == 1 {
					want = append(want, journal.MessageID(r.Stream, r.Seq))
				}
			}
		}
		assert.Equal(t, want, w.owed(move(w, old), "s"), name)
	}
}
