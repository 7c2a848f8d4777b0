package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

// Loaded is an entity's state at a sequence.
type Loaded struct {
	State any
	Seq   journal.Seq
	// Bytes is the size of the snapshot and the events that made it.
	Bytes int
	// Types is those of the events that made it, with a rule or not.
	Types []string
	// Replay is what another load would have to apply: the events since the snapshot or the origin.
	Replay Replay
}

// Replay measures some events.
type Replay struct{ Events, Bytes int }

// Latest is a sequence after every event.
const Latest = journal.Seq(math.MaxUint64)

// Apply takes the next event. After an error the state may be half changed.
func (e *Entity) Apply(l *Loaded, event messages.Encoded) (err error) {
	defer fault.Recover(&err)
	name := event.Context().Latest(event.Type)
	rule := e.Events[name]
	if rule != nil && rule.Origin {
		*l = Loaded{State: l.State, Seq: l.Seq}
	} else if repair.IsStandard(name) {
		if err := e.applyStandard(l, event); err != nil {
			return err
		}
	}
	if !slices.Contains(l.Types, name) {
		l.Types = append(l.Types, name)
	}
	l.Seq, l.Bytes, l.Replay = l.Seq+1, l.Bytes+len(event.Data), Replay{l.Replay.Events + 1, l.Replay.Bytes + len(event.Data)}
	if rule == nil {
		return nil
	}
	if event, err = event.Context().Upcast(event); err != nil {
		return err
	}
	return rule.Apply(l.State, event)
}

// Load returns an entity's state after a sequence, or after its last event if that is earlier. It starts from the
// latest origin or fitting snapshot up to there.
func (e *Entity) Load(ctx context.Context, from journal.Reader, id string, upTo journal.Seq) (Loaded, error) {
	stream := journal.Stream{Name: e.Name, ID: id}
	for tried := Latest; ; {
		l, err := e.start(ctx, from, stream, upTo)
		start := l.Seq
		if err == nil {
			err = e.replay(ctx, from, stream, &l, upTo, nil)
		}
		// What failed may have been corrected, or lie behind an origin that a repair has appended.
		if err != nil && !errors.Is(err, fault.TryAgain) && !errors.Is(err, repair.ErrInvalidated) {
			l, err = e.LoadAmended(ctx, from, id, upTo, upTo)
		}
		// A truncation that came between two reads has left a later start.
		if gap := errors.Is(err, fault.Truncated) || errors.Is(err, fault.Corrupt); !gap || start == tried {
			return l, err
		}
		tried = start
	}
}

func (e *Entity) start(ctx context.Context, from journal.Reader, s journal.Stream, upTo journal.Seq) (Loaded, error) {
	snapshots, err := e.fitting(ctx, from, s, upTo)
	if err != nil {
		return Loaded{}, err
	}
	l, err := e.restore(snapshots)
	if err != nil || !e.Cyclic || l.Seq == upTo {
		return l, err
	}
	for r, err := range from.Backward(ctx, s, upTo+1) { // Latest wraps to zero, which reads from the end.
		if err != nil || r.Seq <= l.Seq {
			return l, err
		}
		if e.IsOrigin(r.Encoded) {
			return Loaded{State: e.State.New(), Seq: r.Seq - 1}, nil
		}
	}
	return l, nil
}

// replay applies the events after a state. With nil changes, it has not looked for corrections, and stops at the first.
func (e *Entity) replay(ctx context.Context, from journal.Reader, s journal.Stream, l *Loaded, upTo journal.Seq, changes amendments) error {
	if l.Seq == upTo {
		return nil
	}
	start := l.Seq
	for r, err := range from.Forward(ctx, s, start) {
		switch {
		case err != nil:
			return err
		case changes == nil && amends(r.Type):
			return errAmended
		case r.Seq == l.Seq+1:
		case r.Seq <= upTo && startsAfresh(r.Type):
			l.Seq = r.Seq - 1
		case l.Seq > start:
			return fault.Corrupt.Errorf("stream %q lacks its events from sequence %d", s, l.Seq+1)
		case upTo < r.Seq-1:
			return fault.Truncated.Errorf("the events of %q before sequence %d are truncated, and with them its state as of %d", s, r.Seq, upTo)
		default:
			return fault.Truncated.Errorf("the events of %q before sequence %d are truncated, and no snapshot of this definition stands in for them: "+
				"if the entity's state, rules or revision have changed since, run the earlier definition again", s, r.Seq)
		}
		if event := changes.event(&r); event == nil {
			l.Seq, l.Replay.Events = l.Seq+1, l.Replay.Events+1
		} else if err := e.Apply(l, *event); err != nil {
			return fmt.Errorf("applying %s: %w", r.ID, err)
		}
		if l.Seq == upTo {
			break
		}
	}
	return nil
}

// Point is a place in a stream's history.
type Point struct {
	// Seq is used unless ByTime is set.
	Seq    journal.Seq
	Time   time.Time
	ByTime bool
}

// LoadAt returns an entity's state as of a point. A sequence must be one that the stream has reached.
func (e *Entity) LoadAt(ctx context.Context, from journal.Reader, id string, at Point) (l Loaded, err error) {
	s := journal.Stream{Name: e.Name, ID: id}
	if at.ByTime {
		if at.Seq, err = seqInHistory(ctx, from, s, at.Time); err != nil {
			return l, err
		}
	}
	if l, err = e.Load(ctx, from, id, at.Seq); err == nil && l.Seq < at.Seq {
		err = fault.NotFound.Errorf("entity %q is at sequence %d, and has not reached %d", s, l.Seq, at.Seq)
	}
	return l, err
}

// seqInHistory is seqAt within the history that counts. Copies keep their times, so time goes back where they begin.
func seqInHistory(ctx context.Context, from journal.Reader, s journal.Stream, t time.Time) (journal.Seq, error) {
	rewrites, ok := from.(journal.RewriteReader)
	for floor := journal.Seq(0); ; {
		seq, err := seqAt(ctx, from, s, t, floor)
		if !ok {
			return seq, err
		}
		replaced, failure := rewrites.Replaced(ctx, s)
		if failure != nil || replaced <= floor {
			return seq, cmp.Or(failure, err)
		}
		floor = replaced
	}
}

// seqAt returns the last sequence above a floor that is not after a time. Time never goes back there, so it can bisect.
func seqAt(ctx context.Context, from journal.Reader, s journal.Stream, t time.Time, floor journal.Seq) (journal.Seq, error) {
	last, err := first(from.Backward(ctx, s, 0))
	if err != nil || !last.Time.After(t) {
		return last.Seq, err
	}
	// The record at early, if there is one, is not after t. The first that is stored from late on is.
	early, late := floor, last.Seq
	for earliest := late; ; {
		if early+1 >= late {
			if early+1 < earliest || floor > 0 && early == floor {
				return 0, fault.Truncated.Errorf("the events of %q up to %s are truncated", s, t.UTC().Format(time.RFC3339Nano))
			}
			return early, nil
		}
		middle := early + (late-early)/2
		r, err := first(from.Forward(ctx, s, middle-1))
		switch {
		case err != nil:
			return 0, err
		case r.Time.After(t):
			late, earliest = middle, r.Seq
		default:
			early = r.Seq
		}
	}
}

func first(records iter.Seq2[journal.Record, error]) (journal.Record, error) {
	for r, err := range records {
		return r, err
	}
	return journal.Record{}, nil
}
