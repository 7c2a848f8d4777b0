package behaviourtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/runtime/internal/dispatch"
)

// crash is a power loss, with what the outside world had seen by then.
type crash struct {
	files    vfs.FS
	time     time.Time
	receipts map[string]journal.Receipt
	attempts []process.Attempt
}

func TestACrashAtEverySyncLosesAndRepeatsNothing(t *testing.T) {
	d := newDisk()
	w := newWorkload(suite.Embedded(t), on(d))
	var mu sync.Mutex
	var crashes []crash
	d.beforeSync(func() error {
		mu.Lock()
		defer mu.Unlock()
		time.Sleep(time.Millisecond) // Room for an answer that came too early to be noted. A right node passes without it.
		for _, percent := range []int{0, 50} {
			c := crash{time: w.clock.Now(), receipts: w.acknowledged(), attempts: w.service.made()}
			c.files = d.crash(percent, uint64(len(crashes)))
			crashes = append(crashes, c)
		}
		return nil
	})
	require.NoError(t, w.open())
	w.run()
	w.check(nil)
	require.NoError(t, w.Close())
	require.Greater(t, len(crashes), 60)

	for seed, c := range crashes {
		if !t.Run(fmt.Sprint("seed ", seed), c.recover) {
			break
		}
	}
}

func (c crash) recover(t *testing.T) {
	w := newWorkload(suite.Embedded(t), on(c.files))
	w.clock.Set(c.time)
	require.NoError(t, w.open())
	for key, receipt := range c.receipts {
		require.GreaterOrEqual(t, len(w.history(receipt.Stream)), int(receipt.Seq), "%s was acknowledged", key)
	}
	w.receipts = c.receipts
	w.run()
	w.check(c.attempts)
}

func (both) TestOneActiveActorGivesTheSameResults(t suite.T) {
	for _, n := range []int{1, 4} {
		w := newWorkload(t, partitions(n), func(c *runtime.Config) { c.MaxActive = 1 })
		require.NoError(t, w.open())
		w.run()
		assert.LessOrEqual(t, w.Stats().ActiveActors, 1)
		w.check(nil)
	}
}

// unruly is a transport that delivers everything up to three times, in an order that its dispatcher draws.
type unruly struct {
	delivery.Transport
	dispatcher dispatch.Dispatcher

	mu     sync.Mutex
	random *rand.Rand
}

func (u *unruly) repeat(deliver func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for range 1 + u.random.IntN(3) {
		u.delay(u.random.IntN(20), deliver)
	}
}

func (u *unruly) delay(hops int, deliver func()) {
	if hops == 0 {
		u.dispatcher.Go(deliver)
		return
	}
	u.dispatcher.Go(func() { u.delay(hops-1, deliver) })
}

func (u *unruly) Carry(p *storepb.Parcel)    { u.repeat(func() { u.Transport.Carry(p.CloneVT()) }) }
func (u *unruly) Acknowledge(a delivery.Ack) { u.repeat(func() { u.Transport.Acknowledge(a) }) }

func TestRepeatedAndReorderedParcelsChangeNothing(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := dispatch.NewSerial(seed)
			w := newWorkload(suite.Embedded(t), func(c *runtime.Config) {
				c.Wiring.Dispatcher = d
				c.Wiring.Transport = func(inner delivery.Transport) delivery.Transport {
					return &unruly{Transport: inner, dispatcher: d, random: rand.New(rand.NewPCG(seed, 1))}
				}
			})
			require.NoError(t, w.open())
			w.run()
			w.check(nil)
		})
	}
}

func TestAFailedSyncAcknowledgesNothingAndFailsOnlyTheNode(t *testing.T) {
	d := newDisk()
	f := script{"work": startWork}.start(suite.Embedded(t), on(d))
	f.send("l", Add{"before"})
	waited := background(func() error { return f.Wait(f.ctx, flow("other")) })
	require.NoError(t, f.Err())

	d.beforeSync(func() error { return errorfs.ErrInjected })
	key := runtime.IdempotencyKey("k")
	err := f.try("a", Open{"work"}, key)
	require.ErrorIs(t, err, runtime.ErrUnknownOutcome)
	require.NotErrorIs(t, err, runtime.ErrTryAgain)
	<-f.Done()
	assert.ErrorIs(t, f.Err(), runtime.ErrClosed)
	assert.ErrorContains(t, f.Err(), "injected")
	assert.ErrorIs(t, waited(), runtime.ErrClosed)
	assert.ErrorIs(t, f.try("l", Add{"after"}), runtime.ErrClosed)
	_, err = f.Inspect(f.ctx, flow("a"))
	assert.ErrorIs(t, err, runtime.ErrClosed)
	assert.ErrorContains(t, f.Close(), "injected")
	assert.Empty(t, f.service.made())

	d.beforeSync(func() error { return nil })
	require.NoError(t, f.open())
	f.send("a", Open{"work"}, key)
	f.saw("a", "work", "work=ok")
	assert.Equal(t, []string{"before"}, f.listed("l"))
}

func TestNothingRevealsAWriteWhoseSyncIsHeldUp(t *testing.T) {
	d := newDisk()
	f := script{"go": func(step *process.Step) { emit("x")(step); startWork(step) }}.start(suite.Embedded(t), on(d))
	f.settle()
	held, release := d.hold(t)
	key := runtime.IdempotencyKey("k")
	sent := background(func() error { return f.try("a", Open{"go"}, key) })
	<-held

	// Each of these can only give up waiting, or find nothing. A short patience may miss a leak, but reports no false one.
	ctx, cancel := context.WithTimeout(f.ctx, 100*time.Millisecond)
	defer cancel()
	var probes sync.WaitGroup
	for _, options := range [][]runtime.Option{{key}, {runtime.Expect(0)}, nil} { // A repeat, a conflict, a rejection.
		probes.Go(func() {
			_, err := f.Send(ctx, "a", Open{"go"}, options...)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
	}
	probes.Go(func() {
		_, err := runtime.Await[Done](ctx, f.Node, flow("a"), 0)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
	probes.Go(func() {
		in, _ := f.Inspect(ctx, flow("a"))
		assert.Zero(t, in.Seq)
	})
	probes.Go(func() {
		n, _ := f.Count(ctx, runtime.Query{})
		assert.Zero(t, n)
	})
	probes.Go(func() {
		for _, err := range f.Forward(ctx, flow("a"), 0) {
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
	})
	probes.Wait()
	assert.Empty(t, f.service.made())

	release()
	f.done(sent())
	f.saw("a", "go", "work=ok")
}

func TestAHotKeyDoesNotCostOneSyncACommand(t *testing.T) {
	d := newDisk()
	f := script{}.start(suite.Embedded(t), on(d))
	f.settle()
	const senders = 500
	before := d.syncs.Load()
	_, release := d.hold(t) // The first sync is as slow as it takes for all the senders to arrive.
	var waits []func() error
	for range senders {
		waits = append(waits, background(func() error { return f.try("hot", Add{"x"}) }))
	}
	f.eventually(func() bool { return f.Stats().AdmittedBytes == senders*int64(1024+len(`{"Text":"x"}`)) })
	release()
	for _, wait := range waits {
		require.NoError(t, wait())
	}
	assert.Len(t, f.listed("hot"), senders)
	assert.Less(t, d.syncs.Load()-before, int64(senders/20))
}
