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
	scenarios []scenario
}

func stories() []story {
	return []story{
		{name: "service", spares: 1, scenarios: []scenario{
			{"the household limit holds through three nodes", householdLimit},
			{"a backup restores and finishes its instances", backUpAndRestore},
			{"a rolling deploy with a rollout fails no request", rollingDeploy},
			{"1000 increments while a node joins and the owner is frozen", incrementsPastAFrozenOwner},
		}},
		{name: "losses", scenarios: []scenario{
			{"kill a follower", func(c *cluster, l *load) { killAndRestart(c, l, c.follower()) }},
			{"kill the leader of the log", func(c *cluster, l *load) { killAndRestart(c, l, c.logLeader()) }},
			{"freeze a follower", func(c *cluster, l *load) { freezeAndThaw(c, l, c.follower()) }},
			{"freeze the leader of the log", func(c *cluster, l *load) { freezeAndThaw(c, l, c.logLeader()) }},
			{"freeze each in turn", freezeInTurn},
			{"wipe the leader of the log", func(c *cluster, _ *load) { wipeAndRestart(c, c.logLeader()) }},
		}},
		{name: "outages", flags: []string{"--cluster-timeout", "4s"}, scenarios: []scenario{
			{"kill all", killAll},
			{"without a quorum writes and reads fail clearly", loseQuorum},
			{"a wiped node waits beside a lagging one", wipeBesideALaggard},
		}},
		{name: "members", spares: 3, scenarios: []scenario{
			{"grow to five", growToFive},
			{"remove two founders", removeTwoFounders},
			{"replace a dead node", replaceADeadNode},
			{"kill all with no founder left", killAll},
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
	c := found(t, binary, s.spares, s.flags...)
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
