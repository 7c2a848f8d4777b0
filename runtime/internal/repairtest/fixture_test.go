// Package repairtest tests repairs through the public API, on both commits.
package repairtest

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/journal/repair"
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

func request() repair.Request {
	return repair.Request{Operator: repair.Operator{Who: "support", Why: "ticket 7"}}
}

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
	f.config = runtime.Config{Dir: "data", ArchiveDir: "shared/archives", FS: vfs.NewMem(), Clock: f.clock, Partitions: 4, CacheBytes: 4 << 20}
	return f
}

func start(t suite.T, app runtime.App) *fixture {
	t.Helper()
	f := prepare(t)
	f.deploy(app)
	return f
}

// deploy stops every node, and starts it again with an app.
func (f *fixture) deploy(app runtime.App) {
	f.t.Helper()
	f.NoError(f.site.Close())
	node, err := f.site.Open(f.ctx, app, f.config)
	f.NoError(err)
	f.Node = node
}

func (f *fixture) settle() {
	f.t.Helper()
	f.NoError(f.Settle(f.ctx))
}

func (f *fixture) submit(inputs ...runtime.Input) {
	f.t.Helper()
	_, err := f.Submit(f.ctx, inputs...)
	f.NoError(err)
}

func (f *fixture) send(id string, commands ...any) {
	f.t.Helper()
	for _, c := range commands {
		f.submit(runtime.Command(id, c))
	}
}

func (f *fixture) begin(changes ...repair.Change) *runtime.Repair {
	f.t.Helper()
	r, err := f.Repair(f.ctx, request(), repair.List(changes...))
	f.NoError(err)
	return r
}

// try returns the error of a whole repair.
func (f *fixture) try(changes ...repair.Change) error {
	r, err := f.Repair(f.ctx, request(), repair.List(changes...))
	if err == nil {
		_, err = r.Wait(f.ctx)
	}
	return err
}

func (f *fixture) repair(changes ...repair.Change) *runtime.Repair {
	f.t.Helper()
	r := f.begin(changes...)
	f.wait(r)
	return r
}

func (f *fixture) wait(r *runtime.Repair) repair.Progress {
	f.t.Helper()
	p, err := r.Wait(f.ctx)
	f.NoError(err)
	return p
}

func (f *fixture) preview(change repair.Change) repair.Preview {
	f.t.Helper()
	return collect(f.t, f.PreviewRepair(f.ctx, request(), repair.List(change)))[0]
}

func (f *fixture) balance(id string) balance {
	f.t.Helper()
	b, _, err := account.Load(f.ctx, f.Node, id)
	f.NoError(err)
	return b
}

func (f *fixture) records(id string) []journal.Record {
	f.t.Helper()
	return collect(f.t, f.Forward(f.ctx, account.Stream(id), 0))
}

// history describes a stream's records as "3 t.Noted".
func (f *fixture) history(id string) (lines []string) {
	f.t.Helper()
	for _, r := range f.records(id) {
		lines = append(lines, fmt.Sprint(r.Seq, " ", r.Type))
	}
	return lines
}

func (f *fixture) rows(v *projection.View[sum]) map[string]sum {
	f.t.Helper()
	f.settle()
	rows := map[string]sum{}
	for _, row := range collect(f.t, v.Scan(f.ctx, f.Node, projection.Query{})) {
		rows[row.Key] = row.Value
	}
	return rows
}

// sound checks that no copy has reached a process, that the live rows are those of a rebuild, and that the store is whole.
// It returns the rows.
func (f *fixture) sound() map[string]sum {
	f.t.Helper()
	live := f.rows(totals)
	f.NoError(f.RebuildProjection(f.ctx, totals.Name(), 1))
	f.NoError(f.AwaitProjection(f.ctx, totals.Name(), 1))
	f.Equal(live, f.rows(totals), "a rebuild gives other rows")
	watchers, err := f.Process(f.ctx, "watcher")
	f.NoError(err)
	f.Zero(watchers.Versions[0].Late)
	f.Empty(collect(f.t, f.Problems(f.ctx)))
	f.verify()
	return live
}

func (f *fixture) verify() {
	f.t.Helper()
	var backup bytes.Buffer
	files := vfs.NewMem()
	f.NoError(f.Backup(f.ctx, &backup))
	f.NoError(runtime.Restore(f.ctx, &backup, "copy", files))
	report, err := runtime.Verify(f.ctx, "copy", runtime.VerifyOptions{FS: files})
	f.Empty(report.Damage)
	f.NoError(err)
}

func (f *fixture) eventually(holds func() bool) {
	f.t.Helper()
	for !holds() {
		f.NoError(f.ctx.Err())
		time.Sleep(time.Millisecond)
	}
}

func (f *fixture) archived(r *runtime.Repair, id string) []journal.Record {
	f.t.Helper()
	file, err := r.OpenArchive(f.ctx, account.Stream(id))
	f.NoError(err)
	defer file.Close()
	return collect(f.t, repair.ReadArchive(file, f.Context()))
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}
