package runtime

import (
	"context"
	"errors"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
)

// A page ends at this many items or bytes.
const (
	pageItems = 512
	pageBytes = 4 << 20
)

// paged yields what read finds in a partition. No view is held while the caller's loop runs, so the loop may take
// its time, or close the node. read goes on after the last item that it added, and returns when add reports false.
func paged[T any](ctx context.Context, n *Node, p keys.Partition, read func(v journal.View, add func(item T, size int) (more bool))) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var page []T
		for limit, full := 16, true; full; limit = min(4*limit, pageItems) {
			page, full = page[:0], false
			err := n.engine.Read(ctx, p, func(v journal.View) error {
				bytes := 0
				read(v, func(item T, size int) bool {
					page, bytes = append(page, item), bytes+size
					full = len(page) >= limit || bytes >= pageBytes
					return !full
				})
				return nil
			})
			if err != nil {
				var zero T
				yield(zero, err)
				return
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// everyPartition yields what each partition gives, one after another.
func everyPartition[T any](n *Node, each func(keys.Partition) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, p := range n.engine.Store.AllPartitions() {
			for item, err := range each(p) {
				if !yield(item, err) || err != nil {
					return
				}
			}
		}
	}
}

// readAll runs read on each partition.
func (n *Node) readAll(ctx context.Context, read func(journal.View)) error {
	for _, p := range n.engine.Store.AllPartitions() {
		if err := n.engine.Read(ctx, p, func(v journal.View) error { read(v); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func failed[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		yield(zero, err)
	}
}

// Forward yields a stream's records after a sequence, oldest first. Zero reads them all.
// Like Backward and Feed, it gives each message in its newest form, and fails at one whose upcast does. See Stored.
func (n *Node) Forward(ctx context.Context, s journal.Stream, after journal.Seq) iter.Seq2[journal.Record, error] {
	return n.engine.App.Newest(n.Stored().Forward(ctx, s, after))
}

// Backward yields a stream's records before a sequence, newest first. Zero reads them all.
func (n *Node) Backward(ctx context.Context, s journal.Stream, before journal.Seq) iter.Seq2[journal.Record, error] {
	return n.engine.App.Newest(n.Stored().Backward(ctx, s, before))
}

type direction func(journal.Reader, context.Context, journal.Stream, journal.Seq) iter.Seq2[journal.Record, error]

func (n *Node) records(ctx context.Context, s journal.Stream, start journal.Seq, read direction) iter.Seq2[journal.Record, error] {
	if err := errors.Join(n.engine.App.CheckID("stream's name", s.Name), n.engine.App.CheckID("ID", s.ID)); err != nil {
		return failed[journal.Record](err)
	}
	s = n.resolve(s)
	return func(yield func(journal.Record, error) bool) {
		last := start
		paged(ctx, n, n.engine.Store.PartitionOf(s), func(v journal.View, add func(journal.Record, int) bool) {
			for r, err := range read(n.engine.App.Reader(v), ctx, s, last) {
				if last = r.Seq; err != nil || !add(r, len(r.Data)) {
					return
				}
			}
		})(yield)
	}
}

// Partitions returns how many partitions the store has.
func (n *Node) Partitions() int { return n.engine.Partitions }

// Feed yields the records of all streams in one partition after a position, in the order of their commit.
// Each stream is in one partition, so its records come in order.
func (n *Node) Feed(ctx context.Context, after journal.Position) iter.Seq2[journal.Record, error] {
	return n.engine.App.Newest(n.feed(ctx, after))
}

func (n *Node) feed(ctx context.Context, after journal.Position) iter.Seq2[journal.Record, error] {
	if after.Partition < 0 || after.Partition >= n.Partitions() {
		return failed[journal.Record](fault.Invalid.Errorf("the store has the partitions 0 to %d, and no %d", n.Partitions()-1, after.Partition))
	}
	return func(yield func(journal.Record, error) bool) {
		last := after.Number
		paged(ctx, n, keys.Partition(after.Partition), func(v journal.View, add func(journal.Record, int) bool) {
			for r := range journal.Feed(v, last) {
				if last, r.Encoded = r.Position.Number, n.engine.App.Context.Bind(r.Encoded); !add(r, len(r.Data)) {
					return
				}
			}
		})(yield)
	}
}
