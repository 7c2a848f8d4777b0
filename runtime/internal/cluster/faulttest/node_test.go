//go:build unix

package faulttest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

const serviceToken = "a token for the services"

func buildNode(tb testing.TB) (binary string) {
	binary = filepath.Join(tb.TempDir(), "node")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./testdata/node").CombinedOutput()
	require.NoError(tb, err, "%s", out)
	return binary
}

// node is a name, a directory and addresses, and the process that has them now.
type node struct {
	// logFile has what the node has written to standard error.
	name, dir, logFile    string
	http, route, services string
	build                 int
	// wrapper is a command that becomes the node's program, if it needs one.
	wrapper []string
	// mayFail is set while the node has a fault that it may stop for.
	mayFail bool

	process *exec.Cmd
	exited  chan struct{}
}

// newNode returns a node that is killed when the test ends.
func newNode(tb testing.TB, name string) *node {
	n := &node{
		name: name, dir: filepath.Join(tb.TempDir(), "data"), logFile: filepath.Join(tb.ArtifactDir(), name+".log"), build: 1,
		http: natstest.ReserveAddress(tb), route: natstest.ReserveAddress(tb), services: natstest.ReserveAddress(tb),
	}
	tb.Cleanup(func() {
		if n.kill(); tb.Failed() && n.process != nil {
			tb.Logf("the end of %s's log (-artifacts keeps it all):\n%s", n.name, n.lastLogLines())
		}
	})
	return n
}

func (n *node) url() string { return "http://" + n.http }

func (n *node) launch(tb testing.TB, binary, calls string, args ...string) {
	log, err := os.OpenFile(n.logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(tb, err)
	defer log.Close() //nolint:errcheck // Only the node writes to it.
	command := slices.Concat(n.wrapper, []string{binary, "serve", "--data", n.dir, "--http", n.http, "--cache-size", "16MiB"}, args)
	process := exec.Command(command[0], command[1:]...)
	process.Stderr = log
	process.Env = []string{
		app.EnvBuild + "=" + strconv.Itoa(n.build), app.EnvCalls + "=" + calls,
		"BATON_CLUSTER_SECRET=a secret for the tests", "BATON_SERVICE_TOKEN=" + serviceToken,
	}
	// If the tests die, a node that runs sees its input end, and one that is frozen in a group of its own gets SIGHUP.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = process.StdinPipe()
	require.NoError(tb, err)
	require.NoError(tb, process.Start())
	exited := make(chan struct{})
	n.process, n.exited = process, exited
	go func() {
		defer close(exited)
		_ = process.Wait() // ProcessState has the outcome.
	}()
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

// kill is kill -9. It returns when the process is gone.
func (n *node) kill() {
	if n.running() {
		_ = n.process.Process.Kill() // It may just have exited.
		<-n.exited
	}
}

func (n *node) signal(tb testing.TB, s syscall.Signal) {
	require.NoError(tb, n.process.Process.Signal(s), n.name)
}

// freeze returns when the process has stopped, which takes a moment after the signal.
func (n *node) freeze(tb testing.TB) {
	n.signal(tb, syscall.SIGSTOP)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(n.process.Process.Pid, &status, syscall.WUNTRACED, nil)
	require.NoError(tb, err, n.name)
}

func (n *node) thaw(tb testing.TB) { n.signal(tb, syscall.SIGCONT) }

func (n *node) log() []byte {
	text, _ := os.ReadFile(n.logFile) // One that has not been started has none.
	return text
}

func (n *node) lastLogLines() []byte {
	lines := bytes.SplitAfter(n.log(), []byte("\n"))
	return bytes.Join(lines[max(len(lines)-30, 0):], nil)
}

// failed reports whether the process has exited with an error that was not expected. A signal is none.
func (n *node) failed() bool {
	return !n.mayFail && n.process != nil && !n.running() && n.process.ProcessState.ExitCode() > 0
}
