package cluster_test

import (
	"testing"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// In a later build, the counter's command and event have new forms.
type (
	raise  struct{ Tenths int64 }
	raised struct{ Tenths int64 }
	// grew is counter.Added under a new name.
	grew struct {
		By int64 `json:"by"`
	}
)

func (raise) MessageName() string  { return "counter.Raise" }
func (raised) MessageName() string { return "counter.Raised" }
func (grew) MessageName() string   { return "counter.Grew" }

// reshapedBuild reads only the new forms. Its rule emits the one that event gives.
func reshapedBuild(event func(raise) any) change {
	return build(runtime.App{
		v1,
		actors.Define("counter",
			actors.Decide(func(_ counter.State, d *actors.Decision, c raise) error { d.Emit(event(c)); return nil }),
			actors.Apply(func(s *counter.State, e raised) { s.Total += e.Tenths / 10 }),
		),
		messages.Upcast(func(c counter.Add) raise { return raise{c.By * 10} }),
		messages.Upcast(func(e counter.Added) raised { return raised{e.By * 10} }),
	})
}

func (s *site) storedTypes(via, id string) (names []string) {
	s.t.Helper()
	for r, err := range s.node(via).Stored().Forward(s.ctx, counter.Entity.Stream(id), 0) {
		s.NoError(err)
		names = append(names, r.Type)
	}
	return names
}

func TestANewFormIsWrittenOnlyOnceEveryNodeReadsIt(t *testing.T) {
	reading, writing := reshapedBuild(func(c raise) any { return counter.Added{By: c.Tenths / 10} }), reshapedBuild(func(c raise) any { return raised(c) })
	s := running(t)
	s.restart("n1", reading)
	s.restart("n2", writing)
	s.awaitBalance(founders()...)
	onReading, onWriting, onOld := s.idsOn("n1")[0], s.idsOn("n2")[0], s.idsOn("n3")[0]

	for _, id := range []string{onReading, onOld} {
		asked, err := runtime.Ask[raised](s.ctx, s.node("n1"), id, counter.Add{By: 1})
		s.NoError(err)
		s.Equal(raised{10}, asked)
		old, err := runtime.Ask[counter.Added](s.ctx, s.node("n3"), id, counter.Add{By: 1})
		s.NoError(err)
		s.Equal(counter.Added{By: 1}, old)
		s.Equal(2, s.total("n3", id))
	}
	_, deciding := s.node("n3").Send(s.ctx, onWriting, counter.Add{By: 1})
	_, sending := s.node("n1").Send(s.ctx, onOld, raise{10})
	_, publishing := s.node("n1").Publish(s.ctx, journal.Stream{Name: "outside", ID: "o"}, raised{10})
	for _, err := range []error{deciding, sending, publishing} {
		s.ErrorIs(err, runtime.ErrUnavailable)
		s.ErrorContains(err, "the build on n3 lacks it")
	}

	s.restart("n3", writing)
	s.awaitBalance(founders()...)
	s.command("n3", []string{onOld}, raise{10})
	s.Equal([]string{"counter.Added", "counter.Added", "counter.Raised"}, s.storedTypes("n1", onOld))

	s.restart("n3")
	status := s.await("n1", func(status runtime.ClusterStatus) bool { return member(status, "n3").Outdated != "" })
	s.Zero(member(status, "n3").Owns)
	_, _, err := counter.Entity.Load(s.ctx, s.node("n3"), onOld)
	s.ErrorContains(err, "this build cannot read counter.Raised")
}

func TestARenamedEventKeepsItsOldNameUntilEveryNodeHasTheNew(t *testing.T) {
	renamed := build(runtime.App{v1, messages.Rename[grew]("counter.Added"), actors.Define("counter",
		actors.Decide(func(_ counter.State, d *actors.Decision, c counter.Add) error { d.Emit(grew{c.By}); return nil }),
		actors.Apply(func(s *counter.State, e grew) { s.Total += e.By }),
	)})
	s := running(t)
	s.restart("n1", renamed)
	s.awaitBalance(founders()...)
	s.count("n2")
	s.counted("n3", 1)

	s.restart("n2", renamed)
	s.restart("n3", renamed)
	s.awaitBalance(founders()...)
	s.count("n3")
	for _, id := range counters() {
		s.Equal([]string{"counter.Added", "counter.Grew"}, s.storedTypes("n2", id))
	}
}
