package journal

import (
	"cmp"
	"iter"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// Writer gathers one partition's writes into batches. It is for one goroutine, and a partition has one.
//
// As a View it sees its own writes, stored or not. Nothing read from it may be revealed until
// the batch that is open at that moment is durable.
type Writer struct {
	reader
	open   *Batch
	sealed *Batch // On its way to the store, or nil.
	spare  *Batch // The next open one, or nil.

	lookups  lookups
	position uint64
	feed     storepb.Feed
	lastFed  Stream
}

// Value is a pointer to a stored type.
type Value interface {
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
}

// Raw is a value that is encoded already.
type Raw []byte

// SizeVT implements Value.
func (r Raw) SizeVT() int { return len(r) }

// MarshalToSizedBufferVT implements Value.
func (r Raw) MarshalToSizedBufferVT(to []byte) (int, error) { return copy(to, r), nil }

// Writer returns the writer of a partition.
func (s *Store) Writer(p keys.Partition) *Writer {
	w := &Writer{reader: reader{from: s.db, partition: p}, open: &Batch{Partition: p}}
	w.position = FeedEnd(w)
	return w
}

// Put sets a row. A nil value is an empty one.
func (w *Writer) Put(key string, value Value) { w.open.Put(key, w.encode(value)) }

// Insert is Put for a key that has no row. Deleting it within the same batch then writes nothing at all.
func (w *Writer) Insert(key string, value Value) {
	w.open.write(change{key: key, value: w.encode(value), fresh: true})
}

// Delete removes a row.
func (w *Writer) Delete(key string) { w.open.Delete(key) }

func (w *Writer) encode(value Value) []byte {
	if value == nil {
		return nil
	}
	data := w.open.room(value.SizeVT())
	_, err := value.MarshalToSizedBufferVT(data)
	w.Fail(err)
	return data
}

// Size returns how many bytes have been written to the open batch.
func (w *Writer) Size() int { return w.open.size }

// Seal closes the open batch and returns it. The one before it must be Applied.
// If any read has failed it returns that error, since the batch may rest on that read.
func (w *Writer) Seal() (*Batch, error) {
	if len(w.feed.Entries) > 0 {
		w.Insert(w.partition.Feed(w.position), &w.feed)
		w.feed.Entries, w.lastFed = w.feed.Entries[:0], Stream{}
	}
	w.open.sort() // From here on it is only read, by this writer and by the log.
	w.sealed, w.open, w.spare = w.open, cmp.Or(w.spare, &Batch{Partition: w.partition}), nil
	return w.sealed, w.err
}

// Applied tells the writer that the sealed batch is in the store. Nothing may use that batch afterwards.
func (w *Writer) Applied() {
	if w.Rest(); w.sealed != nil {
		w.sealed, w.spare = nil, w.sealed.successor()
	}
}

// Get implements View. The value is valid until the next Applied.
func (w *Writer) Get(key string) ([]byte, bool) {
	if c := w.change(key); c != nil {
		return c.value, !c.deleted
	}
	return w.stored(key)
}

func (w *Writer) change(key string) *change {
	if c := w.open.get(key); c != nil || w.sealed == nil {
		return c
	}
	return w.sealed.get(key)
}

// Scan implements View. The caller may write while it scans, and sees those writes that lie ahead.
func (w *Writer) Scan(r keys.Range, order Order) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		rest := r
		// changesUpTo yields the unstored rows up to a stored key, and reports whether one replaces it.
		changesUpTo := func(stored string, last bool) (replaced, more bool) {
			for !replaced {
				key, ok := w.nextChange(rest, order)
				if !ok || !last && order.before(stored, key) {
					break
				}
				rest, replaced = order.Past(rest, key), !last && key == stored
				if c := w.change(key); !c.deleted && !yield(key, c.value) {
					return replaced, false
				}
			}
			return replaced, true
		}
		for key, value := range w.storedIn(r, order) {
			replaced, more := changesUpTo(key, false)
			if !more || !replaced && !yield(key, value) {
				return
			}
			rest = order.Past(rest, key)
		}
		changesUpTo("", true)
	}
}

func (w *Writer) nextChange(r keys.Range, order Order) (string, bool) {
	key, ok := w.open.first(r, order)
	if w.sealed != nil {
		if other, found := w.sealed.first(r, order); found && (!ok || order.before(other, key)) {
			return other, true
		}
	}
	return key, ok
}

func (o Order) before(a, b string) bool {
	if o == Descending {
		return a > b
	}
	return a < b
}

// Past returns what is left of a range once a scan in this order has yielded a key.
func (o Order) Past(r keys.Range, key string) keys.Range {
	if o == Descending {
		return r.Before(key)
	}
	return r.After(key)
}
