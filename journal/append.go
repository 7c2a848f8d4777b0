package journal

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
)

// Tail is the end of a stream. The stream's one writer keeps it between turns.
type Tail struct {
	Stream Stream
	Seq    Seq
	Time   int64
	// Hold and Queued are what the head said when the tail was found: of repairs, and whether messages wait in the inbox.
	Hold   *storepb.Hold
	Queued bool

	headed      bool
	correlation string // The last turn's, if it is known.
}

// TailOf finds the end of a stream.
func TailOf(v View, s Stream) *Tail {
	head := Load[storepb.Head](v, v.Partition().Head(s))
	if head == nil {
		return &Tail{Stream: s}
	}
	t := TailFromHead(s, head)
	if t.Seq == 0 {
		t.Seq = Seq(head.Base)
		for last := range Turns(v, s, 0, Descending) {
			t.Seq, t.Time, t.correlation = last.Last, last.Time, last.Correlation
			break
		}
	}
	return t
}

// TailFromHead returns the end of a stream whose writer stores the sequence in the head, with each turn.
func TailFromHead(s Stream, head *storepb.Head) *Tail {
	return &Tail{Stream: s, Seq: Seq(head.Seq), Time: head.Time, Hold: head.Hold, Queued: head.InboxRows > 0, headed: true}
}

// Expect returns ErrWrongSeq unless the stream is at seq.
func (t *Tail) Expect(seq Seq) error {
	if t.Seq != seq {
		return fault.WrongSeq.Errorf("stream %q is at sequence %d, not %d: read it again", t.Stream, t.Seq, seq)
	}
	return nil
}

// AppendAt is Append if the stream is at the expected sequence. Otherwise it writes nothing.
func (w *Writer) AppendAt(t *Tail, expected Seq, turn *storepb.Turn) (Turn, error) {
	if err := t.Expect(expected); err != nil {
		return Turn{}, err
	}
	return w.Append(t, turn), nil
}

// Append adds a turn of one or more records to a stream and to the feed. It sets the turn's position,
// keeps its time from going back, and begins a new correlation if the turn has none.
func (w *Writer) Append(t *Tail, turn *storepb.Turn) Turn {
	p, n := w.Partition(), uint64(len(turn.Records))
	if !t.headed {
		w.Insert(p.Head(t.Stream), nil)
		t.headed = true
	}
	// A correlation ID that is a record's own address needs no mark to be found.
	if turn.Correlation == "" {
		turn.Correlation = MessageID(t.Stream, t.Seq+1)
	} else if turn.Correlation != t.correlation {
		w.Insert(p.Correlated(turn.Correlation, t.Stream, uint64(t.Seq+1)), nil)
	}
	if t.Seq > 0 {
		turn.Time = max(turn.Time, t.Time)
	}
	w.position += n
	turn.Position = w.position
	t.Seq, t.Time, t.correlation = t.Seq+Seq(n), turn.Time, turn.Correlation
	w.Insert(p.Turn(t.Stream, uint64(t.Seq)), turn)
	w.addToFeed(t, uint32(n))
	return Turn{turn, t.Stream, int(p), t.Seq}
}

func (w *Writer) addToFeed(t *Tail, records uint32) {
	n := len(w.feed.Entries)
	if w.feed.Entries = slices.Grow(w.feed.Entries, 1)[:n+1]; w.feed.Entries[n] == nil { // Otherwise an earlier batch has left one.
		w.feed.Entries[n] = &storepb.Feed_Entry{}
	}
	entry := w.feed.Entries[n]
	entry.Name, entry.Id, entry.Seq, entry.Records = "", "", uint64(t.Seq), records
	if t.Stream.Name != w.lastFed.Name {
		entry.Name = t.Stream.Name
	}
	if t.Stream.ID != w.lastFed.ID {
		entry.Id = t.Stream.ID
	}
	w.lastFed = t.Stream
}

// Position returns that of the last record that has been appended.
func (w *Writer) Position() uint64 { return w.position }

// Remove deletes a turn. The caller moves the stream's base past it.
func (w *Writer) Remove(t Turn) {
	w.Delete(w.Partition().Turn(t.Stream, uint64(t.Last)))
	w.Delete(w.Partition().Correlated(t.Correlation, t.Stream, uint64(t.First())))
}
