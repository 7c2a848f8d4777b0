//go:build unix

package faulttest

import (
	"errors"
	"os"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

func killAndRestart(c *cluster, l *load, victim *node) {
	victim.kill()
	c.awaitProgress(l)
	c.start(victim)
}

func freezeAndThaw(c *cluster, l *load, victim *node) {
	victim.freeze(c.tb)
	c.awaitProgress(l)
	victim.thaw(c.tb)
}

func wipeAndRestart(c *cluster, victim *node) {
	victim.kill()
	require.NoError(c.tb, os.RemoveAll(victim.dir))
	c.start(victim)
}

// freezeInTurn has owners resume while others are in the middle of taking their partitions.
func freezeInTurn(c *cluster, _ *load) {
	for _, n := range c.members {
		n.freeze(c.tb)
		c.awaitStatus(n.name+" to be missed", c.others(n)[0], func(s api.Cluster) bool {
			return all(s.Members, func(m api.Member) bool { return m.Name != n.name || !m.Up })
		})
		n.thaw(c.tb)
	}
}

func killAll(c *cluster, _ *load) {
	c.awaitLogged(trimmed, 1, c.nodes...)
	var killing sync.WaitGroup
	for _, n := range c.members {
		killing.Go(n.kill)
	}
	killing.Wait()
	c.start(c.members...)
}

// loseQuorum leaves the log's leader alone. It goes on believing that it leads, and that it owns its partitions.
func loseQuorum(c *cluster, l *load) {
	for p := range keys.Partition(partitions) {
		l.add(tallyIn(p, "quorum"), "before")
	}
	survivor := c.logLeader()
	lost, alone := c.others(survivor), c.direct(survivor)
	for _, n := range lost {
		n.kill()
	}
	var asking sync.WaitGroup
	for p := range keys.Partition(partitions) {
		tally := tallyIn(p, "quorum")
		asking.Go(func() {
			_, err := alone.Entity(c.ctx, tallyStream(tally))
			assert.ErrorIs(c.tb, err, runtime.ErrUnavailable, "reading partition %d", p)
			assert.ErrorContains(c.tb, err, "quorum")
		})
		asking.Go(func() { c.requireWriteFails(alone, tally) })
	}
	asking.Go(func() { // A rejection reveals state too.
		_, err := alone.Send(c.ctx, "h", household.Reserve{Order: "o", Bags: 4})
		assert.ErrorContains(c.tb, err, "quorum")
	})
	asking.Wait()
	assert.ErrorIs(c.tb, alone.Ready(c.ctx), runtime.ErrUnavailable)
	c.start(lost...)
}

func (c *cluster) requireWriteFails(at *client.Client, tally string) {
	mark := tally + " without a quorum"
	_, err := at.Send(c.ctx, tally, app.Add{Mark: mark})
	if errors.Is(err, runtime.ErrUnknownOutcome) {
		c.ledger.doubt(mark)
	} else {
		assert.ErrorIs(c.tb, err, runtime.ErrUnavailable, "writing to %s", tally)
	}
	assert.ErrorContains(c.tb, err, "quorum")
}

// wipeBesideALaggard leaves the latest writes on one node alone, which is down. The other two would make a quorum that lacks them.
func wipeBesideALaggard(c *cluster, l *load) {
	laggard := c.follower()
	keeper, wiped := c.others(laggard)[0], c.others(laggard)[1]
	laggard.kill()
	c.awaitProgress(l)
	keeper.kill()
	wiped.kill()
	require.NoError(c.tb, os.RemoveAll(wiped.dir))

	// It says so every five seconds. By the second time, the two could have held an election.
	const waiting = "waiting for the other nodes to commit without it"
	restores := logged(restored, wiped)
	c.start(laggard, wiped)
	c.awaitLogged(waiting, 2, wiped)
	for _, n := range []*node{laggard, wiped} {
		require.ErrorIs(c.tb, c.direct(n).Ready(c.ctx), runtime.ErrTryAgain, "%s serves without the latest writes", n.name)
	}
	c.start(keeper)
	c.awaitWhole()
	require.Greater(c.tb, logged(restored, wiped), restores, "the wiped node needed no checkpoint")
}

func growToFive(c *cluster, _ *load) {
	c.awaitLogged(trimmed, 1, c.nodes...)
	joiners := c.nodes[3:5]
	c.start(joiners...)
	c.awaitWhole()
	require.Positive(c.tb, logged(restored, joiners...), "the new nodes needed no checkpoint")
}

// removeTwoFounders takes away two of the log's three replicas, its leader first.
func removeTwoFounders(c *cluster, l *load) {
	leader := c.logLeader()
	second := c.others(leader)[0]
	c.remove(leader)
	c.awaitProgress(l)
	c.remove(second)
}

// replaceADeadNode loses the last founder, so that all data is on nodes that have had it from others.
func replaceADeadNode(c *cluster, l *load) {
	dead := c.members[0]
	dead.kill()
	c.awaitProgress(l)
	fresh := c.nodes[len(c.nodes)-1]
	c.start(fresh)
	c.awaitReady(fresh)
	c.remove(dead)
}
