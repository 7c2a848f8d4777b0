package erasuretest_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// outside is nodes on a NATS server of the test's own.
type outside struct {
	t    *testing.T
	dir  string
	nats *natstest.Servers
	js   jetstream.JetStream
	// waits counts the warnings of turns that wait for a key.
	waits atomic.Int64
}

func newOutside(t *testing.T) *outside {
	t.Parallel()
	servers := natstest.Start(t, 1)
	return &outside{t: t, dir: t.TempDir(), nats: servers, js: must(jetstream.New(servers.Connect(t, natstest.User()...)))}
}

func (o *outside) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "waiting for the keys") {
		o.waits.Add(1)
	}
	return len(line), nil
}

func (o *outside) config(name string, options ...nats.Option) runtime.Config {
	c := config(filepath.Join(o.dir, name), nil)
	c.Logger = slog.New(slog.NewTextHandler(o, nil))
	c.Cluster = cluster.New(cluster.Config{Name: name, URL: o.nats.URL(), Connect: append(natstest.User(), options...), TrustFsync: true, Replicas: 1})
	return c
}

const firstKeys = "baton_keys_00000001"

// reachable has the stream of the keys answer reads, or not. The log goes on either way.
func (o *outside) reachable(answers bool) {
	settings := must(o.js.Stream(o.t.Context(), firstKeys)).CachedInfo().Config
	settings.AllowDirect = answers
	must(o.js.UpdateStream(o.t.Context(), settings))
}

func TestAnUnreachableKeyParksNothingAndLosesNothing(t *testing.T) {
	t.Parallel()
	t.Run("the keys come back", func(t *testing.T) { withoutKeys(t, false) })
	t.Run("the node stops first", func(t *testing.T) { withoutKeys(t, true) })
}

func withoutKeys(t *testing.T, restart bool) {
	o, clock := newOutside(t), runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	reopen := func() fixture {
		c := o.config("n1")
		c.Clock = clock
		return open(t, runtime.Open, c)
	}
	f := reopen()
	f.register("ada", "cy")
	must(f.Send(f.ctx, "ada", remind{}))
	f.NoError(f.Settle(f.ctx))
	f.NoError(f.Erase(f.ctx, "cy")) // It empties the cache.
	f.NoError(f.Settle(f.ctx))

	o.reachable(false)
	brief, cancel := context.WithTimeout(f.ctx, 100*time.Millisecond)
	defer cancel()
	_, err := f.Send(brief, "bob", register("bob"))
	f.ErrorIs(err, runtime.ErrUnavailable)
	stored := collect(f.Forward(f.ctx, customer.Entity.Stream("ada"), 0))[0]
	_, err = f.Reveal(brief, stored.Data)
	f.ErrorIs(err, runtime.ErrUnavailable)

	f.Zero(o.waits.Load())
	clock.Advance(time.Hour)
	f.eventually("the timer's step to wait", func() bool { return o.waits.Load() > 0 })
	if restart {
		f.NoError(f.Close())
	}
	if o.reachable(true); restart {
		f = reopen()
	}
	f.NoError(f.Settle(f.ctx))
	f.Empty(collect(f.Problems(f.ctx)))
	f.Equal(nudged{1}, must(runtime.Await[nudged](f.ctx, f.Node, v2.Stream("ada"), 0)))
}

func TestAClusterThatHasLostItsKeysDoesNotOpen(t *testing.T) {
	o := newOutside(t)
	f := open(t, runtime.Open, o.config("n1"))
	f.register("ada")
	f.NoError(f.Close())
	f.NoError(o.js.DeleteStream(f.ctx, firstKeys))
	_, err := runtime.Open(f.ctx, app(), o.config("n1"))
	require.ErrorIs(t, err, messages.ErrKeyMissing)
}

func TestANodeThatMissedAnErasureDoesNotAnswerFromItsCache(t *testing.T) {
	o, wire := newOutside(t), &natstest.Wire{}
	f := open(t, runtime.Open, o.config("n1"))
	away := open(t, runtime.Open, o.config("n2", wire.Option()))
	f.register("ada")
	away.readable("ada")
	wire.Cut()
	f.NoError(f.Erase(f.ctx, "ada"))
	f.NoError(f.SweepKeys(f.ctx, support()))
	wire.Mend()
	f.eventually("the node to answer", func() bool {
		state, _, err := customer.Entity.Load(f.ctx, away.Node, "ada")
		f.True(err != nil || state.Email.Erased())
		return err == nil
	})
}

func TestANodeThatMissedAnErasureLosesNoNewValueToTheOldKey(t *testing.T) {
	o, wire := newOutside(t), &natstest.Wire{}
	f := open(t, runtime.Open, o.config("n1"))
	away := open(t, runtime.Open, o.config("n2", wire.Option()))
	away.register("ada")
	wire.Cut()
	f.NoError(f.Erase(f.ctx, "ada"))
	answer := make(chan error)
	go func() {
		_, err := away.Publish(f.ctx, journal.Stream{Name: "invitations", ID: "1"}, invited{register("ada").Email})
		answer <- err
	}()
	f.eventually("the event to be sealed", func() bool { return away.Stats().AdmittedBytes > 0 })
	wire.Mend()
	f.ErrorIs(<-answer, runtime.ErrUnavailable)
	f.eventually("the node to hear of the erasure", func() bool {
		_, err := away.Send(f.ctx, "ada", register("ada"))
		f.True(err == nil || errors.Is(err, runtime.ErrUnavailable), "%v", err)
		return err == nil
	})
	f.readable("ada")
}
