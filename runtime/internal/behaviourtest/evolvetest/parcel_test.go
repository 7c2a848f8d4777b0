package evolvetest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// powerCut copies the disk as it is once an outside event is durable, and its parcel has not left.
type powerCut struct {
	disk *vfs.MemFS
	left chan *vfs.MemFS
}

func (p powerCut) Committed(turns []journal.Turn, _ int, _ time.Duration) {
	if slices.ContainsFunc(turns, func(t journal.Turn) bool { return t.Stream == outside() }) {
		p.left <- p.disk.CrashClone(vfs.CrashCloneCfg{})
	}
}

func (powerCut) Attempting(ctx context.Context, _ string, _ process.Attempt) (context.Context, func(error)) {
	return ctx, func(error) {}
}

func TestAParcelInFlightIsUpcast(t *testing.T) {
	ctx, cut := t.Context(), powerCut{vfs.NewCrashableMem(), make(chan *vfs.MemFS, 1)}
	n, err := runtime.Open(ctx, runtime.App{kilos().scale(), kilos().tally(1, true)}, runtime.Config{Dir: "store", FS: cut.disk, Observer: cut})
	require.NoError(t, err)
	require.NotEqual(t, keys.PartitionOf("far", n.Partitions()), keys.PartitionOf(outside().ID, n.Partitions()))
	_, err = n.Send(ctx, "far", open{})
	require.NoError(t, err)
	_, err = n.Publish(ctx, outside(), weighedKilos{"far", 7})
	require.NoError(t, err)
	require.NoError(t, n.Close())

	n, err = runtime.Open(ctx, later(grams().app()...), runtime.Config{Dir: "store", FS: <-cut.left})
	require.NoError(t, err)
	require.NoError(t, n.Settle(ctx))
	state, err := runtime.StateOf(ctx, n, grams().tally(1, false), "far")
	require.NoError(t, err)
	require.Equal(t, []string{"event 7000"}, state.Lines, "the first build would have parked on it")
	require.NoError(t, n.Close())
}
