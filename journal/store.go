package journal

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// Store is one Pebble database, split into partitions.
type Store struct {
	db     *pebble.DB
	format *storepb.Format
	member string
	files  vfs.FS
	path   string
	guard  *guard
	// keys is nil in the store that is itself a key store. keyed is set once the journal says that it has one.
	keys  *LocalKeys
	keyed bool

	compactions *compactions

	// turn is held while a commit is under way, or a snapshot is being taken. Pebble shows a batch before
	// its fsync ends, so only between commits does a snapshot hold nothing but what is durable.
	turn chan struct{}

	mu      sync.Mutex
	closed  bool
	readers sync.WaitGroup
}

// ID is unique to the store and its copies.
func (s *Store) ID() string { return s.format.StoreId }

// Format returns the store's format row.
func (s *Store) Format() *storepb.Format { return s.format.CloneVT() }

// Partitions returns the number of partitions.
func (s *Store) Partitions() int { return int(s.format.Partitions) }

// PartitionOf returns the partition of a stream.
func (s *Store) PartitionOf(stream Stream) keys.Partition {
	return keys.PartitionOf(stream.ID, s.Partitions())
}

// DiskBytes returns the size of the store's files, or zero once it is closed.
func (s *Store) DiskBytes() int64 {
	if !s.enter() {
		return 0
	}
	defer s.readers.Done()
	return int64(s.db.Metrics().DiskSpaceUsage())
}

// Failed is closed when the store meets a storage error. From then on it writes nothing.
func (s *Store) Failed() <-chan struct{} { return s.guard.failed }

// Fail fails the store, for a writer that cannot go on.
func (s *Store) Fail(err error) { s.guard.fail(err) }

// Stop is Fail for a cause that is not the storage's.
func (s *Store) Stop(cause error) { s.guard.stop(cause) }

// Err returns the error that failed the store, or nil.
func (s *Store) Err() error { return s.guard.error() }

// Commit stores the batches, all under one fsync. If it fails the store, it may never return:
// call it on a goroutine that nothing waits for once Failed is closed.
func (s *Store) Commit(batches ...*Batch) (err error) {
	if err := s.keys.syncOwed(); err != nil { // The batches may be sealed with them.
		return err
	}
	size := 0
	for _, b := range batches {
		size += b.size + 8*b.live
	}
	all := s.db.NewBatchWithSize(size + 16)
	for _, b := range batches {
		b.Each(func(key string, value []byte, deleted bool) { err = errors.Join(err, add(all, key, value, deleted)) })
	}
	if err == nil {
		err = s.commit(all)
	}
	if err != nil {
		s.guard.fail(err)
	}
	return s.Err()
}

func add(to *pebble.Batch, key string, value []byte, deleted bool) error {
	var op *pebble.DeferredBatchOp
	if deleted {
		op = to.DeleteDeferred(len(key))
	} else {
		op = to.SetDeferred(len(key), len(value))
		copy(op.Value, value)
	}
	copy(op.Key, key)
	return op.Finish()
}

// commit keeps the turn if it fails, so that no snapshot shows what was not stored.
func (s *Store) commit(b *pebble.Batch) (err error) {
	defer fault.Recover(&err) // Pebble panics on some errors of its log.
	select {
	case s.turn <- struct{}{}:
	case <-s.Failed():
		return s.Err()
	}
	if err := s.keys.addNotes(b); err != nil { // Under the turn, so that no later commit gets ahead of them.
		return err
	} else if err := b.Commit(pebble.Sync); err != nil {
		return err
	}
	<-s.turn
	return b.Close()
}

// Read runs read on a view of all that is durable in a partition at this moment, and of nothing else.
// The view is valid until read returns. Read returns the view's error before read's own.
func (s *Store) Read(ctx context.Context, p keys.Partition, read func(View) error) error {
	if !s.enter() {
		return fault.Closed
	}
	defer s.readers.Done()
	if err := errors.Join(ctx.Err(), s.Err()); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
	case <-s.Failed():
		return s.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
	snapshot := s.db.NewSnapshot()
	<-s.turn
	// Closing takes the manifest's lock, which a failed write keeps for good. It fails only if it is done twice.
	defer s.readers.Go(func() { _ = snapshot.Close() })

	view := &reader{from: snapshot, partition: p}
	if err := read(view); view.err == nil {
		return err
	}
	return view.err
}

func (s *Store) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.readers.Add(1)
	}
	return !s.closed
}

// Close waits for reads, and frees the directory. Writers must have stopped, unless the store has failed.
// A failed store keeps its memory, since Pebble cannot be closed while it is stuck in the failure.
func (s *Store) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.mu.Unlock()
	if again {
		return nil
	}
	keysErr := s.keys.close()
	err := s.guard.run(func() error {
		s.readers.Wait()
		return s.db.Close()
	})
	return errors.Join(cmp.Or(err, keysErr), s.guard.unlock())
}
