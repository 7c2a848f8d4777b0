package transfer

import (
	"cmp"
	"iter"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// startsAfresh reports whether an event is one of Baton's that replace a state. It stays in its stream.
func startsAfresh(eventType string) bool {
	return eventType == repair.InitializedType || eventType == repair.RewrittenType || eventType == repair.ExpiredType
}

func errRooted(s journal.Stream) error {
	return refusal{fault.Conflict.Errorf("the transform moves events out of %q, which is truncated, closed, rewritten or expired, "+
		"so they would give a wrong state: leave that stream's events where they are", s)}
}

// noteMove records where a stream's events go, and returns an error if they cannot leave it.
// The rewriter finds most of those sooner, but knows nothing of earlier rounds and runs.
func (b *builder) noteMove(piece *storepb.Staged) error {
	from, to := turn.Stream(piece.From), turn.Stream(piece.To)
	if from != to {
		b.work.Put(string(work(heirRows).stream(from).stream(to)), &storepb.Staged{From: piece.From, To: piece.To})
		return nil
	}
	if slices.ContainsFunc(piece.Turn.Records, func(r *storepb.Record) bool { return startsAfresh(r.Type) }) {
		b.work.Put(string(work(originRows).stream(from)), nil)
		for range b.work.Scan(work(heirRows).stream(from).under(), journal.Ascending) {
			return errRooted(from)
		}
	}
	if !piece.Parted {
		return nil
	}
	b.renumber(from, 0, &storepb.Renumbered{})
	w := b.of(from.ID)
	if _, afresh := b.work.Get(string(work(originRows).stream(from))); afresh || journal.Load[storepb.Head](w, w.Partition().Head(from)).GetBase() > 0 {
		return errRooted(from)
	}
	return nil
}

// invalidateMoved closes each stream whose events have all gone to others, so that no command starts it again.
// Only the last turn of the old store settles which those are.
func (b *builder) invalidateMoved(now int64) error {
	return b.scan(func(v journal.View) error {
		heads := make([]lookAhead, len(b.parts)) // Most of the streams have none, and the pause waits for each read.
		for from, heirs := range heirsIn(v) {
			w := b.of(from.ID)
			p, tail, head := w.Partition(), &journal.Tail{Stream: from}, &storepb.Head{}
			if heads[p].has(v, p.AllHeads(), p.Head(from)) {
				tail, head = journal.TailOf(w, from), journal.Load[storepb.Head](w, p.Head(from))
			}
			if err := cmp.Or(v.Err(), w.Err()); err != nil {
				return err
			} else if tail.Seq > 0 {
				continue
			} else if err := b.invalidate(tail, head, heirs, now); err != nil {
				return err
			}
		}
		return v.Err()
	})
}

// heirsIn yields each stream that events have left, with those that they have gone to.
func heirsIn(v journal.View) iter.Seq2[journal.Stream, []*storepb.Stream] {
	return func(yield func(journal.Stream, []*storepb.Stream) bool) {
		var from journal.Stream
		var heirs []*storepb.Stream
		for _, move := range journal.Rows[storepb.Staged](v, work(heirRows).under(), journal.Ascending) {
			if next := turn.Stream(move.From); next != from {
				if heirs != nil && !yield(from, heirs) {
					return
				}
				from, heirs = next, nil
			}
			heirs = append(heirs, move.To)
		}
		if heirs != nil {
			yield(from, heirs)
		}
	}
}

func (b *builder) invalidate(tail *journal.Tail, head *storepb.Head, heirs []*storepb.Stream, now int64) error {
	s, w := tail.Stream, b.of(tail.Stream.ID)
	event, err := messages.Encode(mend.Invalidation(s, heirs))
	if err != nil {
		return err
	}
	p := w.Partition()
	head.Hold = cmp.Or(head.Hold, &storepb.Hold{})
	head.Hold.Invalidated, head.Hold.Heirs = true, heirs
	w.Append(tail, &storepb.Turn{Records: []*storepb.Record{journal.NewRecord(storepb.Record_EVENT, event)}, Time: now})
	w.Put(p.Head(s), head)
	if w.Put(p.Invalidated(s), nil); b.full() {
		return b.save()
	}
	return nil
}
