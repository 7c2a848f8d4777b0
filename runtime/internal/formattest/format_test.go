// Package formattest keeps a store of each format, which every later build must open and finish.
package formattest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/subscription"
)

var keep = flag.Bool("keep", false, "first add a store of this build's format to testdata, which must not have one")

func kept(format int) string { return fmt.Sprint("testdata/format", format) }

func TestEveryFormatOpensAndFinishes(t *testing.T) {
	if *keep {
		require.NoDirExists(t, kept(journal.FormatVersion))
		write(t, kept(journal.FormatVersion))
	}
	fresh := t.TempDir()
	write(t, fresh)
	sources := map[string]string{"this build": fresh}
	for format := 1; format <= journal.FormatVersion; format++ {
		sources[fmt.Sprint("format ", format)] = kept(format)
	}
	for name, source := range sources {
		key, err := os.ReadFile(filepath.Join(source, "call.key"))
		require.NoError(t, err)
		t.Run(name+", its directory", func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(source, "store"))))
			finish(t, dir, string(key))
		})
		t.Run(name+", its backup", func(t *testing.T) {
			dir := t.TempDir()
			backup, err := os.Open(filepath.Join(source, "backup.baton"))
			require.NoError(t, err)
			require.NoError(t, errors.Join(runtime.Restore(t.Context(), backup, dir, nil), backup.Close()))
			finish(t, dir, string(key))
		})
	}
}

func finish(t *testing.T, dir, callKey string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	clock, answer := runtime.NewManualClock(epoch()), func(_ context.Context, a process.Attempt, _ string) (string, error) { return a.IdempotencyKey, nil }
	node, err := runtime.Open(ctx, app(true), runtime.Config{Dir: dir, Clock: clock, Calls: []process.Binding{notify.Bind(answer), charge.Bind(answer)}})
	require.NoError(t, err)
	defer func() { require.NoError(t, node.Close()) }()
	checkHistory(ctx, t, node)

	instance := func(id string) journal.Stream { return journal.Stream{Name: "job", ID: id} }
	require.NoError(t, node.Resume(ctx, instance("parked")))
	for p, err := range node.Problems(ctx) {
		if require.NoError(t, err); p.Kind == runtime.FailedCall {
			require.NoError(t, node.Retry(ctx, p))
		}
	}
	_, err = node.Submit(ctx, runtime.Command("held", begin{}), runtime.Event(outside(), paid{"ch-1"}), runtime.Event(outside(), poke{"problem"}))
	require.NoError(t, errors.Join(err, clock.RunUntil(ctx, node, epoch().Add(24*time.Hour))))

	for id, want := range map[string]done{
		"timer": {"timer", "timer@example.org"}, "moved": {"timer", "moved@example.org"}, "erased": {"timer", ""}, "claim": {"claim", "claim@example.org"},
		"parked": {"poke", "parked@example.org"}, "held": {"poke", ""}, "problem": {"poke", "problem@example.org"}, "call": {callKey, "call@example.org"},
	} {
		got, err := runtime.Await[done](ctx, node, instance(id), 0)
		require.NoError(t, errors.Join(err, node.Wait(ctx, instance(id))))
		require.Equal(t, want, got, id)
	}
	moved, err := node.Inspect(ctx, instance("moved"))
	require.NoError(t, err)
	finished, err := sums.Get(ctx, node, "finished")
	require.NoError(t, err)
	require.Equal(t, []int{2, 8}, []int{moved.Version, int(finished)})
	for p, err := range node.Problems(ctx) {
		t.Errorf("a problem is left: %+v, %v", p, err)
	}
	require.NoError(t, node.Close())
	_, err = runtime.Verify(ctx, dir, runtime.VerifyOptions{})
	require.NoError(t, err)
}

// checkHistory reads the truncated entity, its row, the idempotency key and the subscription.
func checkHistory(ctx context.Context, t *testing.T, node *runtime.Node) {
	receipt, err := node.Send(ctx, "long", add{1})
	require.NoError(t, err)
	total, _, err := counter.Load(ctx, node, "long")
	require.NoError(t, err)
	row, err := sums.Get(ctx, node, "long", receipt)
	require.NoError(t, err)
	again, err := node.Send(ctx, "keyed", add{5}, runtime.IdempotencyKey("once"))
	require.NoError(t, err)
	require.Equal(t, []int64{251, 251, 251, 1}, []int64{int64(receipt.Seq), total, row, int64(again.Seq)})

	var unread []string
	for batch, err := range node.Subscribe(ctx, subscription.Options{Name: "reader"}) {
		require.NoError(t, err)
		for _, e := range batch.Events {
			if e.Stream.ID != "finished" && e.Codec == messages.Protobuf {
				unread = append(unread, e.ID)
			}
		}
		if batch.CaughtUp {
			break
		}
	}
	require.ElementsMatch(t, []string{"counter/keyed/1", "counter/long/251"}, unread)
}
