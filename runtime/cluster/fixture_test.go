package cluster_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

var verbose = flag.Bool("logs", false, "print the nodes' logs")

func TestMain(m *testing.M) { natstest.Main(m, 8) }

const (
	secret     = "a secret for the tests"
	partitions = 6
	// patience bounds a test that hangs. No test waits for it when all is well.
	patience = 90 * time.Second
)

func epoch() time.Time { return time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC) }

// settings is all that one node is opened with.
type settings struct {
	runtime.Config
	cluster cluster.Config
	app     runtime.App
}

type change = func(*settings)

// site is nodes in this process, each with its own directory, on one clock that the test moves.
type site struct {
	*require.Assertions
	t       *testing.T
	ctx     context.Context
	dir     string
	clock   *runtime.ManualClock
	service *service
	// nats is nil if each node embeds its own.
	nats *natstest.Servers
	// changes is applied to every node's settings.
	changes []change

	mu        sync.Mutex
	addresses map[string]string
	wires     map[string]*natstest.Wire
	nodes     map[string]*runtime.Node
}

// newSite returns a site whose nodes embed NATS. Its test runs in parallel.
func newSite(t *testing.T, changes ...change) *site {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &site{
		Assertions: require.New(t), t: t, ctx: ctx, dir: t.TempDir(), clock: runtime.NewManualClock(epoch()), service: &service{}, changes: changes,
		addresses: map[string]string{}, wires: map[string]*natstest.Wire{}, nodes: map[string]*runtime.Node{},
	}
	t.Cleanup(s.close)
	return s
}

// outside has the site's nodes use NATS servers of the operator's.
func (s *site) outside(servers int, settings ...natstest.Setting) *site {
	s.nats = natstest.Start(s.t, servers, settings...)
	s.t.Cleanup(s.close) // Before the servers.
	s.changes = slices.Insert(s.changes, 0, s.byURL(servers))
	return s
}

func (s *site) byURL(replicas int) change {
	return func(c *settings) {
		name := c.cluster.Name
		c.cluster = cluster.Config{Name: name, URL: s.nats.URL(), Connect: append(natstest.User(), s.wire(name).Option()), TrustFsync: true, Replicas: replicas}
	}
}

// running returns three nodes that share the partitions, on one outside server, which is the quickest to start.
func running(t *testing.T, changes ...change) *site { return newSite(t, changes...).outside(1).found() }

func founders() []string { return []string{"n1", "n2", "n3"} }

func (s *site) found() *site {
	s.t.Helper()
	s.start(founders()...)
	s.awaitBalance(founders()...)
	return s
}

func (s *site) close() {
	var closing sync.WaitGroup
	for _, n := range s.nodes {
		closing.Go(func() { _ = n.Close() })
	}
	closing.Wait()
}

func (s *site) address(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.addresses[name] == "" {
		s.addresses[name] = natstest.ReserveAddress(s.t)
	}
	return s.addresses[name]
}

func (s *site) wire(name string) *natstest.Wire {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wires[name] = cmp.Or(s.wires[name], &natstest.Wire{})
	return s.wires[name]
}

// open opens a node, which the site knows by this name whatever the changes make of it.
func (s *site) open(name string, changes ...change) error {
	c := settings{
		Config: runtime.Config{
			Dir: filepath.Join(s.dir, name), Calls: []process.Binding{work.Bind(s.service.call)}, Clock: s.clock, Partitions: partitions, CacheBytes: 8 << 20,
		},
		cluster: cluster.Config{Name: name, Listen: s.address(name), Peers: each(founders(), s.address), Secret: secret},
		app:     firstBuild(),
	}
	if *verbose {
		c.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", name)
	}
	for _, change := range slices.Concat(s.changes, changes) {
		change(&c)
	}
	if c.cluster.Name != "" {
		c.Cluster = cluster.New(c.cluster)
	}
	n, err := runtime.Open(s.ctx, c.app, c.Config)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.nodes[name] = n
	}
	return err
}

func embedded(c *settings)           { c.cluster = cluster.Config{} }
func build(app runtime.App) change   { return func(c *settings) { c.app = app } }
func named(name string) change       { return func(c *settings) { c.cluster.Name = name } }
func timeout(d time.Duration) change { return func(c *settings) { c.cluster.Timeout = d } }
func (s *site) in(dir string) change { return func(c *settings) { c.Dir = filepath.Join(s.dir, dir) } }

// start opens nodes together, since each may wait for the others.
func (s *site) start(names ...string) {
	s.t.Helper()
	opening := each(names, func(name string) func() error { return background(func() error { return s.open(name) }) })
	s.NoError(errors.Join(each(opening, func(wait func() error) error { return wait() })...))
}

func (s *site) node(name string) *runtime.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nodes[name]
}

func (s *site) stop(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.NoError(s.node(name).Close())
	}
}

func (s *site) restart(name string, changes ...change) {
	s.t.Helper()
	s.stop(name)
	s.NoError(s.open(name, changes...))
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for !holds() {
		s.NoError(s.ctx.Err(), "waiting for %s", what)
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *site) status(name string) runtime.ClusterStatus {
	s.t.Helper()
	status, err := s.node(name).ClusterStatus(s.ctx)
	s.NoError(err)
	return status
}

// await waits until a node sees the cluster in some state.
func (s *site) await(name string, holds func(runtime.ClusterStatus) bool) runtime.ClusterStatus {
	s.t.Helper()
	for {
		status := s.status(name)
		if holds(status) {
			return status
		}
		s.NoError(s.ctx.Err(), "the cluster stayed at %+v", status)
		time.Sleep(50 * time.Millisecond)
	}
}

// awaitBalance waits until these are the members, each sees that they own even shares, and every copy is ready.
func (s *site) awaitBalance(members ...string) {
	s.t.Helper()
	for _, name := range members {
		s.await(name, func(status runtime.ClusterStatus) bool {
			return len(status.Members) == len(members) &&
				!slices.ContainsFunc(status.Members, func(m runtime.Member) bool { return !m.Started || m.Owns < partitions/len(members) }) &&
				!slices.ContainsFunc(status.Partitions, func(p runtime.PartitionStatus) bool {
					return len(p.Placed) != min(len(members), 3) || p.Owner != p.Placed[0] || len(p.Ready) != len(p.Placed)
				})
		})
	}
}

func member(status runtime.ClusterStatus, name string) runtime.Member {
	return status.Members[slices.IndexFunc(status.Members, func(m runtime.Member) bool { return m.Name == name })]
}

func partitionOf(id string) int { return int(keys.PartitionOf(id, partitions)) }

// idsOn returns an ID in each partition that a node owns.
func (s *site) idsOn(name string) (ids []string) {
	s.t.Helper()
	for p, status := range s.status(name).Partitions {
		for i := 0; status.Owner == name; i++ {
			if id := fmt.Sprint("id", i); partitionOf(id) == p {
				ids = append(ids, id)
				break
			}
		}
	}
	s.NotEmpty(ids)
	return ids
}

// background runs do on another goroutine, and returns a function that waits for its error.
func background(do func() error) func() error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	return func() error { return <-result }
}

func each[A, B any](items []A, convert func(A) B) (all []B) {
	for _, item := range items {
		all = append(all, convert(item))
	}
	return all
}

func numbered(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(prefix, i))
	}
	return all
}
