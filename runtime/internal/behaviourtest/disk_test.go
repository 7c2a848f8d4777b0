package behaviourtest

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/journal"
)

// disk is a file system whose syncs a test can count, hold up, fail, or crash at.
type disk struct {
	vfs.FS
	memory *vfs.MemFS
	syncs  atomic.Int64
	before atomic.Pointer[func() error]
}

func newDisk() *disk {
	d := &disk{memory: vfs.NewCrashableMem()}
	d.FS = errorfs.Wrap(d.memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind != errorfs.OpFileSync && op.Kind != errorfs.OpFileSyncData && op.Kind != errorfs.OpFileSyncTo {
			return nil
		}
		d.syncs.Add(1)
		if before := d.before.Load(); before != nil {
			return (*before)()
		}
		return nil
	}))
	return d
}

// beforeSync has each sync run do first, and fail with its error.
func (d *disk) beforeSync(do func() error) { d.before.Store(&do) }

// hold holds up every sync until release. held is closed at the first.
func (d *disk) hold(t testing.TB) (held <-chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	reach, release := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	d.beforeSync(func() error {
		reach()
		<-released
		return nil
	})
	return reached, release
}

// crash returns what a power loss would leave: all that is synced, and a percentage of the rest.
func (d *disk) crash(percent int, seed uint64) vfs.FS {
	return d.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rand.New(rand.NewPCG(seed, 0))})
}

// everything returns every record of the store.
func (f *fixture) everything() (all []journal.Record) {
	f.t.Helper()
	for p := range f.Partitions() {
		all = append(all, collect(f.t, f.Feed(f.ctx, journal.Position{Partition: p}))...)
	}
	return all
}
