package transfer

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// drain numbers and writes the round's staged turns, and begins the next round. It goes on where an earlier run
// stopped. Every record has its number before the first is written, since a turn may name its cause in any stream.
func (b *builder) drain() error {
	j := b.job
	for _, step := range []struct {
		stage  storepb.CopyJob_Stage
		needed bool
		take   func(*storepb.Staged) error
		done   func()
	}{
		{storepb.CopyJob_NUMBERING, b.scope != nil && j.StagedDelivered+j.StagedRest > 0, b.number, func() { j.Numbering = nil }},
		{storepb.CopyJob_WRITING_DELIVERED, j.StagedDelivered > 0, b.writer(true), b.markDelivered},
		{storepb.CopyJob_WRITING_REST, j.StagedRest > 0, b.writer(false), func() { b.mark((*storepb.CopyJob_Source).GetReached) }},
	} {
		if j.Stage > step.stage {
			continue
		}
		if j.Stage = step.stage; step.needed {
			if err := b.eachStaged(step.take); err != nil {
				return err
			}
		}
		step.done()
		j.NextStaged = nil
	}
	round, large := work(stagedRows).number(j.Round).under(), j.StagedDelivered+j.StagedRest > manyStaged
	j.Round, j.Stage, j.StagedDelivered, j.StagedRest = j.Round+1, storepb.CopyJob_STAGING, 0, 0
	if !large {
		return nil
	} else if err := b.sync(); err != nil {
		return err
	}
	return b.store.DeleteRange(round)
}

// manyStaged is how many pieces make it worth deleting a round's at once. Each deleted range slows later reads.
const manyStaged = 100_000

func (b *builder) eachStaged(take func(*storepb.Staged) error) error {
	return b.scan(func(v journal.View) error {
		round := work(stagedRows).number(b.job.Round).under()
		for key, piece := range journal.Rows[storepb.Staged](v, rest(round, b.job.NextStaged), journal.Ascending) {
			if err := take(piece); err != nil {
				return err
			} else if err := b.spill(&b.job.NextStaged, key); err != nil {
				return err
			}
		}
		return nil
	})
}

// number records where the piece's records will be, if that is not where they were.
func (b *builder) number(piece *storepb.Staged) error {
	j, to, from := b.job, turn.Stream(piece.To), turn.Stream(piece.From)
	if piece.Fixed {
		return nil
	}
	w := b.of(to.ID)
	if turn.Stream(j.Numbering) != to {
		j.Numbering, j.Numbered = piece.To, uint64(journal.TailOf(w, to).Seq)
	}
	if from != to {
		b.renumber(to, 0, &storepb.Renumbered{})
	} else if j.Numbered == 0 && piece.First > 1 && b.lookUp(from, piece.First-1) == nil && !b.tangled(from) {
		j.Numbered = piece.First - 1
		w.Put(w.Partition().Head(to), &storepb.Head{Base: j.Numbered})
	}
	if err := b.noteMove(piece); err != nil {
		return err
	}
	first, spans := j.Numbered+1, piece.Spans
	if from == to && len(spans) == 0 && !piece.Parted && first != piece.First {
		for i := range uint32(len(piece.Turn.Records)) {
			spans = append(spans, &storepb.Staged_Span{Seq: piece.First + uint64(i), Index: i, Count: 1})
		}
	}
	for _, s := range spans {
		if at := first + uint64(s.Index); from != to || at != s.Seq || s.Count != 1 {
			b.renumber(from, s.Seq, &storepb.Renumbered{Stream: piece.To, First: at, Count: s.Count})
		}
	}
	j.Numbered += uint64(len(piece.Turn.Records))
	return nil
}

// writer returns the function that writes either the pieces that the subscriptions have had, or the others.
func (b *builder) writer(delivered bool) func(*storepb.Staged) error {
	return func(piece *storepb.Staged) error {
		t, to := piece.Turn, turn.Stream(piece.To)
		if piece.Delivered != delivered || len(t.Records) == 0 {
			return nil
		}
		if beginsCorrelation(piece) {
			t.Correlation = "" // append gives it the turn's new address, which saves looking that up.
		}
		b.relink(&t.Correlation, &t.Causation)
		if piece.Fixed {
			b.append(to, journal.Seq(piece.First), t)
			return nil
		}
		err := b.relinkRewrite(to, t)
		b.append(to, 0, t)
		return err
	}
}

// beginsCorrelation reports whether a piece's correlation ID is that of the event which its first record comes from.
func beginsCorrelation(p *storepb.Staged) bool {
	from := turn.Stream(p.From)
	heir := from == turn.Stream(p.To)
	if len(p.Spans) > 0 {
		heir = p.Spans[0].Seq == p.First && p.Spans[0].Count > 0 && p.Spans[0].Index == 0
	}
	return heir && p.Turn.Correlation == journal.MessageID(from, journal.Seq(p.First))
}

func (b *builder) markDelivered() {
	if b.job.Round == 0 {
		b.mark((*storepb.CopyJob_Source).GetDelivered)
	}
}

// mark records that the new feeds now hold the old ones up to some positions.
func (b *builder) mark(position func(*storepb.CopyJob_Source) uint64) {
	l := &storepb.Landmark{}
	for _, s := range b.job.Sources {
		l.Old = append(l.Old, position(s))
	}
	for _, w := range b.parts {
		l.New = append(l.New, w.Position())
	}
	b.job.Landmarks++
	b.work.Put(string(work(landmarkRows).number(b.job.Landmarks)), l)
}
