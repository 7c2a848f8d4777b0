// Package engine puts a node together from its partitions, and is the one way in to them.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/partition"
	"github.com/baton/baton/runtime/internal/rollout"
	"github.com/baton/baton/runtime/internal/turn"
)

const (
	// activeBytes bounds the state that a node's actors hold between turns.
	activeBytes = 64 << 20
	// closeGrace is how long Close waits for the code of calls to return after their contexts have ended.
	closeGrace = 5 * time.Second
)

// Wiring replaces parts of the engine, for the test kit and Baton's own tests. The zero value is production's.
type Wiring struct {
	Dispatcher dispatch.Dispatcher
	// Seed decides the jitter of retries, and StoreID is that of a new store. Zero values are drawn at random.
	Seed    uint64
	StoreID string
	// Log and Transport wrap the engine's own.
	Log       func(commit.Log) commit.Log
	Transport func(delivery.Transport) delivery.Transport
	// Intercept may take the attempts of any call, which then needs no binding.
	Intercept calls.Interceptor
	// InterceptAsk names the asks that go to Intercept as attempts, and not to their receivers.
	InterceptAsk func(call string) bool
	// PublishToEntities lets a test give an entity past events.
	PublishToEntities bool
	// CheckDecisions fails a decision that changes its entity's state.
	CheckDecisions bool
}

// Config is an engine's settings, with the defaults filled in.
type Config struct {
	Wiring
	Node  *turn.Node
	Store *journal.Store
	// Fabric is nil for an embedded node.
	Fabric         func(*Engine) Fabric
	Clock          dispatch.Clock
	MaxActive      int
	PassivateAfter time.Duration
	// AdmitBytes bounds the requests that have been taken and are not yet durable.
	AdmitBytes int64
}

// Engine is a running node.
type Engine struct {
	*turn.Node
	// App is that of the turns, with a context that does not wait for long for a key. AtHand asks NATS for none.
	App, AtHand *app.App
	Keys        *keyring.Ring
	Store       *journal.Store
	Clock       dispatch.Clock

	Dispatcher dispatch.Dispatcher
	Fabric     Fabric
	Driver     *rollout.Driver
	// Traffic counts this node's requests, and PeerTraffic the other nodes'.
	Traffic, PeerTraffic atomic.Uint64

	wiring     Wiring
	config     partition.Config
	documents  sync.Mutex
	wakeAll    func()
	runner     *calls.Runner
	admission  *semaphore.Weighted
	admitBytes int64
	admitted   atomic.Int64
	feeds      feedWatch
	// keysAbandoned is set once a turn has gone without a key.
	keysAbandoned atomic.Bool

	// stopping ends when Close begins or the store fails.
	stopping context.Context
	stop     context.CancelFunc
	// done is closed when no answer will come any more.
	done     chan struct{}
	shutDown func() error
}

// Open starts an engine on a store, which it then owns.
func Open(ctx context.Context, c Config) (*Engine, error) {
	e := &Engine{
		Node: c.Node, App: c.Node.App, Store: c.Store, Clock: c.Clock, Dispatcher: c.Dispatcher, wiring: c.Wiring,
		admission: semaphore.NewWeighted(c.AdmitBytes), admitBytes: c.AdmitBytes, done: make(chan struct{}),
	}
	if e.Dispatcher == nil {
		e.Dispatcher = dispatch.NewParallel()
	}
	e.stopping, e.stop = context.WithCancel(context.Background())
	e.assemble(c)
	finished := make(chan error, 1)
	e.shutDown = sync.OnceValue(func() error {
		e.Fabric.Leave()
		e.stop()
		return <-finished
	})
	go func() { finished <- e.supervise() }()
	if err := e.start(ctx); err != nil {
		if closed := e.Close(); closed != nil {
			return nil, closed
		}
		return nil, err
	}
	return e, nil
}

func (e *Engine) assemble(c Config) {
	e.Partitions, e.InterceptAsk, e.CheckDecisions = e.Store.Partitions(), c.InterceptAsk, c.CheckDecisions
	e.Catalog.Store(catalog.NewState(nil))
	e.runner = &calls.Runner{
		App: e.App, StoreID: e.Store.ID(), Clock: e.Clock, Dispatcher: e.Dispatcher, Log: e.Log,
		Intercept: c.Intercept, Observer: e.Observer,
	}
	e.Driver = rollout.NewDriver(e.Node, func(p keys.Partition, r *storepb.Request, reply func(*storepb.Answer)) {
		e.Fabric.Submit(p, &partition.Call{Request: r, Reply: reply})
	}, e.Dispatcher, e.Clock, func() rollout.Traffic {
		return rollout.Traffic{Count: e.Traffic.Load() + e.PeerTraffic.Load(), InFlight: int(e.admitted.Load() / requestOverhead)}
	})
	e.Progressed = func(rollout string, p keys.Partition) { e.Fabric.Progressed(rollout, p) }
	e.wakeAll = e.Dispatcher.Worker(e.wake)
	e.config = partition.Config{
		Node: e.Node, Store: e.Store, Context: e.stopping, Clock: e.Clock, Runner: e.runner, Seed: cmp.Or(c.Seed, rand.Uint64()),
		Actors:    actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })),
		MaxActive: c.MaxActive / e.Partitions, MaxActiveBytes: activeBytes / e.Partitions, PassivateAfter: c.PassivateAfter,
		Ask:        func(p keys.Partition, c *partition.Call) { e.Fabric.Submit(p, c) },
		Documented: func(d *storepb.Document) { e.Learn(d) },
	}
	if c.Fabric == nil {
		c.Fabric = newEmbedded
	}
	e.Fabric = c.Fabric(e)
	if len(e.App.Conversions) > 0 {
		e.App.CommonName = func(name string) (string, error) { return e.Catalog.Load().CommonName(e.App, name) }
	}
	e.connectKeys() // Last, since it copies the App.
}

// NewPartition returns a partition for the fabric to run.
func (e *Engine) NewPartition(p keys.Partition, log commit.Log, transport delivery.Transport, d dispatch.Dispatcher) *partition.Partition {
	config, log := e.config, commit.Log(keyedLog{log, e})
	config.Commit, config.Transport, config.Dispatcher = log, transport, d
	if e.wiring.Log != nil {
		config.Commit = e.wiring.Log(log)
	}
	if e.wiring.Transport != nil {
		config.Transport = e.wiring.Transport(transport)
	}
	return partition.New(&config, p)
}

// Learn takes documents that are durable. Those that it has already, or has newer, change nothing.
func (e *Engine) Learn(documents ...*storepb.Document) {
	e.documents.Lock()
	defer e.documents.Unlock()
	old := e.Catalog.Load()
	if next := old.With(documents...); next != old {
		e.Keys.Learn(next.Erasures()) // First, so that an actor which is loaded under this state reads under it too.
		e.Catalog.Store(next)
		close(old.Superseded)
		e.wakeAll()
	}
}

// wake has the partitions and the rollout driver look at the clock and the documents.
func (e *Engine) wake() {
	for _, p := range e.Fabric.Local() {
		p.Wake()
	}
	e.Driver.Wake()
}

// supervise waits for the node to be closed or to fail, and stops it. After a failure it waits for
// nothing that may be stuck in Pebble.
func (e *Engine) supervise() error {
	select {
	case <-e.stopping.Done():
	case <-e.Store.Failed():
		e.stop()
	}
	e.Driver.Close()
	for _, p := range e.Fabric.Local() {
		p.Close()
	}
	grace, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if e.Store.Err() == nil {
		select {
		case <-e.Dispatcher.Idle():
		case <-e.Store.Failed():
		case <-grace.Done():
		}
	}
	e.Fabric.Close()
	select {
	case <-e.Dispatcher.Close():
	case <-e.Store.Failed():
	}
	if err := e.Store.Err(); dismissed(err) {
		e.Log.Warn("the node stops", "cause", err)
	} else if err != nil {
		e.Log.Error("the node has failed", "error", err)
	} else {
		for _, p := range e.Fabric.Local() {
			p.Release()
		}
	}
	err := e.Store.Close()
	close(e.done)
	if !e.runner.Wait(grace.Done()) {
		e.Log.Warn("the code of a call ignores its context, and is still running")
	}
	return err
}

// Close stops the engine and frees its directory. It returns the error that failed the node, if one did.
func (e *Engine) Close() error { return e.shutDown() }

// Stopping is closed when Close begins or the store fails.
func (e *Engine) Stopping() <-chan struct{} { return e.stopping.Done() }

// Done is closed when the node has stopped.
func (e *Engine) Done() <-chan struct{} { return e.done }

// Err returns why the node has stopped or is stopping, or nil.
func (e *Engine) Err() error {
	if err := e.Store.Err(); dismissed(err) {
		return fault.Closed.Errorf("the node has stopped: %w", err)
	} else if err != nil {
		return fault.Closed.Errorf("the node has failed: %w", err)
	}
	if e.stopping.Err() != nil {
		return fault.Closed
	}
	return nil
}

// dismissed reports whether a node has stopped for having no place in its cluster, which is no failure of its own.
func dismissed(cause error) bool { return errors.Is(cause, fault.Conflict) }

// ActiveActors counts the actors in memory.
func (e *Engine) ActiveActors() (n int) {
	for _, p := range e.Fabric.Local() {
		n += p.ActiveActors()
	}
	return n
}

// Settle returns when nothing is due at the clock's present time.
func (e *Engine) Settle(ctx context.Context) error { return e.Fabric.Settle(ctx) }

// SettleHere is Settle for this node alone.
func (e *Engine) SettleHere(ctx context.Context) error {
	e.wake()
	select {
	case <-e.Dispatcher.Idle():
	case <-e.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	return e.Err()
}

// Read runs read on what is durable in a partition.
func (e *Engine) Read(ctx context.Context, p keys.Partition, read func(journal.View) error) error {
	if err := e.Err(); err != nil {
		return err
	}
	return e.Fabric.Read(ctx, p, read)
}
