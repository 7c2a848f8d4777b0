// Package transfer builds a new store from the rows of another: those of a live one, which it then replaces,
// or those in an export.
//
// While the partitions and the events stay the same, every row is copied as it is. Otherwise the history comes
// first, stream by stream, and gets a new feed. The other rows then go where their streams have gone.
package transfer

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// The job's own rows are in the new store, outside all partitions, so that they commit with what they describe.
const (
	jobKey     = "\xffjob"
	workPrefix = "\xffwork"

	stagedRows     = 's'
	renumberedRows = 'r'
	landmarkRows   = 'l'
	heirRows       = 'h'
	originRows     = 'o'
	tallyRows      = 't'
)

type workKey []byte

func work(letter byte) workKey { return append(append(make(workKey, 0, 96), workPrefix...), letter) }

func (k workKey) text(s string) workKey           { return append(binary.AppendUvarint(k, uint64(len(s))), s...) }
func (k workKey) stream(s journal.Stream) workKey { return k.text(s.Name).text(s.ID) }
func (k workKey) number(n uint64) workKey         { return binary.BigEndian.AppendUint64(k, n) }
func (k workKey) under() keys.Range               { return keys.Under(string(k)) }

// target writes the new store. One commit is under way while the next is gathered.
type target struct {
	ctx   context.Context
	store *journal.Store
	parts []*journal.Writer
	work  *journal.Writer
	job   *storepb.CopyJob
	// batchBytes is the size at which the open batches are committed.
	batchBytes int
	// committed is told after each commit has begun.
	committed  func()
	committing chan error
}

func newTarget(ctx context.Context, store *journal.Store, job *storepb.CopyJob, batchBytes int, committed func()) *target {
	t := &target{ctx: ctx, store: store, work: store.Writer(keys.Home), job: job, batchBytes: batchBytes, committed: committed}
	for _, p := range store.AllPartitions() {
		t.parts = append(t.parts, store.Writer(p))
	}
	return t
}

// of returns the writer of the partition that an ID belongs in.
func (t *target) of(id string) *journal.Writer { return t.parts[keys.PartitionOf(id, len(t.parts))] }

// in returns a key as it is in a writer's partition.
func in(w *journal.Writer, key string) string {
	if key[0] == byte(w.Partition()) {
		return key
	}
	return string([]byte{byte(w.Partition())}) + key[1:]
}

func (t *target) full() bool {
	size := t.work.Size()
	for _, w := range t.parts {
		size += w.Size()
	}
	return size >= t.batchBytes
}

// spill commits if the batches are full. The job then goes on after key, by the cursor.
func (t *target) spill(cursor *[]byte, key string) error {
	if !t.full() {
		return nil
	}
	*cursor = []byte(key + "\x00")
	return t.save()
}

// save begins to commit the batches with the job, which must describe them.
func (t *target) save() error {
	t.work.Put(jobKey, t.job)
	return t.commit()
}

// sync is save that waits for the commit.
func (t *target) sync() error { return cmp.Or(t.save(), t.wait()) }

func (t *target) commit() error {
	if err := cmp.Or(t.wait(), t.ctx.Err()); err != nil {
		return err
	}
	var batches []*journal.Batch
	for _, w := range append(slices.Clip(t.parts), t.work) {
		w.Applied()
		batch, err := w.Seal()
		if err != nil {
			return err
		}
		batches = append(batches, batch)
	}
	done := make(chan error, 1)
	t.committing = done
	go func() { done <- t.store.Commit(batches...) }()
	t.committed()
	return nil
}

// wait returns when no commit is under way. One that has failed the store may never return.
func (t *target) wait() (err error) {
	if t.committing != nil {
		select {
		case err = <-t.committing:
		case <-t.store.Failed():
		}
		t.committing = nil
	}
	return cmp.Or(err, t.store.Err())
}

// scan reads what is committed, which is quicker than through a writer.
func (t *target) scan(read func(journal.View) error) error {
	if err := t.sync(); err != nil {
		return err
	}
	return t.store.Read(t.ctx, keys.Home, read)
}

// rest returns what a cursor has left of a range.
func rest(r keys.Range, cursor []byte) keys.Range { return r.From(string(cursor)) }
