package browsertest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// startCluster serves the console of n1, and returns the two other nodes.
func startCluster(t *testing.T) (*site, []*runtime.Node) {
	s, dir := newSite(t), t.TempDir()
	peers := []string{natstest.ReserveAddress(t), natstest.ReserveAddress(t), natstest.ReserveAddress(t)}
	nodes := make([]*runtime.Node, len(peers))
	var g errgroup.Group
	for i, address := range peers {
		name := fmt.Sprint("n", i+1)
		member := cluster.New(cluster.Config{Name: name, Listen: address, Peers: peers, Secret: "a secret that only this test has"})
		g.Go(func() (err error) {
			nodes[i], err = s.openNode(runtime.Config{Dir: filepath.Join(dir, name), Cluster: member, Partitions: 6})
			return err
		})
	}
	require.NoError(t, g.Wait())
	s.node = nodes[0]
	return s.serve(httpapi.Options{}), nodes[1:]
}

func TestTheClusterPageDrainsANodeAndOutlastsTheQuorum(t *testing.T) {
	s, others := startCluster(t)
	s.book(12)
	s.park("p-3")
	tab := s.open("#/")
	tab.sees("Running 11", "which is on no route")
	tab.visit("#/cluster")
	tab.sees("Nodes up 3 of 3", "3/3 ready", "complete")
	tab.check("nodes")
	tab.confirm("Drain")
	tab.sees("draining")
	require.True(t, must(s.node.ClusterStatus(t.Context())).Members[0].Draining)
	tab.click("Undrain")
	tab.sees("n1 may have partitions again")

	var g errgroup.Group
	for _, node := range others {
		g.Go(node.Close)
	}
	require.NoError(t, g.Wait())
	tab = s.open("#/cluster")
	tab.sees("Nodes up 1 of 3", "n2 down", "No quorum")
	tab.check("no-quorum")
}
