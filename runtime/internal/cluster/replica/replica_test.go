package replica_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/runtime/internal/cluster/replica"
	"github.com/baton/baton/runtime/internal/dispatch"
)

const (
	storeID                = "store"
	p       keys.Partition = 0
)

// fixture plays a partition's owners, on a log with three replicas.
type fixture struct {
	*require.Assertions
	t       *testing.T
	ctx     context.Context
	servers *natstest.Servers
	log     *jetlog.Log
	last    jetlog.Record
	kept    []*storepb.Checkpoint
}

func TestAReplica(t *testing.T) {
	servers := natstest.Start(t, 3)
	for name, test := range map[string]func(*fixture){
		"applies pieces only with their last":       pieces,
		"drops the pieces before a claim":           voidedPieces,
		"halts at a wrong hash":                     haltsAt(func(e *storepb.Entry) { e.PreviousHash++ }),
		"halts at a wrong number":                   haltsAt(func(e *storepb.Entry) { e.Number++ }),
		"halts at another store's entry":            haltsAt(func(e *storepb.Entry) { e.StoreId = "other" }),
		"halts at a damaged batch":                  haltsAt(func(e *storepb.Entry) { e.Data = e.Data[:len(e.Data)-1] }),
		"restores past a trimmed gap":               trimmedGap,
		"falls back on the older checkpoint":        lostCheckpoint,
		"does without a collected first checkpoint": collectedSeed,
		"outlives the chunks of a broken upload":    brokenUpload,
		"commits overlapping checkpoints in order":  overlappingCheckpoints,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			conn, names := servers.Connect(t), jetlog.Names(rand.Text())
			require.NoError(t, jetlog.Create(ctx, conn, names, 3))
			log, err := jetlog.Open(ctx, conn, names)
			require.NoError(t, err)
			test(&fixture{Assertions: require.New(t), t: t, ctx: ctx, servers: servers, log: log})
		})
	}
}

func key(name string) string { return p.Head(journal.Stream{Name: "n", ID: name}) }

func writes(names ...string) *storepb.Writes {
	w := &storepb.Writes{}
	for _, name := range names {
		w.Keys, w.Values = append(w.Keys, []byte(key(name))), append(w.Values, []byte(name))
	}
	return w
}

func (f *fixture) batch(w *storepb.Writes) []byte {
	plain, err := w.MarshalVT()
	f.NoError(err)
	return s2.Encode(nil, plain)
}

func (f *fixture) append(kind storepb.Entry_Kind, data []byte, spoil ...func(*storepb.Entry)) {
	e := &storepb.Entry{
		Kind: kind, StoreId: storeID, Number: f.last.GetNumber() + 1, PreviousSeq: f.last.Seq, PreviousHash: f.last.Hash, Checkpoints: f.kept, Data: data,
	}
	for _, edit := range spoil {
		edit(e)
	}
	var err error
	f.last, err = f.log.Append(f.ctx, p, e)
	f.NoError(err)
}

func (f *fixture) put(names ...string) { f.append(storepb.Entry_BATCH, f.batch(writes(names...))) }

func (f *fixture) newStore() *journal.Store {
	store, err := journal.Open("data", journal.Options{FS: vfs.NewMem(), ID: storeID, Partitions: 1, CacheSize: 4 << 20})
	f.NoError(err)
	f.t.Cleanup(func() { f.NoError(store.Close()) })
	return store
}

// checkpoint uploads a partition with these rows as of the last entry, for the entries to come to name.
func (f *fixture) checkpoint(names ...string) {
	store := f.newStore()
	f.NoError(store.Apply(p, writes(names...), nil))
	f.NoError(store.Read(f.ctx, p, func(v journal.View) error {
		c, err := f.log.Upload(f.ctx, v, &storepb.Position{Seq: f.last.Seq, Hash: f.last.Hash, Number: f.last.GetNumber()})
		f.kept = append(f.kept[max(len(f.kept)-1, 0):], c)
		return err
	}))
}

// follower is a running replica, and the handler of its log.
type follower struct {
	slog.Handler
	*replica.Replica
	stop   func()
	halted atomic.Bool
}

func (*follower) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (r *follower) WithAttrs([]slog.Attr) slog.Handler             { return r }

func (r *follower) Handle(context.Context, slog.Record) error {
	r.halted.Store(true)
	return nil
}

func (f *fixture) follow(store *journal.Store) *follower {
	return f.run(replica.Follow, &replica.Host{Store: store})
}

func (f *fixture) run(goal replica.Goal, h *replica.Host) *follower {
	r, d := &follower{Handler: slog.DiscardHandler}, dispatch.NewParallel()
	h.Log, h.Logger, h.Dispatcher, h.Changed = f.log, slog.New(r), d, func() {}
	r.Replica = replica.New(h, p)
	r.Aim(goal)
	ctx, cancel := context.WithCancel(f.ctx)
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		<-d.Close()
	})
	f.t.Cleanup(r.stop)
	return r
}

// until pokes a follower, as its node does when the owner is ahead, until a condition holds.
func (f *fixture) until(r *follower, holds func() bool) {
	f.t.Helper()
	for !holds() {
		r.Poke()
		f.True(jetlog.Sleep(f.ctx, 20*time.Millisecond), "the copy stayed at %+v", r.Status())
	}
}

func (f *fixture) rows(r *follower) (names []string) {
	f.NoError(r.Store.Read(f.ctx, p, func(v journal.View) error {
		for _, value := range v.Scan(p.All(), journal.Ascending) {
			names = append(names, string(value))
		}
		return nil
	}))
	return names
}

func (f *fixture) caughtUp(r *follower, want ...string) {
	f.t.Helper()
	f.until(r, func() bool { return r.Status().Seq == f.last.Seq })
	f.Equal(want, f.rows(r))
}

func pieces(f *fixture) {
	store, data := f.newStore(), f.batch(writes("a", "b"))
	r := f.follow(store)
	f.append(storepb.Entry_CLAIM, nil)
	f.append(storepb.Entry_PIECE, data[:5])
	f.append(storepb.Entry_PIECE, data[5:len(data)-1])
	f.caughtUp(r)
	r.stop() // It forgets the pieces, and must read them again.
	r = f.follow(store)
	f.append(storepb.Entry_BATCH, data[len(data)-1:])
	f.caughtUp(r, "a", "b")
}

func voidedPieces(f *fixture) {
	early := f.follow(f.newStore())
	f.put("a")
	f.append(storepb.Entry_PIECE, f.batch(writes("x"))) // A whole batch's bytes, which only lack their last entry.
	f.caughtUp(early, "a")
	f.append(storepb.Entry_CLAIM, nil)
	f.put("b")
	f.caughtUp(early, "a", "b")
	f.caughtUp(f.follow(f.newStore()), "a", "b")
}

func haltsAt(spoil func(*storepb.Entry)) func(*fixture) {
	return func(f *fixture) {
		r := f.follow(f.newStore())
		f.put("a")
		f.caughtUp(r, "a")
		good := f.last.Seq
		f.append(storepb.Entry_BATCH, f.batch(writes("x")), spoil)
		f.put("y")
		f.until(r, r.halted.Load)
		f.Equal(replica.Status{Seq: good}, r.Status())
		f.Equal([]string{"a"}, f.rows(r))
	}
}

func trimmedGap(f *fixture) {
	store := f.newStore()
	r := f.follow(store)
	f.put("a", "x")
	f.caughtUp(r, "a", "x")
	r.stop()
	f.append(storepb.Entry_BATCH, f.batch(&storepb.Writes{Deletes: [][]byte{[]byte(key("x"))}}))
	f.put("b")
	f.checkpoint("a", "b")
	f.put("c")
	f.NoError(f.log.Trim(f.ctx, f.last.Seq))
	f.caughtUp(f.follow(store), "a", "b", "c")
}

func lostCheckpoint(f *fixture) {
	f.put("a")
	f.checkpoint("a")
	f.put("b")
	f.NoError(f.log.Trim(f.ctx, f.last.Seq))
	f.checkpoint("a", "b")
	f.kept[1].Object += "-lost"
	f.put("c")
	f.caughtUp(f.follow(f.newStore()), "a", "b", "c")
}

// Objects are collected for each partition, and the log is trimmed for all, so the first entry can outlast what it names.
func collectedSeed(f *fixture) {
	f.checkpoint("a")
	f.append(storepb.Entry_CLAIM, nil)
	f.put("b")
	f.checkpoint("a", "b")
	f.put("c")
	f.checkpoint("a", "b", "c")
	f.put("d")
	f.NoError(f.log.Collect(f.ctx, [][]*storepb.Checkpoint{f.kept}))
	f.caughtUp(f.follow(f.newStore()), "a", "b", "c", "d")
}
