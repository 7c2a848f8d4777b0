package runtime

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/turn"
)

// ProblemKind says what sort of problem one is.
type ProblemKind string

// The kinds of problem.
const (
	// ParkedInstance is an instance that stopped at an input.
	ParkedInstance ProblemKind = "parked"
	// Unmatched is an event that found no instance.
	Unmatched ProblemKind = "unmatched"
	// FailedCall is a fired call that was rejected or gave up.
	FailedCall ProblemKind = "failed_call"
	// LateSuccess is an attempt that succeeded after its time-out, when its call already had an outcome.
	LateSuccess ProblemKind = "late_success"
	// FailedSchedule is a scheduled command that was refused.
	FailedSchedule ProblemKind = "failed_schedule"
)

// Problem is something that needs an operator. Nothing is dropped: it stays listed until it is retried or dismissed.
type Problem struct {
	// ID is all that Retry and Dismiss need.
	ID   string
	Kind ProblemKind
	// Stream is the instance, or the schedule. For an event that came by a key, Name is the process, ID is empty,
	// and Message has the key and its value.
	Stream  journal.Stream
	Reason  string
	Since   time.Time
	Message Held
}

const parkedPrefix = "parked/"

// Problems yields the parked instances, and then the other problems. The loop may retry them as it goes.
func (n *Node) Problems(ctx context.Context) iter.Seq2[Problem, error] {
	return func(yield func(Problem, error) bool) {
		sources, _ := n.sources(Query{Status: Parked})
		var lists []iter.Seq2[Problem, error]
		for _, s := range sources {
			lists = append(lists, everyPartition(n, func(p keys.Partition) iter.Seq2[Problem, error] { return n.parked(ctx, p, s) }))
		}
		lists = append(lists, everyPartition(n, func(p keys.Partition) iter.Seq2[Problem, error] { return n.listed(ctx, p) }))
		for _, list := range lists {
			for problem, err := range list {
				if !yield(problem, err) || err != nil {
					return
				}
			}
		}
	}
}

func (n *Node) parked(ctx context.Context, p keys.Partition, s source) iter.Seq2[Problem, error] {
	last := ""
	return paged(ctx, n, p, func(v journal.View, add func(Problem, int) bool) {
		for in := range s.scan(v, Query{}, last) {
			problem, _ := n.parkedProblem(v, in.Stream)
			if last = in.place; !add(problem, len(problem.Message.Data)) {
				return
			}
		}
	})
}

// parkedProblem returns a parked instance as a problem, and its sequence.
func (n *Node) parkedProblem(v journal.View, s journal.Stream) (Problem, journal.Seq) {
	stored, _ := instance.Read(v, s)
	parking := stored.Head.Parking
	input := n.heldOf(journal.Load[storepb.Message](v, v.Partition().InboxRow(s, parking.GetInboxRow())))
	return Problem{parkedPrefix + s.String(), ParkedInstance, s, parking.GetReason(), nanos.Time(parking.GetSince()), input}, journal.Seq(stored.Head.Seq)
}

func (n *Node) listedProblem(p keys.Partition, key string, row *storepb.Problem) Problem {
	kinds := map[storepb.Problem_Kind]ProblemKind{
		storepb.Problem_UNMATCHED: Unmatched, storepb.Problem_FAILED_CALL: FailedCall,
		storepb.Problem_LATE_SUCCESS: LateSuccess, storepb.Problem_FAILED_SCHEDULE: FailedSchedule,
	}
	problem := Problem{fmt.Sprintf("%d.%d", p, keys.LastNumber(key)), kinds[row.Kind], turn.Stream(row.Stream), row.Reason, nanos.Time(row.Time), n.heldOf(row.Message)}
	if family, name, ok := turn.ParseKeyStream(problem.Stream.Name); ok {
		problem.Message.Name, problem.Message.Tag, problem.Stream = name, problem.Stream.ID, journal.Stream{Name: family}
	}
	return problem
}

func (n *Node) listed(ctx context.Context, p keys.Partition) iter.Seq2[Problem, error] {
	var rest keys.Range
	return paged(ctx, n, p, func(v journal.View, add func(Problem, int) bool) {
		if rest.Lo == "" { // One that fails again during the loop gets a new number, and must not come round again.
			rest = p.Problems().Before(p.Problem(journal.Load[storepb.Counter](v, p.LastProblem()).GetValue() + 1))
		}
		for key, row := range journal.Rows[storepb.Problem](v, rest, journal.Ascending) {
			problem := n.listedProblem(p, key, row)
			if rest = rest.After(key); !add(problem, len(problem.Message.Data)) {
				return
			}
		}
	})
}

// Retry tries problems again: it resumes a parked instance, delivers an unmatched event, runs a failed call
// under its old key, or sends a scheduled command. It tries each, and joins the errors.
func (n *Node) Retry(ctx context.Context, problems ...Problem) error {
	return each(ctx, problems, func(p Problem) sent { return n.resolveProblem(ctx, p.ID, true) })
}

// Dismiss deletes problems, and the messages in them, for good. For a parked instance it is Skip.
func (n *Node) Dismiss(ctx context.Context, problems ...Problem) error {
	return each(ctx, problems, func(p Problem) sent { return n.resolveProblem(ctx, p.ID, false) })
}

func (n *Node) resolveProblem(ctx context.Context, id string, retry bool) (s sent) {
	if stream, parked := strings.CutPrefix(id, parkedPrefix); parked {
		name, id, _ := strings.Cut(stream, "/")
		kind := storepb.Message_SKIP
		if retry {
			kind = storepb.Message_RESUME
		}
		return n.operation(ctx, journal.Stream{Name: name, ID: id}, &storepb.Message{Kind: kind})
	}
	var p keys.Partition
	r := &storepb.Resolution{Retry: retry}
	if _, err := fmt.Sscanf(id+"\n", "%d.%d\n", &p, &r.Number); err != nil || int(p) >= n.Partitions() {
		return sent{err: fault.NotFound.Errorf("%.60q is not the ID of a problem", id)}
	}
	s.ticket, s.err = n.engine.Start(ctx, p, &storepb.Request{Resolution: r})
	return s
}
