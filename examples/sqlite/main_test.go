package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/httpapi"
)

const (
	asProgram = "RUN_AS_PROGRAM"
	counters  = 50
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// write adds 1, 2, 3 and so on to every counter until ctx ends, and returns how far it came.
func write(ctx context.Context, node *runtime.Node) (rounds int64, _ error) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) { // The pause leaves the consumer a processor.
		rounds++
		var inputs []runtime.Input
		for i := range counters {
			inputs = append(inputs, runtime.Command(fmt.Sprint("c'", i), counter.Add{By: rounds}))
		}
		if _, err := node.Submit(context.WithoutCancel(ctx), inputs...); err != nil {
			return 0, err
		}
	}
	return rounds, nil
}

func TestTheTableStaysExactThroughKills(t *testing.T) {
	node, err := runtime.Open(t.Context(), runtime.App{counter.Entity}, runtime.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	defer func() { require.NoError(t, node.Close()) }()
	handler, err := httpapi.New(node, httpapi.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	path := filepath.Join(t.TempDir(), "my totals?.db")
	db, err := open(t.Context(), path)
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()

	// events counts those in the table, of which each row must be the sum.
	events := func() (n int64) {
		var wrong int
		require.NoError(t, db.QueryRow(`SELECT coalesce(sum(seq), 0), count(*) FILTER (WHERE total != seq * (seq + 1) / 2) FROM totals`).Scan(&n, &wrong))
		require.Zero(t, wrong)
		return n
	}
	runUntil := func(done func() bool) {
		var stderr strings.Builder
		program := exec.CommandContext(t.Context(), os.Args[0], "--url", server.URL, "--db", path)
		program.Env, program.Stderr = append(os.Environ(), asProgram+"=1"), &stderr
		require.NoError(t, program.Start())
		exited := make(chan error, 1)
		go func() { exited <- program.Wait() }()
		for !done() {
			select {
			case err := <-exited:
				require.Fail(t, "the program ended by itself", "%v: %s", err, &stderr)
			case <-time.After(time.Millisecond):
			}
		}
		require.NoError(t, program.Process.Kill())
		require.Error(t, <-exited)
	}

	writing, stop := context.WithCancel(t.Context())
	defer stop()
	var rounds int64
	written := make(chan error, 1)
	go func() {
		var err error
		rounds, err = write(writing, node)
		written <- err
	}()
	for kill := range int64(20) {
		enough := events() + 1 + 37*kill
		runUntil(func() bool { return events() >= enough })
	}
	stop()
	require.NoError(t, <-written)
	runUntil(func() bool { return events() >= counters*rounds })
	require.Equal(t, counters*rounds, events())
}
