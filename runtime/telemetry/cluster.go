package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/runtime"
)

// clusterState is the metrics of a cluster, as one node sees it. They need no quorum.
type clusterState struct {
	members, membersUp, owned, ownerless *prometheus.Desc
	logUp, logBytes, behind              *prometheus.Desc
}

func newClusterState() clusterState {
	return clusterState{
		members:   desc("cluster_members", "Nodes of the cluster."),
		membersUp: desc("cluster_members_up", "Nodes that this one hears, itself included."),
		owned:     desc("cluster_partitions_owned", "Partitions that this node owns."),
		ownerless: desc("cluster_partitions_without_owner", "Partitions for which this node knows no owner."),
		logUp:     desc("cluster_log_up", "1 if JetStream told this node of its streams, and each has a leader."),
		logBytes:  desc("cluster_log_bytes", "Size of one replica of a JetStream stream.", "stream"),
		behind:    desc("cluster_log_replicas_behind", "Replicas of a JetStream stream that are down or catching up.", "stream"),
	}
}

func (c clusterState) descs() []*prometheus.Desc {
	return []*prometheus.Desc{c.members, c.membersUp, c.owned, c.ownerless, c.logUp, c.logBytes, c.behind}
}

func (c clusterState) collect(ctx context.Context, node *runtime.Node, to chan<- prometheus.Metric) {
	status, err := node.ClusterStatus(ctx)
	if err != nil { // The node runs alone, or has just stopped.
		return
	}
	owns := map[string]int{}
	for _, p := range status.Partitions {
		owns[p.Owner]++
	}
	up, led := 0, len(status.Streams) > 0
	for _, m := range status.Members {
		up += one(m.Up)
	}
	for _, s := range status.Streams {
		led = led && s.Leader != ""
		to <- gauge(c.logBytes, float64(s.Bytes), s.Name)
		to <- gauge(c.behind, len(s.Behind), s.Name)
	}
	to <- gauge(c.members, len(status.Members))
	to <- gauge(c.membersUp, up)
	to <- gauge(c.owned, owns[status.Self])
	to <- gauge(c.ownerless, owns[""])
	to <- gauge(c.logUp, one(led))
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
