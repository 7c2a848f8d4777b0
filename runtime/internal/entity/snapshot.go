package entity

import (
	"math/bits"

	"context"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
)

const (
	// A snapshot is due once a load would replay this many events or bytes.
	snapshotEvents = 100
	snapshotBytes  = 256 << 10
	// eventCost is what applying an event is reckoned to cost beside its bytes.
	eventCost = 128
	// For reading past states, a long stream keeps a snapshot from each of up to 16 equal spans, if the state is small.
	maxSpans  = 16
	minSpan   = 8192
	keptBytes = 16 << 10
)

// snapshotIfDue waits until replaying costs as much as the last snapshot did, so a large state is stored less often,
// and the total cost stays linear.
func (e *Entity) snapshotIfDue() {
	if e.loaded == nil {
		return
	}
	replay := e.loaded.Replay
	cost := replay.Bytes + replay.Events*eventCost
	if replay.Events < snapshotEvents && replay.Bytes < snapshotBytes || cost < e.snapshotCost {
		return
	}
	s, err := e.def.Snapshot(&e.env.App.Host, e.loaded)
	if err != nil {
		e.snapshotCost = 2 * cost
		e.env.Log.Warn("an entity gets no snapshot, and so loads by replay", "stream", e.tail.Stream.String(), "reason", fault.Text(err))
		return
	}
	e.purge(e.loaded.Seq)
	if key := e.snapshotKey(e.loaded.Seq); !e.has(key) { // An anchor at this very sequence stays one.
		e.env.W.Insert(key, s)
	}
	e.snapshotSeq, e.snapshotCost, e.loaded.Replay, e.loaded.Bytes = e.loaded.Seq, len(s.State), machine.Replay{}, len(s.State)
}

// purge deletes the snapshots that one at a sequence makes needless. Mostly that is the one before, which takes no scan.
func (e *Entity) purge(seq journal.Seq) {
	span := max(journal.Seq(1)<<bits.Len64(uint64(seq/maxSpans)), minSpan)
	if e.snapshotSeq != 0 && e.snapshotSeq/span == seq/span {
		if key := e.snapshotKey(e.snapshotSeq); !journal.Load[storepb.Snapshot](e.env.W, key).GetAnchor() {
			e.env.W.Delete(key)
		}
		return
	}
	e.forget(func(old journal.Snapshot) bool {
		if old.Anchor {
			return false
		} else if old.Seq/span == seq/span || len(old.State) > keptBytes {
			return true
		}
		seq = old.Seq
		return false
	})
}

func (e *Entity) has(key string) bool {
	_, found := e.env.W.Get(key)
	return found
}

func (e *Entity) snapshotKey(seq journal.Seq) string {
	return e.env.W.Partition().Snapshot(e.tail.Stream, uint64(seq))
}

func (e *Entity) forget(unwanted func(journal.Snapshot) bool) {
	for s := range journal.Snapshots(e.env.W, e.tail.Stream) {
		if unwanted(s) {
			e.env.W.Delete(e.snapshotKey(s.Seq))
		}
	}
}

// refresh deletes the snapshots that do not fit the definition. Loading makes a new one due, if the stream needs one.
func (e *Entity) refresh() error {
	e.forget(func(s journal.Snapshot) bool {
		return !s.Anchor && (e.def == nil || !e.def.Fits(e.env.App.Context, s.Snapshot))
	})
	if e.def == nil {
		return nil
	}
	return e.load()
}

// truncate removes some of the events before a sequence, and reports whether any are left. It first makes sure that
// an entity's state can do without them.
func (e *Entity) truncate(before journal.Seq) (more bool, err error) {
	w, s := e.env.W, e.tail.Stream
	head := journal.Load[storepb.Head](w, w.Partition().Head(s))
	switch {
	case head == nil:
		return false, fault.NotFound.Errorf("stream %q has no events", s)
	case head.Hold.GetRepair() != 0:
		return false, fault.TryAgain.Errorf("%s is at work on stream %q: try again when it is done", mend.Name(head.Hold.Repair), s)
	case before > e.tail.Seq:
		return false, fault.Invalid.Errorf("stream %q is at sequence %d, and keeps its last event: truncate before that one at most", s, e.tail.Seq)
	case uint64(before) <= head.Base+1:
		return false, nil
	}
	if err := mend.CheckFolded(e.env, s, before); err != nil {
		return false, err
	}
	if err := e.anchor(before); err != nil {
		return false, err
	}
	done := w.Truncate(s, head, before, mend.SliceRows, e.env.Losing(false))
	if w.Put(w.Partition().Head(s), head); done {
		e.forget(func(old journal.Snapshot) bool { return old.Seq < before-1 })
	}
	return !done, nil
}

// anchor stores the state before a sequence for good, unless the event there is an origin. It takes in the later
// corrections of those events, which will have nothing left to correct.
func (e *Entity) anchor(before journal.Seq) error {
	if e.def == nil {
		return nil
	}
	w, key := e.env.W, e.snapshotKey(before-1)
	if s := journal.Load[storepb.Snapshot](w, key); s.GetAnchor() && e.def.Fits(e.env.App.Context, s) {
		return nil
	}
	for r := range journal.Records(w, e.tail.Stream, before, journal.Ascending) {
		if e.def.IsOrigin(e.env.App.Context.Bind(r.Encoded)) && !e.has(w.Partition().Amendment(r.Stream, uint64(before))) {
			return nil
		}
		break
	}
	l, err := e.def.LoadAmended(context.Background(), e.env.App.Reader(w), e.tail.Stream.ID, before-1, machine.Latest)
	if err != nil {
		return err
	}
	s, err := e.def.Snapshot(&e.env.App.Host, &l)
	if err != nil {
		return fault.Conflict.Errorf("stream %q cannot be truncated, since no snapshot could stand in for its events: %w", e.tail.Stream, err)
	}
	s.Anchor = true
	w.Put(key, s)
	return nil
}
