//go:build unix

package faulttest

import (
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/runtime/client"
)

// BenchmarkStall reports the longest gap between two acknowledgements from one partition, from a fault until the
// cluster is whole again, as the median and the worst of the rounds. Requests enter at the other nodes, so the client's
// own patience with a frozen node is not in it. The writers' pause is. Choose the rounds with -benchtime 5x.
func BenchmarkStall(b *testing.B) {
	c := newCluster(b, buildNode(b), 0, "--log-size", "1GiB", "--log-level", "info")
	c.found()
	for _, fault := range []struct {
		name   string
		victim func(*cluster) *node
		strike func(*cluster, *load, *node)
	}{
		{"lost follower", (*cluster).follower, killAndRestart},
		{"lost leader of the log", (*cluster).logLeader, killAndRestart},
		{"lost leader of the placement", placementLeaderOnly, killAndRestart},
		{"frozen follower", (*cluster).follower, freezeAndThaw},
		{"frozen leader of the log", (*cluster).logLeader, freezeAndThaw},
		{"planned stop of a follower", (*cluster).follower, stopAndRestart},
		{"planned stop of the leader of the log", (*cluster).logLeader, stopAndRestart},
	} {
		b.Run(fault.name, func(b *testing.B) {
			var stalls []time.Duration
			for b.Loop() {
				c.enter(b)
				victim := fault.victim(c)
				stalls = append(stalls, c.underLoad(c.connect(client.Options{}, c.others(victim)...), func(l *load) {
					fault.strike(c, l, victim)
					c.awaitWhole()
				}).stall)
			}
			slices.Sort(stalls)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(stalls[len(stalls)/2].Seconds(), "median-s")
			b.ReportMetric(slices.Max(stalls).Seconds(), "worst-s")
		})
	}
}

func stopAndRestart(c *cluster, l *load, n *node) {
	c.stop(n)
	c.awaitProgress(l)
	c.start(n)
}

// placementLeaderOnly returns the leader of the placement bucket, once that is not also the log's.
func placementLeaderOnly(c *cluster) *node {
	for {
		log, placement := c.leaders()
		if log != placement {
			return placement
		}
		c.stop(log)
		c.start(log)
	}
}
