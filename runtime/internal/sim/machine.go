package sim

import (
	"context"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/nats-io/nats.go"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/dispatch"
)

// machine is a host with a disk and a clock, which starts its node again whenever that ends.
type machine struct {
	*world
	name     string
	disk     *vfs.MemFS
	skew     time.Duration
	upgraded bool
	life     *life
}

// life is one run of a node.
type life struct {
	*machine
	// Node is nil until it is open.
	*runtime.Node
	wire *Wire
	// over ends when the process does. What its goroutines do afterwards reaches nobody.
	over context.Context
	end  context.CancelFunc
	// downtime is how long the machine then stays down.
	downtime time.Duration
	// diskFails has every write and sync fail, and stopping is set once it has been told to stop.
	diskFails, stopping bool
	thawsAt             time.Time
}

func newMachine(w *world, name string) *machine {
	m := &machine{world: w, name: name, disk: vfs.NewCrashableMem(), upgraded: !w.settings.mixed}
	go func() {
		for {
			m.live()
		}
	}()
	return m
}

// up returns the node's present life if it is open and stays so.
func (m *machine) up() *life {
	if l := m.life; l != nil && l.Node != nil && l.over.Err() == nil && !l.stopping && !l.diskFails {
		return l
	}
	return nil
}

func (m *machine) live() {
	l := &life{machine: m, wire: NewWire(m.nats, m.Rand)}
	l.over, l.end = context.WithCancel(context.Background())
	m.life = l
	go l.run()
	<-l.over.Done()
	time.Sleep(l.downtime)
}

func (l *life) run() {
	app := oldBuild()
	if l.upgraded {
		app = newBuild()
	}
	l.tell("%s starts, upgraded: %t", l.name, l.upgraded)
	node, err := runtime.Open(l.over, app, l.config())
	if err == nil {
		l.Node = node
		l.tell("%s is open", l.name)
		select {
		case <-node.Done():
			err = node.Err()
		case <-l.over.Done():
		}
		defer node.Close() //nolint:errcheck // Its process has ended.
	}
	if explained := l.over.Err() != nil || l.stopping || l.diskFails || node == nil && l.wire.Faulty; !explained {
		l.failf("%s has failed with no fault to explain it: %w", l.name, err)
	}
	l.die(100)
}

// die ends the process. Its disk keeps what was synced, and a percentage of the rest.
func (l *life) die(unsynced int) {
	if l.over.Err() == nil {
		l.tell("%s is down", l.name)
		l.disk = l.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsynced, RNG: l.Rand})
		l.wire.Cut()
		l.end()
	}
}

func (l *life) config() runtime.Config {
	c := runtime.Config{
		Dir: "data", FS: errorfs.Wrap(l.disk, errorfs.InjectorFunc(l.diskOperation)), Clock: clock{l},
		Partitions: l.settings.partitions, MaxActive: l.settings.maxActive, CacheBytes: 4 << 20,
		Calls:  []process.Binding{screen.Bind(l.call)},
		Logger: slog.New(slog.NewTextHandler(logWriter{l}, &slog.HandlerOptions{ReplaceAttr: withoutTime})),
	}
	if l.nats != nil {
		c.Cluster = cluster.New(cluster.Config{
			Name: l.name, URL: nats.DefaultURL, Connect: []nats.Option{l.wire.Option()}, TrustFsync: true, Replicas: 1,
			LogBytes: l.settings.logBytes, Timeout: 5 * time.Second,
		})
	}
	return c
}

// diskOperation gives a sync its time, so that faults land between a write and its sync.
func (l *life) diskOperation(op errorfs.Op) error {
	if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
		time.Sleep(time.Millisecond + l.span(3*time.Millisecond))
	}
	if l.thaw(); l.diskFails && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
		return errorfs.ErrInjected
	}
	return nil
}

func (l *life) thaw() {
	for time.Now().Before(l.thawsAt) {
		time.Sleep(time.Until(l.thawsAt))
	}
}

// clock is a machine's wall clock, which may be set forward or back. Each round of a partition begins by reading it,
// so that is where a frozen node stops, as well as at its disk and its network.
type clock struct{ life *life }

func (c clock) Now() time.Time {
	c.life.thaw()
	return time.Now().Add(c.life.skew).Round(0)
}

func (c clock) At(t time.Time, ring func()) func() {
	return dispatch.SystemClock{}.At(t.Add(-c.life.skew), ring)
}

type logWriter struct{ life *life }

func (w logWriter) Write(line []byte) (int, error) {
	if w.life.over.Err() == nil {
		w.life.tell("%s: %s", w.life.name, line[:len(line)-1])
	}
	return len(line), nil
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}
