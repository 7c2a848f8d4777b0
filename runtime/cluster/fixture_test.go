package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
)

var verbose = flag.Bool("logs", false, "print the nodes' logs")

const secret = "a secret for the tests"

// site is nodes in this process, each with its own NATS server on loopback and its own directory.
type site struct {
	t     *testing.T
	ctx   context.Context
	dir   string
	peers []string
	// change is applied to every node's settings.
	change func(name string, c *runtime.Config, cc *cluster.Config)
	app    func(name string) runtime.App

	mu        sync.Mutex
	addresses map[string]string
	nodes     map[string]*runtime.Node
}

func newSite(t *testing.T) *site {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &site{t: t, ctx: ctx, dir: t.TempDir(), addresses: map[string]string{}, nodes: map[string]*runtime.Node{}}
	s.change, s.app = func(string, *runtime.Config, *cluster.Config) {}, func(string) runtime.App { return shop.App }
	for _, name := range founders() {
		s.peers = append(s.peers, s.address(name))
	}
	t.Cleanup(func() {
		var closing sync.WaitGroup
		for _, n := range s.nodes {
			closing.Go(func() { _ = n.Close() })
		}
		closing.Wait()
	})
	return s
}

func founders() []string { return []string{"n1", "n2", "n3"} }

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return l.Addr().String()
}

func (s *site) address(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.addresses[name] == "" {
		s.addresses[name] = freeAddress(s.t)
	}
	return s.addresses[name]
}

func (s *site) open(name string) error {
	c := runtime.Config{Dir: filepath.Join(s.dir, name), Calls: shop.Calls(), CacheBytes: 8 << 20}
	if *verbose {
		c.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", name)
	}
	cc := cluster.Config{Name: name, Listen: s.address(name), Peers: s.peers, Secret: secret}
	s.change(name, &c, &cc)
	c.Cluster = cluster.New(cc)
	n, err := runtime.Open(s.ctx, s.app(name), c)
	if err == nil {
		s.mu.Lock()
		s.nodes[name] = n
		s.mu.Unlock()
	}
	return err
}

// start opens nodes together, since each may wait for the others.
func (s *site) start(names ...string) {
	s.t.Helper()
	opened := make(chan error)
	for _, name := range names {
		go func() { opened <- s.open(name) }()
	}
	var failed error
	for range names {
		if err := <-opened; err != nil {
			failed = err
		}
	}
	require.NoError(s.t, failed)
}

func (s *site) node(name string) *runtime.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nodes[name]
}

func (s *site) stop(names ...string) {
	s.t.Helper()
	for _, name := range names {
		require.NoError(s.t, s.node(name).Close())
	}
}

// await waits until a node sees the cluster in some state.
func (s *site) await(name string, holds func(runtime.ClusterStatus) bool) runtime.ClusterStatus {
	s.t.Helper()
	for {
		status, err := s.node(name).ClusterStatus(s.ctx)
		require.NoError(s.t, err)
		if holds(status) {
			return status
		}
		require.NoError(s.t, s.ctx.Err(), "the cluster stayed at %+v", status)
		time.Sleep(10 * time.Millisecond)
	}
}

// balanced holds once there are so many members, each with partitions, and every partition is where it belongs.
func balanced(members int) func(runtime.ClusterStatus) bool {
	return func(status runtime.ClusterStatus) bool {
		for _, m := range status.Members {
			if !m.Started || m.Owns == 0 && !m.Draining {
				return false
			}
		}
		for _, p := range status.Partitions {
			if len(p.Placed) == 0 || p.Owner != p.Placed[0] || len(p.Ready) != len(p.Placed) {
				return false
			}
		}
		return len(status.Members) == members
	}
}

const counters = 40

// count adds 1 to every counter through a node.
func (s *site) count(name string) {
	s.t.Helper()
	var inputs []runtime.Input
	for i := range counters {
		inputs = append(inputs, runtime.Command(fmt.Sprint("c", i), counter.Add{By: 1}))
	}
	_, err := s.node(name).Submit(s.ctx, inputs...)
	require.NoError(s.t, err)
}

func (s *site) requireCounted(name string, total int) {
	s.t.Helper()
	for i := range counters {
		state, seq, err := counter.Entity.Load(s.ctx, s.node(name), fmt.Sprint("c", i))
		require.NoError(s.t, err)
		require.Equal(s.t, [2]int{total, total}, [2]int{int(state.Total), int(seq)}, "counter %d", i)
	}
}
