package journal

import (
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// In a cluster the log is elsewhere, and a store holds copies of partitions. Each copy's position in its log is
// written with its rows, so it needs no fsync: what a crash takes is applied again.

// Writes returns the batch as a log carries it.
func (b *Batch) Writes() *storepb.Writes {
	w := &storepb.Writes{Keys: make([][]byte, 0, b.live), Values: make([][]byte, 0, b.live)}
	b.Each(func(key string, value []byte, deleted bool) {
		if deleted {
			w.Deletes = append(w.Deletes, []byte(key))
		} else {
			w.Keys, w.Values = append(w.Keys, []byte(key)), append(w.Values, value)
		}
	})
	return w
}

// Apply stores writes that a log has committed, and the position that they bring the copy to. With a nil
// position the copy has none, and counts as incomplete. Like Commit, it may never return if it fails the store.
func (s *Store) Apply(p keys.Partition, writes *storepb.Writes, at *storepb.Position) error {
	return s.write(pebble.NoSync, func(b *pebble.Batch) (err error) {
		for i, key := range writes.GetKeys() {
			err = errors.Join(err, b.Set(key, writes.Values[i], nil))
		}
		for _, key := range writes.GetDeletes() {
			err = errors.Join(err, b.Delete(key, nil))
		}
		if at == nil {
			return err
		}
		position, marshalErr := at.MarshalVT()
		return errors.Join(err, marshalErr, b.Set([]byte(p.Position()), position, nil))
	})
}

// Drop deletes the copy of a partition.
func (s *Store) Drop(p keys.Partition) error {
	return s.write(pebble.NoSync, func(b *pebble.Batch) error {
		all := p.All()
		return errors.Join(b.DeleteRange([]byte(all.Lo), []byte(all.Hi), nil), b.Delete([]byte(p.Position()), nil))
	})
}

// Enrol marks the store as a cluster member's. From then on it opens only with Options.Member.
func (s *Store) Enrol(name string) error {
	s.member = name
	return s.guard.run(func() error {
		return s.write(pebble.Sync, func(b *pebble.Batch) error { return b.Set([]byte(keys.Member), []byte(name), nil) })
	})
}

// Blank reports whether the store is nobody's, and has no row in any partition.
func (s *Store) Blank(ctx context.Context) (blank bool, err error) {
	blank = s.member == ""
	err = s.Read(ctx, keys.Home, func(v View) error {
		for range v.Scan(keys.Range{Hi: "\xff"}, Ascending) {
			blank = false
			break
		}
		return nil
	})
	return blank, err
}

// Destroy closes the store, and deletes its files.
func (s *Store) Destroy() error {
	if err := s.Close(); err != nil {
		return err
	}
	if err := s.keys.home.remove(); err != nil {
		return err
	}
	return s.files.RemoveAll(s.path)
}

// Member returns the name of the cluster member that the store belongs to, or "".
func (s *Store) Member() string { return s.member }

func (s *Store) write(durability *pebble.WriteOptions, fill func(*pebble.Batch) error) error {
	if !s.enter() {
		return fault.Closed
	}
	defer s.readers.Done()
	err := func() (err error) {
		defer fault.Recover(&err)
		b := s.db.NewBatch()
		if err := fill(b); err != nil {
			return err
		}
		return errors.Join(b.Commit(durability), b.Close())
	}()
	if err != nil {
		s.guard.fail(err)
	}
	return s.Err()
}

// PositionOf returns how far the copy in a view has come. It is zero if there is none.
func PositionOf(v View) *storepb.Position {
	if at := Load[storepb.Position](v, v.Partition().Position()); at != nil {
		return at
	}
	return &storepb.Position{}
}

// WriteCheckpoint writes the rows of a view's partition, in the form of a backup.
func WriteCheckpoint(ctx context.Context, to io.Writer, v View) error {
	return WriteBackup(ctx, to, nil, []View{v}, nil)
}

// ReadCheckpoint replaces the copy of a partition. If it fails, or the node dies, the copy is left with no position.
func (s *Store) ReadCheckpoint(ctx context.Context, from io.Reader, p keys.Partition, at *storepb.Position) error {
	if err := s.Drop(p); err != nil {
		return err
	}
	writes, size := &storepb.Writes{}, 0
	err := readBackup(from, func(key string, value []byte) error {
		if all := p.All(); key < all.Lo || key >= all.Hi {
			return fault.Corrupt.Errorf("the checkpoint of partition %d has a row of another", p)
		}
		writes.Keys, writes.Values = append(writes.Keys, []byte(key)), append(writes.Values, value)
		if size += len(key) + len(value); size < restoreBytes {
			return nil
		}
		full := writes
		writes, size = &storepb.Writes{}, 0
		return errors.Join(ctx.Err(), s.Apply(p, full, nil))
	})
	if err != nil {
		return err
	}
	return s.Apply(p, writes, at)
}
