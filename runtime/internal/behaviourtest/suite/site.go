package suite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// Site is one store's nodes. On JetStream they share its partitions, so that requests, parcels and reads cross nodes.
type Site struct {
	// Size is how many nodes there are on JetStream.
	Size int

	nats      *natstest.Servers
	namespace string
	nodes     []*runtime.Node
}

// NewSite returns a site with no node open. Its nodes close when the test ends.
func (t T) NewSite() *Site {
	s := &Site{Size: 2, nats: t.nats, namespace: rand.Text()}
	t.Cleanup(func() {
		if _ = s.Close(); s.Clustered() {
			s.deleteStreams(t)
		}
	})
	return s
}

// deleteStreams spares the servers the heartbeats of streams that no test uses any more.
func (s *Site) deleteStreams(t T) {
	js, err := jetstream.New(s.nats.Connect(t))
	require.NoError(t, err)
	for _, name := range jetlog.Names(s.namespace).Streams() {
		_ = js.DeleteStream(context.WithoutCancel(t.Context()), name) // A site that was never opened has none.
	}
}

// Clustered reports whether the site commits to JetStream.
func (s *Site) Clustered() bool { return s.nats != nil }

// Open opens every node, and returns one of them once each partition is where it will stay.
func (s *Site) Open(ctx context.Context, app runtime.App, c runtime.Config) (*runtime.Node, error) {
	configs := s.configs(c)
	s.nodes = make([]*runtime.Node, len(configs))
	err := s.together(func(i int) (err error) {
		s.nodes[i], err = runtime.Open(ctx, app, configs[i])
		return err
	})
	if s.nodes = slices.DeleteFunc(s.nodes, func(n *runtime.Node) bool { return n == nil }); err == nil && s.Clustered() {
		err = s.together(func(i int) error { return s.awaitSpread(ctx, s.nodes[i]) })
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s.nodes[len(s.nodes)-1], nil
}

func (s *Site) configs(c runtime.Config) []runtime.Config {
	if !s.Clustered() {
		return []runtime.Config{c}
	}
	configs := slices.Repeat([]runtime.Config{c}, s.Size)
	for i := range configs {
		name := fmt.Sprint("n", i)
		configs[i].Dir = filepath.Join(c.Dir, name)
		configs[i].Cluster = cluster.New(cluster.Config{
			Name: name, Namespace: s.namespace, URL: s.nats.URL(), Connect: natstest.User(), TrustFsync: true, Replicas: replicas,
		})
	}
	return configs
}

func (s *Site) together(do func(node int) error) error {
	errs := make([]error, len(s.nodes))
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() { errs[i] = do(i) })
	}
	all.Wait()
	return errors.Join(errs...)
}

func (s *Site) awaitSpread(ctx context.Context, n *runtime.Node) error {
	for {
		status, err := n.ClusterStatus(ctx)
		if err != nil || s.spread(status) {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("the cluster stayed at %+v: %w", status, ctx.Err())
		}
	}
}

func (s *Site) spread(status runtime.ClusterStatus) bool {
	return len(status.Members) == s.Size &&
		!slices.ContainsFunc(status.Members, func(m runtime.Member) bool {
			return !m.Started || m.Owns == 0 && len(status.Partitions) >= s.Size
		}) &&
		!slices.ContainsFunc(status.Partitions, func(p runtime.PartitionStatus) bool {
			return len(p.Placed) < s.Size || p.Owner != p.Placed[0]
		})
}

// Close closes every node at once.
func (s *Site) Close() error {
	return s.together(func(i int) error { return s.nodes[i].Close() })
}

// Stats adds up those of the nodes.
func (s *Site) Stats() (sum runtime.Stats) {
	for _, n := range s.nodes {
		stats := n.Stats()
		sum.ActiveActors += stats.ActiveActors
		sum.AdmittedBytes += stats.AdmittedBytes
		sum.DiskBytes += stats.DiskBytes
	}
	return sum
}
