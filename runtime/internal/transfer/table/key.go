package table

import (
	"encoding/binary"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
)

// Kind is how a field of a key is stored.
type Kind uint8

// The kinds. Rest is text that ends the key, with no length.
const (
	Text Kind = iota
	Rest
	Number
	Time
	Small
)

// Field is one field of a table's keys. One named "id" decides the partition of a row that Follows.
type Field struct {
	Name string
	Kind Kind
}

// Part is the value of a field. A time is in Number as an int64.
type Part struct {
	Text   string
	Number uint64
}

// Key is a key taken apart.
type Key struct {
	*Table
	Partition keys.Partition
	Parts     []Part
}

// Parse takes one of the table's keys apart. It reuses the memory of parts.
func (t *Table) Parse(key string, parts []Part) (Key, error) {
	k, rest := Key{t, keys.Partition(key[0]), parts[:0]}, key[2:]
	for _, f := range t.Fields {
		part, size := f.Kind.read(rest)
		if size > len(rest) {
			return k, fault.Corrupt.Errorf("the key %q is too short for its table", key)
		}
		k.Parts, rest = append(k.Parts, part), rest[size:]
	}
	if rest != "" {
		return k, fault.Corrupt.Errorf("the key %q is too long for its table", key)
	}
	return k, nil
}

// read returns the field that starts a text, and its size, which is above the text's if that is too short.
func (k Kind) read(s string) (Part, int) {
	switch {
	case k == Rest:
		return Part{Text: s}, len(s)
	case k == Small && s != "":
		return Part{Number: uint64(s[0])}, 1
	case k == Number && len(s) >= 8:
		return Part{Number: keys.LastNumber(s[:8])}, 8
	case k == Time && len(s) >= 8:
		return Part{Number: keys.LastNumber(s[:8]) ^ 1<<63}, 8
	case k == Text:
		if n, size := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen64)])); size > 0 && n <= uint64(len(s)-size) {
			return Part{Text: s[size : size+int(n)]}, size + int(n)
		}
	}
	return Part{}, len(s) + 1
}

// String returns the key as it is stored.
func (k Key) String() string {
	b := append(make([]byte, 0, 96), byte(k.Partition), k.Letter)
	for i, f := range k.Fields {
		switch part := k.Parts[i]; f.Kind {
		case Text:
			b = append(binary.AppendUvarint(b, uint64(len(part.Text))), part.Text...)
		case Rest:
			b = append(b, part.Text...)
		case Number:
			b = binary.BigEndian.AppendUint64(b, part.Number)
		case Time:
			b = binary.BigEndian.AppendUint64(b, part.Number^1<<63)
		case Small:
			b = append(b, byte(part.Number))
		}
	}
	return string(b)
}

// Get returns a field, or the zero Part if the table has none of that name.
func (k Key) Get(name string) Part {
	for i, f := range k.Fields {
		if f.Name == name {
			return k.Parts[i]
		}
	}
	return Part{}
}

// Stream returns the stream that the key names.
func (k Key) Stream() keys.Stream {
	return keys.Stream{Name: k.Get("stream").Text, ID: k.Get("id").Text}
}

// Chore reports whether the row is a partition's own housekeeping, whose ID names no stream.
func (k Key) Chore() bool { return (k.Letter == 'd' || k.Letter == 'k') && k.Get("stream").Text == "" }

// Home returns the partition that the key's ID puts it in, if it has one that does.
func (k Key) Home(partitions int) (_ keys.Partition, ok bool) {
	id := k.Get("id").Text
	return keys.PartitionOf(id, partitions), id != "" && !k.Chore()
}
