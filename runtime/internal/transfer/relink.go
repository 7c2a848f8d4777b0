package transfer

import (
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// droppedSuffix ends the ID of a record that a transform has dropped, since a later record may get its sequence.
const droppedSuffix = "#dropped"

func renumberedKey(s journal.Stream, seq uint64) string {
	return string(work(renumberedRows).stream(s).number(seq))
}

// renumber records a record's new address. Sequence zero says that the stream takes in events of others, or gives them some.
func (b *builder) renumber(s journal.Stream, seq uint64, to *storepb.Renumbered) {
	if at, found := slices.BinarySearch(b.job.Renumbered, s.Name); !found {
		b.job.Renumbered = slices.Insert(b.job.Renumbered, at, s.Name)
	}
	b.work.Put(renumberedKey(s, seq), to)
	b.relinked.old = ""
}

// tangled reports whether events have moved into a stream or out of it.
func (b *builder) tangled(s journal.Stream) bool {
	_, found := b.work.Get(renumberedKey(s, 0))
	return found
}

func (b *builder) mayBeRenumbered(name string) bool {
	_, found := slices.BinarySearch(b.job.Renumbered, name)
	return found
}

// lookUp returns a record's new address, or nil if it has kept its old one.
func (b *builder) lookUp(s journal.Stream, seq uint64) *storepb.Renumbered {
	if seq == 0 || !b.mayBeRenumbered(s.Name) {
		return nil
	}
	return journal.Load[storepb.Renumbered](b.work, renumberedKey(s, seq))
}

// address is lookUp for a caller that needs an answer either way.
func (b *builder) address(s journal.Stream, seq uint64) *storepb.Renumbered {
	if at := b.lookUp(s, seq); at != nil {
		return at
	}
	return &storepb.Renumbered{Stream: turn.Address(s), First: seq, Count: 1}
}

// renumbered reports whether a stream is not, record for record, what it was.
func (b *builder) renumbered(s journal.Stream) bool {
	if b.mayBeRenumbered(s.Name) {
		for range b.work.Scan(work(renumberedRows).stream(s).under(), journal.Ascending) {
			return true
		}
	}
	return false
}

// relink makes message IDs name the same records as before.
func (b *builder) relink(ids ...*string) {
	if len(b.job.Renumbered) == 0 {
		return
	}
	for _, id := range ids {
		if *id == "" {
			continue
		} else if *id != b.relinked.old {
			b.relinked.old, b.relinked.new = *id, b.newID(*id)
		}
		*id = b.relinked.new
	}
}

func (b *builder) newID(id string) string {
	s, seq, ok := journal.ParseMessageID(id)
	if !ok {
		return id
	}
	switch at := b.lookUp(s, uint64(seq)); {
	case at == nil:
		return id
	case at.Count == 0:
		return id + droppedSuffix
	default:
		return journal.MessageID(turn.Stream(at.Stream), journal.Seq(at.First))
	}
}

func (b *builder) relinkMessage(m *storepb.Message) {
	if m != nil {
		b.relink(&m.Correlation, &m.Causation)
	}
}

// relinkRewrite has a StreamRewritten name the new end of its copies.
func (b *builder) relinkRewrite(s journal.Stream, t *storepb.Turn) error {
	for _, r := range t.Records {
		if r.Type != repair.RewrittenType {
			continue
		}
		event, err := messages.Decode[repair.StreamRewritten](journal.Payload(r))
		if err != nil {
			return err
		}
		end := b.address(s, uint64(event.Through))
		event.Through = journal.Seq(end.First + uint64(end.Count) - 1)
		e, err := messages.Encode(event)
		if r.Data = e.Data; err != nil {
			return err
		}
	}
	return nil
}

// answers returns a remembered answer as each stream would give it that has some of its events, and as its own would.
func (b *builder) answers(s journal.Stream, a *storepb.Answer) map[journal.Stream]*storepb.Answer {
	all := map[journal.Stream]*storepb.Answer{}
	for seq := max(a.First, 1); seq <= a.Seq; seq++ {
		if at := b.address(s, seq); at.Count > 0 {
			to := turn.Stream(at.Stream)
			if all[to] == nil {
				all[to] = a.CloneVT()
				all[to].First = at.First
			}
			all[to].Seq = at.First + uint64(at.Count) - 1
		}
	}
	if all[s] == nil {
		none := a.CloneVT()
		if none.Seq = 0; a.Seq > 0 {
			if at := b.address(s, a.Seq); turn.Stream(at.Stream) == s {
				none.Seq = at.First + uint64(at.Count) - 1
			}
		}
		none.First, all[s] = none.Seq+1, none
	}
	return all
}
