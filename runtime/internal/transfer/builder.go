package transfer

import (
	"strings"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
	"github.com/baton/baton/runtime/internal/turn"
)

// builder puts the rows of an old store into the target.
type builder struct {
	*target
	tables *table.Set
	// verbatim is set if every row keeps its key and its value.
	verbatim bool
	// scope is nil unless there is a transform.
	scope       *scope
	summaries   summaries
	rememberFor time.Duration
	projections
	// books has the entities whose books the copy closes.
	books map[string]*machine.Entity

	// tail is that of the stream that was last written.
	tail *journal.Tail
	key  []table.Part
	// relinked is the ID that was last looked up. An instance's turns mostly share one.
	relinked struct{ old, new string }
}

func newBuilder(t *target, transformed *scope, rememberFor time.Duration) *builder {
	return &builder{
		target: t, tables: table.NewSet(), scope: transformed, rememberFor: rememberFor,
		verbatim: transformed == nil && len(t.parts) == len(t.job.Sources),
	}
}

// scope knows which streams a transform is for: those of entities and publishers.
type scope struct{ families map[string]bool }

func (s *scope) learn(home journal.View) {
	s.families = map[string]bool{}
	for _, f := range journal.Load[storepb.Document](home, keys.Document("")).GetCatalog().GetFamilies() {
		s.families[f.Name] = true
	}
}

func (s *scope) covers(name string) bool {
	return s != nil && !s.families[name] && !strings.HasPrefix(name, turn.InternalPrefix)
}

// delivered reports whether a turn may come before all that the subscriptions were owed when the job began.
func (b *builder) delivered(t journal.Turn) bool {
	return b.job.Round > 0 || t.Position <= b.job.Sources[t.Partition].Delivered
}

// keep takes a turn when there is no transform.
func (b *builder) keep(t journal.Turn) {
	b.job.RecordsRead += int64(len(t.Records))
	if !b.delivered(t) {
		b.stage(t, unchanged(t))
		return
	}
	b.append(t.Stream, t.First(), t.Turn)
}

// unchanged returns the piece that is a whole turn, at its own sequences.
func unchanged(t journal.Turn) *storepb.Staged {
	s := turn.Address(t.Stream)
	return &storepb.Staged{Turn: t.Turn, To: s, From: s, First: uint64(t.First()), Fixed: true}
}

// stage keeps a piece of a turn until drain. Its key orders the pieces of several streams that become one.
func (b *builder) stage(of journal.Turn, piece *storepb.Staged) {
	var owed uint64
	if piece.Delivered = b.delivered(of); piece.Delivered {
		b.job.StagedDelivered++
	} else {
		b.job.StagedRest++
		owed = 1
	}
	key := work(stagedRows).number(b.job.Round).stream(turn.Stream(piece.To)).number(owed).number(uint64(of.Time) ^ 1<<63)
	b.work.Put(string(key.stream(of.Stream).number(piece.First)), piece)
}

// append writes a turn from a sequence on or, with zero, at the end of its stream.
func (b *builder) append(s journal.Stream, first journal.Seq, t *storepb.Turn) {
	w := b.of(s.ID)
	switch {
	case b.tail != nil && b.tail.Stream == s:
	case b.scope.covers(s.Name):
		b.tail = journal.TailOf(w, s)
	default: // Its head comes as a row.
		b.tail = journal.TailFromHead(s, &storepb.Head{Time: t.Time})
	}
	if first > 0 {
		b.tail.Seq = first - 1
	}
	if t.Correlation == journal.MessageID(s, b.tail.Seq+1) {
		t.Correlation = "" // So it needs no mark.
	}
	w.Append(b.tail, t)
	b.job.RecordsWritten += int64(len(t.Records))
}

// truncate removes a stream's records from one base up to the next. The stream may have a gap among them,
// where the old store had removed some before the scan came by.
func (b *builder) truncate(s journal.Stream, from, base uint64) {
	w := b.of(s.ID)
	p := w.Partition()
	for key, stored := range journal.Rows[storepb.Turn](w, p.Turns(s).After(p.Turn(s, from)), journal.Ascending) {
		t := journal.Turn{Turn: stored, Stream: s, Last: journal.Seq(keys.LastNumber(key))}
		if uint64(t.First()) <= base {
			if w.Remove(t); uint64(t.Last) <= base {
				continue
			}
			t.Records = t.Records[base+1-uint64(t.First()):]
			w.Put(key, t.Turn)
		}
		w.Put(p.Correlated(t.Correlation, s, uint64(t.First())), nil) // The turn that had the mark may be gone.
		break
	}
	deleteAll(w, p.Snapshots(s).Before(p.Snapshot(s, base)))
	b.tail = nil
}

func deleteAll(w *journal.Writer, r keys.Range) {
	for key := range w.Scan(r, journal.Ascending) {
		w.Delete(key)
	}
}
