package cluster_test

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"path/filepath"
	"testing"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

func (s *site) finish(via, rollout string) runtime.Progress {
	s.t.Helper()
	r, err := s.node(via).FindRollout(s.ctx, rollout)
	s.NoError(err)
	progress, err := r.Wait(s.ctx)
	s.NoError(err)
	return progress
}

func (s *site) runFor(via string, d time.Duration) {
	s.t.Helper()
	s.NoError(s.clock.RunUntil(s.ctx, s.node(via), s.clock.Now().Add(d)))
}

func TestClaimsListingAndCorrelationSpanTheNodes(t *testing.T) {
	s, ids := running(t), numbered("j", 30)
	s.publish("n1", ids, func(id string) any { return Hook{"ticket of " + id, "early"} })
	s.submit("n2", each(ids, func(id string) runtime.Input { return runtime.Command(id, Open{"claim"}, runtime.CorrelationID("all")) })...)
	s.publish("n3", ids, func(id string) any { return Hook{"ticket of " + id, "later"} })
	s.saw("n1", ids, "claim", "early", "later")

	for _, name := range founders() {
		var listed []string
		for summary, err := range s.node(name).Instances(s.ctx, runtime.Query{Process: "job", Limit: 7}) {
			s.NoError(err)
			listed = append(listed, summary.Stream.ID)
		}
		s.ElementsMatch(ids, listed)
		records, err := s.node(name).Correlated(s.ctx, "all")
		s.NoError(err)
		s.Subset(each(records, func(r journal.Record) journal.Stream { return r.Stream }), each(ids, job))
	}
}

func TestARolloutAndAScheduleGoOnWithoutTheNodeThatDroveThem(t *testing.T) {
	hourly := process.NewSchedule("hourly", "30 * * * *", "UTC", func(at time.Time) (string, Do) { return "j0", Do{at.Format("15:04")} })
	s, ids := running(t, build(append(secondBuild(), hourly))), numbered("j", 12)
	s.NoError(s.node("n1").Promote(s.ctx, v1))
	s.command("n2", ids, Open{"open"})
	r, err := s.node("n3").Rollout(s.ctx, up, takeover.Options{PerSecond: 0.002})
	s.NoError(err)
	for _, name := range founders() { // Whichever has the driver, and whichever the schedule.
		s.stop(name)
		s.runFor(map[bool]string{true: "n2", false: "n1"}[name == "n1"], time.Hour)
		if name == "n1" {
			s.NotContains([]int{0, len(ids)}, s.live("n2", v2), "the rollout is under way")
		}
		s.start(name)
	}
	s.Equal(len(ids), s.finish("n2", r.ID).Moved)
	s.Equal(len(ids), s.live("n3", v2))
	s.saw("n3", ids[:1], "open", "09:30", "10:30", "11:30")
}

func TestAnEmbeddedStoresRunningInstancesAreTakenIntoACluster(t *testing.T) {
	s, ids, early := newSite(t, build(secondBuild())), numbered("j", 12), numbered("early", 12)
	s.NoError(s.open("n2", embedded))
	s.NoError(s.node("n2").Promote(s.ctx, v1))
	s.command("n2", ids, Open{"arm"})
	s.command("n2", ids, Do{"claim"})
	s.command("n2", ids, Do{"work"})
	s.publish("n2", early, func(id string) any { return Note{id, "held"} })
	r, err := s.node("n2").Rollout(s.ctx, up, takeover.Options{PerSecond: 0.01})
	s.NoError(err)
	s.awaitAttempts(ids)
	s.Less(s.live("n2", v2), len(ids))
	s.stop("n2")

	s.service.release()
	s.found()
	s.stop("n2") // The others have all that it brought.
	s.saw("n1", ids, "arm", "claim", "work", "worked")
	s.retriedUnderOneKey(ids)
	s.runFor("n1", time.Hour)
	s.Equal(len(ids), s.finish("n3", r.ID).Moved)
	s.publish("n3", ids, func(id string) any { return Hook{"ticket of " + id, "hook"} })
	s.publish("n3", early, func(id string) any { return Begin{id, "begin"} })
	s.saw("n1", ids, "arm", "claim", "work", "worked", "alarm", "hook")
	s.saw("n1", early, "begin", "held")
	s.Equal(2*len(ids), s.total("n3", "total"))
}

func TestABackupOfABusyClusterIsWhole(t *testing.T) {
	s, ids := running(t), numbered("j", 600)
	s.service.release()
	s.command("n1", ids, Open{"open"})
	s.publish("n1", ids, func(id string) any { return Note{id, "work"} })
	var backup bytes.Buffer
	s.NoError(s.node("n2").Backup(s.ctx, &backup))
	s.close()

	dir := filepath.Join(s.dir, "restored")
	s.NoError(runtime.Restore(s.ctx, &backup, dir, nil))
	report, err := runtime.Verify(s.ctx, dir, runtime.VerifyOptions{})
	s.NoError(err)
	s.Empty(report.Damage)
	s.NoError(s.open("restored", embedded))
	s.saw("restored", ids, "open", "work", "worked")
	s.Equal(len(ids), s.total("restored", "total"))
}

// noise returns a text that the log's compression cannot shrink.
func noise(size int) string {
	random := make([]byte, size/2)
	_, _ = rand.Read(random)
	return hex.EncodeToString(random)
}

// The outside server takes 1 MiB in one message.
func TestRequestsParcelsBatchesAndReadsCanBeLargerThanAMessageOfNATS(t *testing.T) {
	s := running(t, func(c *settings) { c.Limits = runtime.Limits{Message: 4 << 20, State: 4 << 20} })
	id, text := s.idsOn("n1")[0], noise(2500<<10)
	s.submit("n3", runtime.Event(journal.Stream{Name: "outside", ID: s.idsOn("n2")[0]}, Begin{id, text}))
	s.settle("n3")
	s.stop("n1") // A follower has put the pieces together.
	for _, name := range []string{"n2", "n3"} {
		seen := s.seen(name, id)
		s.True(len(seen) == 1 && seen[0] == text, "the text that %s reads", name)
	}
}

func TestALazyRolloutOutlivesAMove(t *testing.T) {
	s, ids := running(t, build(secondBuild())), numbered("j", 24)
	s.NoError(s.node("n1").Promote(s.ctx, v1))
	s.command("n1", ids, Open{"open"})
	r, err := s.node("n1").Rollout(s.ctx, up, takeover.Options{Lazy: true})
	s.NoError(err)
	s.settle("n1")
	for _, name := range founders() {
		s.restart(name)
	}
	s.command("n2", ids, Redo{})
	s.Equal(len(ids), s.finish("n3", r.ID).Moved)
}
