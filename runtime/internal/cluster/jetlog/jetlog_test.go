package jetlog_test

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// fixture is a log with three replicas. One replica would hide how JetStream checks appends that are in flight.
type fixture struct {
	*require.Assertions
	t       *testing.T
	ctx     context.Context
	servers *natstest.Servers
	names   jetlog.Names
}

func TestOnThreeReplicas(t *testing.T) {
	servers := natstest.Start(t, 3)
	for _, test := range []struct {
		name string
		run  func(*fixture)
	}{
		{"of rivals for a place exactly one wins", rivals},
		{"an append whose acknowledgement is lost commits once", lostAcknowledgement},
		{"an append that never arrived loses to a rival", lostAppend},
		{"a trimmed log still fences", trimmed},
		{"a placement is stored only over its own revision", placementRevisions},
		{"reads that are slower than their first patience get through", slowReads},
		{"appends get past a leader that has lost the last entry", damagedLeader},
		{"appends outlive the leader", lostLeader}, // Last, since it stops a server.
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			f := &fixture{require.New(t), t, ctx, servers, jetlog.Names(rand.Text())}
			f.NoError(jetlog.Create(ctx, servers.Connect(t), f.names, 3))
			test.run(f)
		})
	}
}

func (f *fixture) open(options ...nats.Option) *jetlog.Log {
	log, err := jetlog.Open(f.ctx, f.servers.Connect(f.t, append(options, nats.ReconnectBufSize(-1), nats.ReconnectWait(10*time.Millisecond), nats.MaxReconnects(-1))...), f.names)
	f.NoError(err)
	return log
}

func after(previous jetlog.Record, writer uint64) *storepb.Entry {
	return &storepb.Entry{Incarnation: writer, Number: previous.GetNumber() + 1, PreviousSeq: previous.Seq, PreviousHash: previous.Hash}
}

func (f *fixture) append(log *jetlog.Log, previous jetlog.Record, writer uint64) jetlog.Record {
	f.t.Helper()
	r, err := log.Append(f.ctx, 0, after(previous, writer))
	f.NoError(err)
	return r
}

// start appends on another goroutine.
func (f *fixture) start(log *jetlog.Log, e *storepb.Entry) (wait func() (jetlog.Record, error)) {
	wait = sync.OnceValues(func() (jetlog.Record, error) { return log.Append(f.ctx, 0, e) })
	go wait() //nolint:errcheck // The caller's own call returns it.
	return wait
}

// holds requires the partition's log to be these records and no more.
func (f *fixture) holds(log *jetlog.Log, want ...jetlog.Record) {
	f.t.Helper()
	var seq uint64
	for _, w := range want {
		got := f.next(log, seq)
		f.Equal([2]uint64{w.Seq, w.Hash}, [2]uint64{got.Seq, got.Hash})
		seq = got.Seq
	}
	f.append(log, want[len(want)-1], 99) // Only an append proves where the log ends.
}

func (f *fixture) next(log *jetlog.Log, seq uint64) jetlog.Record {
	for {
		if records, _ := log.Read(f.ctx, 0, seq); len(records) > 0 {
			return records[0]
		}
		f.True(jetlog.Sleep(f.ctx, 5*time.Millisecond), "no entry came after %d", seq)
	}
}

func rivals(f *fixture) {
	logs := []*jetlog.Log{f.open(), f.open(), f.open()}
	won := []jetlog.Record{f.append(logs[0], jetlog.Record{}, 0)}
	for round := range 20 {
		var waits []func() (jetlog.Record, error)
		for writer, log := range logs {
			waits = append(waits, f.start(log, after(won[round], uint64(writer))))
		}
		for _, wait := range waits {
			if r, err := wait(); err == nil {
				won = append(won, r)
			} else {
				f.ErrorIs(err, jetlog.ErrFenced)
			}
		}
		f.Len(won, round+2)
	}
	f.holds(logs[0], won...)
}

func lostAcknowledgement(f *fixture) {
	var wire natstest.Wire
	writer, rival := f.open(wire.Option()), f.open()
	first := f.append(writer, jetlog.Record{}, 1)
	wire.Deafen()
	wait := f.start(writer, after(first, 1))
	claim := f.append(rival, f.next(rival, first.Seq), 2) // The log goes on before the writer hears again.
	wire.Mend()
	second, err := wait()
	f.NoError(err)
	_, err = writer.Append(f.ctx, 0, after(second, 1))
	f.ErrorIs(err, jetlog.ErrFenced)
	f.holds(rival, first, second, claim)
}

func lostAppend(f *fixture) {
	var wire natstest.Wire
	writer, rival := f.open(wire.Option()), f.open()
	first := f.append(writer, jetlog.Record{}, 1)
	wire.Cut()
	wait := f.start(writer, after(first, 1))
	claim := f.append(rival, first, 2)
	wire.Mend()
	_, err := wait()
	f.ErrorIs(err, jetlog.ErrFenced)
	f.holds(rival, first, claim)
}

func trimmed(f *fixture) {
	log := f.open()
	first := f.append(log, jetlog.Record{}, 1)
	last := f.append(log, f.append(log, first, 2), 2)
	f.NoError(log.Trim(f.ctx, last.Seq))
	for _, stale := range []jetlog.Record{{}, first} {
		_, err := log.Append(f.ctx, 0, after(stale, 3))
		f.ErrorIs(err, jetlog.ErrFenced)
	}
	f.append(log, last, 2)
}

func placementRevisions(f *fixture) {
	log, table := f.open(), &storepb.Placement{StoreId: "first"}
	f.NoError(log.Place(f.ctx, table))
	f.Error(log.Place(f.ctx, &storepb.Placement{StoreId: "a second founder's"}))
	stale := table.CloneVT()
	f.NoError(log.Place(f.ctx, table))
	f.Error(log.Place(f.ctx, stale))
	assert.Greater(f.t, table.Revision, stale.Revision)
}

func lostLeader(f *fixture) {
	log := f.open()
	written := []jetlog.Record{f.append(log, jetlog.Record{}, 1)}
	info, err := log.Info(f.ctx, f.names.Log())
	f.NoError(err)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(func() { f.servers.Kill(info.Cluster.Leader) })
	for i := range 50 {
		written = append(written, f.append(log, written[i], 1))
	}
	f.holds(log, written...)
}

func slowReads(f *fixture) {
	var wire natstest.Wire
	log := f.open(wire.Option())
	first := f.append(log, jetlog.Record{}, 1)
	wire.Slow(700 * time.Millisecond)
	f.Equal(first.Hash, f.next(log, 0).Hash)
}
