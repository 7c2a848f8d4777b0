package runtime

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

const (
	// causeSample bounds the parked instances of each version that Causes reads, and the other problems.
	causeSample = 1024
	// causeBytes ends each of those lists early if its messages are large.
	causeBytes = 16 << 20
	// MaxCauses bounds the causes that Causes returns.
	MaxCauses = 100
	// MaxExamples bounds the examples of each.
	MaxExamples = 10
)

// Causes is the problems, grouped by what went wrong.
type Causes struct {
	// Causes has the most frequent first.
	Causes []Cause
	// Parked counts every parked instance, grouped or not.
	Parked int
	// Cut is set if some problems are in no cause. They show once these are mended.
	Cut bool
	// Failing is the calls that are still being retried.
	Failing []FailingCall
}

// Cause is the problems of one kind that one message gave in one process, for much the same reason.
type Cause struct {
	Kind ProblemKind
	// Process is the name of the problems' streams. Version is set for parked instances.
	Process string
	Version VersionName
	// Message is the type of the message, or the timer or call.
	Message string
	// Reason has "…" where the problems' reasons differ, which is in IDs, numbers and quoted text.
	Reason      string
	First, Last time.Time
	// Members has each problem, oldest first, and Examples the last of them in full.
	Members  []CauseMember
	Examples []Problem
}

// CauseMember is what it takes to retry, skip or dismiss a problem.
type CauseMember struct {
	// Problem is the problem's ID, and ID that of its stream.
	Problem, ID string
	// Seq is a parked instance's sequence, for SkipAt.
	Seq journal.Seq
}

// sighting is a problem as Causes reads it.
type sighting struct {
	Problem
	version VersionName
	seq     journal.Seq
}

// sightings is what one partition has.
type sightings struct {
	all     []sighting
	failing []FailingCall
	parked  int
	cut     bool
}

// Causes groups problems. However many there are, it reads about a thousand parked instances of each version,
// the newest, and a thousand other problems, the oldest, so that retrying those keeps events in order.
func (n *Node) Causes(ctx context.Context) (Causes, error) {
	sources, _ := n.sources(Query{Status: Parked})
	found, err := gather(ctx, n, func(v journal.View) sightings { return n.sight(v, sources) })
	var (
		c   Causes
		all []sighting
	)
	for _, s := range found {
		all, c.Parked, c.Cut = append(all, s.all...), c.Parked+s.parked, c.Cut || s.cut
		c.Failing = append(c.Failing, s.failing...)
	}
	c.Failing = mergeFailing(c.Failing)
	slices.SortStableFunc(all, func(a, b sighting) int { return a.Since.Compare(b.Since) })
	c.Causes = groupByCause(all)
	slices.SortStableFunc(c.Causes, func(a, b Cause) int { return cmp.Compare(len(b.Members), len(a.Members)) })
	if len(c.Causes) > MaxCauses {
		c.Causes, c.Cut = c.Causes[:MaxCauses], true
	}
	return c, err
}

func (n *Node) sight(v journal.View, parked []source) (found sightings) {
	// adder returns a function that takes one list's problems until its budget is spent.
	adder := func() func(sighting) bool {
		items, bytes := n.share(causeSample), n.share(causeBytes)
		return func(s sighting) bool {
			if items == 0 || bytes <= 0 {
				found.cut = true
				return false
			}
			found.all, items, bytes = append(found.all, s), items-1, bytes-len(s.Message.Data)-len(s.Reason)
			return true
		}
	}
	for _, s := range parked {
		add := adder()
		found.parked += s.size(v, Parked)
		for in := range s.scan(v, Query{NewestFirst: true}, "") {
			if problem, seq := n.parkedProblem(v, in.Stream); !add(sighting{problem, VersionName{in.Process, in.Version}, seq}) {
				break
			}
		}
	}
	add := adder()
	for key, row := range journal.Rows[storepb.Problem](v, v.Partition().Problems(), journal.Ascending) {
		if !add(sighting{Problem: n.listedProblem(v.Partition(), key, row)}) {
			break
		}
	}
	found.failing = n.failingIn(v)
	return found
}

func groupByCause(all []sighting) (causes []Cause) {
	type key struct {
		kind                      ProblemKind
		version                   VersionName
		process, message, pattern string
	}
	index, reasons := map[key]int{}, []wording(nil)
	for _, s := range all {
		said := wordingOf(s.Problem)
		k := key{s.Kind, s.version, s.Stream.Name, cmp.Or(s.Message.Type, s.Message.Name), said.pattern}
		i, known := index[k]
		if !known {
			i, index[k], reasons = len(causes), len(causes), append(reasons, said)
			causes = append(causes, Cause{Kind: k.kind, Process: k.process, Version: k.version, Message: k.message, First: s.Since})
		}
		c := &causes[i]
		c.Last, c.Members = s.Since, append(c.Members, CauseMember{s.ID, s.Stream.ID, s.seq})
		c.Examples = append(c.Examples[max(len(c.Examples)+1-MaxExamples, 0):], s.Problem)
		reasons[i].merge(said)
	}
	for i := range causes {
		causes[i].Reason = strings.Join(reasons[i].words, "")
	}
	return causes
}
