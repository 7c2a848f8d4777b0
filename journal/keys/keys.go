// Package keys lays out the store's keys. It is part of the stored format, which golden tests pin.
//
// A key is a partition's number, a table's letter, and fields. Text is preceded by its length,
// so that "a" never reads "a/1". Numbers are big-endian, so that they sort.
package keys

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Format is the key of the store's format. It is outside all partitions.
const Format = "\xffformat"

// Member is the key of the name of the cluster member that has the store. Like positions, it is no part of a backup.
const Member = "\xffmember"

// Position is the key of how far the store's copy of a partition has applied the cluster's log.
func (p Partition) Position() string { return "\xffposition" + string([]byte{byte(p)}) }

// MaxPartitions is the most partitions that a store can have.
const MaxPartitions = 255

// Stream names a stream: the entity, process or publisher, and the ID within it.
type Stream struct{ Name, ID string }

// String returns "name/id".
func (s Stream) String() string { return s.Name + "/" + s.ID }

// Partition is a partition's number, and the first byte of all its keys.
type Partition uint8

// PartitionOf returns the partition of every stream with this ID. The name is left out on purpose:
// an order and the process that fulfils it share a partition, and so talk within one commit.
func PartitionOf(id string, partitions int) Partition {
	return Partition(xxhash.Sum64String(id) % uint64(partitions))
}

// Range is the keys from Lo up to, but not including, Hi.
type Range struct{ Lo, Hi string }

// Under returns the keys that start with prefix.
func Under(prefix string) Range {
	hi := []byte(prefix)
	for hi[len(hi)-1] == 0xff {
		hi = hi[:len(hi)-1]
	}
	hi[len(hi)-1]++
	return Range{prefix, string(hi)}
}

// From returns the part of r from key on.
func (r Range) From(key string) Range { return Range{max(r.Lo, key), r.Hi} }

// After returns the part of r after key.
func (r Range) After(key string) Range { return r.From(key + "\x00") }

// Before returns the part of r before key.
func (r Range) Before(key string) Range { return Range{r.Lo, min(r.Hi, key)} }

type key []byte

func (p Partition) table(letter byte) key { return append(make(key, 0, 96), byte(p), letter) }

func (k key) text(s string) key   { return append(binary.AppendUvarint(k, uint64(len(s))), s...) }
func (k key) stream(s Stream) key { return k.text(s.Name).text(s.ID) }
func (k key) number(n uint64) key { return binary.BigEndian.AppendUint64(k, n) }
func (k key) time(t int64) key    { return k.number(uint64(t) ^ 1<<63) }
func (k key) small(n uint8) key   { return append(k, n) }
func (k key) under() Range        { return Under(string(k)) }

// Fields reads the fields of a key in order. Past the end of a damaged key it gives zero values.
type Fields struct{ rest string }

// Rest returns the fields of key that follow the prefix of r, a range that Under made.
func (r Range) Rest(key string) *Fields { return &Fields{key[min(len(r.Lo), len(key)):]} }

func (f *Fields) take(n uint64) string {
	n = min(n, uint64(len(f.rest)))
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

// Text reads a text.
func (f *Fields) Text() string {
	n, size := binary.Uvarint([]byte(f.rest[:min(len(f.rest), binary.MaxVarintLen64)]))
	f.take(uint64(max(size, 0)))
	return f.take(n)
}

// Stream reads a stream.
func (f *Fields) Stream() Stream { return Stream{f.Text(), f.Text()} }

// Number reads a number.
func (f *Fields) Number() uint64 {
	var b [8]byte
	copy(b[:], f.take(8))
	return binary.BigEndian.Uint64(b[:])
}

// Time reads a time.
func (f *Fields) Time() int64 { return int64(f.Number() ^ 1<<63) }

// LastNumber returns the number that ends a key.
func LastNumber(key string) uint64 { return (&Fields{key[max(len(key)-8, 0):]}).Number() }
