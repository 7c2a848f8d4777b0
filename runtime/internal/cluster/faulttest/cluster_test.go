//go:build unix

package faulttest

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

const (
	partitions = 8
	// patience bounds one scenario. It is reached only by a cluster that hangs.
	patience = 2 * time.Minute
	poll     = 50 * time.Millisecond
)

// cluster is nodes, of which the first ones found it. It outlives the scenarios that are run on it in turn.
type cluster struct {
	binary, calls string
	flags         []string
	// token is that of the HTTP API, which needs one off loopback.
	token string
	nodes []*node
	// outside is nil if each node embeds NATS.
	outside *outside
	// members is the nodes that have been started and not removed.
	members []*node
	// any reaches whichever nodes are up.
	any    *client.Client
	ledger *ledger
	loads  int

	// These are the present scenario's.
	tb  testing.TB
	ctx context.Context
}

// newCluster returns three nodes and some spares, none of them started.
func newCluster(tb testing.TB, binary string, spares int, flags ...string) *cluster {
	c := &cluster{binary: binary, calls: filepath.Join(tb.TempDir(), "calls"), flags: flags, ledger: newLedger()}
	for i := range 3 + spares {
		c.nodes = append(c.nodes, newNode(tb, fmt.Sprint("n", i+1)))
	}
	c.enter(tb)
	c.any = c.connect(client.Options{}, c.nodes...)
	return c
}

// found starts the first three nodes.
func (c *cluster) found() {
	c.start(c.nodes[:3]...)
	c.awaitWhole()
}

// enter gives the cluster to a scenario.
func (c *cluster) enter(tb testing.TB) { c.enterFor(tb, patience) }

func (c *cluster) enterFor(tb testing.TB, most time.Duration) {
	ctx, cancel := context.WithTimeout(tb.Context(), most)
	tb.Cleanup(cancel)
	c.tb, c.ctx = tb, ctx
}

func (c *cluster) connect(o client.Options, nodes ...*node) *client.Client {
	var urls []string
	for _, n := range nodes {
		urls = append(urls, n.url())
	}
	o.Token = c.token
	to, err := client.New(strings.Join(urls, ","), o)
	require.NoError(c.tb, err)
	c.tb.Cleanup(to.Close)
	return to
}

// direct returns a client that makes one attempt, at one node.
func (c *cluster) direct(n *node) *client.Client { return c.connect(client.Options{Attempts: 1}, n) }

func (c *cluster) node(name string) *node {
	i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name })
	require.GreaterOrEqual(c.tb, i, 0, "no node is named %q", name)
	return c.nodes[i]
}

// others returns the members but some.
func (c *cluster) others(but ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(c.members), func(n *node) bool { return slices.Contains(but, n) })
}

// start launches nodes, with the members as their peers. It does not wait for them.
func (c *cluster) start(nodes ...*node) {
	c.members = append(c.others(nodes...), nodes...)
	for _, n := range nodes {
		n.launch(c.tb, c.binary, c.calls, c.joinFlags(n)...)
	}
}

// startAlone runs a node with no cluster, and returns its client.
func (c *cluster) startAlone(n *node, calls string, flags ...string) *client.Client {
	n.launch(c.tb, c.binary, calls, flags...)
	c.awaitReady(n)
	return c.connect(client.Options{}, n)
}

func (c *cluster) joinFlags(n *node) []string {
	flags := append([]string{"--name", n.name, "--partitions", strconv.Itoa(partitions), "--log-size", "64KiB", "--log-level", "debug"}, c.flags...)
	if c.outside != nil {
		return append(flags, c.outside.flags()...)
	}
	var peers []string
	for _, member := range c.members {
		peers = append(peers, member.route)
	}
	return append(flags, "--cluster", n.route, "--peers", strings.Join(peers, ","), "--services", n.services)
}

// stop is a planned stop.
func (c *cluster) stop(n *node) {
	c.tb.Helper()
	n.signal(c.tb, syscall.SIGTERM)
	c.awaitExit(n)
	require.True(c.tb, n.process.ProcessState.Success(), "%s stopped with %s", n.name, n.process.ProcessState)
}

// remove takes a node out for good. One that is up must then stop by itself.
func (c *cluster) remove(n *node) {
	c.tb.Helper()
	wasUp := n.running()
	c.members = c.others(n)
	_, err := c.direct(c.members[0]).RemoveMember(c.ctx, n.name)
	require.NoError(c.tb, err, "removing %s", n.name)
	if c.awaitExit(n); wasUp {
		require.Contains(c.tb, string(n.lastLogLines()), "has been removed")
		require.Zero(c.tb, logged("the node has failed", n))
	}
}

func (c *cluster) awaitExit(n *node) {
	c.tb.Helper()
	select {
	case <-n.exited:
	case <-c.ctx.Done():
		require.FailNow(c.tb, n.name+" did not exit")
	}
}

// await polls until try returns nil. It fails with the last error, or as soon as a node has failed by itself.
func (c *cluster) await(what string, try func() error) {
	c.tb.Helper()
	for err := try(); err != nil; err = try() {
		for _, n := range c.members {
			require.False(c.tb, n.failed(), "%s has failed while the test waited for %s", n.name, what)
		}
		select {
		case <-time.After(poll):
		case <-c.ctx.Done():
			require.FailNow(c.tb, "gave up waiting for "+what, "%v", err)
		}
	}
}

// awaitReady waits for a node's probe, which is all that an orchestrator knows of it.
func (c *cluster) awaitReady(n *node) {
	c.tb.Helper()
	probe := c.direct(n)
	c.await(n.name+" to be ready", func() error { return probe.Ready(c.ctx) })
}

// awaitStatus waits until a node sees the cluster in a state.
func (c *cluster) awaitStatus(what string, n *node, holds func(api.Cluster) bool) (status api.Cluster) {
	c.tb.Helper()
	from := c.direct(n)
	c.await(what, func() (err error) {
		if status, err = from.Cluster(c.ctx); err == nil && !holds(status) {
			return fmt.Errorf("%s sees %+v", n.name, status)
		}
		return err
	})
	return status
}

// awaitWhole waits until every member sees all at work, each partition where it belongs, and each stream on three replicas.
func (c *cluster) awaitWhole() (status api.Cluster) {
	c.tb.Helper()
	for _, n := range c.members {
		status = c.awaitStatus("the cluster to be whole", n, func(s api.Cluster) bool {
			return len(s.Members) == len(c.members) && len(s.Streams) == 4 &&
				all(s.Members, func(m api.Member) bool { return m.Up && m.Started && m.Owns > 0 }) &&
				all(s.Partitions, func(p api.Partition) bool { return len(p.Placed) == 3 && len(p.Ready) == 3 && p.Owner == p.Placed[0] }) &&
				all(s.Streams, func(l api.LogStream) bool { return l.Leader != "" && len(l.Current) == 2 && len(l.Behind) == 0 })
		})
	}
	return status
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// leaders returns the nodes that lead the log and the placement bucket.
func (c *cluster) leaders() (log, placement *node) {
	c.tb.Helper()
	leaders := map[string]string{}
	for _, s := range c.awaitWhole().Streams {
		leaders[s.Name] = s.Leader
	}
	return c.node(leaders["baton_log"]), c.node(leaders["KV_baton_placement"])
}

func (c *cluster) logLeader() *node {
	log, _ := c.leaders()
	return log
}

// follower returns a node that leads neither the log nor the placement bucket.
func (c *cluster) follower() *node { return c.others(c.leaders())[0] }

// What nodes log when they trim the log, and when they restore a copy because of that.
const (
	trimmed  = "trimming the log"
	restored = "restoring a partition from a checkpoint"
)

// logged counts a text in the logs of nodes.
func logged(text string, nodes ...*node) (count int) {
	for _, n := range nodes {
		count += bytes.Count(n.log(), []byte(text))
	}
	return count
}

func (c *cluster) awaitLogged(text string, times int, nodes ...*node) {
	c.tb.Helper()
	c.await("a node to log "+strconv.Quote(text), func() error {
		if count := logged(text, nodes...); count < times {
			return fmt.Errorf("it is logged %d times, not %d", count, times)
		}
		return nil
	})
}

// check waits for the errands to end, and then compares the cluster with what its clients have been told.
func (c *cluster) check() {
	c.tb.Helper()
	c.awaitErrands(c.any)
	c.ledger.checkTallies(c.ctx, c.tb, c.any)
	checkErrands(c.ctx, c.tb, c.any, c.ledger.errands)
	c.ledger.checkCalls(c.tb, c.calls)
}

func (c *cluster) awaitErrands(at *client.Client) {
	c.tb.Helper()
	c.await("the errands to end", func() error {
		page, err := at.List(c.ctx, client.Query{Status: "running", Limit: 1})
		if err != nil || len(page.Instances) == 0 {
			return err
		}
		first, err := at.Inspect(c.ctx, api.Stream{Name: page.Instances[0].Process, ID: page.Instances[0].ID})
		return fmt.Errorf("one still runs: %+v (%w)", first, err)
	})
}
