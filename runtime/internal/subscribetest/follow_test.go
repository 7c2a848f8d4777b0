package subscribetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/subscription"
)

func (both) TestASubscriberCatchesUpAndThenFollows(t suite.T) {
	f := start(t)
	f.send("a", write{Letters: "ap"})
	f.send("s", tell{"pa"})
	all, late := f.subscribe(subscription.Options{}), f.subscribe(subscription.Options{After: subscription.Now})
	history := all.history()
	require.ElementsMatch(t, []string{"basket/a:0>1", "basket/a:1>2", "story/s:0>2", "story/s:2>3"}, links(history))
	require.Empty(t, late.history())
	for _, e := range history {
		for stored, err := range f.Forward(f.ctx, e.Stream, e.Seq-1) {
			require.NoError(t, err)
			require.Equal(t, stored, e.Record)
			break
		}
	}
	for i := range 12 { // The subscribers wait first, so that only a commit can wake them.
		var waiting errgroup.Group
		got := make([][]string, 2)
		waiting.Go(func() error { _, err := f.Send(f.ctx, fmt.Sprint(i), write{Letters: "a"}); return err })
		got[0], got[1] = links(all.take(1)), links(late.take(1))
		require.NoError(t, waiting.Wait())
		want := []string{fmt.Sprintf("basket/%d:0>1", i)}
		require.Equal(t, [][]string{want, want}, got)
	}
	require.Empty(t, f.subscribe(subscription.Options{After: all.position}).history())
}

func (both) TestHolesThatAFilterOrAProcessLeavesAreNoGaps(t suite.T) {
	f := start(t)
	for _, letters := range []string{"pap", "pp", "p", "paa"} {
		f.send("x", write{Letters: letters})
		f.send("x", tell{letters})
	}
	for _, limit := range []int{1, 0} {
		for stream, want := range map[string][]string{
			"basket": {"basket/x:0>2", "basket/x:2>8", "basket/x:8>9"},
			"story":  {"story/x:0>3", "story/x:3>12", "story/x:12>13"},
			"other":  nil,
		} {
			filter := subscription.Filter{Types: apples.Types, Streams: []string{stream}}
			require.Equal(t, want, links(f.subscribe(subscription.Options{Filter: filter, Limit: limit}).history()))
		}
	}
}

func (both) TestThePositionMovesPastWhatTheFilterLeavesOut(t suite.T) {
	f := start(t)
	require.NoError(t, f.CreateSubscription(f.ctx, "n", apples, subscription.Start))
	c := f.subscribe(subscription.Options{Name: "n"})
	c.history()
	f.send("x", write{Letters: "ppp"})
	require.EqualValues(t, 3, must(f.Subscription(f.ctx, "n")).Lag)
	require.Empty(t, c.batch().Events)
	require.NoError(t, f.Acknowledge(f.ctx, "n", c.position))
	require.Zero(t, must(f.Subscription(f.ctx, "n")).Lag)
}

// A consumer stops after any event and goes on from its position, while writers run and partitions move.
func (both) TestEveryEventComesOnceThroughRestartsAndMoves(t suite.T) {
	const writers, turns = 6, 60
	f, seed := start(t), rand.Uint64()
	t.Log("seed", seed)
	var work errgroup.Group
	for w := range writers {
		work.Go(func() (err error) {
			for i := 0; i < turns && err == nil; i++ {
				if _, err = f.Send(f.ctx, fmt.Sprint(w), write{Letters: "pa"}); err == nil {
					_, err = f.Send(f.ctx, fmt.Sprint(w, i%3), tell{"apa"})
				}
				if w == 0 && i%20 == 10 && f.site.Clustered() && err == nil {
					err = f.move(fmt.Sprint("n", i/20%2))
				}
			}
			return err
		})
	}
	random, seen, o := rand.New(rand.NewPCG(seed, 0)), map[journal.Stream]*subscription.Seen{}, subscription.Options{Filter: apples}
	for left := writers * turns * 3; left > 0; {
		o.Limit = random.IntN(40)
		events := f.subscribe(o).take(min(left, 1+random.IntN(60)))
		for _, e := range events[:1+random.IntN(len(events))] {
			if seen[e.Stream] == nil {
				seen[e.Stream] = &subscription.Seen{}
			}
			require.Equal(t, subscription.Next, seen[e.Stream].Take(e.Link()), e.ID)
			o.After, left = e.After, left-1
		}
	}
	require.NoError(t, work.Wait())
	f.reopen(app())
	require.Empty(t, f.subscribe(o).history())
}

func (f *fixture) move(from string) error {
	if err := f.Drain(f.ctx, from); err != nil {
		return err
	}
	return f.Undrain(f.ctx, from)
}

func (both) TestASubscriberThatWaitsOutlastsAChangeOfOwner(t suite.T) {
	f := start(t)
	if !f.site.Clustered() {
		t.Skip("an embedded node owns every partition")
	}
	c := f.subscribe(subscription.Options{})
	for i, owner := range []string{"n0", "n1", "n0"} {
		var moving errgroup.Group
		moving.Go(func() error {
			err := f.Drain(f.ctx, owner)
			for id := 0; id < 16 && err == nil; id++ {
				_, err = f.Send(f.ctx, fmt.Sprint(id), write{Letters: "a"})
			}
			return errors.Join(err, f.Undrain(f.ctx, owner))
		})
		for _, e := range c.take(16) {
			require.EqualValues(t, i+1, e.Seq)
		}
		require.NoError(t, moving.Wait())
	}
}

func (both) TestABatchIsBoundedInEventsAndBytes(t suite.T) {
	f := start(t)
	f.send("many", write{Letters: strings.Repeat("a", 2500)})
	for id := range 12 {
		f.send(fmt.Sprint(id), write{Letters: "a", Bytes: 700 << 10})
	}
	c, events := f.subscribe(subscription.Options{}), 0
	for b := (runtime.Batch{}); !b.CaughtUp; events += len(b.Events) {
		b = c.batch()
		size := 0
		for _, e := range b.Events {
			size += len(e.Data)
		}
		require.LessOrEqual(t, len(b.Events), 1000)
		require.Less(t, size, 2<<20)
	}
	require.Equal(t, 2512, events)
}

func (both) TestASubscriptionEndsWithItsContextOrItsNode(t suite.T) {
	f := start(t)
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	end := func(ctx context.Context, stop func()) (last error) {
		for _, last = range f.Subscribe(ctx, subscription.Options{}) {
			go stop()
		}
		return last
	}
	require.ErrorIs(t, end(ctx, cancel), context.Canceled)
	require.ErrorIs(t, end(f.ctx, func() { _ = f.Close() }), runtime.ErrClosed)
}

type quince struct{ From string }

func (quince) MessageName() string { return "fruit.Quince" }

type medlar struct{ Ripe bool }

func (medlar) MessageName() string { return "fruit.Medlar" }

func (both) TestEventsComeInTheirNewestFormAndOneThatCannotStopsTheSubscription(t suite.T) {
	f, tree := start(t), journal.Stream{Name: "tree", ID: "t"}
	for _, event := range []any{quince{"old"}, pear{}, medlar{}, quince{"bad"}} {
		must(f.Publish(f.ctx, tree, event))
	}
	f.reopen(append(app(), messages.Upcast(func(q quince) medlar {
		if q.From == "bad" {
			panic("a bug")
		}
		return medlar{Ripe: true}
	})))
	for _, name := range []string{"fruit.Quince", "fruit.Medlar"} {
		c := f.subscribe(subscription.Options{Filter: subscription.Filter{Types: []string{name}}})
		events := c.take(2)
		require.Equal(t, []string{"tree/t:0>1", "tree/t:1>3"}, links(events))
		require.Equal(t, "fruit.Medlar", events[0].Type)
		require.Equal(t, medlar{Ripe: true}, must(messages.Decode[medlar](events[0].Encoded)))
		_, err, _ := c.next()
		require.ErrorIs(t, err, runtime.ErrFailed)
		require.ErrorContains(t, err, "tree/t/4")
	}
}

func TestAPositionThatIsNotThisStoresIsRefusedWithTheCause(t *testing.T) {
	f := start(suite.Embedded(t))
	f.send("a", write{Letters: "a"})
	before := f.subscribe(subscription.Options{}).history()[0].After
	var backup bytes.Buffer
	require.NoError(t, f.Backup(f.ctx, &backup))
	f.send("a", write{Letters: "a"})
	lost := subscription.Options{After: f.subscribe(subscription.Options{After: before}).history()[0].After}

	requireRefused := func(f *fixture, cause string) {
		t.Helper()
		for _, err := range []error{f.refusal(lost), f.CreateSubscription(f.ctx, "n", apples, lost.After)} {
			require.ErrorIs(t, err, runtime.ErrConflict)
			require.ErrorContains(t, err, cause)
		}
	}
	requireRefused(start(suite.Embedded(t)), "another store")
	requireRefused(startWith(suite.Embedded(t), runtime.Config{Dir: "store", FS: vfs.NewMem(), Partitions: 3}), "4 partitions, and this one has 3")

	files := vfs.NewMem()
	require.NoError(t, journal.Restore(f.ctx, &backup, "store", files))
	restored := startWith(suite.Embedded(t), runtime.Config{Dir: "store", FS: files})
	requireRefused(restored, "restored from an older backup")
	restored.send("a", write{Letters: "ppp"}) // The feed is now long enough, but is another.
	requireRefused(restored, "restored from an older backup")
	require.Len(t, restored.subscribe(subscription.Options{After: before}).history(), 3)
}

func TestBadOptionsAreRefused(t *testing.T) {
	f := start(suite.Embedded(t))
	for _, o := range []subscription.Options{
		{After: "yesterday"}, {After: subscription.Position(strings.Repeat("A", 1<<20))}, {Limit: -1}, {Limit: 1001}, {Name: "\xff"},
		{Name: "n", Filter: apples}, {Name: "n", After: subscription.Now},
		{Filter: subscription.Filter{Types: []string{""}}}, {Filter: subscription.Filter{Streams: []string{""}}},
		{Filter: subscription.Filter{Streams: make([]string, subscription.MaxFilter+1)}},
	} {
		require.ErrorIs(t, f.refusal(o), runtime.ErrInvalid, "%.100v", o)
	}
}

func (both) TestATruncatedStreamShowsAsAGap(t suite.T) {
	f := start(t)
	f.send("x", write{Letters: "aa"})
	f.send("x", write{Letters: "aaa"})
	first := f.subscribe(subscription.Options{Limit: 1}).take(1)[0]
	require.NoError(t, f.Truncate(f.ctx, first.Stream, 4))
	for _, filter := range []subscription.Filter{{}, apples} {
		events := f.subscribe(subscription.Options{Filter: filter, After: first.After}).history()
		require.Equal(t, []string{"basket/x:3>4", "basket/x:4>5"}, links(events))
		require.Equal(t, subscription.AfterGap, subscription.Seen{Last: 1}.Check(events[0].Link()))
	}
}
