package transfer

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// choresQueue is the due queue in which idempotency keys are forgotten.
const choresQueue = "chores"

// row is a row of the old store, or the news that it is gone. Taking one twice is the same as taking it once.
type row struct {
	key     string
	value   []byte
	deleted bool
	// again is set if an earlier row had the key.
	again bool
}

func (r row) write(w *journal.Writer, key string) {
	if r.deleted {
		w.Delete(key)
	} else {
		w.Put(key, journal.Raw(r.value))
	}
}

func decode[T any, P journal.Row[T]](r row) (*T, error) {
	value := new(T)
	if err := P(value).UnmarshalVT(r.value); err != nil {
		return value, fault.Corrupt.Errorf("the row %q is damaged: %w", r.key, err)
	}
	return value, nil
}

// take puts a row where it belongs. Unless the copy is verbatim, the turns that it names must be there already,
// and it leaves out the rows that append and finish make.
func (b *builder) take(r row) error {
	t, err := b.tables.Of(r.key)
	switch {
	case err != nil || !b.wants(t):
		return err
	case b.verbatim && b.job.BooksClosed == 0:
		return b.takeVerbatim(t, r)
	}
	k, err := t.Parse(r.key, b.key)
	switch b.key = k.Parts; {
	case err != nil:
		return err
	case b.verbatim && b.books[k.Stream().Name] != nil && (t.Letter == 't' || t.Letter == 'c') && (r.again || r.deleted):
		return nil // The old store has truncated a stream whose books are closed. Its head says how far.
	case b.verbatim && (b.books[k.Stream().Name] == nil || t.Letter != 'h' && t.Letter != 's'):
		return b.takeVerbatim(t, r)
	case t.Fate == table.Special:
		return b.takeSpecial(k, r)
	case k.Chore() && t.Letter == 'd':
		return b.takeChore(k, r)
	case k.Chore(): // The ID of a request between the old store's nodes.
		return nil
	}
	w := b.of(k.Get("id").Text)
	r.key = in(w, r.key)
	if keep, err := b.adapt(w, k, &r); !keep || err != nil {
		return err
	}
	r.write(w, r.key)
	return nil
}

func (b *builder) wants(t *table.Table) bool {
	if b.verbatim {
		return t.Fate != table.Local
	}
	return t.Fate == table.Follows || t.Fate == table.Special && (t.Letter != 'w' || b.whole != nil)
}

func (b *builder) takeSpecial(k table.Key, r row) error {
	switch k.Letter {
	case 'q':
		return b.takeProblem(k, r)
	case 'R':
		b.takeRepair(r)
	case 'w':
		w := b.of(k.Get("key").Text)
		r.write(w, in(w, r.key))
	default:
		return fault.Failed.Errorf("the table %s has no rule for a new partition", k.Name)
	}
	return nil
}

func (b *builder) takeVerbatim(t *table.Table, r row) error {
	r.write(b.parts[r.key[0]], r.key)
	if t.Fate == table.History && !r.deleted && !r.again {
		b.job.RecordsRead += recordsIn(r.value)
		b.job.RecordsWritten = b.job.RecordsRead
	}
	return nil
}

// recordsIn counts the records of a stored turn without decoding them.
func recordsIn(turn []byte) (n int64) {
	for len(turn) > 0 {
		field, _, size := protowire.ConsumeField(turn)
		if size < 0 {
			break
		} else if turn = turn[size:]; field == 1 {
			n++
		}
	}
	return n
}

// adapt does what a row that follows its stream needs beyond a new key, and reports whether to write it.
func (b *builder) adapt(w *journal.Writer, k table.Key, r *row) (keep bool, err error) {
	switch k.Letter {
	case 'h':
		return b.adaptHead(w, k.Stream(), r)
	case 'x':
		return true, b.tallyListing(w, k, *r)
	case 'r':
		return true, b.tallyOffer(w, k, *r)
	case 'p':
		return true, edit(b, r, func(p *storepb.Pending) { b.relink(&p.Correlation) })
	case 'i', 'd':
		return true, edit(b, r, b.relinkMessage)
	case 'k':
		return true, edit(b, r, func(first *storepb.Remembered) { b.adaptAnswer(k, first) })
	case 's':
		return b.adaptSnapshot(w, k.Stream(), r)
	case 'A': // The transform has had the events as they were amended, and has dropped the amendments.
		return !b.renumbered(k.Stream()), nil
	case 'V':
		if b.renumbered(k.Stream()) {
			return false, refusal{fault.Conflict.Errorf("the transform moves events into %q, which is invalidated", k.Stream())}
		}
	}
	return true, nil
}

type storedValue[T any] interface {
	journal.Row[T]
	journal.Value
	MarshalVT() ([]byte, error)
}

// edit changes a row's value, if any record has a new address.
func edit[T any, P storedValue[T]](b *builder, r *row, change func(*T)) error {
	if r.deleted || len(b.job.Renumbered) == 0 {
		return nil
	}
	value, err := decode[T, P](*r)
	if err == nil {
		change(value)
		r.value, err = P(value).MarshalVT()
	}
	return err
}

// adaptAnswer renumbers an idempotency key's answer. A stream that has got some of its events remembers the key too,
// since that is where a repeat will go.
func (b *builder) adaptAnswer(k table.Key, first *storepb.Remembered) {
	own := k.Stream()
	if first.Answer == nil || !b.mayBeRenumbered(own.Name) {
		return
	}
	for s, a := range b.answers(own, first.Answer) {
		w := b.of(s.ID)
		key := w.Partition().Remembered(s, k.Get("key").Text)
		if s == own {
			first.Answer = a
		} else if _, taken := w.Get(key); !taken {
			twin := first.CloneVT()
			twin.Answer = a
			w.Put(key, twin)
			forget := &storepb.Message{Kind: storepb.Message_FORGET, To: &storepb.Stream{Id: key}, Keys: [][]byte{[]byte(key)}}
			w.Put(w.Partition().Due(choresQueue, nanos.Add(a.Time, b.rememberFor), journal.Stream{ID: key}, 0), forget)
		}
	}
}

// takeChore splits a list of idempotency keys to forget among the partitions that they have gone to.
// The old partition's number keeps the lists of two partitions apart.
func (b *builder) takeChore(k table.Key, r row) error {
	m, err := decode[storepb.Message](r)
	if err != nil {
		return err
	}
	shares := map[*journal.Writer][][]byte{}
	for _, key := range m.Keys {
		t, err := b.tables.Of(string(key))
		if err != nil {
			return err
		}
		if remembered, err := t.Parse(string(key), nil); err != nil {
			return err
		} else if !remembered.Chore() {
			w := b.of(remembered.Stream().ID)
			shares[w] = append(shares[w], []byte(in(w, string(key))))
		}
	}
	m.To = &storepb.Stream{Id: string([]byte{byte(k.Partition)}) + k.Stream().ID}
	for _, w := range b.parts {
		key := w.Partition().Due(k.Get("queue").Text, int64(k.Get("at").Number), journal.Stream{ID: m.To.Id}, k.Get("number").Number)
		if m.Keys = shares[w]; len(m.Keys) > 0 {
			w.Put(key, m)
		} else if r.deleted {
			deleteIfThere(w, key)
		}
	}
	return nil
}

func deleteIfThere(w *journal.Writer, key string) {
	if _, found := w.Get(key); found {
		w.Delete(key)
	}
}

// problemNumber returns a number that no problem of another old partition gets.
func (b *builder) problemNumber(p keys.Partition, n uint64) uint64 {
	return n*uint64(len(b.job.Sources)) + uint64(p)
}

// takeProblem lists a problem where a retry can deliver its message.
func (b *builder) takeProblem(k table.Key, r row) error {
	n := b.problemNumber(k.Partition, k.Get("number").Number)
	if r.deleted {
		for _, w := range b.parts {
			deleteIfThere(w, w.Partition().Problem(n))
		}
		return nil
	}
	problem, err := decode[storepb.Problem](r)
	to := problem.Stream
	if problem.Message.GetTo() != nil {
		to = problem.Message.To
	}
	b.relinkMessage(problem.Message)
	w := b.of(to.GetId())
	w.Put(w.Partition().Problem(n), problem)
	return err
}
