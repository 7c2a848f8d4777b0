package member

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/placement"
	"github.com/baton/baton/runtime/internal/engine"
)

const (
	// absence is how long a node is down before its copies are made again elsewhere.
	absence = time.Minute
	// loadEvery is the least time between two moves for the sake of load, which takes a while to measure.
	loadEvery = 10 * time.Second
)

// balance keeps the placement even, on one node at a time.
func (m *Member) balance() {
	var (
		weighed time.Time
		nodes   []string
	)
	for jetlog.Sleep(m.ctx, time.Second/2) {
		s := m.roster.survey()
		if s.balancer() != m.Name || !m.started.Load() {
			continue
		}
		// Load says nothing while partitions are away from where they belong.
		var load []float64
		eligible := m.eligible(s)
		if steady := m.steady(s, eligible); steady && (time.Since(weighed) > loadEvery || !slices.Equal(nodes, eligible)) {
			weighed, nodes = time.Now(), eligible
			for _, p := range m.engine.Store.AllPartitions() {
				load = append(load, s.owner(p).Shares[p].Load)
			}
		}
		ctx, cancel := context.WithTimeout(m.ctx, 2*time.Second)
		_ = m.place(ctx, func(table *storepb.Placement) error { // The next round tries again.
			placement.Balance(table, m.eligible(survey{table, s.up}), load)
			return nil
		})
		cancel()
	}
}

// eligible lists the nodes that partitions may be placed on.
func (m *Member) eligible(s survey) (nodes []string) {
	for _, member := range s.table.Members {
		if !member.Draining && s.up[member.Name].GetOutdated() == "" && m.roster.unheardFor(member.Name) < absence {
			nodes = append(nodes, member.Name)
		}
	}
	return nodes
}

func (m *Member) steady(s survey, eligible []string) bool {
	return !slices.ContainsFunc(eligible, func(name string) bool { return !s.up[name].GetStarted() || s.up[name].Leaving }) &&
		!slices.ContainsFunc(m.engine.Store.AllPartitions(), func(p keys.Partition) bool { return s.owner(p) == nil })
}

// place stores the placement as edit leaves it. If another change came first, it runs edit again.
func (m *Member) place(ctx context.Context, edit func(*storepb.Placement) error) error {
	for {
		old := m.roster.placement()
		table := old.CloneVT()
		if err := edit(table); err != nil || proto.Equal(old, table) {
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		if m.Log.Place(attempt, table) != nil {
			table, _ = m.Log.Placement(attempt)
		}
		cancel()
		m.roster.adopt(table)
		if m.look(); m.roster.placement() == old && !jetlog.Sleep(ctx, beat) {
			return fault.Unavailable.Errorf("the placement could not be stored: %w", ctx.Err())
		}
	}
}

// Survey implements engine.Admin.
func (m *Member) Survey() (self string, table *storepb.Placement, up map[string]*storepb.Heartbeat) {
	s := m.roster.survey()
	return m.Name, s.table, s.up
}

// Quorate implements engine.Admin. Of the operator's own NATS, a node knows only whether it is connected.
func (m *Member) Quorate() bool {
	s := m.roster.survey()
	return m.Log.Conn.IsConnected() && (m.Evict == nil || 2*len(s.up) > len(s.table.Members))
}

// Streams implements engine.Admin. A bucket that does not answer is listed without a leader.
func (m *Member) Streams(ctx context.Context) (streams []engine.StreamStatus, err error) {
	listing, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	names, _ := m.Log.Streams(listing) // Only those of the keys can be missing.
	for _, name := range names {
		s, err := m.stream(ctx, name)
		if err != nil && name == m.Log.Names.Log() {
			return nil, err
		}
		streams = append(streams, s)
	}
	return streams, nil
}

func (m *Member) stream(ctx context.Context, name string) (engine.StreamStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	s := engine.StreamStatus{Name: name}
	info, err := m.Log.Info(ctx, name)
	if err != nil {
		return s, err
	}
	if s.Bytes = info.State.Bytes; info.Cluster == nil {
		return s, nil
	}
	s.Leader = info.Cluster.Leader
	up := m.roster.survey().up
	for _, replica := range info.Cluster.Replicas {
		// JetStream takes a while to miss the replica of an idle stream.
		if down := m.Evict != nil && up[replica.Name] == nil; jetlog.Current(replica) && !down {
			s.Current = append(s.Current, replica.Name)
		} else {
			s.Behind = append(s.Behind, replica.Name)
		}
	}
	return s, nil
}

// Drain implements engine.Admin.
func (m *Member) Drain(ctx context.Context, name string, drain bool) error {
	err := m.place(ctx, func(table *storepb.Placement) error {
		member := placement.Member(table, name)
		if member == nil {
			return fault.NotFound.Errorf("the cluster has no node %.60q", name)
		}
		member.Draining = drain
		s := survey{table, m.roster.survey().up}
		nodes := m.eligible(s)
		if !slices.ContainsFunc(nodes, func(node string) bool { return s.up[node] != nil }) {
			return fault.Conflict.Errorf("no other node is up to take the partitions of %s", name)
		}
		placement.Balance(table, nodes, nil)
		return nil
	})
	if err != nil || !drain {
		return err
	}
	var left []keys.Partition
	err = m.until(ctx, func() bool {
		s := m.roster.survey()
		left = slices.DeleteFunc(m.engine.Store.AllPartitions(), func(p keys.Partition) bool { return s.owner(p) != nil && s.owner(p).Name != name })
		return len(left) == 0
	})
	if err != nil {
		return fmt.Errorf("%s is draining, and no other node has taken the partitions %v yet: %w", name, left, err)
	}
	return nil
}

// Remove implements engine.Admin. Each step can be repeated, so after an error the operator asks again.
func (m *Member) Remove(ctx context.Context, name string) error {
	s := m.roster.survey()
	switch {
	case name == m.Name:
		return fault.Conflict.Errorf("a node cannot remove itself: ask another")
	case !placement.Has(s.table, name):
		return fault.NotFound.Errorf("the cluster has no node %.60q", name)
	case m.Evict != nil && len(s.staying())-len(slices.DeleteFunc(s.staying(), func(up string) bool { return up != name })) < placement.Copies:
		return fault.Conflict.Errorf("%d other nodes must be up to keep the log's replicas: add one first", placement.Copies)
	}
	err := m.Drain(ctx, name, true)
	if err == nil && m.Evict != nil {
		err = m.Evict(ctx, name, s.up[name] != nil)
	}
	if err == nil {
		err = m.engine.UpdateCatalog(ctx, func(c *storepb.Catalog) error {
			c.Builds = slices.DeleteFunc(c.Builds, func(b *storepb.Build) bool { return b.Member == name })
			return nil
		})
	}
	if err != nil {
		return err
	}
	return m.place(ctx, func(table *storepb.Placement) error {
		table.Members = slices.DeleteFunc(table.Members, func(member *storepb.Placement_Member) bool { return member.Name == name })
		if !slices.Contains(table.Removed, name) {
			table.Removed = append(table.Removed, name)
		}
		return nil
	})
}
