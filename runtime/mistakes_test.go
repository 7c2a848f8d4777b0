package runtime_test

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	begin struct{ Mistaken bool }
	poke  struct{}
)

func (begin) MessageName() string { return "nap.Begin" }
func (poke) MessageName() string  { return "nap.Poke" }

func nap(version int, alarm process.Timer) *process.Version[int] {
	return process.Define("nap", version,
		process.StartOnCommand(func(_ *int, step *process.Step, c begin) error {
			if alarm.Start(step, time.Hour); c.Mistaken {
				step.Emit(counter.Add{By: 1})
			}
			return nil
		}),
		process.OnCommand(func(pokes *int, _ *process.Step, _ poke) error { *pokes++; return nil }),
		process.OnTimer(alarm, func(_ *int, step *process.Step) { step.End() }),
	)
}

func openOn(t *testing.T, files vfs.FS, app ...process.Definition) (*runtime.Node, error) {
	all := runtime.App{counter.Entity}
	for _, v := range app {
		all = append(all, v)
	}
	return runtime.Open(t.Context(), all, runtime.Config{Dir: "data", FS: files})
}

func TestOpenRefusesATimerRenamedInPlaceOnlyWhileOneIsSet(t *testing.T) {
	files := vfs.NewMem()
	node, err := openOn(t, files, nap(1, "ring"))
	require.NoError(t, err)
	_, err = node.Send(t.Context(), "a", begin{})
	require.NoError(t, err)
	require.NoError(t, node.Close())

	_, err = openOn(t, files, nap(1, "buzz"))
	require.ErrorIs(t, err, runtime.ErrIncompatible)
	require.ErrorContains(t, err, `timer ring, which live instances such as "a" wait on`)

	node, err = openOn(t, files, nap(1, "ring"))
	require.NoError(t, err)
	require.NoError(t, node.Terminate(t.Context(), journal.Stream{Name: "nap", ID: "a"}))
	require.NoError(t, node.Close())
	node, err = openOn(t, files, nap(1, "buzz"))
	require.NoError(t, err)
	require.NoError(t, node.Close())
}

func TestACommandIsRefusedWhereAnEventBelongs(t *testing.T) {
	node, err := openOn(t, vfs.NewMem(), nap(1, "ring"))
	require.NoError(t, err)
	defer func() { require.NoError(t, node.Close()) }()

	_, err = node.Publish(t.Context(), journal.Stream{Name: "web", ID: "a"}, counter.Add{By: 1})
	require.ErrorIs(t, err, runtime.ErrInvalid)
	_, err = node.Send(t.Context(), "a", begin{Mistaken: true})
	require.ErrorIs(t, err, runtime.ErrFailed)
	require.ErrorContains(t, err, "counter.Add is a command to counter")
}

func TestASecondRollbackLeavesOutThoseThatAreBack(t *testing.T) {
	ctx, v1, v2 := t.Context(), nap(1, "ring"), nap(2, "ring")
	plan := takeover.Define(v1, v2, func(_ *takeover.Handoff, pokes int) (int, error) { return pokes, nil })
	node, err := runtime.Open(ctx, runtime.App{v1, v2, plan}, runtime.Config{Dir: "data", FS: vfs.NewMem()})
	require.NoError(t, err)
	defer func() { require.NoError(t, node.Close()) }()
	finished := func(r *runtime.Rollout, err error) (*runtime.Rollout, [2]int) {
		require.NoError(t, err)
		progress, err := r.Wait(ctx)
		require.NoError(t, err)
		return r, [2]int{progress.Moved, progress.Stayed}
	}
	require.NoError(t, node.Promote(ctx, v1))
	_, err = node.Submit(ctx, runtime.Command("a", begin{}), runtime.Command("b", begin{}), runtime.Command("c", begin{}))
	require.NoError(t, err)
	rollout, _ := finished(node.Rollout(ctx, plan, takeover.Options{}))
	_, err = node.Send(ctx, "a", poke{})
	require.NoError(t, err)

	first, counts := finished(rollout.Rollback(ctx))
	require.Equal(t, [2]int{2, 1}, counts)
	require.NoError(t, first.Stop(ctx))
	_, counts = finished(rollout.Rollback(ctx))
	require.Equal(t, [2]int{0, 1}, counts)
}
