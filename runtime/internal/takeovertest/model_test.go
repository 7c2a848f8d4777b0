package takeovertest

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// model is what each instance is owed. It knows nothing of versions: a takeover must not change any of it.
type model map[string]*expected

type expected struct {
	notes, ships, calls []string // In order.
	timers              map[string]time.Duration
	hits                int
}

func (e *expected) skipped(note string) {
	e.notes = slices.DeleteFunc(e.notes, func(other string) bool { return other == note })
}

// sorted splits an instance's diary by the kind of input, and leaves out the versions.
func (s *storm) sorted(id string) map[string][]string {
	kinds := map[string][]string{}
	for _, line := range s.seen(id) {
		_, line, _ = strings.Cut(line, ":")
		if kind, rest, _ := strings.Cut(line, " "); kind == "rang" || kind == "fetched" || kind == "hit" {
			kinds[kind] = append(kinds[kind], strings.TrimSuffix(rest, " <nil>"))
		} else {
			kinds["note"] = append(kinds["note"], line)
		}
	}
	return kinds
}

// checkPending requires each timer that is not yet due to be set, at its first deadline, and no other.
func (s *storm) checkPending() {
	for id, want := range s.model {
		due, name := map[string]time.Duration{}, stormTimers[s.inspect(id).Version-1].Name()
		for tag, at := range want.timers {
			if epoch.Add(at).After(s.clock.Now()) {
				due[name+"/"+tag] = at
			}
		}
		s.Equal(due, s.timers(id), "the timers of %s", id)
	}
}

// checkDelivered requires everything to have happened exactly once.
func (s *storm) checkDelivered() {
	s.Empty(s.problems())
	for id, want := range s.model {
		got, in := s.sorted(id), s.inspect(id)
		s.Equal(strings.Join(want.notes, ","), strings.Join(got["note"], ","), "the messages of %s", id)
		s.Equal(want.ships, s.handled(id), "the commands of %s", id)
		s.Len(got["hit"], want.hits, "the events by key of %s", id)
		s.ElementsMatch(want.calls, got["fetched"], "the calls of %s", id)
		for _, call := range want.calls {
			s.Len(s.service.keysOf(call), 1, "the keys of call %s", call)
		}
		s.ElementsMatch(slices.Collect(maps.Keys(want.timers)), got["rang"], "the timers of %s", id)
		fired := s.records(stream(id), journal.TimerFired)
		s.Len(fired, len(want.timers)) // A replay rebuilds the diary, so the journal is asked too.
		for _, r := range fired {
			s.False(r.Time.Before(epoch.Add(want.timers[r.Tag])), "timer %s fired early", r.Tag)
		}
		s.Zero(len(in.Timers)+len(in.Calls)+len(in.Held)+in.Unanswered+in.Late, "%s has something left: %+v", id, in)
		s.checkHistory(id)
	}
}

// checkHistory requires a stream without gaps, whose version changes only in whole handoffs.
func (s *storm) checkHistory(id string) {
	history, version := collect(s.world, s.node.Forward(s.ctx, stream(id), 0)), 0
	for i, r := range history {
		s.Equal(journal.Seq(i+1), r.Seq)
		switch {
		case r.Type == "baton.EndYourselfDueToTakeover":
			s.Equal(uint32(history[i+2].Version), decoded[*takeover.Requested](s.world, history[i+1]).Version)
			s.Equal(uint32(r.Version), decoded[*takeover.Completed](s.world, history[i+2]).Version)
		case r.Type == "baton.TakeoverCompleted" && version != 0, r.Type == (Begin{}).MessageName() && r.Kind == journal.EventReceived:
			version = r.Version
		}
		s.True(version == 0 || version == r.Version, "record %d of %s is of version %d, not %d", r.Seq, id, r.Version, version)
	}
}

// checkIndexes requires the counts and the listings to agree with the instances themselves.
func (s *storm) checkIndexes() {
	type group struct {
		version int
		status  runtime.Status
	}
	members := map[group][]runtime.Summary{}
	for id := range s.model {
		if in, err := s.node.Inspect(s.ctx, stream(id)); err != nil {
			s.ErrorIs(err, runtime.ErrNotFound)
		} else {
			g := group{in.Version, in.Status}
			members[g] = append(members[g], in.Summary)
		}
	}
	for _, v := range stormVersions {
		info := s.info(v)
		for status, count := range map[runtime.Status]int{runtime.Running: info.Running, runtime.Parked: info.Parked, runtime.Ended: info.Ended} {
			want := members[group{v.Number(), status}]
			s.Len(want, count, "the count of %s instances on %d", status, v.Number())
			s.ElementsMatch(want, collect(s.world, s.node.Instances(s.ctx, runtime.Query{Process: "order", Version: v.Number(), Status: status})))
		}
	}
}

// checkRollouts requires each rollout's counts to agree with the histories, and none to be stuck.
func (s *storm) checkRollouts() {
	moved := map[string]int{}
	for _, r := range s.feed() {
		if r.Type == "baton.EndYourselfDueToTakeover" {
			moved[decoded[*takeover.EndYourselfDueToTakeover](s.world, r).Rollout]++
		}
	}
	for _, r := range s.rollouts() {
		p := s.progress(r)
		s.Equal(moved[r.ID], p.Moved, "moved by %s", r.ID)
		s.Len(s.stayed(r), p.Stayed, "stayed in %s", r.ID)
		if p.Status == runtime.RolloutRunning {
			s.True(p.Options.PerSecond > 0 || p.Options.Lazy && p.Left > 0, "%s is running with nothing to wait for: %+v", r.ID, p)
		}
	}
}
