// Package surveytest tests the reads that sum a store up, on both commits.
package surveytest

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

type both struct{}

func TestBothCommits(t *testing.T) { suite.Run(t, both{}) }

func TestMain(m *testing.M) { natstest.Main(m, 4) }

// jam starts a job, and parks it.
type jam struct{ Job, Reason string }

func (jam) MessageName() string { return "job.Jam" }

// get starts a fetch, whose call succeeds at the third attempt.
type get struct{}

func (get) MessageName() string { return "fetch.Get" }

type fixture struct {
	suite.T
	node  *runtime.Node
	clock *runtime.ManualClock
}

// start runs the shop and the processes job and fetch, on four partitions.
func start(t suite.T) fixture {
	job := process.Define("job", 1, process.StartOn(func(e jam) string { return e.Job }, func(_ *struct{}, step *process.Step, e jam) {
		step.Park(errors.New(e.Reason))
	}))
	fetch := process.NewCall[string, string]("fetch.get", process.Retry{Attempts: -1, First: time.Minute, Max: time.Minute})
	fetcher := process.Define("fetch", 1,
		process.StartOnCommand(func(_ *struct{}, step *process.Step, _ get) error {
			fetch.Start(step, step.ID())
			return nil
		}),
		process.OnCall(fetch, func(_ *struct{}, step *process.Step, _ string, _ error) { step.End() }))
	failing := fetch.Bind(func(_ context.Context, a process.Attempt, id string) (string, error) {
		if a.Number < 3 {
			return "", fmt.Errorf("%s is down", id)
		}
		return "", nil
	})
	clock := runtime.NewManualClock(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	config := runtime.Config{Dir: "store", FS: vfs.NewMem(), Calls: append(shop.Calls(), failing), Clock: clock, Partitions: 4, HoldFor: time.Hour}
	node, err := t.NewSite().Open(t.Context(), append(runtime.App{job, fetcher}, shop.App...), config)
	require.NoError(t, err)
	return fixture{t, node, clock}
}

func (f fixture) publish(id string, event messages.Named) {
	_, err := f.node.Publish(f.Context(), journal.Stream{Name: "web", ID: id}, event)
	require.NoError(f, err)
}

func (f fixture) send(id string, command any) {
	_, err := f.node.Send(f.Context(), id, command)
	require.NoError(f, err)
}

func (f fixture) settle() { require.NoError(f, f.node.Settle(f.Context())) }

func (f fixture) pass(d time.Duration) {
	f.settle()
	f.clock.Advance(d)
	f.settle()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
