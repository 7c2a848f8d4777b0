//go:build unix

package faulttest

import (
	"sync"
	"testing"
	"time"
)

// scenario does something to a cluster under load, and leaves it able to become whole.
type scenario struct {
	name string
	run  func(*cluster, *load)
}

// story is scenarios that share a cluster. Each also checks again what those before it were told.
type story struct {
	name      string
	spares    int
	flags     []string
	found     func(*cluster)
	scenarios []scenario
}

func stories() []story {
	return []story{
		{name: "service", spares: 1, found: (*cluster).found, scenarios: []scenario{
			{"the household limit holds through three nodes", householdLimit},
			{"strangers are refused with the cause", refuseStrangers},
			{"a plain NATS client sends commands and follows events", serveOverNATS},
			{"a backup restores and finishes its instances", backUpAndRestore},
			{"a rolling deploy with a rollout fails no request", rollingDeploy},
			{"1000 increments while a node joins and the owner is frozen", incrementsPastAFrozenOwner},
		}},
		{name: "losses", found: (*cluster).found, scenarios: []scenario{
			{"kill a follower", withSubscribers(func(c *cluster, l *load) { killAndRestart(c, l, c.follower()) })},
			{"kill the leader of the log", func(c *cluster, l *load) { killAndRestart(c, l, c.logLeader()) }},
			{"freeze a follower", func(c *cluster, l *load) { freezeAndThaw(c, l, c.follower()) }},
			{"freeze the leader of the log", func(c *cluster, l *load) { freezeAndThaw(c, l, c.logLeader()) }},
			{"freeze each in turn", withSubscribers(freezeInTurn)},
			{"wipe the leader of the log", func(c *cluster, _ *load) { wipeAndRestart(c, c.logLeader()) }},
		}},
		{name: "outages", flags: []string{"--cluster-timeout", "4s"}, found: (*cluster).found, scenarios: []scenario{
			{"kill all", killAll},
			{"without a quorum writes and reads fail clearly", loseQuorum},
			{"a wiped node waits beside a lagging one", wipeBesideALaggard},
		}},
		{name: "members", spares: 3, found: (*cluster).found, scenarios: []scenario{
			{"grow to five", growToFive},
			{"remove two founders", removeTwoFounders},
			{"replace a dead node", replaceADeadNode},
			{"kill all with no founder left", killAll},
		}},
		{name: "five founders and an embedded store", spares: 2, found: foundOnAnEmbeddedStore, scenarios: []scenario{
			{"kill the leader of the log", func(c *cluster, l *load) { killAndRestart(c, l, c.logLeader()) }},
		}},
		{name: "outside NATS", found: foundOnAnOutsideNATS, scenarios: []scenario{
			{"strangers are refused with the cause", refuseStrangers},
			{"a plain NATS client sends commands and follows events", serveOverNATS},
			{"kill the server that leads the log", killTheOutsideLeader},
			{"kill a node", func(c *cluster, l *load) { killAndRestart(c, l, c.members[0]) }},
			{"hot partitions move off a busy node", spreadHotPartitions},
		}},
	}
}

func TestNothingAcknowledgedIsLostOrRepeated(t *testing.T) {
	binary := buildNode(t)
	var running sync.WaitGroup // Clusters mostly wait, and t.Parallel would run only one for each core.
	for _, s := range stories() {
		running.Go(func() { t.Run(s.name, func(t *testing.T) { s.play(t, binary) }) })
	}
	running.Wait()
}

func (s story) play(t *testing.T, binary string) {
	c := newCluster(t, binary, s.spares, s.flags...)
	s.found(c)
	for _, scenario := range s.scenarios {
		passed := t.Run(scenario.name, func(t *testing.T) {
			c.enter(t)
			l := c.underLoad(c.any, func(l *load) {
				scenario.run(c, l)
				c.awaitWhole()
			})
			t.Logf("longest stall %s; the client gave up %d times", l.stall.Round(time.Millisecond), len(l.failures))
		})
		if !passed {
			return
		}
	}
	c.enter(t)
	c.verifiedCopy()
}
