package journal

import (
	"bytes"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/journal/keys"
)

// lookups lets a run of reads share one iterator. Most ask for a stream that is new, and so for a key that no level has.
// Pebble's Get opens a file of each level anew every time, and in the last level reads a block where a bloom filter would do.
type lookups struct {
	shared bool
	iter   *pebble.Iterator
	key    []byte
	// idle is the iterator of the last scan, for the next. Loading an entity takes three.
	idle *pebble.Iterator
}

// Owner returns the writer of a partition that nothing else writes to. Its reads share their work until the next Applied or Rest.
func (s *Store) Owner(p keys.Partition) *Writer {
	w := s.Writer(p)
	w.lookups.shared = true
	return w
}

// Rest lets go of the files and the memory that reads hold. An owner calls it before it is idle for long, and before the store closes.
func (w *Writer) Rest() {
	w.release(&w.lookups.iter)
	w.release(&w.lookups.idle)
}

// storedIn yields rows as the store had them at some time since the last Applied.
func (w *Writer) storedIn(span keys.Range, order Order) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		l := &w.lookups
		it := l.idle
		l.idle = nil // A scan within this one needs its own.
		defer w.release(&it)
		if w.scan(&it, span, order, yield); l.shared {
			l.idle, it = it, l.idle
		}
	}
}

// stored returns a row as the store had it at some time since the last Applied.
func (w *Writer) stored(key string) ([]byte, bool) {
	l := &w.lookups
	if !l.shared {
		return w.reader.Get(key)
	}
	var err error
	if l.iter == nil {
		if l.iter, err = w.from.NewIter(&pebble.IterOptions{UseL6Filters: true}); err != nil {
			w.Fail(err)
			return nil, false
		}
	}
	if l.key = append(l.key[:0], key...); !l.iter.SeekPrefixGE(l.key) {
		w.Fail(l.iter.Error())
		return nil, false
	}
	value, err := l.iter.ValueAndErr()
	w.Fail(err)
	return bytes.Clone(value), err == nil
}
