package cluster_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANodePrintsNothingHandlesNoSignalAndOpensNoPortUnasked(t *testing.T) {
	const variable = "CLUSTER_TEST_IS_THE_HOST"
	if os.Getenv(variable) != "" {
		hostNodes(newSite(t))
		return
	}
	t.Parallel()
	host := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = []string{variable + "=1", "TMPDIR=" + t.TempDir()}
	output, err := host.CombinedOutput()
	require.Empty(t, string(output))
	require.EqualError(t, err, "signal: terminated")
}

// hostNodes uses an embedded node and a cluster that loses a node, and then sends its own process SIGTERM.
func hostNodes(s *site) {
	each(append(founders(), "alone"), s.address) // A reservation is a socket too.
	before := s.sockets()
	s.NoError(s.open("alone", embedded))
	s.count("alone")
	s.Equal(before, s.sockets())

	s.found()
	s.stop("n3")
	s.count("n1")
	s.NoError(syscall.Kill(os.Getpid(), syscall.SIGTERM))
	<-s.ctx.Done()
}

func (s *site) sockets() (n int) {
	files, err := filepath.Glob("/proc/self/fd/*")
	s.NoError(err)
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") {
			n++
		}
	}
	return n
}
