// Package behaviourtest tests what a Node promises, through its public API alone.
package behaviourtest

import (
	"context"
	"iter"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

// patience bounds a test that hangs. No test waits for it when all is well.
const patience = time.Minute

const week = 7 * 24 * time.Hour

func epoch() time.Time { return time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC) }

// fixture is a node on a clock that the test moves, with a fake service behind the call work.
type fixture struct {
	*runtime.Node
	t       suite.T
	site    *suite.Site
	ctx     context.Context
	app     runtime.App
	config  runtime.Config
	clock   *runtime.ManualClock
	service *service
}

type setting = func(*runtime.Config)

func partitions(n int) setting { return func(c *runtime.Config) { c.Partitions = n } }
func on(fs vfs.FS) setting     { return func(c *runtime.Config) { c.FS = fs } }

// prepare returns a fixture that is not open yet.
func prepare(t suite.T, app runtime.App, settings ...setting) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	f := &fixture{t: t, site: t.NewSite(), ctx: ctx, app: app, clock: runtime.NewManualClock(epoch()), service: &service{}}
	f.config = runtime.Config{
		Dir: "data", FS: vfs.NewMem(), Clock: f.clock, Partitions: 4, CacheBytes: 4 << 20,
		Calls: []process.Binding{work.Bind(f.service.call)},
	}
	for _, set := range settings {
		set(&f.config)
	}
	return f
}

// open is the one place where the suite opens a node.
func (f *fixture) open() error {
	node, err := f.site.Open(f.ctx, f.app, f.config)
	if err == nil {
		f.Node = node
	}
	return err
}

// Close and Stats cover every node of the site.
func (f *fixture) Close() error         { return f.site.Close() }
func (f *fixture) Stats() runtime.Stats { return f.site.Stats() }

func start(t suite.T, app runtime.App, settings ...setting) *fixture {
	t.Helper()
	f := prepare(t, app, settings...)
	require.NoError(t, f.open())
	return f
}

// restart closes the node, and opens it again after a downtime.
func (f *fixture) restart(downtime time.Duration) {
	f.t.Helper()
	require.NoError(f.t, f.Close())
	f.clock.Advance(downtime)
	require.NoError(f.t, f.open())
	f.settle()
}

func (f *fixture) redeploy(app runtime.App) {
	f.t.Helper()
	f.app = app
	f.restart(0)
}

func (f *fixture) settle() {
	f.t.Helper()
	require.NoError(f.t, f.Settle(f.ctx))
}

// done requires that an operation succeeded, and waits for all that follows from it.
func (f *fixture) done(err error) {
	f.t.Helper()
	require.NoError(f.t, err)
	f.settle()
}

func (f *fixture) advance(d time.Duration) {
	f.t.Helper()
	require.NoError(f.t, f.clock.RunUntil(f.ctx, f.Node, f.clock.Now().Add(d)))
}

func (f *fixture) eventually(condition func() bool) {
	f.t.Helper()
	for !condition() {
		select {
		case <-f.ctx.Done():
			require.FailNow(f.t, "the condition never held")
		case <-time.After(time.Millisecond):
		}
	}
}

func outside() journal.Stream { return journal.Stream{Name: "outside", ID: "world"} }

// post publishes events in order, and does not wait for what follows from them.
func (f *fixture) post(events ...any) {
	f.t.Helper()
	var inputs []runtime.Input
	for _, e := range events {
		inputs = append(inputs, runtime.Event(outside(), e))
	}
	_, err := f.Submit(f.ctx, inputs...)
	require.NoError(f.t, err)
}

func (f *fixture) publish(events ...any) {
	f.t.Helper()
	f.post(events...)
	f.settle()
}

func (f *fixture) try(id string, command any, options ...runtime.Option) error {
	_, err := f.Send(f.ctx, id, command, options...)
	return err
}

func (f *fixture) send(id string, command any, options ...runtime.Option) journal.Receipt {
	f.t.Helper()
	receipt, err := f.Send(f.ctx, id, command, options...)
	f.done(err)
	return receipt
}

func (f *fixture) inspect(s journal.Stream) runtime.Instance {
	f.t.Helper()
	in, err := f.Inspect(f.ctx, s)
	require.NoError(f.t, err)
	return in
}

func (f *fixture) count(q runtime.Query) int {
	f.t.Helper()
	n, err := f.Count(f.ctx, q)
	require.NoError(f.t, err)
	return n
}

func (f *fixture) history(s journal.Stream) []journal.Record {
	f.t.Helper()
	return collect(f.t, f.Forward(f.ctx, s, 0))
}

// problems returns the listed problems, which must be of these kinds.
func (f *fixture) problems(kinds ...runtime.ProblemKind) []runtime.Problem {
	f.t.Helper()
	all := collect(f.t, f.Problems(f.ctx))
	require.Equal(f.t, kinds, each(all, func(p runtime.Problem) runtime.ProblemKind { return p.Kind }), "%v", all)
	return all
}

func (f *fixture) takeOver(plan takeover.Definition) {
	f.t.Helper()
	rollout, err := f.Rollout(f.ctx, plan, takeover.Options{IdempotencyKey: "once"})
	require.NoError(f.t, err)
	progress, err := rollout.Wait(f.ctx)
	require.NoError(f.t, err)
	assert.Zero(f.t, progress.Stayed)
}

// background runs do on another goroutine, and returns a function that waits for its error.
func background(do func() error) func() error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	return func() error { return <-result }
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func each[A, B any](items []A, convert func(A) B) (all []B) {
	for _, item := range items {
		all = append(all, convert(item))
	}
	return all
}

// numbered returns prefix0, prefix1, and so on.
func numbered(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, prefix+strconv.Itoa(i))
	}
	return all
}
