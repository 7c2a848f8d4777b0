package journal

import (
	"slices"
	"strings"

	"github.com/baton/baton/journal/keys"
)

// Batch is puts and deletes under one partition's prefix. They are stored together or not at all.
// Only the last write to a key is kept, and keys reach Pebble in order.
type Batch struct {
	Partition keys.Partition

	changes []change
	byKey   map[string]int
	// order sorts the first changes by key. Few turns scan, so the rest are sorted in only when one does.
	order []int
	live  int
	size  int
	// values is the memory that a writer encodes small values into.
	values []byte
}

type change struct {
	key     string
	value   []byte
	deleted bool
	// fresh is set if the key had no row before this batch, so that deleting it writes nothing.
	fresh bool
}

func (c *change) void() bool { return c.deleted && c.fresh }

// Empty reports whether the batch writes nothing.
func (b *Batch) Empty() bool { return b.live == 0 }

// Size returns how many bytes have been written to the batch.
func (b *Batch) Size() int { return b.size }

// Put sets a row. The batch keeps value.
func (b *Batch) Put(key string, value []byte) { b.write(change{key: key, value: value}) }

// Delete removes a row.
func (b *Batch) Delete(key string) { b.write(change{key: key, deleted: true}) }

// maxValues bounds the memory for values that one batch hands to the next.
const maxValues = 128 << 10

// room returns the memory for a value.
func (b *Batch) room(size int) []byte {
	if size > maxValues/8 {
		return make([]byte, size)
	}
	if size > cap(b.values)-len(b.values) {
		b.values = make([]byte, 0, min(2*cap(b.values)+4*size, maxValues))
	}
	from := len(b.values)
	b.values = b.values[:from+size]
	return b.values[from : from+size : from+size]
}

func (b *Batch) write(c change) {
	b.size += len(c.key) + len(c.value)
	if old := b.get(c.key); old != nil {
		if !old.void() {
			b.live--
		}
		c.fresh = old.fresh
		*old = c
	} else {
		if b.byKey == nil {
			b.byKey = map[string]int{}
		}
		b.byKey[c.key], b.changes = len(b.changes), append(b.changes, c)
	}
	if !c.void() {
		b.live++
	}
}

func (b *Batch) get(key string) *change {
	if i, ok := b.byKey[key]; ok {
		return &b.changes[i]
	}
	return nil
}

// Each calls do for each write, in the order of the keys.
func (b *Batch) Each(do func(key string, value []byte, deleted bool)) {
	b.sort()
	for _, i := range b.order {
		if c := &b.changes[i]; !c.void() {
			do(c.key, c.value, c.deleted)
		}
	}
}

func (b *Batch) sort() {
	const fewNew = 32
	if len(b.changes)-len(b.order) > fewNew {
		for i := len(b.order); i < len(b.changes); i++ {
			b.order = append(b.order, i)
		}
		slices.SortFunc(b.order, func(i, j int) int { return strings.Compare(b.changes[i].key, b.changes[j].key) })
	}
	for i := len(b.order); i < len(b.changes); i++ {
		b.order = slices.Insert(b.order, b.search(b.changes[i].key), i)
	}
}

// search returns the place in order of the first key that is not before key.
func (b *Batch) search(key string) int {
	at, _ := slices.BinarySearchFunc(b.order, key, func(i int, key string) int { return strings.Compare(b.changes[i].key, key) })
	return at
}

// first returns the first key of a range that the batch has touched.
func (b *Batch) first(r keys.Range, order Order) (key string, found bool) {
	b.sort()
	at := b.search(r.Lo)
	if order == Descending {
		at = b.search(r.Hi) - 1
	}
	if at < 0 || at == len(b.order) {
		return "", false
	}
	key = b.changes[b.order[at]].key
	return key, r.Lo <= key && key < r.Hi
}

// successor returns an empty batch that takes over this one's memory, unless that is more than batches usually need.
func (b *Batch) successor() *Batch {
	next := &Batch{Partition: b.Partition, values: b.values[:0]}
	if cap(b.changes) <= 4096 {
		clear(b.byKey)
		clear(b.changes)
		next.changes, next.byKey, next.order = b.changes[:0], b.byKey, b.order[:0]
	}
	return next
}
