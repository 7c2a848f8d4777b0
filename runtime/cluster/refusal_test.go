package cluster_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

func (s *site) refused(class error, cause, name string, changes ...change) {
	s.t.Helper()
	err := s.open(name, changes...)
	s.ErrorContains(err, cause)
	s.ErrorIs(err, class)
}

// storeOf leaves an embedded node's store, with data, in a directory.
func (s *site) storeOf(name string) {
	s.t.Helper()
	s.NoError(s.open(name, embedded))
	s.count(name)
	s.stop(name)
}

func TestAMembersDirectoryOpensOnlyAsThatMember(t *testing.T) {
	s := running(t)
	s.count("n1")
	s.refused(runtime.ErrConflict, "in use", "n5", s.in("n1"))
	s.stop("n3")
	s.refused(runtime.ErrConflict, "belongs to the node n3, not n6", "n6", s.in("n3"))
	s.refused(runtime.ErrConflict, "n3", "n3", embedded)
	s.start("n3")
	s.awaitBalance(founders()...)
	s.counted("n3", 1)
}

func TestANameInUseIsRefusedOnAnOutsideNATS(t *testing.T) {
	s := newSite(t).outside(1)
	s.start("n1")
	s.count("n1")
	s.refused(runtime.ErrConflict, "another node is running under the name n1", "twin", named("n1"))
	s.start("n2", "n3")
	s.awaitBalance(founders()...)
	for _, name := range founders() {
		s.refused(runtime.ErrConflict, "another node is running under the name "+name, "twin of "+name, named(name))
		s.count(name)
	}
	s.counted("n1", 4)
}

func TestARemovedNodeStopsAndIsRefusedUntilItIsEmptied(t *testing.T) {
	s := running(t)
	s.count("n3")
	s.ErrorIs(s.node("n3").RemoveMember(s.ctx, "n3"), runtime.ErrConflict)
	s.ErrorIs(s.node("n1").RemoveMember(s.ctx, "nobody"), runtime.ErrNotFound)
	s.NoError(s.node("n1").RemoveMember(s.ctx, "n3"))
	s.eventually("the node to stop", func() bool { return s.node("n3").Err() != nil })
	s.ErrorContains(s.node("n3").Close(), "has been removed")
	s.NotContains(s.node("n3").Err().Error(), "failed")
	s.refused(runtime.ErrConflict, "has been removed", "n3")
	s.count("n2")

	s.NoError(os.RemoveAll(filepath.Join(s.dir, "n3")))
	s.start("n3")
	s.awaitBalance(founders()...)
	s.counted("n3", 2)
}

// A refused node that had joined JetStream's own group would raise its quorum for good.
func TestARefusedCopyOfTheFirstStoreCostsTheClusterNoQuorum(t *testing.T) {
	s := newSite(t)
	s.storeOf("n1")
	s.NoError(os.CopyFS(filepath.Join(s.dir, "copy"), os.DirFS(filepath.Join(s.dir, "n1"))))
	s.found()
	s.refused(runtime.ErrConflict, "an embedded copy of the cluster's store", "copy")
	s.stop("n3", "n2")
	s.start("n2")
	s.counted("n2", 1)
}

func TestAnOutsideNATSMustFsync(t *testing.T) {
	s := newSite(t, func(c *settings) { c.cluster.TrustFsync = false }).outside(3, func(i int, c *natstest.Config) {
		if i == 1 {
			c.SyncInterval = "2m"
		}
	})
	s.refused(runtime.ErrInvalid, "only its system account can confirm", "n1")
	s.refused(runtime.ErrInvalid, "not the system account's", "n1", func(c *settings) { c.cluster.System = natstest.User() })
	s.refused(runtime.ErrInvalid, "the NATS server nats1 does not fsync", "n1", func(c *settings) { c.cluster.System = natstest.System() })
}

func TestAMemberDoesNotFoundItsClusterAgainOnAnEmptyNATS(t *testing.T) {
	s := newSite(t).outside(1)
	s.start("n1")
	s.stop("n1")
	s.refused(runtime.ErrConflict, "does not have the cluster's streams", "n1", func(c *settings) { c.cluster.Namespace = "other" })
}

// Check only reads the settings, so no address here is ever dialled.
func TestCheckNamesWhatIsWrong(t *testing.T) {
	good := cluster.Config{Name: "n1", Listen: "127.0.0.1:6221", Peers: []string{"localhost:6222", "[::1]:6223"}, Secret: secret}
	require.NoError(t, good.Check())
	for cause, spoil := range map[string]func(*cluster.Config){
		"0.0.0.0:6221 is not on loopback":    func(c *cluster.Config) { c.Listen = "0.0.0.0:6221" },
		":6221 is not on loopback":           func(c *cluster.Config) { c.Listen = ":6221" },
		"n2.example:6221 is not on loopback": func(c *cluster.Config) { c.Peers = []string{"n2.example:6221"} },
		":4222 is not on loopback":           func(c *cluster.Config) { c.Services, c.ServiceToken = ":4222", "a token for the tests" },
		"the node's certificate":             func(c *cluster.Config) { c.TLS = &tls.Config{} },
		"at least 16 characters":             func(c *cluster.Config) { c.Secret = "short" },
		"a token of their own":               func(c *cluster.Config) { c.Services, c.ServiceToken = "127.0.0.1:4222", secret },
		`"n.1" cannot name a node`:           func(c *cluster.Config) { c.Name = "n.1" },
		`">" cannot name a node`:             func(c *cluster.Config) { c.Namespace = ">" },
		"write HOST:PORT":                    func(c *cluster.Config) { c.Listen = "127.0.0.1" },
		"has no peers":                       func(c *cluster.Config) { c.Peers = nil },
		"either embeds NATS":                 func(c *cluster.Config) { c.URL = "nats://127.0.0.1:4222" },
		"time-out must be at most":           func(c *cluster.Config) { c.Timeout = time.Hour },
	} {
		c := good
		spoil(&c)
		assert.ErrorIs(t, c.Check(), runtime.ErrInvalid, cause)
		assert.ErrorContains(t, c.Check(), cause)
	}
}
