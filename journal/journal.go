// Package journal keeps streams of records in Pebble.
//
// Most programs use only its vocabulary: Stream, Seq, Receipt, Record and Reader. The rest is what a
// node runs on. A Store is split into partitions. Each has one Writer, which gathers turns into a Batch,
// and a View reads what is stored.
package journal

import (
	"context"
	"iter"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
)

// Stream names a stream: Name is the entity, process or publisher, and ID is one of its kind.
type Stream = keys.Stream

// Seq is a record's place in its stream. A stream counts 1, 2, 3, with no gap or repeat.
type Seq uint64

// Position is a record's place in the feed. Each partition counts 1, 2, 3.
type Position struct {
	Partition int
	Number    uint64
}

// Receipt says that a turn is durable.
type Receipt struct {
	Stream Stream
	// Seq is the stream's sequence after the turn.
	Seq Seq
	// First is the turn's first record. It is Seq+1 if the turn wrote none.
	First Seq
	Time  time.Time
}

// Reader reads streams. An iterator ends after it yields an error.
type Reader interface {
	// Forward yields the records after a sequence, oldest first. Zero reads them all.
	Forward(ctx context.Context, s Stream, after Seq) iter.Seq2[Record, error]
	// Backward yields the records before a sequence, newest first. Zero reads them all.
	Backward(ctx context.Context, s Stream, before Seq) iter.Seq2[Record, error]
}

var (
	// ErrWrongSeq means that a stream was not at the expected sequence. Nothing was written.
	ErrWrongSeq error = fault.WrongSeq
	// ErrInUse means that another node has the directory open.
	ErrInUse error = fault.InUse
	// ErrNewerFormat means that a later release of Baton wrote the store.
	ErrNewerFormat error = fault.NewerFormat
	// ErrCorrupt means that stored data is damaged. Restore a backup.
	ErrCorrupt error = fault.Corrupt
)
