//go:build unix

package faulttest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http/httptrace"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

// householdLimit asks each node at once for four bags of each household.
func householdLimit(c *cluster, _ *load) {
	const households, limit = 16, 3
	var (
		asking  sync.WaitGroup
		mu      sync.Mutex
		granted = map[string]map[string]int{} // By household and day.
	)
	for h := range households {
		granted[fmt.Sprint("h", h)] = map[string]int{}
	}
	for _, n := range c.members {
		via := c.connect(client.Options{}, n)
		for i := range households * (limit + 1) {
			asking.Go(func() {
				id := fmt.Sprint("h", i%households)
				reserved, err := client.Ask[household.Reserved](c.ctx, via, id, household.Reserve{Order: fmt.Sprint(n.name, "-", i), Bags: 1})
				if !errors.Is(err, household.ErrOverLimit) && assert.NoError(c.tb, err) {
					mu.Lock()
					defer mu.Unlock()
					granted[id][reserved.Day]++
				}
			})
		}
	}
	asking.Wait()
	for id, days := range granted {
		most := 0 // Midnight may pass.
		for _, bags := range days {
			most = max(most, bags)
		}
		require.Equal(c.tb, limit, most, "the bags of %s", id)
	}
}

// verifiedCopy takes a backup, restores it into a new directory, and verifies that.
func (c *cluster) verifiedCopy() (dir string) {
	c.tb.Helper()
	var backup, output bytes.Buffer
	require.NoError(c.tb, c.any.Backup(c.ctx, &backup))
	dir = filepath.Join(c.tb.TempDir(), "copy")
	for _, args := range [][]string{{"restore", "-", "--data", dir}, {"verify", "--data", dir}} {
		require.Zero(c.tb, cli.Run(c.ctx, cli.Program{Stdin: &backup, Stdout: &output, Stderr: &output}, args...), "%s", &output)
	}
	return dir
}

// beginSleepers begins errands that wait to be hurried.
func beginSleepers(l *load, count int) (ids []string) {
	var beginning sync.WaitGroup
	for i := range count {
		id := fmt.Sprint(l.name, "-sleeper-", i)
		ids = append(ids, id)
		beginning.Go(func() { l.begin(id, keys.Partition(i%partitions), time.Hour) })
	}
	beginning.Wait()
	return ids
}

func (c *cluster) hurry(at *client.Client, ids []string) {
	var hurrying sync.WaitGroup
	for _, id := range ids {
		hurrying.Go(func() {
			_, err := at.Send(c.ctx, id, app.Hurry{})
			assert.NoError(c.tb, err)
		})
	}
	hurrying.Wait()
}

func backUpAndRestore(c *cluster, l *load) {
	sleepers := beginSleepers(l, partitions)
	for range 3 {
		c.verifiedCopy()
		c.awaitProgress(l)
	}
	before := c.ledger.snapshot()
	dir := c.verifiedCopy()
	c.hurry(c.any, sleepers)

	single := newNode(c.tb, "copy")
	single.dir = dir
	copied := c.startAlone(single, dir+".calls")
	c.hurry(copied, sleepers)
	c.awaitErrands(copied)
	before.checkKept(c.ctx, c.tb, copied)

	// Those that began while the backup was taken may be in it or not.
	errands := maps.Clone(before.errands)
	for errand, err := range copied.Instances(c.ctx, client.Query{}) {
		require.NoError(c.tb, err)
		if errands[errand.ID] == "" {
			in, err := copied.Inspect(c.ctx, api.Stream{Name: app.Errand, ID: errand.ID})
			require.NoError(c.tb, err)
			state, err := client.Decode[app.Begin](api.Message{Data: in.State})
			require.NoError(c.tb, err)
			errands[errand.ID] = state.Tally
		}
	}
	checkErrands(c.ctx, c.tb, copied, errands)
}

func rollingDeploy(c *cluster, l *load) {
	sleepers, plan := beginSleepers(l, 40), api.Plan{Process: app.Errand, From: 1, To: 2}
	for _, n := range c.nodes {
		n.build = 2
	}
	order := c.others()
	for i, n := range order {
		if i > 0 {
			upgraded := c.direct(order[0])
			_, err := upgraded.Promote(c.ctx, app.Errand, api.Promotion{Version: 2})
			require.ErrorIs(c.tb, err, runtime.ErrUnavailable, "Promote while %s lacks the version", n.name)
			require.ErrorContains(c.tb, err, n.name)
			_, err = upgraded.StartRollout(c.ctx, plan, api.Scope{})
			require.ErrorIs(c.tb, err, runtime.ErrUnavailable, "a rollout while %s lacks the plan", n.name)
		}
		c.stop(n)
		c.start(n)
		c.awaitReady(n)
	}
	_, err := c.any.Promote(c.ctx, app.Errand, api.Promotion{Version: 2})
	require.NoError(c.tb, err)
	rollout, err := c.any.StartRollout(c.ctx, plan, api.Scope{})
	require.NoError(c.tb, err)
	rollout, err = c.any.WaitRollout(c.ctx, rollout.ID)
	require.NoError(c.tb, err)
	require.GreaterOrEqual(c.tb, rollout.Moved, len(sleepers))
	for _, id := range sleepers {
		in, err := c.any.Inspect(c.ctx, api.Stream{Name: app.Errand, ID: id})
		require.NoError(c.tb, err)
		require.Equal(c.tb, 2, in.Version, id)
		require.Len(c.tb, in.Timers, 1, id)
	}
	c.hurry(c.any, sleepers)
	c.awaitProgress(l)
	left, err := c.any.Count(c.ctx, client.Query{Process: app.Errand, Version: 1, Status: "running"})
	require.NoError(c.tb, err)
	require.Zero(c.tb, left, "errands on version 1")
	require.Empty(c.tb, l.failed(), "requests that the client gave up")
}

func incrementsPastAFrozenOwner(c *cluster, l *load) {
	const total, home = 1000, keys.Partition(3)
	tally := tallyIn(home, "thousand")
	var sent atomic.Int64
	// increment has several writers go on until so many increments have been sent.
	increment := func(writers *sync.WaitGroup, upTo int64) {
		for range 20 {
			writers.Go(func() {
				for n := sent.Load(); n < upTo; n = sent.Load() {
					if sent.CompareAndSwap(n, n+1) {
						l.add(tally, fmt.Sprint("increment ", n))
					}
				}
			})
		}
	}
	var writers sync.WaitGroup
	defer writers.Wait()
	increment(&writers, 100)
	writers.Wait()
	owner := c.node(c.awaitWhole().Partitions[home].Owner)
	increment(&writers, 500)
	c.start(c.nodes[3])
	c.await("writes to be under way", func() error {
		if n := sent.Load(); n < 150 {
			return fmt.Errorf("%d are sent", n)
		}
		return nil
	})
	owner.freeze(c.tb)
	c.awaitReady(c.nodes[3])
	increment(&writers, 800)
	writers.Wait()

	// The old owner finds these waiting when it resumes, and has yet to hear that it is deposed.
	const early = 10
	for i := range early {
		c.askFrozen(&writers, owner, tally, fmt.Sprint("to the old owner ", i), l)
	}
	increment(&writers, total-early)
	owner.thaw(c.tb)
	writers.Wait()
	require.Len(c.tb, readTally(c.ctx, c.tb, c.any, tally), total)
}

// askFrozen returns once a read and a write lie in a frozen node's socket. The read must be refused or fresh.
// The write, if it is refused, goes to another node. Either way the ledger checks the sequence in its receipt.
func (c *cluster) askFrozen(asking *sync.WaitGroup, n *node, tally, mark string, l *load) {
	latest, err := c.any.Entity(c.ctx, tallyStream(tally))
	require.NoError(c.tb, err)
	frozen, written := c.direct(n), make(chan struct{}, 2)
	ctx := httptrace.WithClientTrace(c.ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { written <- struct{}{} }})
	asking.Go(func() {
		if entity, err := frozen.Entity(ctx, tallyStream(tally)); err == nil {
			assert.GreaterOrEqual(c.tb, entity.Seq, latest.Seq, "the old owner's read is stale")
		} else {
			assert.ErrorIs(c.tb, err, runtime.ErrTryAgain)
		}
	})
	asking.Go(func() {
		if receipt, err := frozen.Send(ctx, tally, app.Add{Mark: mark}, client.IdempotencyKey(mark)); err == nil {
			assert.Greater(c.tb, receipt.Seq, latest.Seq, "the old owner wrote on its stale state")
			c.ledger.acknowledge(tally, mark, receipt.Seq)
		} else {
			l.add(tally, mark)
		}
	})
	for range cap(written) {
		select {
		case <-written:
		case <-c.ctx.Done():
			require.FailNow(c.tb, "a request did not reach the frozen node")
		}
	}
}
