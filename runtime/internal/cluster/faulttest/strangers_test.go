//go:build unix

package faulttest

import (
	"path/filepath"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/cli"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// refuses has a node try to join, and requires it to exit with a code and the cause.
func (c *cluster) refuses(n *node, code int, cause string, flags ...string) {
	c.tb.Helper()
	n.launch(c.tb, c.binary, c.calls, append(c.joinFlags(n), flags...)...)
	c.awaitExit(n)
	require.Regexp(c.tb, `(?m)^node: .*`+cause, string(n.lastLogLines()))
	require.Equal(c.tb, code, n.process.ProcessState.ExitCode(), cause)
}

// refuseStrangers leaves it to its caller to check that the cluster is whole, with no new member.
func refuseStrangers(c *cluster, l *load) {
	other, calls := newNode(c.tb, "other"), filepath.Join(c.tb.TempDir(), "calls")
	_, err := c.startAlone(other, calls, "--partitions", strconv.Itoa(partitions)).Send(c.ctx, "own", app.Add{Mark: "own"})
	require.NoError(c.tb, err)
	c.stop(other)
	c.refuses(other, cli.ExitConflict, "holds other data")
	require.Len(c.tb, readTally(c.ctx, c.tb, c.startAlone(other, calls), "own"), 1, "a refused store is as it was")

	c.refuses(newNode(c.tb, "nine"), cli.ExitConflict, "the cluster has 8 partitions, not 9", "--partitions", "9")
	c.refuses(newNode(c.tb, "twin"), cli.ExitConflict, "another node is running under the name n2", "--name", "n2")
	if c.outside == nil {
		c.refuses(newNode(c.tb, "wrong"), cli.ExitConflict, "its secret is not theirs", "--cluster-secret", "not the secret of the tests")
	} else {
		c.refuses(newNode(c.tb, "wrong"), cli.ExitFailed, "Authorization Violation", "--nats-creds", natstest.NewOperator(c.tb).Node)
	}
	c.awaitProgress(l)
	require.Empty(c.tb, l.failed(), "requests that the client gave up")
}
