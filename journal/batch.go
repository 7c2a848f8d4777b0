package journal

import (
	"github.com/tidwall/btree"

	"github.com/baton/baton/journal/keys"
)

// Batch is puts and deletes under one partition's prefix. They are stored together or not at all.
// Only the last write to a key is kept, and keys reach Pebble in order.
type Batch struct {
	Partition keys.Partition

	changes btree.Map[string, change]
	size    int
}

type change struct {
	value   []byte
	deleted bool
	fresh   bool // The key had no row before this batch.
}

// Empty reports whether the batch writes nothing.
func (b *Batch) Empty() bool { return b.changes.Len() == 0 }

// Size returns how many bytes have been written to the batch.
func (b *Batch) Size() int { return b.size }

// Put sets a row. The batch keeps value.
func (b *Batch) Put(key string, value []byte) { b.put(key, value, false) }

func (b *Batch) put(key string, value []byte, fresh bool) {
	b.size += len(key) + len(value)
	if old, replaced := b.changes.Set(key, change{value: value, fresh: fresh}); replaced && old.fresh != fresh {
		b.changes.Set(key, change{value: value, fresh: old.fresh})
	}
}

// Delete removes a row.
func (b *Batch) Delete(key string) {
	b.size += len(key)
	if old, _ := b.changes.Set(key, change{deleted: true}); old.fresh {
		b.changes.Delete(key)
	}
}

// Each calls do for each write, in the order of the keys.
func (b *Batch) Each(do func(key string, value []byte, deleted bool)) {
	b.changes.Scan(func(key string, c change) bool {
		do(key, c.value, c.deleted)
		return true
	})
}

// first returns the first key of a range that the batch writes.
func (b *Batch) first(r keys.Range, order Order) (key string, found bool) {
	if order == Ascending {
		b.changes.Ascend(r.Lo, func(k string, _ change) bool {
			key, found = k, k < r.Hi
			return false
		})
	} else {
		b.changes.Descend(r.Hi, func(k string, _ change) bool {
			key, found = k, k >= r.Lo && k < r.Hi
			return k == r.Hi
		})
	}
	return key, found
}
