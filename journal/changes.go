package journal

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// changesBytes is the size at which a row of the log takes no more changes.
const changesBytes = 128 << 10

// LogChanges adds to a sealed batch the rows that list its writes, for a copy of the store to follow.
// They are numbered on from last, and it returns the new last.
func (b *Batch) LogChanges(last uint64) (uint64, error) {
	own, size := b.Partition.Copying(), changesBytes
	var rows []*storepb.Changes
	for _, i := range b.order {
		c := &b.changes[i]
		if c.void() || own.Lo <= c.key && c.key < own.Hi {
			continue
		}
		if size >= changesBytes {
			rows, size = append(rows, &storepb.Changes{}), 0
		}
		row := rows[len(rows)-1]
		row.Changes = append(row.Changes, &storepb.Changes_Change{Key: []byte(c.key), Value: c.value, Deleted: c.deleted, Fresh: c.fresh})
		size += len(c.key) + len(c.value)
	}
	for _, row := range rows {
		value, err := row.MarshalVT()
		if err != nil {
			return last, err
		}
		last++
		b.Put(b.Partition.Change(last), value)
	}
	b.sort()
	return last, nil
}

// LastChange returns the number of the last row in the log of changes.
func LastChange(v View) uint64 {
	for key := range v.Scan(v.Partition().Changes(), Descending) {
		return keys.LastNumber(key)
	}
	return 0
}
