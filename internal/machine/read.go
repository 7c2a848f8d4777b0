package machine

import (
	"context"
	"iter"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Payload returns the value in a stored record, as it is stored, bound to the host's context.
func (h *Host) Payload(r *storepb.Record) messages.Encoded { return h.Context.Bind(journal.Payload(r)) }

// Reader returns a reader of one view, whose records are as they are stored, bound to the host's context.
func (h *Host) Reader(v journal.View) journal.SnapshotReader {
	return boundReader{journal.ReaderOf(v), h.Context}
}

// Shown returns a record in its newest form, for a listing that one record must not fail.
// One whose upcast fails stays as it is stored.
func (h *Host) Shown(r journal.Record) journal.Record {
	r.Encoded, _ = h.Context.Upcast(r.Encoded)
	return r
}

type boundReader struct {
	from    journal.SnapshotReader
	context *messages.Context
}

func (b boundReader) Forward(ctx context.Context, s journal.Stream, after journal.Seq) iter.Seq2[journal.Record, error] {
	return b.bind(b.from.Forward(ctx, s, after))
}

func (b boundReader) Backward(ctx context.Context, s journal.Stream, before journal.Seq) iter.Seq2[journal.Record, error] {
	return b.bind(b.from.Backward(ctx, s, before))
}

func (b boundReader) Snapshots(ctx context.Context, s journal.Stream) ([]journal.Snapshot, error) {
	all, err := b.from.Snapshots(ctx, s)
	for i := range all {
		all[i].Context = b.context
	}
	return all, err
}

func (b boundReader) bind(records iter.Seq2[journal.Record, error]) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for r, err := range records {
			if r.Encoded = b.context.Bind(r.Encoded); !yield(r, err) {
				return
			}
		}
	}
}
