package actors

import (
	"context"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
)

// Revision returns the definition with another revision, which starts at zero. Raise it when a rule comes to
// give another state for the same events: snapshots of other revisions are then discarded and made again.
// A change to the state's fields, or to which events have rules, does that by itself.
func (e *Entity[S]) Revision(revision uint32) *Entity[S] {
	revised := *e.machine
	revised.Revision = revision
	return &Entity[S]{&revised}
}

// Load returns an entity's state and sequence, by reading its snapshot and events from a node.
// An entity with no events has the zero state and sequence zero.
func (e *Entity[S]) Load(ctx context.Context, from journal.Reader, id string) (S, journal.Seq, error) {
	return typed[S](e.machine.Load(ctx, from, id, machine.Latest))
}

// Point is a place in an entity's history.
type Point machine.Point

// AtSeq is the point after the event with this sequence. The stream must have reached it.
func AtSeq(seq journal.Seq) Point { return Point{Seq: seq} }

// AtTime is the point after the last event that is not later than t.
func AtTime(t time.Time) Point { return Point{Time: t, ByTime: true} }

// LoadAt is Load as of a point. A point among truncated events gets journal.ErrTruncated.
func (e *Entity[S]) LoadAt(ctx context.Context, from journal.Reader, id string, at Point) (S, journal.Seq, error) {
	return typed[S](e.machine.LoadAt(ctx, from, id, machine.Point(at)))
}

func typed[S any](l machine.Loaded, err error) (state S, seq journal.Seq, _ error) {
	if err != nil {
		return state, 0, err
	}
	return *l.State.(*S), l.Seq, nil
}
