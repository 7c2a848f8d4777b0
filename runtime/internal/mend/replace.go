package mend

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
)

// sliceBytes is about what one step writes, so that other streams get their turns.
const sliceBytes = 256 << 10

// hold keeps other repairs and truncation from the stream. A later attempt begins afresh.
func (t *stream) hold(check func() error, locked bool) error {
	switch {
	case t.work == nil:
		if err := check(); err != nil {
			return err
		}
	case t.work.Phase != storepb.Work_HELD || t.work.Attempt > t.step.Fence:
		return ErrFenced
	case t.work.Attempt == t.step.Fence:
		return nil
	}
	t.work = &storepb.Work{Attempt: t.step.Fence}
	t.seize(locked)
	return nil
}

func (t *stream) stage() {
	w := t.env.W
	for i, copies := range t.step.Turns {
		if t.step.Staged+uint64(i) == t.work.Staged {
			w.Put(w.Partition().Staged(t.id, t.work.Attempt, t.work.Staged), copies)
			t.work.Staged, t.work.Events = t.work.Staged+1, t.work.Events+uint64(len(copies.Records))
		}
	}
	if t.step.Snapshot != nil {
		t.work.Snapshot = t.step.Snapshot
	}
}

// write moves some staged turns into the locked stream, where reads do not show them yet. With the last it switches.
func (t *stream) write() error {
	w, p := t.env.W, t.env.W.Partition()
	rest := keys.Range{Lo: p.Staged(t.id, t.work.Attempt, t.work.Written), Hi: p.Staged(t.id, t.work.Attempt, t.work.Staged)}
	if t.work.Marker == 0 {
		if err := t.mark(journal.Load[storepb.Turn](w, rest.Lo)); err != nil {
			return err
		}
	}
	began := w.Size()
	for key, copies := range journal.Rows[storepb.Turn](w, rest, journal.Ascending) {
		if t.more = w.Size()-began >= sliceBytes; t.more {
			return nil
		}
		copies.Copied = true
		w.Append(t.Tail, copies)
		w.Delete(key)
		t.work.Written++
	}
	t.switchOver()
	return nil
}

// mark appends the StreamRewritten. Copies keep their times, so the stream's time begins again at the first one's.
func (t *stream) mark(first *storepb.Turn) error {
	marker := t.Seq + 1
	record, err := t.record(repair.StreamRewritten{From: Streams(t.step.Streams), Through: marker + journal.Seq(t.work.Events)})
	if err != nil {
		return err
	}
	if t.Time = t.env.TimeFor(t.Tail); first != nil {
		t.Time = first.Time
	}
	t.env.W.Append(t.Tail, &storepb.Turn{Records: []*storepb.Record{record}, Time: t.Time, Correlation: Name(t.id.Repair), Copied: true})
	t.work.Marker = uint64(marker)
	t.setRewriting(&storepb.Amendment{Marker: t.work.Marker, Hidden: true})
	return nil
}

// switchOver makes the copies the stream's history, for reads, snapshots and commands at once.
func (t *stream) switchOver() {
	t.setRewriting(&storepb.Amendment{Marker: t.work.Marker, Switched: true})
	forgetSnapshots(t.env.W, t.Stream, t.Seq)
	if t.work.Snapshot != nil {
		t.env.W.Put(t.env.W.Partition().Snapshot(t.Stream, uint64(t.Seq)), t.work.Snapshot)
	}
	t.work.Phase, t.work.Snapshot, t.Head.Hold.Locked = storepb.Work_SWITCHED, nil, false
}

func (t *stream) invalidate() error {
	record, err := t.record(Invalidation(t.Stream, t.step.Streams))
	if err != nil {
		return err
	}
	t.append(false, record)
	t.env.W.Put(t.env.W.Partition().Invalidated(t.Stream), nil)
	forgetSnapshots(t.env.W, t.Stream, t.Seq)
	hold := t.Head.Hold
	t.work.Phase, hold.Locked, hold.Invalidated, hold.Heirs = storepb.Work_SWITCHED, false, true, t.step.Streams
	return nil
}

// forgetSnapshots deletes those before a sequence.
func forgetSnapshots(w *journal.Writer, s journal.Stream, before journal.Seq) {
	for key := range w.Scan(w.Partition().Snapshots(s).Before(w.Partition().Snapshot(s, uint64(before))), journal.Ascending) {
		w.Delete(key)
	}
}
