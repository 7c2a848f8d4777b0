package replica_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/runtime/internal/cluster/replica"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/partition"
	"github.com/baton/baton/runtime/internal/turn"
)

// bulky returns rows of 64 KiB that nothing can compress.
func bulky(rows int) *storepb.Writes {
	w := &storepb.Writes{}
	for i := range rows {
		value := make([]byte, 64<<10)
		_, _ = rand.Read(value)
		w.Keys, w.Values = append(w.Keys, []byte(key(fmt.Sprint(i)))), append(w.Values, value)
	}
	return w
}

// cutting is a view that cuts a wire when it has been read to its end.
type cutting struct {
	journal.View
	wire *natstest.Wire
}

func (v cutting) Scan(r keys.Range, order journal.Order) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		v.View.Scan(r, order)(yield)
		v.wire.Cut()
	}
}

// breakUpload stores some of a checkpoint's chunks, and cannot take them back, as when its node dies.
func (f *fixture) breakUpload() {
	var wire natstest.Wire
	log, err := jetlog.Open(f.ctx, f.servers.Connect(f.t, wire.Option(), nats.NoReconnect()), f.log.Names)
	f.NoError(err)
	store := f.newStore()
	f.NoError(store.Apply(p, bulky(64), nil))
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	log.Conn.SetClosedHandler(func(*nats.Conn) { cancel() })
	f.Error(store.Read(f.ctx, p, func(v journal.View) error {
		_, err := log.Upload(ctx, cutting{v, &wire}, &storepb.Position{Seq: f.last.Seq})
		return err
	}))
}

// collect returns how many bytes the object store has afterwards.
func (f *fixture) collect() uint64 {
	f.NoError(f.log.Collect(f.ctx, [][]*storepb.Checkpoint{f.kept}))
	info, err := f.log.Info(f.ctx, f.log.Names.Streams()[2])
	f.NoError(err)
	return info.State.Bytes
}

func brokenUpload(f *fixture) {
	f.put("a")
	f.checkpoint("a")
	f.put("b")
	f.breakUpload()
	f.Greater(f.collect(), uint64(512<<10), "for all that a collector knows, the upload is under way")
	f.checkpoint("a", "b")
	f.Less(f.collect(), uint64(4<<10))
	f.put("c")
	f.NoError(f.log.Trim(f.ctx, f.last.Seq))
	f.caughtUp(f.follow(f.newStore()), "a", "b", "c")
}

// own returns an owner whose partition does nothing, and the log that it would commit to.
func (f *fixture) own(store *journal.Store) (r *follower, log commit.Log) {
	r = f.run(replica.Own, &replica.Host{
		Store: store, Revision: func() uint64 { return 0 },
		NewPartition: func(ctx context.Context, p keys.Partition, term commit.Log, d dispatch.Dispatcher) (*partition.Partition, error) {
			log = term
			node := &turn.Node{App: &app.App{}, Partitions: 1, Log: slog.New(slog.DiscardHandler)}
			return partition.New(&partition.Config{
				Node: node, Store: store, Commit: term, Dispatcher: d, Clock: dispatch.SystemClock{}, Runner: &calls.Runner{App: node.App}, Context: ctx,
			}, p), nil
		},
	})
	f.until(r, func() bool { return r.Status().Owned != nil })
	return r, log
}

// The first checkpoint is large. The second is asked for meanwhile, and is empty, so it would be done first.
func overlappingCheckpoints(f *fixture) {
	store, rows := f.newStore(), bulky(256)
	r, log := f.own(store)
	f.NoError(store.Apply(p, rows, f.position(store)))
	chunks, err := f.log.Conn.SubscribeSync("$O.>")
	f.NoError(err)
	done := make(chan error, 2)
	go func() { done <- r.Checkpoint() }()
	_, err = chunks.NextMsgWithContext(f.ctx)
	f.NoError(err)

	deletes := &journal.Batch{}
	for _, key := range rows.Keys {
		deletes.Delete(string(key))
	}
	committed := make(chan error, 1)
	log.Commit(deletes, func(err error) { committed <- err })
	f.NoError(<-committed)
	f.NoError(r.Checkpoint())
	f.NoError(<-done)

	kept := f.position(store).Checkpoints
	f.Len(kept, 2)
	f.Less(kept[0].At.Seq, kept[1].At.Seq, "the log is trimmed up to the first, and objects are deleted up to the second")
}

func (f *fixture) position(store *journal.Store) (at *storepb.Position) {
	f.NoError(store.Read(f.ctx, p, func(v journal.View) error {
		at = journal.PositionOf(v)
		return nil
	}))
	return at
}
