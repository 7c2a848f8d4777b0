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
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/calls"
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
	Node           *turn.Node
	Store          *journal.Store
	Clock          dispatch.Clock
	MaxActive      int
	PassivateAfter time.Duration
	// AdmitBytes bounds the requests that have been taken and are not yet durable.
	AdmitBytes int64
}

// Engine is a running node.
type Engine struct {
	*turn.Node
	Store *journal.Store
	Clock dispatch.Clock

	dispatcher dispatch.Dispatcher
	partitions []*partition.Partition
	driver     *rollout.Driver
	runner     *calls.Runner
	admission  *semaphore.Weighted
	admitBytes int64
	admitted   atomic.Int64
	traffic    atomic.Uint64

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
		Node: c.Node, Store: c.Store, Clock: c.Clock, dispatcher: c.Dispatcher,
		admission: semaphore.NewWeighted(c.AdmitBytes), admitBytes: c.AdmitBytes, done: make(chan struct{}),
	}
	deployment, err := e.plan(ctx)
	if err != nil {
		return nil, errors.Join(err, c.Store.Close())
	}
	if e.dispatcher == nil {
		e.dispatcher = dispatch.NewParallel()
	}
	e.stopping, e.stop = context.WithCancel(context.Background())
	e.assemble(c)
	finished := make(chan error, 1)
	e.shutDown = sync.OnceValue(func() error {
		e.stop()
		return <-finished
	})
	go func() { finished <- e.supervise() }()
	if err := e.deploy(ctx, deployment); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) assemble(c Config) {
	e.Partitions, e.InterceptAsk, e.CheckDecisions = e.Store.Partitions(), c.InterceptAsk, c.CheckDecisions
	e.runner = &calls.Runner{
		App: e.App, StoreID: e.Store.ID(), Clock: e.Clock, Dispatcher: e.dispatcher, Log: e.Log,
		Intercept: c.Intercept, Observer: e.Observer, Context: e.stopping,
	}
	e.driver = rollout.NewDriver(e.Node, func(p keys.Partition, r *storepb.Request, reply func(*storepb.Answer)) {
		e.partitions[p].Submit(&partition.Call{Request: r, Reply: reply})
	}, e.dispatcher, e.Clock, e.traffic.Load)
	e.Progressed = e.driver.Progressed

	config := &partition.Config{
		Node: e.Node, Store: e.Store, Commit: commit.NewLocal(e.Store, e.dispatcher), Transport: local{e},
		Dispatcher: e.dispatcher, Clock: e.Clock, Runner: e.runner, Seed: cmp.Or(c.Seed, rand.Uint64()),
		Actors:    actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })),
		MaxActive: c.MaxActive / e.Partitions, MaxActiveBytes: activeBytes / e.Partitions, PassivateAfter: c.PassivateAfter,
		Admitted: e.release, Documented: e.documented,
	}
	if c.Log != nil {
		config.Commit = c.Log(config.Commit)
	}
	if c.Transport != nil {
		config.Transport = c.Transport(config.Transport)
	}
	for _, p := range e.Store.AllPartitions() {
		e.partitions = append(e.partitions, partition.New(config, p))
	}
}

// local is the transport between the partitions of one node.
type local struct{ *Engine }

func (t local) Carry(p *storepb.Parcel)    { t.partitions[p.To].Receive(p) }
func (t local) Acknowledge(a delivery.Ack) { t.partitions[a.Sender].Acknowledged(a) }

func (e *Engine) documented(d *storepb.Document) {
	old := e.Catalog.Load()
	e.Catalog.Store(old.With(d))
	close(old.Superseded)
	e.driver.Wake()
}

// supervise waits for the node to be closed or to fail, and stops it. After a failure it waits for
// nothing that may be stuck in Pebble.
func (e *Engine) supervise() error {
	select {
	case <-e.stopping.Done():
	case <-e.Store.Failed():
		e.stop()
	}
	for _, p := range e.partitions {
		p.Close()
	}
	e.driver.Close()
	grace, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if e.Store.Err() == nil {
		select {
		case <-e.dispatcher.Idle():
		case <-e.Store.Failed():
		case <-grace.Done():
		}
	}
	select {
	case <-e.dispatcher.Close():
	case <-e.Store.Failed():
	}
	if err := e.Store.Err(); err != nil {
		e.Log.Error("the node has failed", "error", err)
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
	if err := e.Store.Err(); err != nil {
		return fault.Closed.Errorf("the node has failed: %w", err)
	}
	if e.stopping.Err() != nil {
		return fault.Closed
	}
	return nil
}

// ActiveActors counts the actors in memory.
func (e *Engine) ActiveActors() (n int) {
	for _, p := range e.partitions {
		n += p.ActiveActors()
	}
	return n
}

// Settle returns when nothing is due at the clock's present time.
func (e *Engine) Settle(ctx context.Context) error {
	for _, p := range e.partitions {
		p.Wake()
	}
	e.driver.Wake()
	select {
	case <-e.dispatcher.Idle():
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
	return e.Store.Read(ctx, p, read)
}
