// Package takeovertest tests takeover through the public API, on the real engine and real Pebble.
package takeovertest

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/engine"
)

var epoch = time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)

// world is a node with its disk, its clock and the outside world.
type world struct {
	*require.Assertions
	t       suite.T
	ctx     context.Context
	site    *suite.Site
	node    *runtime.Node
	app     runtime.App
	clock   *runtime.ManualClock
	disk    *vfs.MemFS
	service *service
	// seed orders the engine's work. With zero, and in a cluster, it runs on real goroutines.
	seed uint64
	// beforeWrite, if set, runs before each write or sync of Pebble's log.
	beforeWrite atomic.Pointer[func()]
}

// newWorld returns a world whose node has not been opened.
func newWorld(t suite.T, seed uint64) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	w := &world{
		Assertions: require.New(t), t: t, site: t.NewSite(), ctx: ctx, seed: seed,
		clock: runtime.NewManualClock(epoch), disk: vfs.NewCrashableMem(), service: &service{},
	}
	t.Cleanup(func() {
		w.close()
		cancel()
	})
	return w
}

// open returns a world whose node runs the definitions, with the first one promoted.
func open(t suite.T, first process.Definition, others ...messages.Definition) *world {
	w := newWorld(t, 1)
	w.deploy(append(others, first)...)
	w.promote(first)
	return w
}

// tryDeploy replaces the node with one that runs a build. Every node of the suite is opened here.
func (w *world) tryDeploy(build ...messages.Definition) error {
	w.close()
	wiring := engine.Wiring{Seed: w.seed, StoreID: "takeover", Intercept: w.service.intercept}
	if w.seed != 0 && !w.site.Clustered() {
		wiring.Dispatcher = dispatch.NewSerial(w.seed)
	}
	watch := errorfs.InjectorFunc(func(op errorfs.Op) error {
		if do := w.beforeWrite.Load(); do != nil && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && strings.HasSuffix(op.Path, ".log") {
			(*do)()
		}
		return nil
	})
	node, err := w.site.Open(w.ctx, append(runtime.App{warehouse}, build...), runtime.Config{
		Dir: "data", FS: errorfs.Wrap(w.disk, watch), Clock: w.clock, Partitions: 4, CacheBytes: 4 << 20,
		Calls: []process.Binding{fetch.Bind(w.service.fetch)}, Wiring: wiring,
	})
	if err == nil {
		w.node, w.app = node, build
	}
	return err
}

func (w *world) deploy(build ...messages.Definition) {
	w.t.Helper()
	w.NoError(w.tryDeploy(build...))
}

func (w *world) close() {
	if w.node != nil {
		w.NoError(w.site.Close())
		w.node = nil
	}
}

// image returns what a power loss would leave of a disk, with a share of what was not synced.
func image(disk *vfs.MemFS, unsyncedPercent int) *vfs.MemFS {
	return disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rand.New(rand.NewPCG(1, 1))})
}

// crash drops all that is not synced, and starts the same build again.
func (w *world) crash() {
	w.t.Helper()
	w.disk = image(w.disk, 0)
	w.deploy(w.app...)
	w.settle()
}

// crashAtEveryWrite runs check on each disk that a power loss during work could leave. check opens the node.
func (w *world) crashAtEveryWrite(work func(), check func(*world)) {
	var disks []*vfs.MemFS
	keep := func() { disks = append(disks, image(w.disk, 0), image(w.disk, 100)) }
	w.beforeWrite.Store(&keep)
	work()
	w.beforeWrite.Store(nil)
	w.NotEmpty(disks, "the work wrote nothing")
	keep()
	for _, disk := range disks {
		w.t.Run("crash", func(t suite.T) {
			after := newWorld(t, w.seed)
			after.disk, after.app, after.clock = disk, w.app, runtime.NewManualClock(w.clock.Now())
			check(after)
		})
	}
}

func (w *world) settle() {
	w.t.Helper()
	w.NoError(w.node.Settle(w.ctx))
}

// advance moves the clock, and stops at each deadline on the way.
func (w *world) advance(d time.Duration) {
	w.t.Helper()
	w.NoError(w.clock.RunUntil(w.ctx, w.node, w.clock.Now().Add(d)))
}
