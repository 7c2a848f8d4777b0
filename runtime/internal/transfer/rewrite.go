package transfer

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// rewriter runs turns through a transform, and cuts what comes of each into a piece for each stream.
type rewriter struct {
	transform *repair.Transform
	host      *machine.Host
	scope     *scope
	summaries summaries
	// counts has the tallies of events that are read, changed, dropped and moved.
	counts *storepb.CopyJob
	emit   func(of journal.Turn, piece *storepb.Staged)
	// differs, if set, is told of each event that does not stay as it is.
	differs func(event journal.Record, copies []journal.Record)

	stream  journal.Stream
	repairs repairs
	run     *repair.Run
	// rooted is set if the stream is truncated or starts afresh, and parted if events have left it.
	rooted, parted bool
	// waiting is the turn of the event that the run holds back for a merge, or nil.
	waiting *draft
}

// draft is a turn with the copies that its events have given so far.
type draft struct {
	journal.Turn
	copies []journal.Record
}

// begin starts on a stream. The one before must be flushed.
func (r *rewriter) begin(s journal.Stream, repairs repairs) {
	r.stream, r.repairs, r.run = s, repairs, r.transform.Start(r.host.Encode)
	r.rooted, r.parted = false, false
}

func (r *rewriter) take(t journal.Turn) error {
	r.counts.RecordsRead += int64(len(t.Records))
	if !r.scope.covers(t.Stream.Name) || t.Version != 0 || r.repairs.invalidated {
		r.emit(t, unchanged(t))
		return nil
	}
	d := &draft{Turn: t}
	for i := range t.Records {
		copies, err := r.copiesOf(t.Record(i))
		if err != nil {
			return refusal{err}
		}
		r.file(copies, d)
	}
	held := r.run.Held()
	if held >= t.First() {
		d, r.waiting = r.waiting, d
	} else if held == 0 && r.waiting != nil {
		if err := r.flush(); err != nil {
			return err
		}
	}
	return r.cut(d)
}

// copiesOf gives the transform an event as its corrections have left it, and keeps Baton's own events from it.
func (r *rewriter) copiesOf(event journal.Record) ([]journal.Record, error) {
	right, amended := r.repairs.amendments[event.Seq]
	if amended && right == nil {
		return nil, nil
	} else if r.rooted = r.rooted || startsAfresh(event.Type); r.rooted && r.parted {
		return nil, errRooted(event.Stream)
	}
	switch {
	case event.Type == repair.InitializedType && r.transform.TakesState(event.Stream.Name):
	case event.Type == repair.CorrectedType || event.Type == repair.CancelledType:
		return nil, nil
	case repair.IsStandard(event.Type):
		copies, err := r.run.Flush()
		if err == nil && event.Type == repair.InitializedType {
			err = r.summaries.check(event.Stream, initializedRemedy)
		}
		return append(copies, event), err
	}
	if amended {
		event.Encoded = journal.Payload(right)
	}
	event.Encoded = r.host.Context.Bind(event.Encoded)
	return r.run.Take(event)
}

// file gives each copy to the turn of its source.
func (r *rewriter) file(copies []journal.Record, current *draft) {
	for _, c := range copies {
		d := current
		if d == nil || c.Seq < d.First() {
			d = r.waiting
		}
		d.copies = append(d.copies, c)
	}
}

// flush ends the wait for an event to merge with.
func (r *rewriter) flush() error {
	d := r.waiting
	if d == nil {
		return nil
	}
	copies, err := r.run.Flush()
	r.file(copies, nil)
	r.waiting = nil
	if err != nil {
		return refusal{err}
	}
	return r.cut(d)
}

// cut emits a draft's pieces. Its own stream always gets one, which accounts for the events that are dropped.
func (r *rewriter) cut(d *draft) error {
	if d == nil {
		return nil
	}
	own := r.piece(d, d.Stream)
	pieces, rest, regular := []*storepb.Staged{own}, d.copies, true
	for i := range d.Records {
		seq, n := d.First()+journal.Seq(i), 0
		for n < len(rest) && rest[n].Seq == seq {
			n++
		}
		copies := rest[:n]
		rest, regular = rest[n:], regular && n == 1 && copies[0].Stream == d.Stream
		r.count(d, i, copies)
		heir := heirOf(d.Stream, copies)
		span := &storepb.Staged_Span{Seq: uint64(seq), Index: uint32(len(own.Turn.Records))}
		if n == 0 {
			own.Spans = append(own.Spans, span)
		}
		for _, c := range copies {
			at := slices.IndexFunc(pieces, func(p *storepb.Staged) bool { return turn.Stream(p.To) == c.Stream })
			if at < 0 {
				if err := r.checkTarget(c); err != nil {
					return refusal{err}
				} else if r.parted = true; r.rooted {
					return errRooted(d.Stream)
				}
				at, pieces, own.Parted = len(pieces), append(pieces, r.piece(d, c.Stream)), true
			}
			p := pieces[at]
			if c.Stream == heir {
				if span.Count++; span.Count == 1 {
					span.Index, p.Spans = uint32(len(p.Turn.Records)), append(p.Spans, span)
				}
			}
			p.Turn.Records = append(p.Turn.Records, journal.NewRecord(storepb.Record_EVENT, c.Encoded))
		}
	}
	if regular {
		own.Spans = nil
	}
	for _, p := range pieces {
		r.emit(d.Turn, p)
	}
	return nil
}

// heirOf returns the stream whose copy of an event takes over its ID: its own, if that gets one.
func heirOf(own journal.Stream, copies []journal.Record) journal.Stream {
	if len(copies) == 0 || slices.ContainsFunc(copies, func(c journal.Record) bool { return c.Stream == own }) {
		return own
	}
	return copies[0].Stream
}

func (r *rewriter) piece(d *draft, to journal.Stream) *storepb.Staged {
	return &storepb.Staged{
		To: turn.Address(to), From: turn.Address(d.Stream), First: uint64(d.First()),
		Turn: &storepb.Turn{Time: d.Time, Correlation: d.Correlation, Causation: d.Causation, Metadata: d.Metadata, Copied: d.Copied},
	}
}

func (r *rewriter) count(d *draft, i int, copies []journal.Record) {
	switch stored := d.Records[i]; {
	case len(copies) == 0:
		r.counts.Dropped++
	case slices.ContainsFunc(copies, func(c journal.Record) bool { return c.Stream != d.Stream }):
		r.counts.Moved++
	case len(copies) > 1 || copies[0].Type != stored.Type || !bytes.Equal(copies[0].Data, stored.Data):
		r.counts.Changed++
	default:
		return
	}
	if r.differs != nil {
		r.differs(d.Record(i), copies)
	}
}

func (r *rewriter) checkTarget(c journal.Record) error {
	err := cmp.Or(r.host.CheckID("stream's name", c.Stream.Name), r.host.CheckID("ID", c.Stream.ID))
	if err == nil && !r.scope.covers(c.Stream.Name) {
		err = fault.Invalid.Errorf("only Baton writes the streams named %q", c.Stream.Name)
	}
	if err != nil {
		return fmt.Errorf("%s sends %s to %.600q: %w", r.transform.Describe(), c.ID, c.Stream, err)
	}
	return nil
}

// takeLive takes a turn that was written after the copy began. Its events merge only with each other, so that
// nothing is held back at the cut-over.
func (r *rewriter) takeLive(t journal.Turn) error {
	r.begin(t.Stream, repairs{})
	return cmp.Or(r.take(t), r.flush())
}

// checkBase looks at what stands for the events before a stream's first turn.
func (r *rewriter) checkBase(v journal.View, first journal.Turn) error {
	s := first.Stream
	if first.First() == 1 || !r.scope.covers(s.Name) || r.repairs.invalidated {
		return nil
	}
	r.rooted = journal.Load[storepb.Head](v, v.Partition().Head(s)).GetBase() > 0
	for snapshot := range journal.Snapshots(v, s) {
		if snapshot.Anchor {
			return r.summaries.check(s, anchorRemedy)
		}
	}
	return nil
}

// history takes turns of a view, stream by stream. It calls between before each, and whole
// says whether every turn before that key has been emitted.
func (r *rewriter) history(v journal.View, turns iter.Seq2[string, journal.Turn], between func(key string, whole bool) error) error {
	marks := newRepairMarks(v)
	r.stream = journal.Stream{}
	for key, t := range turns {
		if t.Stream != r.stream {
			if err := r.flush(); err != nil {
				return err
			}
			if r.begin(t.Stream, marks.of(t.Stream)); v.Err() != nil {
				return v.Err()
			} else if err := r.checkBase(v, t); err != nil {
				return err
			}
		}
		if err := between(key, r.waiting == nil); err != nil {
			return err
		} else if err := r.take(t); err != nil {
			return err
		}
	}
	return cmp.Or(v.Err(), r.flush())
}
