//go:build unix

package faulttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

// foundOnAnEmbeddedStore founds the cluster with all its nodes. One has run alone before, and was killed with errands at
// every stage. They finish on the others, without it.
func foundOnAnEmbeddedStore(c *cluster) {
	first := c.nodes[1]
	l := c.newLoad(c.ctx, c.startAlone(first, c.calls, "--partitions", strconv.Itoa(partitions)))
	sleepers := beginSleepers(l, 2*partitions)
	for p := range keys.Partition(partitions) {
		l.add(tallyIn(p, "embedded"), "alone")
		l.begin(fmt.Sprint("hasty-", p), p, 0)
	}
	first.kill()

	c.start(c.nodes...)
	c.awaitWhole()
	first.kill()
	for _, id := range sleepers {
		in, err := c.any.Inspect(c.ctx, api.Stream{Name: app.Errand, ID: id})
		require.NoError(c.tb, err)
		require.Len(c.tb, in.Timers, 1, id)
	}
	c.hurry(c.any, sleepers)
	c.check()
	c.start(first)
	c.awaitWhole()
}

// spreadHotPartitions heats two partitions of one node, until each has a node to itself.
func spreadHotPartitions(c *cluster, l *load) {
	const burst = 200
	status := c.awaitWhole()
	busy := slices.MaxFunc(status.Members, func(a, b api.Member) int { return a.Owns - b.Owns }).Name
	var (
		hot    []keys.Partition
		inputs []api.Input
	)
	for p, placed := range status.Partitions {
		if placed.Owner == busy && len(hot) < 2 {
			hot = append(hot, keys.Partition(p))
			add := api.Input{ID: tallyIn(keys.Partition(p), "hot"), Type: app.Add{}.MessageName(), Data: json.RawMessage(`{"Mark":"hot"}`)}
			inputs = append(inputs, slices.Repeat([]api.Input{add}, burst)...)
		}
	}
	bursts := 0
	c.await("each hot partition to be alone", func() error {
		bursts++
		require.True(c.tb, l.insist(func() error {
			results, err := c.any.Submit(c.ctx, inputs, client.IdempotencyKey(fmt.Sprint("burst ", bursts)))
			return errors.Join(err, results.Err())
		}))
		time.Sleep(pause)
		status, err := c.any.Cluster(c.ctx)
		if err == nil && !all(hot, func(p keys.Partition) bool { return alone(status, p) }) {
			return fmt.Errorf("the partitions %v are hot in %+v", hot, status)
		}
		return err
	})
	for _, p := range hot {
		entity, err := c.any.Entity(c.ctx, tallyStream(tallyIn(p, "hot")))
		require.NoError(c.tb, err)
		require.EqualValues(c.tb, bursts*burst, entity.Seq)
	}
}

// alone reports whether every partition has an owner, and that of one owns no other.
func alone(s api.Cluster, p keys.Partition) bool {
	return all(s.Partitions, func(other api.Partition) bool { return other.Owner != "" }) &&
		slices.ContainsFunc(s.Members, func(m api.Member) bool { return m.Name == s.Partitions[p].Owner && m.Owns == 1 })
}
