package journal

import (
	"bytes"
	"errors"
	"iter"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
)

// reader is a View of what Pebble holds.
type reader struct {
	from      pebble.Reader
	partition keys.Partition
	err       error
}

func (r *reader) Partition() keys.Partition { return r.partition }
func (r *reader) Err() error                { return r.err }

func (r *reader) Fail(err error) {
	if r.err == nil && err != nil {
		r.err = classify(err)
	}
}

func classify(err error) error {
	if pebble.IsCorruptionError(err) {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fault.Corrupt.Errorf("the store is damaged (%s): restore a backup", cause)
	}
	return err
}

func (r *reader) Get(key string) ([]byte, bool) {
	value, closer, err := r.from.Get([]byte(key))
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			r.Fail(err)
		}
		return nil, false
	}
	value = bytes.Clone(value)
	r.Fail(closer.Close())
	return value, true
}

func (r *reader) Scan(span keys.Range, order Order) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var it *pebble.Iterator
		defer r.release(&it)
		r.scan(&it, span, order, yield)
	}
}

// scan uses an iterator, or if that is nil, makes one for the caller to release.
func (r *reader) scan(with **pebble.Iterator, span keys.Range, order Order, yield func(string, []byte) bool) {
	if span.Lo >= span.Hi {
		return
	}
	// Pebble's own checks, which run with the race detector, panic on a bound that is empty and not nil.
	it, lo, hi := *with, append([]byte(nil), span.Lo...), []byte(span.Hi)
	if it != nil {
		it.SetBounds(lo, hi)
	} else {
		var err error
		if it, err = r.from.NewIter(&pebble.IterOptions{LowerBound: lo, UpperBound: hi}); err != nil {
			r.Fail(err)
			return
		}
		*with = it
	}
	first, next := (*pebble.Iterator).First, (*pebble.Iterator).Next
	if order == Descending {
		first, next = (*pebble.Iterator).Last, (*pebble.Iterator).Prev
	}
	for ok := first(it); ok; ok = next(it) {
		value, err := it.ValueAndErr()
		if r.Fail(err); err != nil || !yield(string(it.Key()), value) {
			return
		}
	}
	r.Fail(it.Error())
}

func (r *reader) release(it **pebble.Iterator) {
	if *it != nil {
		r.Fail((*it).Close())
		*it = nil
	}
}
