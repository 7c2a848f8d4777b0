package jetkeys_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetkeys"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

type fixture struct {
	t     *testing.T
	nats  *natstest.Servers
	names jetlog.Names
	log   *jetlog.Log
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, nats: natstest.Start(t, 1), names: jetlog.Names(rand.Text())}
	conn := f.nats.Connect(t, natstest.User()...)
	require.NoError(t, jetlog.Create(t.Context(), conn, f.names, 1))
	f.log = f.open(conn)
	require.NoError(t, jetkeys.Create(t.Context(), f.log, 1))
	return f
}

func (f *fixture) open(conn *nats.Conn) *jetlog.Log {
	log, err := jetlog.Open(f.t.Context(), conn, f.names)
	require.NoError(f.t, err)
	return log
}

// node returns one node's end of the key store.
func (f *fixture) node(options ...nats.Option) (s *jetkeys.Store) {
	log := f.open(f.nats.Connect(f.t, append(natstest.User(), options...)...))
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { // As a node that joins does.
		var err error
		s, err = jetkeys.Open(f.t.Context(), log, time.Minute)
		assert.NoError(t, err)
	}, time.Minute, time.Millisecond)
	return s
}

func (f *fixture) put(s *jetkeys.Store, subject string) {
	require.NoError(f.t, journal.LoadKeys(f.t.Context(), s, &storepb.SubjectKeys{
		Subject: subject, Live: &storepb.SubjectKeys_Live{Id: 1, Secret: bytes.Repeat([]byte{7}, messages.SecretSize)},
	}))
}

func (f *fixture) destroy(s *jetkeys.Store, subject string) {
	require.NoError(f.t, journal.LoadKeys(f.t.Context(), s, &storepb.SubjectKeys{Subject: subject, Destroyed: []*storepb.SubjectKeys_Destroyed{{Id: 1}}}))
}

// changes says of each row that is visited whether its key is live.
func (f *fixture) live(s *jetkeys.Store) (live map[string]bool) {
	live = map[string]bool{}
	err := s.Each(f.t.Context(), func(row *storepb.SubjectKeys) error {
		require.NotContains(f.t, live, row.GetSubject())
		live[row.GetSubject()] = row.GetLive() != nil
		return nil
	})
	require.NoError(f.t, err)
	return live
}

func quiet(int) {}

// mortal is a connection that dies just before a write to JetStream.
type mortal struct {
	net.Conn
	left *atomic.Int64
	died context.CancelFunc
}

var writes = regexp.MustCompile(`PUB (\S+\.keys\.|\$JS\.API\.STREAM\.(CREATE|DELETE))`)

func (m mortal) Dial(network, address string) (_ net.Conn, err error) {
	m.Conn, err = net.Dial(network, address)
	return &m, err
}

func (m mortal) Write(p []byte) (int, error) {
	if m.left.Add(-int64(len(writes.FindAll(p, -1)))) < 0 {
		m.died()
		return len(p), nil
	}
	return m.Conn.Write(p)
}

func TestASweepThatDiesAtAnyWriteLosesNothingAndTheNextFinishesIt(t *testing.T) {
	f, want := newFixture(t), map[string]bool{"ada": true}
	stayer := f.node()
	f.put(stayer, "ada")
	f.put(stayer, "bob")
	allowed := int64(0)
	for finished := false; !finished; allowed++ {
		ctx, died := context.WithCancel(t.Context())
		var left atomic.Int64
		left.Store(allowed)
		finished = f.node(nats.SetCustomDialer(mortal{left: &left, died: died})).Sweep(ctx, quiet) == nil
		died()

		f.destroy(stayer, "bob")
		want["bob"] = false
		newcomer := f.node()
		row, err := newcomer.Get(t.Context(), "ada")
		require.NoError(t, err)
		require.NotNil(t, row.GetLive(), "after %d writes", allowed)
		require.NoError(t, newcomer.Sweep(t.Context(), quiet))
		live := f.live(stayer)
		require.Equal(t, want, live)
		generations, err := f.log.KeyGenerations(t.Context())
		require.NoError(t, err)
		require.Len(t, generations, 1)
	}
	require.Greater(t, allowed, int64(7))
}

func TestNodesAgreeOnEachKeyWhileTwoOfThemSweep(t *testing.T) {
	const subjects = 150
	f := newFixture(t)
	var (
		work sync.WaitGroup
		ids  [3][subjects]uint64
	)
	for n := range ids {
		ring := keyring.New(f.node())
		work.Go(func() {
			for i := range subjects {
				if key, err := ring.Current(fmt.Sprint("subject.*>", i)); assert.NoError(t, err) {
					ids[n][i] = key.ID
				}
			}
		})
	}
	for range 2 {
		sweeper := f.node()
		work.Go(func() {
			for range 3 {
				assert.NoError(t, sweeper.Sweep(t.Context(), quiet))
			}
		})
	}
	work.Wait()
	late := keyring.New(f.node())
	for i := range subjects {
		key, err := late.Current(fmt.Sprint("subject.*>", i))
		require.NoError(t, err)
		require.Equal(t, []uint64{key.ID, key.ID, key.ID}, []uint64{ids[0][i], ids[1][i], ids[2][i]})
	}
}

func TestEachGivesEveryRowOnceAsItIsNow(t *testing.T) {
	f, want := newFixture(t), map[string]bool{}
	s := f.node()
	var writers sync.WaitGroup
	for i := range 600 { // More than a page.
		want[fmt.Sprint(i)] = i != 0
		writers.Go(func() { f.put(s, fmt.Sprint(i)) })
	}
	writers.Wait()
	f.destroy(s, "0")
	require.Equal(t, want, f.live(s))
}
