package machine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

// errAmended ends a replay that has met a correction of an event which it has applied.
var errAmended = errors.New("an earlier event has been corrected")

// amendments has what stands in the place of some events. It is nil for one that is cancelled.
type amendments map[journal.Seq]*messages.Encoded

func amends(eventType string) bool {
	return eventType == repair.CorrectedType || eventType == repair.CancelledType
}

// note takes a Corrected or a Cancelled, unless it has a later one for that event, and returns the event's sequence.
func (a amendments) note(r journal.Record) (journal.Seq, error) {
	corrected, err := messages.Decode[repair.Corrected](r.Encoded) // A Cancelled has the same fields, less the event.
	if _, later := a[corrected.Seq]; !later && r.Type == repair.CancelledType {
		a[corrected.Seq] = nil
	} else if !later {
		a[corrected.Seq] = new(corrected.Event.Encoded(r.Context()))
	}
	return corrected.Seq, err
}

// event returns what counts of a record. It is nil if that is cancelled.
func (a amendments) event(r *journal.Record) *messages.Encoded {
	if e, amended := a[r.Seq]; amended {
		return e
	}
	return &r.Encoded
}

// LoadAmended returns the state after a sequence, with the corrections that the stream has up to another.
func (e *Entity) LoadAmended(ctx context.Context, from journal.Reader, id string, upTo, known journal.Seq) (Loaded, error) {
	b := backtrack{Entity: e, upTo: upTo, changes: amendments{}, oldest: Latest}
	s := journal.Stream{Name: e.Name, ID: id}
	if converting, ok := from.(journal.ConvertingReader); ok {
		from = converting.Unconverted()
	}
	l, err := b.start(ctx, from, s, known)
	if err == nil {
		l.State = cmp.Or(l.State, e.State.New())
		err = e.replay(ctx, from, s, &l, min(upTo, b.end), b.changes)
	}
	return l, err
}

// backtrack reads a stream backward, where each correction comes before its event.
type backtrack struct {
	*Entity
	upTo      journal.Seq
	snapshots []journal.Snapshot
	changes   amendments
	// end is the first sequence that it has read, and oldest the lowest that a correction has named so far.
	end, oldest journal.Seq
}

// start finds the latest origin, or snapshot that no correction reaches behind.
func (b *backtrack) start(ctx context.Context, from journal.Reader, s journal.Stream, known journal.Seq) (l Loaded, err error) {
	if b.snapshots, err = b.fitting(ctx, from, s, b.upTo); err != nil {
		return l, err
	}
	first := journal.Seq(0)
	for r, err := range from.Backward(ctx, s, known+1) { // Latest wraps to zero, which reads from the end.
		if err != nil {
			return l, err
		}
		b.end, first = max(b.end, r.Seq), r.Seq
		if l, err = b.snapshotAt(r.Seq); err != nil || l.Seq > 0 {
			return l, err
		}
		if amends(r.Type) {
			seq, err := b.changes.note(r)
			if b.oldest = min(b.oldest, seq); err != nil {
				return l, err
			}
		}
		if event := b.changes.event(&r); r.Seq <= b.upTo && event != nil && b.IsOrigin(*event) {
			return Loaded{Seq: r.Seq - 1}, nil
		}
	}
	if first == 0 { // All that was asked for is truncated, or there is no event.
		b.end, first = b.upTo, b.upTo+1
	}
	return b.snapshotAt(first - 1)
}

// snapshotAt returns a state at sequence zero unless there is one that counts. An anchor has had every correction of its events.
func (b *backtrack) snapshotAt(seq journal.Seq) (Loaded, error) {
	i := slices.IndexFunc(b.snapshots, func(s journal.Snapshot) bool { return s.Seq == seq && (s.Anchor || seq < b.oldest) })
	if i < 0 {
		return Loaded{}, nil
	}
	return b.restore(b.snapshots[i : i+1])
}

// Extended returns a reader of one stream that has some more records at its end, which are not stored.
func Extended(from journal.SnapshotReader, more []journal.Record) journal.SnapshotReader {
	return extended{from, more}
}

type extended struct {
	journal.SnapshotReader
	more []journal.Record
}

func (x extended) Forward(ctx context.Context, s journal.Stream, after journal.Seq) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for r, err := range x.SnapshotReader.Forward(ctx, s, after) {
			if !yield(r, err) || err != nil {
				return
			}
		}
		for _, r := range x.more {
			if r.Seq > after && !yield(r, nil) {
				return
			}
		}
	}
}

func (x extended) Backward(ctx context.Context, s journal.Stream, before journal.Seq) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for _, r := range slices.Backward(x.more) {
			if (before == 0 || r.Seq < before) && !yield(r, nil) {
				return
			}
		}
		x.SnapshotReader.Backward(ctx, s, before)(yield)
	}
}
