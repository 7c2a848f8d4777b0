package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cli"
)

type jam struct{}

func (jam) MessageName() string { return "test.Jam" }

// testApp is the shop, with a process that parks.
func testApp() runtime.App {
	const now process.Timer = "now"
	return slices.Concat(shop.App, runtime.App{process.Define("jam", 1,
		process.StartOnCommand(func(_ *struct{}, step *process.Step, _ jam) error {
			now.Start(step, 0)
			return nil
		}),
		process.OnTimer(now, func(_ *struct{}, step *process.Step) { step.Park(errors.New("jammed")) }))})
}

// shell runs commands as one user would.
type shell struct {
	t        *testing.T
	env      map[string]string
	stdin    string
	terminal bool
	// logs, stop and exited are those of the node that it has started.
	logs   *buffer
	stop   func() int
	exited func() bool
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (s shell) program(stdout, stderr *buffer) cli.Program {
	return cli.Program{
		App: testApp(), Calls: shop.Calls(), Stdin: strings.NewReader(s.stdin), Stdout: stdout, Stderr: stderr,
		Getenv: func(name string) string { return s.env[name] }, CanAsk: s.terminal, ShowProgress: s.terminal,
	}
}

// serve starts a node, and returns a shell whose commands go to it.
func serve(t *testing.T, flags ...string) shell {
	t.Helper()
	s := launch(t, flags...)
	t.Cleanup(func() { require.Zero(t, s.stop(), s.logs) })
	return s.serving()
}

// launch starts a node, and does not wait for it.
func launch(t *testing.T, flags ...string) shell {
	s := shell{t: t, env: map[string]string{"BATON_DATA": filepath.Join(t.TempDir(), "data")}, logs: &buffer{}}
	ctx, cancel := context.WithCancel(t.Context())
	exit, program := make(chan int, 1), s.program(&buffer{}, s.logs)
	go func() { exit <- cli.Run(ctx, program, append([]string{"serve", "--http", "127.0.0.1:0"}, flags...)...) }()
	s.stop = sync.OnceValue(func() int {
		cancel()
		return <-exit
	})
	s.exited = func() bool { return len(exit) > 0 }
	t.Cleanup(func() { s.stop() })
	return s
}

func (s shell) serving() shell {
	s.t.Helper()
	url := regexp.MustCompile(`https?://127.0.0.1:\d+`)
	s.until(func() bool { return url.MatchString(s.logs.String()) || s.exited() })
	require.Regexp(s.t, url, s.logs.String())
	s.env = map[string]string{"BATON_DATA": s.env["BATON_DATA"], "BATON_URL": url.FindString(s.logs.String())}
	return s
}

func (s shell) until(holds func() bool) {
	s.t.Helper()
	require.Eventually(s.t, holds, time.Minute, 2*time.Millisecond)
}

func (s shell) run(args ...string) (stdout, stderr string, code int) {
	var out, errs buffer
	code = cli.Run(s.t.Context(), s.program(&out, &errs), args...)
	return out.String(), errs.String(), code
}

// ok returns what a command that must succeed has printed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	stdout, stderr, code := s.run(args...)
	require.Zero(s.t, code, stderr)
	return stdout
}

// fails checks a command's exit code, and that its error names the cause.
func (s shell) fails(code int, cause string, args ...string) {
	s.t.Helper()
	_, stderr, got := s.run(args...)
	require.Contains(s.t, stderr, cause)
	require.Equal(s.t, code, got, stderr)
}

// shows waits until a command prints what a pattern matches.
func (s shell) shows(pattern string, args ...string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		stdout, stderr, _ := s.run(args...)
		assert.Regexp(c, pattern, stdout, stderr)
	}, time.Minute, 2*time.Millisecond)
}

// answering returns the shell of a person at a terminal.
func (s shell) answering(answer string) shell {
	s.stdin, s.terminal = answer, true
	return s
}

func (s shell) file(content string) string {
	path := filepath.Join(s.t.TempDir(), "input")
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// lines decodes what a command prints with --json.
func lines[T any](s shell, args ...string) (items []T) {
	s.t.Helper()
	for line := range strings.Lines(s.ok(append(args, "--json")...)) {
		var item T
		require.NoError(s.t, json.Unmarshal([]byte(line), &item), line)
		items = append(items, item)
	}
	return items
}
