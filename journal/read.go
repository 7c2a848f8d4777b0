package journal

import (
	"cmp"
	"context"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// Turns yields a stream's turns, starting with the one that holds the record at from.
// In descending order, zero starts at the last. A gap or a repeat fails the view.
func Turns(v View, s Stream, from Seq, order Order) iter.Seq[Turn] {
	return func(yield func(Turn) bool) {
		p := v.Partition()
		r := p.Turns(s)
		if order == Ascending {
			r = r.From(p.Turn(s, uint64(from)))
		} else if from > 0 {
			for key := range v.Scan(r.From(p.Turn(s, uint64(from))), Ascending) {
				r = r.Before(key + "\x00")
				break
			}
		}
		var before Turn
		for key, stored := range Rows[storepb.Turn](v, r, order) {
			t := Turn{stored, s, int(p), Seq(keys.LastNumber(key))}
			if impossible := len(t.Records) == 0 || Seq(len(t.Records)) > t.Last; impossible || before.Turn != nil && t.First() != before.Last+1 && before.First() != t.Last+1 {
				v.Fail(fault.Corrupt.Errorf("stream %q has a gap or a repeat near sequence %d", s, t.Last))
				return
			}
			if before = t; !yield(t) {
				return
			}
		}
	}
}

// Records yields a stream's records from a sequence on, that one included.
// In descending order, zero starts at the last. It leaves out the copies of a repair until all are there.
func Records(v View, s Stream, from Seq, order Order) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		hidden, asked := Seq(0), false
		for t := range Turns(v, s, from, order) {
			if t.Copied && !asked {
				hidden, asked = hiddenFrom(v, s), true
			}
			if hidden > 0 && t.Last >= hidden {
				if order == Descending && hidden > 1 {
					Records(v, s, hidden-1, order)(yield)
				}
				return
			}
			for n := range t.Records {
				i, skip := n, t.First()+Seq(n) < from
				if order == Descending {
					i, skip = len(t.Records)-1-n, from > 0 && t.Last-Seq(n) > from
				}
				if !skip && !yield(t.Record(i)) {
					return
				}
			}
		}
	}
}

// Feed yields the partition's records after a position, in the order of their commit.
// It leaves out records that have been removed.
func Feed(v View, after uint64) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, t := range FeedTurns(v, after) {
			for i := range t.GetRecords() {
				if r := t.Record(i); r.Position.Number > after && !yield(r) {
					return
				}
			}
		}
	}
}

// FeedTurns yields the partition's turns that end after a position, each with the position of its end.
// One that has been removed has no records.
func FeedTurns(v View, after uint64) iter.Seq2[uint64, Turn] {
	return func(yield func(uint64, Turn) bool) {
		p := v.Partition()
		for key, feed := range Rows[storepb.Feed](v, p.Feeds().After(p.Feed(after)), Ascending) {
			position := keys.LastNumber(key)
			for _, e := range feed.Entries {
				position -= uint64(e.Records)
			}
			var s Stream
			for _, e := range feed.Entries {
				s = Stream{Name: cmp.Or(e.Name, s.Name), ID: cmp.Or(e.Id, s.ID)}
				position += uint64(e.Records)
				if position > after && !yield(position, Turn{Load[storepb.Turn](v, p.Turn(s, e.Seq)), s, int(p), Seq(e.Seq)}) {
					return
				}
			}
		}
	}
}

// FeedEnd returns the position of the partition's last record.
func FeedEnd(v View) uint64 {
	for key := range v.Scan(v.Partition().Feeds(), Descending) {
		return keys.LastNumber(key)
	}
	return 0
}

// ReaderOf returns a Reader of the streams in one view.
func ReaderOf(v View) SnapshotReader { return viewReader{v} }

type viewReader struct{ view View }

func (r viewReader) Forward(_ context.Context, s Stream, after Seq) iter.Seq2[Record, error] {
	return r.read(s, after+1, Ascending)
}

func (r viewReader) Backward(_ context.Context, s Stream, before Seq) iter.Seq2[Record, error] {
	if before == 1 {
		return func(func(Record, error) bool) {}
	}
	return r.read(s, max(before, 1)-1, Descending)
}

func (r viewReader) read(s Stream, from Seq, order Order) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for record := range Records(r.view, s, from, order) {
			if !yield(record, nil) {
				return
			}
		}
		if err := r.view.Err(); err != nil {
			yield(Record{}, err)
		}
	}
}
