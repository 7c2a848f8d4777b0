package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/internal/engine"
)

// ClusterStatus is a cluster as one node sees it.
type ClusterStatus struct {
	// Self is the node that tells.
	Self       string
	Members    []Member
	Partitions []PartitionStatus
	// Streams is JetStream's. It is empty while that has no quorum.
	Streams []StreamStatus
}

// Member is one node of a cluster.
type Member struct {
	Name string
	// Up is set if it has been heard within the last second, and Started once it takes all requests.
	Up, Started, Draining bool
	// Lacks lists what other nodes' builds have and this one's does not.
	Lacks []string
	// Outdated says why its build may own no partition, if so.
	Outdated string
	// Owns counts its partitions, and Load is their turns a second.
	Owns int
	Load float64
}

// PartitionStatus is where a partition lives.
type PartitionStatus struct {
	// Owner is empty while it has none.
	Owner string
	// Placed is the nodes that should have a copy, the preferred owner first. Ready is those that could take it over now.
	Placed, Ready []string
	Load          float64
}

// StreamStatus is one of a cluster's JetStream streams.
type StreamStatus struct {
	Name  string
	Bytes uint64
	// Leader, Current and Behind name the NATS servers that have it.
	Leader          string
	Current, Behind []string
}

func (n *Node) admin() (engine.Admin, error) {
	admin, ok := n.engine.Fabric.(engine.Admin)
	if !ok {
		return nil, fault.NotFound.Errorf("the node is not in a cluster")
	}
	return admin, n.Err()
}

// ClusterStatus returns the cluster's nodes and partitions. It works without a quorum. An embedded node returns ErrNotFound.
func (n *Node) ClusterStatus(ctx context.Context) (ClusterStatus, error) {
	admin, err := n.admin()
	if err != nil {
		return ClusterStatus{}, err
	}
	streams, _ := admin.Streams(ctx)
	status := n.survey(admin)
	for _, s := range streams {
		status.Streams = append(status.Streams, StreamStatus(s))
	}
	return status, nil
}

func (n *Node) survey(admin engine.Admin) ClusterStatus {
	self, table, up := admin.Survey()
	status := ClusterStatus{Self: self, Partitions: make([]PartitionStatus, len(table.Partitions))}
	for p, copies := range table.Partitions {
		s, epoch := &status.Partitions[p], uint64(0)
		s.Placed = slices.Clone(copies.Names)
		for _, m := range table.Members {
			if h := up[m.Name]; h != nil && h.Shares[p].Ready {
				if s.Ready = append(s.Ready, m.Name); h.Shares[p].Epoch > epoch {
					s.Owner, s.Load, epoch = m.Name, h.Shares[p].Load, h.Shares[p].Epoch
				}
			}
		}
	}
	for _, m := range table.Members {
		h := up[m.Name]
		member := Member{
			Name: m.Name, Up: h != nil && !h.Leaving, Started: h.GetStarted(), Draining: m.Draining,
			Lacks: n.engine.Catalog.Load().Lacks(m.Name), Outdated: h.GetOutdated(),
		}
		for _, p := range status.Partitions {
			if p.Owner == m.Name {
				member.Owns, member.Load = member.Owns+1, member.Load+p.Load
			}
		}
		status.Members = append(status.Members, member)
	}
	return status
}

// Ready returns nil if the node runs and, in a cluster, hears most nodes and knows an owner for every partition. It reads nothing.
func (n *Node) Ready() error {
	admin, ok := n.engine.Fabric.(engine.Admin)
	if err := n.Err(); err != nil || !ok {
		return err
	}
	if !admin.Quorate() {
		return fault.Unavailable.Errorf("the node is cut off from NATS, or from most of the cluster")
	}
	if p := slices.IndexFunc(n.survey(admin).Partitions, func(p PartitionStatus) bool { return p.Owner == "" }); p >= 0 {
		return fault.Unavailable.Errorf("partition %d has no owner", p)
	}
	return nil
}

func (n *Node) clusterWarnings() (warnings []string) {
	if admin, ok := n.engine.Fabric.(engine.Admin); ok {
		for _, m := range n.survey(admin).Members {
			if !m.Up || m.Outdated != "" {
				warnings = append(warnings, fmt.Sprintf("the node %s owns no partition: %s", m.Name, cmp.Or(m.Outdated, "it is down")))
			}
		}
	}
	return warnings
}

// Drain moves a node's partitions to the others, and keeps them off it until Undrain. It returns when the node owns none.
// The node still takes requests, and keeps its replicas of the log.
func (n *Node) Drain(ctx context.Context, name string) error { return n.drain(ctx, name, true) }

// Undrain lets a node have partitions again.
func (n *Node) Undrain(ctx context.Context, name string) error { return n.drain(ctx, name, false) }

func (n *Node) drain(ctx context.Context, name string, drain bool) error {
	admin, err := n.admin()
	if err != nil {
		return err
	}
	return admin.Drain(ctx, name, drain)
}

// RemoveMember takes another node out of the cluster for good, whether it is up or lost. It drains the node, and waits
// for the log's replicas to move. The node then stops. After an error, ask again.
func (n *Node) RemoveMember(ctx context.Context, name string) error {
	admin, err := n.admin()
	if err != nil {
		return err
	}
	return admin.Remove(ctx, name)
}
