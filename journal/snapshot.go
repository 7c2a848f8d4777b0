package journal

import (
	"context"
	"iter"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// ErrTruncated means that a state cannot be had, because events that it needs are gone and no snapshot stands in for them.
var ErrTruncated error = fault.Truncated

// Snapshot is an entity's state after a sequence, in its stored form.
type Snapshot struct {
	*storepb.Snapshot
	Seq Seq
	// Context is what its state is decoded with.
	Context *messages.Context
}

// SnapshotReader is a Reader that also has snapshots. Loading an entity from any other replays its events.
type SnapshotReader interface {
	Reader
	// Snapshots returns a stream's snapshots, newest first. It has fewer than twenty.
	Snapshots(ctx context.Context, s Stream) ([]Snapshot, error)
}

// Snapshots yields a stream's snapshots, newest first.
func Snapshots(v View, s Stream) iter.Seq[Snapshot] {
	return func(yield func(Snapshot) bool) {
		for key, stored := range Rows[storepb.Snapshot](v, v.Partition().Snapshots(s), Descending) {
			if !yield(Snapshot{Snapshot: stored, Seq: Seq(keys.LastNumber(key))}) {
				return
			}
		}
	}
}

func (r viewReader) Snapshots(_ context.Context, s Stream) ([]Snapshot, error) {
	all := slices.Collect(Snapshots(r.view, s))
	return all, r.view.Err()
}

// Truncate removes a stream's records before a sequence, which must be in the stream, and moves the head's base.
// It stops after a number of turns, and reports whether it is done. The caller stores the head.
// removed is told of each record that goes, and of each correction of one.
func (w *Writer) Truncate(s Stream, head *storepb.Head, before Seq, turns int, removed func(...*storepb.Record)) (done bool) {
	base := head.Base
	for t := range Turns(w, s, Seq(head.Base+1), Ascending) {
		if done = t.Last >= before; !done && turns > 0 {
			w.Remove(t)
			removed(t.Records...)
			head.Base, turns = uint64(t.Last), turns-1
			continue
		}
		if done && t.First() < before {
			w.Remove(t)
			removed(t.Records[:before-t.First()]...)
			t.Records = t.Records[before-t.First():]
			w.Put(w.partition.Turn(s, uint64(t.Last)), t.Turn)
			head.Base = uint64(before - 1)
		}
		w.Put(w.partition.Correlated(t.Correlation, s, uint64(t.First())), nil) // The turn that had the mark may be gone.
		break
	}
	gone := keys.Range{Lo: w.partition.Amendment(s, base+1), Hi: w.partition.Amendment(s, head.Base+1)}
	for key, a := range Rows[storepb.Amendment](w, gone, Ascending) {
		w.Delete(key)
		removed(a.Event)
	}
	return done
}
