// Package runtime runs entities and processes in a node.
//
// Open an App on a directory, then Send commands and Publish events. Every answer, whether a receipt,
// a rejection or a read, reveals only what is fsynced. A node never exits its host, handles signals,
// prints, or opens a port unasked.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/erasure"
	"github.com/baton/baton/runtime/internal/repairer"
	"github.com/baton/baton/runtime/internal/turn"
)

// App is the definitions that a node runs: entities, process versions, plans, projections, schedules and upcasts.
type App []messages.Definition

// Limits bound the size of what a node takes. Input past one gets ErrTooLarge. A zero field takes its default.
//
//	ID       an ID, tag, key value or idempotency key: 512 bytes
//	Message  a message, or a call's input or result: 1 MiB
//	State    an instance's state: 1 MiB
//	Turn     the output of one decision or step: 8 MiB
//	Nesting  the depth of JSON: 100
type Limits = machine.Limits

// Cluster is the way into a cluster. Package cluster makes one.
type Cluster = engine.Cluster

// Config is a node's settings. Only Dir is required, and a zero field takes its default.
type Config struct {
	// Dir holds the store. It is created if need be. One node at a time can have it open.
	Dir string
	// Calls binds each call to its code.
	Calls []process.Binding
	// Logger gets the node's logs, which hold no payloads. Nil discards them.
	Logger *slog.Logger
	// Clock is what timers, retries and records follow. Nil is the system's. See ManualClock.
	Clock  Clock
	Limits Limits
	// Cluster makes the node a member of a cluster. cluster.New returns one. Nil is an embedded node, which opens no port.
	Cluster Cluster
	// Observer, if set, sees commits and attempts.
	Observer Observer

	// HoldFor is how long an event waits for its instance or claim before it is listed as unmatched: 7 days.
	HoldFor time.Duration
	// RememberKeysFor is how long an idempotency key is kept: 7 days.
	RememberKeysFor time.Duration
	// RetainEndedFor removes an instance's history and state this long after its end. Its ID stays ended.
	// Zero keeps them for ever.
	RetainEndedFor time.Duration
	// SweepKeysAfter is how long after an erasure the node sweeps its key store unasked: 24 hours.
	SweepKeysAfter time.Duration

	// Partitions is fixed when the store is created: 16. Zero opens a store with any number.
	Partitions int
	// MaxActive bounds the actors that stay in memory between turns: 16,384.
	MaxActive int
	// PassivateAfter is how long an idle actor stays in memory, at least: 5 minutes.
	PassivateAfter time.Duration
	// CacheBytes is the memory for Pebble's block cache and write buffers: 64 MiB.
	CacheBytes int64
	// AdmitBytes bounds the commands and events that wait for their commit, each counted as 1 KiB more than
	// its size: 32 MiB. Beyond it, callers wait within their deadline, then get ErrBusy.
	AdmitBytes int64

	// ArchiveDir is where closing the books puts its files: "archives" within Dir. A member of a cluster has no default,
	// and should be given storage that all members share.
	ArchiveDir string

	// FS is the file system. Nil is the operating system's. Tests pass one of Pebble's, such as vfs.NewMem().
	FS vfs.FS
	// Wiring is for package runtimetest. Other programs leave it zero.
	Wiring engine.Wiring
}

// Node runs an app on a store. Its methods are safe to call from many goroutines, but not from a rule.
type Node struct {
	engine   *engine.Engine
	app      App
	eraser   *erasure.Eraser
	repairer *repairer.Repairer
	// copying is the progress of the copy that this node is making, or nil.
	copying atomic.Pointer[CopyProgress]
	// publishesToEntities is set only by the test kit.
	publishesToEntities bool
}

// Open starts a node. It first checks the whole app, and then that this build can serve what the store holds.
// Its error names every fault, and nothing has been written.
func Open(ctx context.Context, definitions App, c Config) (*Node, error) {
	if min(c.HoldFor, c.RememberKeysFor, c.RetainEndedFor, c.SweepKeysAfter, c.PassivateAfter) < 0 || min(c.CacheBytes, c.AdmitBytes) < 0 ||
		min(c.MaxActive, c.Limits.ID, c.Limits.Message, c.Limits.State, c.Limits.Turn, c.Limits.Nesting) < 0 {
		return nil, fault.Invalid.Errorf("a limit or a duration in the Config is negative: zero takes the default")
	}
	var bindings []*machine.Binding
	for _, b := range c.Calls {
		bindings = append(bindings, b.Machine())
	}
	compiled, err := app.Compile(definitions, bindings, machine.WithDefaults(c.Limits), c.Wiring.Intercept != nil)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	log := cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	var (
		store   *journal.Store
		fabric  func(*engine.Engine) engine.Fabric
		options = journal.Options{Partitions: c.Partitions, CacheSize: c.CacheBytes, FS: c.FS, Logger: log, ID: c.Wiring.StoreID}
	)
	if c.Cluster == nil {
		store, err = journal.Open(c.Dir, options)
	} else {
		store, fabric, err = c.Cluster.Join(ctx, c.Dir, options, engine.CheckOf(compiled))
	}
	if err != nil {
		return nil, err
	}
	const week = 7 * 24 * time.Hour
	if c.Clock == nil {
		c.Clock = dispatch.SystemClock{}
	}
	repairs := repairer.New()
	e, err := engine.Open(ctx, engine.Config{
		Wiring: c.Wiring, Store: store, Fabric: fabric, Clock: c.Clock,
		MaxActive: cmp.Or(c.MaxActive, 16<<10), PassivateAfter: cmp.Or(c.PassivateAfter, 5*time.Minute), AdmitBytes: cmp.Or(c.AdmitBytes, 32<<20),
		Node: &turn.Node{
			App: compiled, Log: log, Observer: c.Observer, Repairer: repairs,
			HoldFor: cmp.Or(c.HoldFor, week), RememberFor: cmp.Or(c.RememberKeysFor, week), RetainFor: c.RetainEndedFor,
		},
	})
	if err != nil {
		return nil, err
	}
	n := &Node{engine: e, repairer: repairs, app: append(App(nil), definitions...), publishesToEntities: c.Wiring.PublishToEntities}
	n.eraser = erasure.New(e, cmp.Or(c.SweepKeysAfter, 24*time.Hour))
	if err := n.eraser.Start(ctx, c.Cluster == nil, c.Wiring.Dispatcher == nil); err != nil && !errors.Is(err, ErrMoved) {
		return nil, cmp.Or(n.Close(), err)
	}
	n.startRepairer(c)
	if c.Cluster == nil { // In a cluster, peers that are still starting would be named.
		warnings, _ := n.Health(ctx)
		for _, warning := range warnings {
			log.Warn(warning)
		}
	}
	return n, nil
}

// Close stops the node and frees its directory. It ends the contexts of calls in flight, which the next Open
// makes again. It returns the error that failed the node, if one did.
func (n *Node) Close() error {
	defer n.eraser.Wait()
	n.repairer.Close()
	return n.engine.Close()
}

// Done is closed when the node has stopped, by Close or by a storage error.
func (n *Node) Done() <-chan struct{} { return n.engine.Done() }

// Err returns nil while the node runs, and then ErrClosed, wrapped with the storage error if there was one.
func (n *Node) Err() error { return n.engine.Err() }

// Settle returns when nothing is due at the clock's present time: messages are delivered, timers have fired,
// attempts in flight have returned or timed out, rollouts have done what their pace allows, and repairs what they can.
// It is for tests and replays. On a node that never falls idle, it returns only when ctx ends.
func (n *Node) Settle(ctx context.Context) error {
	for {
		if err := n.engine.Settle(ctx); err != nil || !n.repairer.Lend() {
			return err
		}
	}
}

// Now returns the time on the node's clock.
func (n *Node) Now() time.Time { return n.engine.Clock.Now().UTC() }

// resolve returns the stream that a name finds: a process that replaces another shares its streams.
func (n *Node) resolve(s journal.Stream) journal.Stream {
	if f := n.engine.App.Families[s.Name]; f != nil {
		s.Name = f.Name
	}
	return s
}

// family returns the family of a process.
func (n *Node) family(name string) (*app.Family, error) {
	if f := n.engine.App.Families[name]; f != nil {
		return f, nil
	}
	return nil, fault.NotFound.Errorf("there is no process %q", name)
}

// instance returns the stream of an instance, if the process exists and the ID is valid.
func (n *Node) instance(s journal.Stream) (journal.Stream, error) {
	if _, err := n.family(s.Name); err != nil {
		return s, err
	}
	return n.resolve(s), n.engine.App.CheckID("ID", s.ID)
}
