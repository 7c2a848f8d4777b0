package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

func TestAVersionIsActiveOnceEveryNodeHasIt(t *testing.T) {
	s, ids := running(t), numbered("j", 12)
	s.command("n1", ids, Open{"open"})
	s.restart("n1", build(secondBuild()))
	s.restart("n2", build(secondBuild()))
	s.stop("n3") // Being down does not take a node out of the count.

	n := s.node("n1")
	_, rolling := n.Rollout(s.ctx, up, takeover.Options{})
	_, sending := n.Send(s.ctx, ids[0], Redo{})
	for _, err := range []error{n.Promote(s.ctx, v2), rolling, sending} {
		s.ErrorIs(err, runtime.ErrUnavailable)
		s.ErrorContains(err, "the build on n3 lacks it")
	}
	s.NotEmpty(member(s.status("n1"), "n3").Lacks)
	s.command("n2", ids, Do{"meanwhile"})

	s.NoError(s.open("n3", build(secondBuild())))
	s.NoError(n.Promote(s.ctx, v2))
	s.command("n3", numbered("new", 12), Open{"open"})
	s.Equal(12, s.live("n2", v2))
	r, err := n.Rollout(s.ctx, up, takeover.Options{})
	s.NoError(err)
	s.Equal(len(ids), s.finish("n3", r.ID).Moved)
	s.command("n2", ids, Redo{})
	s.saw("n1", ids, "open", "meanwhile", "redo")

	s.stop("n3")
	s.refused(runtime.ErrIncompatible, "job 2: it has 24 live instances", "n3")
	s.command("n2", ids, Redo{})
}

type countedDiary struct {
	Texts []string
	Count int
}

func TestABuildThatWouldDropStateFieldsOwnsNothing(t *testing.T) {
	wider := build(runtime.App{counter.Entity, jobVersion(1, func(d *countedDiary, _ *process.Step, text string) {
		d.Texts, d.Count = append(d.Texts, text), d.Count+1
	})})
	s, ids := running(t), numbered("j", 12)
	s.restart("n1", wider)
	s.command("n2", ids, Open{"1"})
	s.command("n3", ids, Do{"2"})
	status := s.await("n2", func(status runtime.ClusterStatus) bool { return member(status, "n1").Owns == partitions })
	s.Contains(member(status, "n2").Outdated, "Count")

	s.restart("n2", wider)
	s.restart("n3", wider)
	s.awaitBalance(founders()...)
	for _, id := range ids {
		in, err := s.node("n3").Inspect(s.ctx, job(id))
		s.NoError(err)
		s.JSONEq(`{"Texts":["1","2"],"Count":2}`, string(in.State))
	}
}

func TestANewNodeThatIsRefusedForItsBuildIsNoMember(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, ...change) *site{
		"outside NATS":  running,
		"embedded NATS": func(t *testing.T, _ ...change) *site { return newSite(t).found() },
	} {
		t.Run(name, func(t *testing.T) {
			s, ids := start(t), numbered("j", 6)
			s.command("n1", ids, Open{"open"})
			s.refused(runtime.ErrIncompatible, "job 1: it has 6 live instances", "n4", build(runtime.App{counter.Entity}))
			s.Len(s.status("n1").Members, 3)
			s.stop("n3", "n2") // Had it joined JetStream's own group, two nodes would be no quorum.
			s.start("n2")
			s.publish("n1", ids, func(id string) any { return Note{id, "note"} })

			s.start("n3", "n4")
			s.awaitBalance("n1", "n2", "n3", "n4")
			s.saw("n4", ids, "open", "note")
		})
	}
}

// Jobs send to the counter "total", whose partition is on the node that loses the entity.
func TestABuildThatLacksAnEntityCostsItNoCommand(t *testing.T) {
	s, ids := running(t), numbered("j", 12)
	s.command("n1", ids, Open{"arm"})
	lacking := s.status("n1").Partitions[partitionOf("total")].Owner
	s.restart(lacking, build(runtime.App{v1}))
	s.await(lacking, func(status runtime.ClusterStatus) bool {
		return strings.Contains(member(status, lacking).Outdated, "counter")
	})
	s.runFor("n1", time.Hour)
	s.restart(lacking)
	s.awaitBalance(founders()...)
	s.settle("n1")

	parked, err := s.node("n1").Count(s.ctx, runtime.Query{Status: runtime.Parked})
	s.NoError(err)
	s.Zero(parked)
	s.Equal(len(ids), s.total("n1", "total"))
}

func TestARollingDeployCanDropAnEntity(t *testing.T) {
	s, ids := running(t), numbered("j", 12)
	s.count("n1")
	s.command("n1", ids, Open{"open"})
	for _, name := range founders() {
		s.restart(name, build(runtime.App{v1}))
		s.command(name, ids, Do{name})
	}
	s.awaitBalance(founders()...)
	s.saw("n1", ids, "open", "n1", "n2", "n3")
}
