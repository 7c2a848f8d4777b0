// Package historytest tests projections, snapshots and truncation, through the public API, on both commits.
package historytest

import (
	"bytes"
	"context"
	"iter"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// both has, as its methods, the tests that hold on either commit.
type both struct{}

func TestBothCommits(t *testing.T) { suite.Run(t, both{}) }

func TestMain(m *testing.M) { natstest.Main(m, 6) }

// patience bounds a test that hangs. No test waits for it when all is well.
const patience = 2 * time.Minute

func epoch() time.Time { return time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC) }

type fixture struct {
	*runtime.Node
	*require.Assertions
	t      testing.TB
	site   *suite.Site
	ctx    context.Context
	config runtime.Config
	clock  *runtime.ManualClock
}

func prepare(t suite.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	f := &fixture{Assertions: require.New(t), t: t, site: t.NewSite(), ctx: ctx, clock: runtime.NewManualClock(epoch())}
	f.config = runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: f.clock, Partitions: 4, CacheBytes: 4 << 20}
	return f
}

func start(t suite.T, app ...messages.Definition) *fixture {
	t.Helper()
	f := prepare(t)
	f.deploy(app...)
	return f
}

func (f *fixture) try(app ...messages.Definition) error {
	f.NoError(f.site.Close())
	node, err := f.site.Open(f.ctx, app, f.config)
	if err == nil {
		f.Node = node
	}
	return err
}

// deploy stops every node, and starts it again with an app.
func (f *fixture) deploy(app ...messages.Definition) {
	f.t.Helper()
	f.NoError(f.try(app...))
}

func (f *fixture) settle() {
	f.t.Helper()
	f.NoError(f.Settle(f.ctx))
}

func (f *fixture) submit(inputs ...runtime.Input) (receipts []journal.Receipt) {
	f.t.Helper()
	results, err := f.Submit(f.ctx, inputs...)
	f.NoError(err)
	for _, r := range results {
		receipts = append(receipts, r.Receipt)
	}
	return receipts
}

func (f *fixture) row(v *projection.View[sum], key string, after ...journal.Receipt) sum {
	f.t.Helper()
	row, err := v.Get(f.ctx, f.Node, key, after...)
	f.NoError(err)
	return row
}

func (f *fixture) rows(v *projection.View[sum], after ...journal.Receipt) map[string]*sum {
	f.t.Helper()
	rows := map[string]*sum{}
	for _, row := range collect(f.t, v.Scan(f.ctx, f.Node, projection.Query{}, after...)) {
		rows[row.Key] = &row.Value
	}
	return rows
}

func (f *fixture) built(v *projection.View[sum]) {
	f.t.Helper()
	f.NoError(f.AwaitProjection(f.ctx, v.Name(), v.Version()))
}

func (f *fixture) standing(v *projection.View[sum]) runtime.ProjectionVersion {
	f.t.Helper()
	all, err := f.Projections(f.ctx)
	f.NoError(err)
	for _, p := range all {
		for _, version := range p.Versions {
			if p.Name == v.Name() && version.Version == v.Version() {
				return version
			}
		}
	}
	f.FailNow("the version is not listed", "%v", all)
	return runtime.ProjectionVersion{}
}

// verified checks a backup of the store, and counts its rows.
func (f *fixture) verified() int64 {
	f.t.Helper()
	return verify(f.ctx, f.t, f.Node)
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func verify(ctx context.Context, t testing.TB, n *runtime.Node) int64 {
	t.Helper()
	var backup bytes.Buffer
	files := vfs.NewMem()
	require.NoError(t, n.Backup(ctx, &backup))
	require.NoError(t, runtime.Restore(ctx, &backup, "copy", files))
	report, err := runtime.Verify(ctx, "copy", runtime.VerifyOptions{FS: files})
	require.NoError(t, err)
	require.Empty(t, report.Damage)
	return report.Rows
}
