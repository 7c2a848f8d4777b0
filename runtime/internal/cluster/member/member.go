// Package member is a node's part in a cluster. It is the engine's fabric: it runs the partitions that the node
// should own, and takes requests, parcels and reads to the owners of the others.
//
// Heartbeats and the placement decide only who tries to own a partition. The log decides who does.
package member

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/link"
	"github.com/baton/baton/runtime/internal/cluster/replica"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/partition"
)

// leaveTime bounds how long a node that stops waits for others to take its partitions.
const leaveTime = 3 * time.Second

// Config is what a member is made from.
type Config struct {
	Name      string
	Log       *jetlog.Log
	Placement *storepb.Placement
	KeyStore  journal.Keys
	// Timeout bounds how long a request waits for an owner to take it.
	Timeout time.Duration
	// LogBytes is the size up to which the log may always grow before it is trimmed.
	LogBytes uint64
	// Evict takes a node out of the NATS cluster. It is nil if NATS is the operator's.
	Evict func(ctx context.Context, name string, up bool) error
	// Disconnect ends the connection to NATS.
	Disconnect func()
}

// Member implements engine.Fabric.
type Member struct {
	Config
	engine *engine.Engine
	logger *slog.Logger
	self   link.Peer
	link   *link.Link

	ctx      context.Context
	cancel   context.CancelFunc
	routines sync.WaitGroup

	replicas []*replica.Replica
	lanes    []*lane
	roster   roster
	serving  serving
	queries  queries
	views    views

	lastID  atomic.Uint64
	session atomic.Uint64
	started atomic.Bool
	leaving atomic.Bool
	// wake has the roster looked at now, and not at the next heartbeat.
	wake chan struct{}
}

// New returns an engine's member, which begins to follow its partitions at once.
func New(e *engine.Engine, c Config) *Member {
	m := &Member{Config: c, engine: e, logger: e.Log, self: link.Peer{Name: c.Name, Incarnation: rand.Uint64()}, wake: make(chan struct{}, 1)}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.link = &link.Link{Log: c.Log, Self: m.self, Revision: m.revision, Receive: m.receive, Missed: m.missed}
	host := &replica.Host{
		Log: c.Log, Store: e.Store, Logger: e.Log, Dispatcher: e.Dispatcher, Incarnation: m.self.Incarnation,
		Seeded: c.Placement.Seed != "", Seed: c.Placement.Seed == c.Name,
		Revision: m.revision, NewPartition: m.newPartition, Changed: m.look,
	}
	for _, p := range e.Store.AllPartitions() {
		m.replicas, m.lanes = append(m.replicas, replica.New(host, p)), append(m.lanes, newLane(m, p))
	}
	m.roster.init(c.Placement)
	m.serving.waiting, m.queries.open, m.views.open = map[waitKey]waiter{}, map[uint64]chan *storepb.Reply{}, map[uint64]*openView{}
	return m
}

// Connect implements engine.Fabric.
func (m *Member) Connect() error {
	if err := m.link.Start(m.ctx); err != nil {
		return err
	}
	if _, err := m.Log.Conn.Subscribe(m.Log.Names.Subject("heartbeat"), m.heard); err != nil {
		return err
	}
	for _, r := range m.replicas {
		m.routines.Go(func() { r.Run(m.ctx) })
	}
	for _, routine := range []func(){m.watch, m.followDocuments, m.balance, m.trim} {
		m.routines.Go(routine)
	}
	return nil
}

func (m *Member) revision() uint64 { return m.engine.Catalog.Load().Revision }

func (m *Member) look() { signal(m.wake) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *Member) newPartition(ctx context.Context, p keys.Partition, log commit.Log, d dispatch.Dispatcher) (*partition.Partition, error) {
	if p == keys.Home {
		err := m.engine.Store.Read(ctx, p, func(v journal.View) error {
			m.engine.Learn(catalog.Read(v)...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return m.engine.NewPartition(p, log, m, d), nil
}

// Keys implements engine.Keeper.
func (m *Member) Keys() journal.Keys { return m.KeyStore }

// Local implements engine.Fabric.
func (m *Member) Local() (owned []*partition.Partition) {
	for _, r := range m.replicas {
		if p := r.Status().Owned; p != nil {
			owned = append(owned, p)
		}
	}
	return owned
}

// Builds implements engine.Fabric.
func (m *Member) Builds() (self string, members []string) {
	for _, member := range m.roster.placement().Members {
		members = append(members, member.Name)
	}
	return m.Name, members
}

// Start implements engine.Fabric.
func (m *Member) Start() {
	m.started.Store(true)
	m.look()
}

// Leave implements engine.Fabric. Requests that this node has taken are still seen through meanwhile.
func (m *Member) Leave() {
	m.leaving.Store(true)
	m.look()
	ctx, cancel := context.WithTimeout(m.ctx, leaveTime)
	defer cancel()
	for m.engine.Store.Err() == nil && jetlog.Sleep(ctx, 2*time.Millisecond) {
		if len(m.Local()) == 0 && (!m.roster.hasCompany(m.Name) || m.unanswered() == 0 && m.views.count() == 0) {
			break
		}
	}
	m.look()
}

// Close implements engine.Fabric. After a storage error it waits for nothing that may be stuck in Pebble.
func (m *Member) Close() {
	m.serving.mu.Lock() // No routine starts after this.
	m.cancel()
	m.serving.mu.Unlock()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		m.routines.Wait()
	}()
	select {
	case <-stopped:
	case <-m.engine.Store.Failed():
	}
	m.link.Wait()
	m.Disconnect()
}

// spawn starts a routine, unless the member is closing.
func (m *Member) spawn(routine func()) {
	m.serving.mu.Lock()
	defer m.serving.mu.Unlock()
	if m.ctx.Err() == nil {
		m.routines.Go(routine)
	}
}

// until polls for a condition of the cluster, which no one event announces.
func (m *Member) until(ctx context.Context, done func() bool) error {
	for wait := time.Millisecond; !done(); wait = min(2*wait, 50*time.Millisecond) {
		if !jetlog.Sleep(ctx, wait) {
			return ctx.Err()
		} else if err := m.engine.Err(); err != nil {
			return err
		}
	}
	return nil
}
