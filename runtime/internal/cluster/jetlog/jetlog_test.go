package jetlog_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/runtime/internal/sim"
)

// backend is a NATS that must keep the log's contract.
type backend struct {
	url      string
	options  []nats.Option
	replicas int
	newWire  func() wire
	// loseLeader returns when the server with this name has failed.
	loseLeader func(name string)
}

// wire is a client's network, which a test can break.
type wire interface {
	Option() nats.Option
	Deafen()
	Cut()
	Mend()
}

type fixture struct {
	*require.Assertions
	backend
	t     *testing.T
	ctx   context.Context
	names jetlog.Names
}

// One replica would hide how JetStream checks appends that are in flight.
func TestOnThreeReplicas(t *testing.T) {
	servers := natstest.Start(t, 3)
	contract(t, backend{servers.URL(), natstest.User(), 3, func() wire { return &natstest.Wire{} }, func(name string) { servers.Kill(name) }},
		clause{"reads that are slower than their first patience get through", slowReads},
		clause{"appends get past a leader that has lost the last entry", func(f *fixture) { damagedLeader(f, servers) }},
		clause{"such a leader takes no writer that lacks the entry too", func(f *fixture) { damagedLeaderAndStaleWriter(f, servers) }},
	)
}

func TestOnTheSimulatedLog(t *testing.T) {
	server, err := sim.StartNATS(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() {
		server.Shutdown()
		server.WaitForShutdown()
	})
	var last *sim.Wire
	newWire := func() wire {
		last = sim.NewWire(server, mathrand.New(mathrand.NewPCG(1, 0)))
		return last
	}
	contract(t, backend{nats.DefaultURL, nil, 1, newWire, func(string) {
		last.Set(sim.Election(), sim.Weather{})
		time.Sleep(time.Second)
		last.Mend()
	}})
}

type clause struct {
	name string
	run  func(*fixture)
}

func contract(t *testing.T, b backend, more ...clause) {
	shared := []clause{
		{"of rivals for a place exactly one wins", rivals},
		{"an append whose acknowledgement is lost commits once", lostAcknowledgement},
		{"an append that never arrived loses to a rival", lostAppend},
		{"a trimmed log still fences", trimmed},
		{"a download whose bytes never come can be cancelled", stalledDownload},
		{"a placement is stored only over its own revision", placementRevisions},
	}
	// The last stops a server.
	for _, test := range slices.Concat(shared, more, []clause{{"appends outlive the leader", lostLeader}}) {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			f := &fixture{require.New(t), b, t, ctx, jetlog.Names(rand.Text())}
			f.NoError(jetlog.Create(ctx, f.connect(f.newWire()), f.names, b.replicas))
			test.run(f)
		})
	}
}

func (f *fixture) connect(over wire) *nats.Conn {
	conn, err := nats.Connect(f.url, slices.Concat(f.options, []nats.Option{
		over.Option(), nats.ReconnectBufSize(-1), nats.ReconnectWait(10 * time.Millisecond), nats.MaxReconnects(-1),
	})...)
	f.NoError(err)
	f.t.Cleanup(conn.Close)
	return conn
}

func (f *fixture) open() *jetlog.Log { return f.openOver(f.newWire()) }

func (f *fixture) openOver(w wire) *jetlog.Log {
	log, err := jetlog.Open(f.ctx, f.connect(w), f.names)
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
	wire := f.newWire()
	writer, rival := f.openOver(wire), f.open()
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
	wire := f.newWire()
	writer, rival := f.openOver(wire), f.open()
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

func stalledDownload(f *fixture) {
	log := f.open()
	js, err := jetstream.New(log.Conn)
	f.NoError(err)
	bucket := string(f.names) + "_checkpoints"
	objects, err := js.ObjectStore(f.ctx, bucket)
	f.NoError(err)
	info, err := objects.PutString(f.ctx, "hollow", "bytes")
	f.NoError(err)
	stream, err := js.Stream(f.ctx, "OBJ_"+bucket)
	f.NoError(err)
	f.NoError(stream.Purge(f.ctx, jetstream.WithPurgeSubject("$O."+bucket+".C."+info.NUID)))

	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	ended := make(chan struct{})
	go func() {
		var err error = jetstream.ErrObjectNotFound
		for errors.Is(err, jetstream.ErrObjectNotFound) { // A replica may not know of it yet.
			err = log.Download(ctx, &storepb.Checkpoint{Object: "hollow"}, func(from io.Reader) error {
				time.AfterFunc(100*time.Millisecond, cancel) // While Read waits.
				_, err := io.ReadAll(from)
				return err
			})
		}
		close(ended)
	}()
	select {
	case <-ended:
	case <-f.ctx.Done():
		f.FailNow("the download outlasts its context")
	}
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
	stopping.Go(func() { f.loseLeader(info.Cluster.Leader) })
	for i := range 50 {
		written = append(written, f.append(log, written[i], 1))
	}
	f.holds(log, written...)
}

func slowReads(f *fixture) {
	var wire natstest.Wire
	log := f.openOver(&wire)
	first := f.append(log, jetlog.Record{}, 1)
	wire.Slow(700 * time.Millisecond)
	f.Equal(first.Hash, f.next(log, 0).Hash)
}
