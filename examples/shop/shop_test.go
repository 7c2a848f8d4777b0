package shop_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

var errDown = errors.New("the service is down")

// world is a node with services whose answers a test sets. It fails the test if a problem is left at the end.
type world struct {
	*runtime.Node
	t     *testing.T
	clock *runtime.ManualClock

	mu      sync.Mutex
	answers map[string]func() error    // By call. With none, it succeeds.
	keys    map[string]map[string]bool // The idempotency keys that each call has had.
}

func newWorld(t *testing.T, app runtime.App) *world {
	w := &world{t: t, answers: map[string]func() error{}, keys: map[string]map[string]bool{}}
	return w.open(app,
		fake(w, payments.Charge), fake(w, payments.Void), fake(w, fraud.Check), fake(w, fraud.CheckOrder),
		fake(w, checkout.Reserve), fake(w, checkout.Charge), fake(w, checkout.Ship))
}

func newShop(t *testing.T) *world { return (&world{t: t}).open(shop.App, shop.Calls()...) }

func (w *world) open(app runtime.App, calls ...process.Binding) *world {
	var err error
	w.clock = runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	w.Node, err = runtime.Open(w.t.Context(), app, runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: w.clock, Calls: calls})
	require.NoError(w.t, err)
	w.t.Cleanup(func() {
		for p, err := range w.Problems(context.WithoutCancel(w.t.Context())) {
			w.t.Errorf("a problem is left: %s %s %s %v", p.Kind, p.Stream, p.Reason, err)
		}
		require.NoError(w.t, w.Close())
	})
	return w
}

func fake[In, Out any](w *world, call *process.Call[In, Out]) process.Binding {
	w.keys[call.Name()] = map[string]bool{}
	return call.Bind(func(_ context.Context, a process.Attempt, _ In) (out Out, err error) {
		w.mu.Lock()
		w.keys[call.Name()][a.IdempotencyKey] = true
		answer := w.answers[call.Name()]
		w.mu.Unlock()
		if answer != nil {
			err = answer()
		}
		return out, err
	})
}

type call interface{ Name() string }

func (w *world) answerWith(c call, answer func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answers[c.Name()] = answer
}

func (w *world) answer(c call, err error) { w.answerWith(c, func() error { return err }) }

// made counts a call's keys, which is how often it may have taken effect.
func (w *world) made(c call) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.keys[c.Name()])
}

func (w *world) pass(d time.Duration) {
	require.NoError(w.t, w.clock.RunUntil(w.t.Context(), w.Node, w.clock.Now().Add(d)))
}

func (w *world) send(id string, command any) error {
	_, err := w.Send(w.t.Context(), id, command)
	w.pass(0)
	return err
}

func (w *world) inspect(s journal.Stream) runtime.Instance {
	in, err := w.Inspect(w.t.Context(), s)
	require.NoError(w.t, err)
	return in
}

func load[S any](w *world, e *actors.Entity[S], id string) S {
	s, _, err := e.Load(w.t.Context(), w, id)
	require.NoError(w.t, err)
	return s
}

// route is a way through the versions: an instance starts on one, and may be moved while it waits.
type route struct {
	name           string
	start, end     int
	move, rollBack bool
}

func routes() []route {
	return []route{{"on 1", 1, 1, false, false}, {"on 2", 2, 2, false, false}, {"moved", 1, 2, true, false}, {"moved back", 1, 1, true, true}}
}

func (w *world) promote(r route, v1, v2 process.Definition) {
	require.NoError(w.t, w.Promote(w.t.Context(), []process.Definition{v1, v2}[r.start-1]))
}

func (w *world) follow(r route, plan takeover.Definition) {
	if !r.move {
		return
	}
	rollout := w.moved(w.Rollout(w.t.Context(), plan, takeover.Options{}))
	if r.rollBack {
		w.moved(rollout.Rollback(w.t.Context()))
	}
}

// moved waits for a rollout that must move the one instance.
func (w *world) moved(r *runtime.Rollout, err error) *runtime.Rollout {
	require.NoError(w.t, err)
	p, err := r.Wait(w.t.Context())
	require.NoError(w.t, err)
	require.Equal(w.t, 1, p.Moved)
	return r
}

func TestCheckoutMakesThreeCalls(t *testing.T) {
	w := newShop(t)
	_, err := w.Send(t.Context(), "c", checkout.Place{Payload: "x"}, runtime.UntilEnded())
	require.NoError(t, err)
	s, err := runtime.StateOf(t.Context(), w.Node, checkout.Process, "c")
	require.NoError(t, err)
	require.Equal(t, 3, s.Done)
}

func TestCheckoutShipsNothingAfterADeclinedCharge(t *testing.T) {
	w := newWorld(t, shop.App)
	w.answer(checkout.Charge, payments.ErrDeclined)
	_, err := w.Send(t.Context(), "c", checkout.Place{}, runtime.UntilEnded())
	require.ErrorIs(t, err, payments.ErrDeclined)
	require.Zero(t, w.made(checkout.Ship))
}

func TestACounterDoesNotOverflow(t *testing.T) {
	w := newShop(t)
	for _, by := range []int64{math.MaxInt64, 0, -1, 1} {
		require.NoError(t, w.send("c", counter.Add{By: by}))
	}
	require.ErrorIs(t, w.send("c", counter.Add{By: 1}), counter.ErrOverflow)
	require.EqualValues(t, int64(math.MaxInt64), load(w, counter.Entity, "c").Total)
}
