package feed

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/cespare/xxhash/v2"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/subscription"
)

// A position is base64url of: the format, a hash of the store's ID, a generation, the number of partitions,
// a varint and a mark for each, and a checksum. Consumers store it, so a golden test pins it.
const (
	format      = 1
	headerBytes = 1 + 4 + 4 + 1
	maxBytes    = headerBytes + keys.MaxPartitions*(binary.MaxVarintLen64+2) + crc32.Size
)

// Cursor is a position, decoded.
type Cursor struct {
	store uint32
	// Generation is that of the named subscription that it comes from, or zero.
	Generation uint32
	// Places has one for each partition. Nil is the start.
	Places []*storepb.FeedPlace
}

// Start returns the cursor before a store's first event.
func Start(store *journal.Store) Cursor {
	return Cursor{store: uint32(xxhash.Sum64String(store.ID())), Places: make([]*storepb.FeedPlace, store.Partitions())}
}

// Position encodes the cursor.
func (c Cursor) Position() subscription.Position {
	b := append(make([]byte, 0, 128), format)
	b = append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, c.store), c.Generation), byte(len(c.Places)))
	for _, p := range c.Places {
		b = binary.BigEndian.AppendUint16(binary.AppendUvarint(b, p.GetPosition()), uint16(p.GetMark()))
	}
	return subscription.Position(base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))))
}

// Parse decodes a position of this store.
func Parse(store *journal.Store, position subscription.Position) (Cursor, error) {
	own := Start(store)
	if position == subscription.Start {
		return own, nil
	}
	switch c, ok := decode(string(position)); {
	case !ok:
		return c, fault.Invalid.Errorf("%.40q is not a position, or is not whole: keep one exactly as it was given", position)
	case len(c.Places) != len(own.Places):
		return c, fault.Conflict.Errorf("the position is from a store with %d partitions, and this one has %d: follow it from the start", len(c.Places), len(own.Places))
	case c.store != own.store:
		return c, fault.Conflict.Errorf("the position is from another store: follow this one from the start")
	default:
		return c, nil
	}
}

func decode(text string) (c Cursor, ok bool) {
	if len(text) > base64.RawURLEncoding.EncodedLen(maxBytes) {
		return c, false
	}
	b, err := base64.RawURLEncoding.DecodeString(text)
	end := len(b) - crc32.Size
	if err != nil || end < headerBytes || b[0] != format || crc32.ChecksumIEEE(b[:end]) != binary.BigEndian.Uint32(b[end:]) {
		return c, false
	}
	c.store, c.Generation = binary.BigEndian.Uint32(b[1:]), binary.BigEndian.Uint32(b[5:])
	rest := b[headerBytes:end]
	for range b[headerBytes-1] {
		position, size := binary.Uvarint(rest)
		if size <= 0 || len(rest) < size+2 {
			return c, false
		}
		c.Places = append(c.Places, &storepb.FeedPlace{Position: position, Mark: uint32(binary.BigEndian.Uint16(rest[size:]))})
		rest = rest[size+2:]
	}
	return c, len(rest) == 0
}
