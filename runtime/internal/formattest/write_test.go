package formattest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/subscription"
	"github.com/baton/baton/takeover"
)

func epoch() time.Time { return time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC) }

func outside() journal.Stream { return journal.Stream{Name: "outside", ID: "world"} }

// write leaves a store and its backup in dir, with an instance in each state that can last, and the key of the call in flight.
func write(t *testing.T, dir string) {
	t.Helper()
	ctx, calling, definitions := t.Context(), make(chan string, 1), app(false)
	node, err := runtime.Open(ctx, definitions, runtime.Config{
		Dir: filepath.Join(dir, "store"), Clock: runtime.NewManualClock(epoch()), Partitions: 3,
		Calls: []process.Binding{
			notify.Bind(func(context.Context, process.Attempt, string) (string, error) { return "", errors.New("down") }),
			charge.Bind(func(ctx context.Context, a process.Attempt, _ string) (string, error) {
				calling <- a.IdempotencyKey
				<-ctx.Done()
				return "", ctx.Err()
			}),
		},
	})
	require.NoError(t, err)
	submit := func(inputs ...runtime.Input) {
		_, err := node.Submit(ctx, inputs...)
		require.NoError(t, err)
	}
	start := func(id, does string) runtime.Input {
		return runtime.Command(id, begin{does, messages.NewPersonal(id, id+"@example.org")})
	}
	require.NoError(t, node.Promote(ctx, definitions[0].(process.Definition)))
	submit(slices.Repeat([]runtime.Input{runtime.Command("long", add{1})}, 250)...)
	require.NoError(t, node.Truncate(ctx, counter.Stream("long"), 120))
	require.NoError(t, node.CreateSubscription(ctx, "reader", subscription.Filter{Streams: []string{"counter"}}, subscription.Now))
	submit(runtime.Command("keyed", add{5}, runtime.IdempotencyKey("once")))

	submit(start("timer", "timer"), start("moved", "timer"), start("erased", "timer"), start("claim", "claim"), start("problem", "problem"), start("parked", ""))
	submit(runtime.Event(outside(), poke{"parked"}), runtime.Event(outside(), poke{"held"}))
	_, err = node.Rollout(ctx, definitions[2].(takeover.Definition), takeover.Options{IDs: []string{"moved"}})
	require.NoError(t, errors.Join(err, node.Erase(ctx, "erased"), node.Settle(ctx)))
	submit(start("call", "call"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "call.key"), []byte(<-calling), 0o600))

	backup, err := os.Create(filepath.Join(dir, "backup.baton"))
	require.NoError(t, err)
	require.NoError(t, errors.Join(node.Backup(ctx, backup), backup.Close(), node.Close()))
}
