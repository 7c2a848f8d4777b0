package transfer

import (
	"cmp"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// adaptHead also truncates the stream, as the old store has.
func (b *builder) adaptHead(w *journal.Writer, s journal.Stream, r *row) (keep bool, _ error) {
	rewritten := b.scope.covers(s.Name) || b.job.BooksClosed > 0 && b.books[s.Name] != nil
	if r.deleted || len(r.value) == 0 && (!r.again || !rewritten) {
		return !b.scope.covers(s.Name), nil // After a transform, append has written the head, or the stream is gone.
	}
	head, err := decode[storepb.Head](*r)
	if err != nil {
		return false, err
	}
	if head.Base > 0 || rewritten {
		old := journal.Load[storepb.Head](w, r.key)
		if err := b.rebase(s, head, old.GetBase()); err != nil || old == nil && head.SizeVT() == 0 {
			return false, err
		}
	} else if len(b.job.Renumbered) == 0 {
		return true, nil
	}
	for _, p := range head.Pending {
		b.relink(&p.Correlation)
	}
	r.value, err = head.MarshalVT()
	return true, err
}

// rebase gives a head the new store's sequences, and removes the records up to its base.
func (b *builder) rebase(s journal.Stream, head *storepb.Head, from uint64) error {
	if hold := head.Hold; hold.GetExpired() > 0 {
		hold.Expired = b.address(s, hold.Expired).First
	}
	base, err := b.boundary(s, head.Base, from)
	if head.Base = max(base, from); err == nil && base > from {
		b.truncate(s, from, base)
	}
	return err
}

// boundary returns the new sequence up to which a stream has what it had up to an old one.
// The new store has removed its records up to a base already.
func (b *builder) boundary(s journal.Stream, seq, base uint64) (uint64, error) {
	if seq == 0 || !b.renumbered(s) {
		return seq, nil
	}
	all, at := work(renumberedRows).stream(s).under(), seq
	tangled := b.tangled(s)
	for key, next := range journal.Rows[storepb.Renumbered](b.work, all.After(renumberedKey(s, seq)), journal.Ascending) {
		// A record with no row has kept its sequence, or the old store had removed it before the copy came by.
		if adjacent := keys.LastNumber(key) == seq+1; turn.Stream(next.Stream) != s {
			tangled = tangled || adjacent
		} else if adjacent || next.First <= seq {
			at = next.First - 1
		}
		break
	}
	if tangled && at != base {
		return 0, refusal{fault.Conflict.Errorf("the stream %q is truncated, and the transform moves events into it or out of it: "+
			"leave such a stream's events where they are", s)}
	}
	return at, nil
}

// adaptSnapshot keeps of a rewritten stream's snapshots only those that the new events cannot make again.
func (b *builder) adaptSnapshot(w *journal.Writer, s journal.Stream, r *row) (keep bool, _ error) {
	if !b.scope.covers(s.Name) && b.job.BooksClosed == 0 {
		return true, nil
	}
	p, seq := w.Partition(), keys.LastNumber(r.key)
	base := journal.Load[storepb.Head](w, p.Head(s)).GetBase()
	if !b.scope.covers(s.Name) {
		return r.deleted || seq >= base, nil
	}
	snapshot, err := decode[storepb.Snapshot](*r)
	if !snapshot.Anchor || err != nil {
		return false, err
	}
	if seq, err = b.boundary(s, seq, base); err != nil || seq < base {
		return false, err
	}
	if err := b.summaries.check(s, anchorRemedy); err != nil {
		return false, err
	}
	r.key = p.Snapshot(s, seq)
	for range w.Scan(p.Turns(s).From(p.Turn(s, seq)), journal.Ascending) {
		return true, nil
	}
	return false, cmp.Or(w.Err(), error(refusal{fault.Conflict.Errorf("the transform drops every event that the truncated stream %q has left: keep its last one", s)}))
}
