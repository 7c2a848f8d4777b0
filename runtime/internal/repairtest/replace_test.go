package repairtest

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestAReplacementInPlace(t suite.T) {
	f := start(t, bank())
	for _, c := range []any{Deposit{Tag: "first", N: 1}, Note{"secret"}, Deposit{N: 2}, Deposit{N: 40}} {
		f.clock.Advance(time.Hour)
		f.send("a", c)
	}
	f.repair(fixing("a", 4, repair.Correct(4, Deposited{N: 4})))
	original := f.records("a")

	effect := f.preview(inPlace(tidy, "a")).Effects[0]
	f.Equal([]int64{3, 5}, []int64{effect.Appended, effect.Removed})
	f.JSONEq(`{"Entries":3,"Total":7,"Notes":0}`, string(effect.After))
	f.Equal(original, f.records("a"))

	f.EqualValues(3, f.wait(f.begin(inPlace(tidy, "a"))).Events)
	f.Equal([]string{"6 baton.StreamRewritten", "7 t.Credited", "8 t.Credited", "9 t.Credited"}, f.history("a"))
	f.Equal(balance{Entries: 3, Total: 7}, f.balance("a"))
	f.Equal(original[2].Time, f.records("a")[2].Time)
	f.Equal(original[2].CorrelationID, f.records("a")[2].CorrelationID)
	then, _, err := account.LoadAt(f.ctx, f.Node, "a", actors.AtTime(epoch().Add(3*time.Hour)))
	f.NoError(err)
	f.Equal(balance{Entries: 2, Total: 3}, then)
	_, _, err = account.LoadAt(f.ctx, f.Node, "a", actors.AtSeq(3))
	f.ErrorIs(err, journal.ErrTruncated)

	f.send("a", Deposit{N: 8})
	f.Equal(map[string]sum{"a": {4, 15}}, f.sound())
}

func (both) TestASplitAndAMergeIntoOtherPartitions(t suite.T) {
	byParity := repair.Define("by-parity", repair.Drop[Noted](nil), repair.On(func(c *repair.Copy, e Deposited) error {
		c.To(account.Stream([]string{"even", "odd"}[e.N%2])).Keep()
		return nil
	}))
	together := repair.Define("together", repair.Move(func(journal.Record) journal.Stream { return account.Stream("all") }))
	f := start(t, bank(byParity, together))
	f.NotEqual(keys.PartitionOf("a", 4), keys.PartitionOf("even", 4))
	for n := 1; n <= 5; n++ {
		f.clock.Advance(time.Minute)
		f.send("a", Deposit{Tag: fmt.Sprint("tag-", n), N: n})
	}
	r := f.repair(moved(byParity, "a"))
	heirs := []repair.Stream{{Name: "account", ID: "odd"}, {Name: "account", ID: "even"}}
	f.Equal([]journal.Stream{account.Stream("odd"), account.Stream("even")}, collect(t, r.Results(f.ctx))[0].To)
	last, err := messages.Decode[repair.StreamInvalidated](f.records("a")[5].Encoded)
	f.NoError(err)
	f.Equal(heirs, last.To)
	f.Equal(map[string]sum{"odd": {3, 9}, "even": {2, 6}}, f.sound())

	_, err = f.Send(f.ctx, "a", Deposit{N: 1})
	f.ErrorIs(err, repair.ErrInvalidated)
	f.ErrorContains(err, "account/even")
	_, _, err = account.Load(f.ctx, f.Node, "a")
	f.ErrorIs(err, repair.ErrInvalidated)
	f.ErrorIs(f.try(inPlace(tidy, "a")), repair.ErrInvalidated)

	f.repair(moved(together, "even", "odd"))
	var amounts []int
	for _, r := range f.records("all")[1:] {
		e, err := messages.Decode[Deposited](r.Encoded)
		f.NoError(err)
		amounts = append(amounts, e.N)
	}
	f.Equal([]int{1, 2, 3, 4, 5}, amounts)
	f.send("p", Pay{"odd", "late", 10})
	f.Equal(map[string]sum{"all": {6, 25}}, f.sound(), "a process's command follows the one heir")

	f.send("q", Pay{"a", "lost", 10})
	f.settle()
	f.Contains(collect(t, f.Problems(f.ctx))[0].Reason, "invalidated", "with two heirs the sender is told")
}

// gate holds a transform up at the note that ends a stream. A merge keeps that back until the stream is locked.
type gate struct {
	*repair.Transform
	reached chan struct{}
	open    func()
	err     error
}

func newGate(t testing.TB, more ...repair.Rule) *gate {
	opened := make(chan struct{})
	g := &gate{reached: make(chan struct{}, 8), open: sync.OnceFunc(func() { close(opened) })}
	g.Transform = repair.Define("gate", append(more,
		repair.Merge(func(a, _ Noted) (Noted, bool) { return a, true }),
		repair.On(func(*repair.Copy, Noted) error {
			g.reached <- struct{}{}
			select {
			case <-opened:
			case <-t.Context().Done():
			}
			return g.err
		}))...)
	return g
}

// meanwhile has commands of a caller and of more processes than one drain takes wait for a locked stream.
func (f *fixture) meanwhile(id string) (answer func() error) {
	var inputs []runtime.Input
	for i := range 100 {
		inputs = append(inputs, runtime.Command(fmt.Sprint(id, "-payer-", i), Pay{id, fmt.Sprint(id, "-paid-", i), 1}))
	}
	f.submit(inputs...)
	sent := make(chan error, 1)
	go func() {
		_, err := f.Send(f.ctx, id, Deposit{Tag: id + "-waiting", N: 1000})
		sent <- err
	}()
	f.eventually(func() bool { return f.site.Stats().AdmittedBytes > 0 })
	return func() error { return <-sent }
}

// whole checks that every entry of an account was decided on all that came before it, and returns their tags.
func (f *fixture) whole(id string, before ...journal.Record) (tags []string) {
	f.t.Helper()
	for _, r := range append(before, f.records(id)...) {
		if r.Type == "t.Deposited" || r.Type == "t.Credited" {
			r.Type = "t.Deposited"
			e, err := messages.Decode[Deposited](r.Encoded)
			f.NoError(err)
			f.Equal(len(tags), e.Seen, "%s was decided on a partial state", r.ID)
			tags = append(tags, e.Tag)
		}
	}
	return tags
}

func (both) TestCommandsWaitForALockedStream(t suite.T) {
	g := newGate(t)
	f := prepare(t)
	f.config.AdmitBytes = 1 // The one command that waits leaves room for no other request.
	f.deploy(bank(g.Transform))
	f.submit(deposits("a", 40, 16<<10)...)
	f.send("a", Note{})
	r := f.begin(inPlace(g.Transform, "a"))
	<-g.reached
	f.ErrorIs(f.Truncate(f.ctx, account.Stream("a"), 2), runtime.ErrTryAgain)
	if err := f.Backup(f.ctx, io.Discard); f.site.Clustered() {
		f.ErrorIs(err, runtime.ErrTryAgain)
	}
	answer := f.meanwhile("a")
	f.Equal(balance{Entries: 40, Total: 820, Notes: 1}, f.balance("a"))

	g.open()
	f.NoError(answer())
	f.wait(r)
	f.Equal(map[string]sum{"a": {141, 1920}}, f.sound())
	f.Len(f.whole("a"), 141)
}

func (both) TestAFailedReplacementLetsGoOfEverything(t suite.T) {
	g := newGate(t, repair.Move(func(journal.Record) journal.Stream { return account.Stream("b") }))
	g.err = errors.New("no good")
	f := start(t, bank(g.Transform))
	f.submit(deposits("a", 40, 16<<10)...)
	f.send("a", Note{})
	r := f.begin(moved(g.Transform, "a"))
	<-g.reached
	toSource, toTarget := f.meanwhile("a"), f.meanwhile("b")

	g.open()
	_, err := r.Wait(f.ctx)
	f.ErrorContains(err, "transform gate failed at account/a/41")
	f.NoError(errors.Join(toSource(), toTarget()))
	f.Equal(map[string]sum{"a": {141, 1920}, "b": {101, 1100}}, f.sound())
	f.Len(f.whole("b"), 101)
}

func (both) TestANewOwnerTakesTheRepairFromOneThatStillRuns(t suite.T) {
	g := newGate(t)
	f := start(t, bank(g.Transform))
	if !f.site.Clustered() {
		t.Skip("an embedded node has no other to take over")
	}
	f.submit(deposits("a", 40, 16<<10)...)
	f.send("a", Note{})
	r := f.begin(inPlace(g.Transform, "a"))
	<-g.reached
	status, err := f.ClusterStatus(f.ctx)
	f.NoError(err)
	f.NoError(f.Drain(f.ctx, status.Partitions[keys.Home].Owner))
	<-g.reached
	answer := f.meanwhile("a")

	g.open()
	f.NoError(answer())
	f.EqualValues(40, f.wait(r).Events)
	f.Equal(map[string]sum{"a": {141, 1920}}, f.sound())
	f.Len(f.whole("a"), 141)
	f.Len(f.records("a"), 142)
}

func TestAWrongReplacementChangesNothing(t *testing.T) {
	to := func(name string, s journal.Stream) *repair.Transform {
		return repair.Define(name, repair.Move(func(journal.Record) journal.Stream { return s }))
	}
	many := repair.Define("many", repair.Move(func(r journal.Record) journal.Stream { return account.Stream(fmt.Sprint("part-", r.Seq)) }))
	cases := map[string]repair.Replacement{
		"has events":                 moved(to("taken", account.Stream("b")), "a"),
		"no entity and no published": moved(to("process", journal.Stream{Name: "payer", ID: "p"}), "a"),
		"the ID is empty":            moved(to("nowhere", account.Stream("")), "a"),
		"would wipe out":             moved(to("merge", account.Stream("c")), "a", "closed"),
		"a poisoned amount":          inPlace(repair.Define("poison", repair.Map(func(Deposited) Credited { return Credited{N: poison} })), "a"),
		"is a command":               inPlace(repair.Define("command", repair.Map(func(Deposited) Deposit { return Deposit{} })), "a"),
		"close its books first":      inPlace(repair.Define("cut"), "cut"),
		"replace in place":           moved(repair.Define("stay"), "a"),
		"up to 1000 streams":         moved(many, "long"),
	}
	app := runtime.App{account, payer}
	for _, c := range cases {
		app = append(app, c.Transform)
	}
	f := start(suite.Embedded(t), app)
	for _, id := range []string{"a", "b", "cut", "closed"} {
		f.submit(deposits(id, 3, 0)...)
	}
	f.submit(deposits("long", repair.MaxStreams, 0)...)
	f.NoError(f.Truncate(f.ctx, account.Stream("cut"), 3))
	f.repair(closing("closed"))
	before := collect(t, f.Events(f.ctx, "t.Deposited", "t.Credited"))
	for want, c := range cases {
		f.ErrorContains(f.preview(c).Refusal, want)
		f.ErrorContains(f.try(c), want)
	}
	f.ErrorContains(f.try(inPlace(tidy, "a")), "is not in the app")
	f.Equal(before, collect(t, f.Events(f.ctx, "t.Deposited", "t.Credited")))
	f.send("a", Deposit{})
	f.send("part-1", Deposit{})
	f.verify()
}

func TestAReplacementRemovesAnEventThatAProjectionHasStoppedAt(t *testing.T) {
	purge := repair.Define("purge", repair.Drop(func(e Deposited) bool { return e.N == indigestible }))
	f := start(suite.Embedded(t), bank(purge))
	f.send("a", Deposit{N: 1}, Deposit{N: indigestible}, Deposit{N: 2})
	f.settle()
	f.Error(f.AwaitProjection(f.ctx, "totals", 1))
	f.repair(inPlace(purge, "a"))
	f.Equal(map[string]sum{"a": {2, 3}}, f.sound())
}

func TestAPublishedStreamCanBeRepaired(t *testing.T) {
	away := repair.Define("away", repair.Move(func(journal.Record) journal.Stream { return journal.Stream{Name: "feed", ID: "b"} }))
	f, s := start(suite.Embedded(t), bank(away)), journal.Stream{Name: "feed", ID: "a"}
	f.submit(runtime.Event(s, Deposited{N: 1}), runtime.Event(s, Deposited{N: 2}))
	f.repair(repair.Correction{Stream: s, Expect: 2, Fixes: []repair.Fix{repair.Cancel(1)}})
	f.repair(repair.Replacement{Transform: away, Streams: []journal.Stream{s}})
	_, err := f.Publish(f.ctx, s, Deposited{N: 4})
	f.ErrorIs(err, repair.ErrInvalidated)
	f.ErrorIs(f.try(repair.Closing{Stream: s}), runtime.ErrInvalid)
	f.Equal(map[string]sum{"b": {1, 2}}, f.sound())
}
