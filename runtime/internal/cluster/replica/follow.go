package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

var errGap = errors.New("the copy lacks entries")

// follow applies the log as it grows. It returns true when the replica should claim the partition and can,
// and false when it should no longer follow.
func (r *Replica) follow(ctx context.Context) (claim bool, err error) {
	tail := make(chan *nats.Msg, 256)
	sub, err := r.Log.Tail(r.p, tail)
	if err != nil {
		return false, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	for behind := true; err == nil; {
		r.mu.Lock()
		goal := r.goal
		behind, r.poked = behind || r.poked, false
		r.mu.Unlock()
		var again <-chan time.Time
		if goal != Follow && goal != Own {
			return false, nil
		}
		// A copy that has kept up claims without reading first, since a frozen replica of the log may swallow the read.
		// If it has missed an entry after all, the log refuses the claim.
		if behind || goal == Own && len(tail) == 0 {
			if behind {
				err = r.catchUp(ctx)
			}
			if err != nil {
				return false, err
			}
			ready := r.at.Number > 0 || !r.Seeded || r.Seed
			r.change(func(s *Status) { s.Ready = ready })
			// The partition's rows may name rollouts, which the owner must know.
			if goal == Own && ready && (r.p == keys.Home || r.Revision() >= r.at.Revision) {
				return true, nil
			} else if goal == Own || !ready {
				again = time.After(50 * time.Millisecond)
			}
		}
		select {
		case m := <-tail:
			var record jetlog.Record
			if record, err = jetlog.Decode(m); err == nil {
				err = r.take(ctx, record)
			}
			if behind = errors.Is(err, errGap) || again != nil; errors.Is(err, errGap) {
				err = nil
			}
		case <-again:
			behind = true
		case <-r.signal:
			behind = again != nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return false, err
}

// catchUp reads the log until a replica of it has nothing more.
func (r *Replica) catchUp(ctx context.Context) error {
	for {
		records, readErr := r.Log.Read(ctx, r.p, r.at.Seq)
		var err error
		for i := 0; i < len(records) && err == nil; i++ {
			err = r.take(ctx, records[i])
		}
		if errors.Is(err, errGap) {
			err = r.bridge(ctx)
		} else if err == nil && len(records) < 8 { // The tail brings the rest, which a busy partition never stops adding to.
			if len(records) == 0 || readErr != nil || r.aim() != Own {
				return readErr
			}
		}
		if err != nil {
			return err
		}
	}
}

// bridge gets past a gap: from the stream's leader if a replica is damaged, or from a checkpoint if the log is trimmed.
func (r *Replica) bridge(ctx context.Context) error {
	if next, err := r.Log.ReadFromLeader(ctx, r.p, r.at.Seq); err == nil && next.PreviousSeq == r.at.Seq {
		if err := r.take(ctx, next); !errors.Is(err, errGap) {
			return err
		}
	}
	last, err := r.Log.Last(ctx, r.p)
	if err != nil {
		return err
	}
	err = fmt.Errorf("the log lacks the entry after %d, and no checkpoint is past it", r.at.Seq)
	for _, c := range slices.Backward(last.GetCheckpoints()) {
		if c.At.GetSeq() > r.at.Seq {
			if err = r.restore(ctx, c); err == nil {
				return nil
			}
		}
	}
	return err
}

func (r *Replica) restore(ctx context.Context, c *storepb.Checkpoint) error {
	r.change(func(s *Status) { *s = Status{} })
	r.logger.Info("restoring a partition from a checkpoint", "bytes", c.Bytes)
	at := c.At
	if at == nil {
		at = &storepb.Position{}
	}
	err := r.Log.Download(ctx, c, func(from io.Reader) error { return r.Store.ReadCheckpoint(ctx, from, r.p, at) })
	if err == nil {
		r.at, r.pieces = at, nil
	}
	return err
}

// take applies an entry, if it is the next.
func (r *Replica) take(ctx context.Context, record jetlog.Record) error {
	switch {
	case record.Seq <= r.at.Seq:
		return nil
	case record.PreviousSeq != r.at.Seq:
		return errGap
	case record.StoreId != r.Store.ID() || record.PreviousHash != r.at.Hash || record.Number != r.at.Number+1:
		return fault.Corrupt.Errorf("the log's entry %d does not follow from entry %d as this node has it", record.Seq, r.at.Seq)
	case record.Number == 1 && len(record.Checkpoints) > 0: // The rows of the embedded store that the cluster began from.
		if err := r.restore(ctx, record.Checkpoints[0]); errors.Is(err, jetstream.ErrObjectNotFound) {
			return errGap // Later checkpoints have replaced it.
		} else if err != nil {
			return err
		}
	}
	if record.Kind == storepb.Entry_CLAIM {
		r.pieces = nil
	}
	data := record.Data
	if r.pieces != nil || record.Kind == storepb.Entry_PIECE {
		data = append(r.pieces, data...)
	}
	if r.pieces = nil; record.Kind == storepb.Entry_PIECE {
		r.pieces = data
		return r.advance(record, nil)
	}
	writes, err := decodeBatch(data, r.p)
	if err != nil {
		return fault.Corrupt.Errorf("the batch in the log's entry %d is damaged: %w", record.Seq, err)
	}
	return r.advance(record, writes)
}

// advance moves the position past an entry. Unless that is a piece, it stores the position with the writes.
func (r *Replica) advance(record jetlog.Record, writes *storepb.Writes) error {
	at := &storepb.Position{
		Seq: record.Seq, Hash: record.Hash, Number: record.Number, Epoch: record.Epoch, Revision: record.Revision,
		Checkpoints: record.Checkpoints, WrittenSeq: r.at.WrittenSeq,
	}
	if len(record.Data) > 0 {
		at.WrittenSeq = record.Seq
	}
	if record.Kind != storepb.Entry_PIECE {
		if err := r.Store.Apply(r.p, writes, at); err != nil {
			return err
		}
	}
	r.at = at
	r.change(func(s *Status) { s.Seq = at.Seq })
	return nil
}
