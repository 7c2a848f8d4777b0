package verify_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	begin struct{ Does string }
	poke  struct{ Job string }
	state struct{}
)

func (begin) MessageName() string { return "job.Begin" }
func (poke) MessageName() string  { return "job.Poke" }

const alarm process.Timer = "alarm"

var (
	slow  = process.NewCall[string, string]("slow", process.Retry{Timeout: time.Hour})
	flaky = process.NewCall[string, string]("flaky", process.Retry{First: 1000 * time.Hour, Max: 1000 * time.Hour})
	once  = process.NewCall[string, string]("once", process.Retry{Attempts: 1})

	v1, v2 = job(1), job(2)
	plan   = takeover.Define(v1, v2, func(_ *takeover.Handoff, s state) (state, error) { return s, nil })
)

func job(version int) *process.Version[state] {
	answered := func(*state, *process.Step, string, error) {}
	return process.Define("job", version,
		process.StartOnCommand(start), process.OnCall(slow, answered), process.OnCall(flaky, answered),
		process.OnTimer(alarm, func(_ *state, step *process.Step) { step.Park(errors.New("it rang")) }),
		process.On(func(e poke) string { return e.Job }, func(*state, *process.Step, poke) {}))
}

func start(_ *state, step *process.Step, c begin) error {
	switch c.Does {
	case "timers":
		for i := range 12 { // More than a head holds.
			alarm.For(fmt.Sprint(i)).Start(step, 1000*time.Hour)
		}
	case "parked":
		alarm.Start(step, 0)
	case "retrying":
		flaky.Start(step, "")
	case "calling":
		slow.Start(step, "")
	case "problem":
		once.Fire(step, "")
	case "ended", "purged":
		step.End()
	}
	return nil
}

const partitions = 2

// build leaves a store with every kind of row. Each job is named for the state that it is left in.
func build(t *testing.T, dir string, files vfs.FS) {
	t.Helper()
	clock, calling := runtime.NewManualClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), make(chan struct{})
	fail := func(context.Context, process.Attempt, string) (string, error) { return "", errors.New("down") }
	node, err := runtime.Open(t.Context(), runtime.App{v1, v2, plan}, runtime.Config{
		Dir: dir, FS: files, Clock: clock, Partitions: partitions, RetainEndedFor: time.Hour,
		Calls: []process.Binding{flaky.Bind(fail), once.Bind(fail), slow.Bind(func(ctx context.Context, _ process.Attempt, _ string) (string, error) {
			close(calling)
			<-ctx.Done()
			return "", ctx.Err()
		})},
	})
	require.NoError(t, err)
	send := func(jobs ...string) {
		for _, id := range jobs {
			_, err := node.Send(t.Context(), id, begin{id}, runtime.IdempotencyKey(id), runtime.CorrelationID("all"))
			require.NoError(t, err)
		}
	}
	require.NoError(t, node.Promote(t.Context(), v1))
	send("purged")
	require.NoError(t, clock.RunUntil(t.Context(), node, clock.Now().Add(2*time.Hour)))
	send("timers", "parked", "retrying", "problem", "ended", "moved")
	for _, to := range []string{"moved", "moved", "held", "parked"} {
		for _, from := range []string{"a", "b", "c", "d"} { // Some are in the other partition.
			_, err := node.Publish(t.Context(), journal.Stream{Name: "web", ID: from}, poke{to})
			require.NoError(t, err)
		}
	}
	_, err = node.Rollout(t.Context(), plan, takeover.Options{IDs: []string{"moved"}})
	require.NoError(t, err)
	require.NoError(t, node.Settle(t.Context()))
	send("calling")
	<-calling
	require.NoError(t, node.Close())
}
