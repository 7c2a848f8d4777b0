package repairtest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/dispatch"
)

const (
	// The seeded deposits of account a are too large for one step.
	seeded, seededPad = 12, 48 << 10
	seededTotal       = seeded * (seeded + 1) / 2
	// loaded is how many deposits come from a caller during the repair, and how many from processes.
	loaded = 10
)

// scenario is a repair that runs while account a takes commands.
type scenario struct {
	name    string
	changes []repair.Change
	// home is where a's entries are afterwards.
	home string
}

func scenarios() []scenario {
	var bulk []repair.Change
	for _, id := range []string{"b", "c", "d"} {
		bulk = append(bulk, fixing(id, 3, repair.Cancel(1), repair.Correct(2, Credited{N: 20}), repair.Append(Deposited{Tag: "fix-" + id, N: 100})))
	}
	return []scenario{
		{"corrections", bulk, "a"},
		{"in place", []repair.Change{inPlace(tidy, "a"), inPlace(tidy, "b")}, "a"},
		{"into a new stream", []repair.Change{moved(rename, "a")}, "new-a"},
		{"closing", []repair.Change{closing("a"), closing("b")}, "a"},
	}
}

func (f *fixture) seed() {
	f.submit(slices.Concat(deposits("b", 3, 0), deposits("c", 3, 0), deposits("d", 3, 0))...)
	f.send("a", Note{})
	for _, deposit := range deposits("a", seeded, seededPad) {
		f.clock.Advance(time.Hour)
		f.submit(deposit)
	}
	f.clock.Advance(time.Hour)
	f.settle()
}

// run can be repeated after a crash, since each of its requests has a key.
func (s scenario) run(f *fixture) (r *runtime.Repair, _ error) {
	var all errgroup.Group
	node := f.Node
	all.Go(func() (err error) {
		keyed := request()
		keyed.IdempotencyKey = "the repair"
		if r, err = node.Repair(f.ctx, keyed, repair.List(s.changes...)); err == nil {
			_, err = r.Wait(f.ctx)
		}
		return err
	})
	for _, send := range []func(tag string) error{
		func(tag string) error {
			_, err := node.Send(f.ctx, "a", Deposit{Tag: "sent-" + tag, N: 1000}, runtime.IdempotencyKey(tag))
			if errors.Is(err, repair.ErrInvalidated) {
				_, err = node.Send(f.ctx, s.home, Deposit{Tag: "sent-" + tag, N: 1000}, runtime.IdempotencyKey(tag))
			}
			return err
		},
		func(tag string) error {
			_, err := node.Send(f.ctx, tag, Pay{"a", "paid-" + tag, 100_000}, runtime.IdempotencyKey(tag), runtime.UntilEnded())
			return err
		},
	} {
		all.Go(func() (err error) {
			for i := 0; i < loaded && err == nil; i++ {
				err = send(fmt.Sprint(i))
			}
			return err
		})
	}
	err := all.Wait()
	return r, err
}

// result is all of a store that does not depend on how the load and the repair were interleaved.
type result struct {
	Rows     map[string]sum
	Balances map[string]balance
	Tags     []string
	Others   map[string][]string
	Trail    []string
	Watchers int
	Made     int64
}

func (s scenario) finish(f *fixture) result {
	r, err := s.run(f)
	f.NoError(err)
	got := result{Rows: f.sound(), Balances: map[string]balance{}, Others: map[string][]string{}, Made: f.wait(r).Made}
	for id := range maps.Keys(got.Rows) {
		if got.Balances[id] = f.balance(id); id != s.home {
			got.Others[id] = f.history(id)
		}
	}
	var archived []journal.Record
	if s.name == "closing" {
		archived = f.archived(r, "a")
	}
	got.Tags = slices.Sorted(slices.Values(f.whole(s.home, archived...)))
	for _, entry := range collect(f.t, f.AuditTrail(f.ctx, 0)) {
		got.Trail = append(got.Trail, entry.Operation+" "+entry.Outcome)
	}
	watchers, err := f.Process(f.ctx, "watcher")
	f.NoError(err)
	got.Watchers = watchers.Versions[0].Ended
	return got
}

// undisturbed returns the result of a run with no crash.
func (s scenario) undisturbed(t *testing.T) result {
	f := start(suite.Embedded(t), bank())
	f.seed()
	want := s.finish(f)
	f.Equal(sum{seeded + 2*loaded, seededTotal + loaded*101_000}, want.Rows[s.home])
	f.Len(slices.Compact(slices.Clone(want.Tags)), 1+2*loaded)
	f.Len(want.Trail, 2)
	return want
}

// frozen checks what readers see of a store in which the repair stands still.
func (s scenario) frozen(f *fixture) {
	f.verify()
	for _, id := range slices.Compact([]string{"a", s.home}) {
		b, seq, err := account.Load(f.ctx, f.Node, id)
		if id != s.home && errors.Is(err, repair.ErrInvalidated) {
			f.NotEmpty(f.records(s.home), "a is invalidated before its heir can be read")
			continue
		}
		f.NoError(err)
		records := f.records(id)
		if len(records) == 0 && id != "a" {
			f.Zero(b)
			continue
		}
		f.Equal(records[len(records)-1].Seq, seq)
		f.GreaterOrEqual(b.Entries, seeded)
		f.Equal(seededTotal, b.Total%1000, "a partial state")

		then, _, err := account.LoadAt(f.ctx, f.Node, id, actors.AtTime(epoch().Add(5*time.Hour)))
		if s.name != "closing" || !errors.Is(err, journal.ErrTruncated) {
			f.NoError(err)
			f.Equal(balance{5, 15, b.Notes}, then, "the past and the present are of different histories")
		}
	}
}

func TestACrashAtEveryWriteEndsAsAnUndisturbedRunDoes(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			want, crashes := s.undisturbed(t), s.crashes(t)
			for i, files := range crashes {
				crashes[i] = nil
				if !t.Run(fmt.Sprint("sync ", i), func(t *testing.T) { s.recover(t, files, want) }) {
					break
				}
			}
		})
	}
}

// crashes runs the scenario, and returns what a power loss would leave before each sync: what is synced, and some of the rest.
func (s scenario) crashes(t *testing.T) (crashes []vfs.FS) {
	var (
		mu    sync.Mutex
		armed atomic.Bool
	)
	f, memory := prepare(suite.Embedded(t)), vfs.NewCrashableMem()
	f.config.FS = errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if armed.Load() && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSyncTo) {
			mu.Lock()
			defer mu.Unlock()
			n := len(crashes)
			crashes = append(crashes, memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: n % 2 * 50, RNG: rand.New(rand.NewPCG(uint64(n), 0))}))
		}
		return nil
	}))
	f.deploy(bank())
	f.seed()
	armed.Store(true)
	_, err := s.run(f)
	armed.Store(false)
	f.NoError(errors.Join(err, f.Close()))
	f.Greater(len(crashes), 15)
	return crashes
}

func (s scenario) recover(t *testing.T, files vfs.FS, want result) {
	f := prepare(suite.Embedded(t))
	f.clock.Advance(100 * time.Hour)
	f.config.FS, f.config.Wiring.Dispatcher = files, dispatch.NewSerial(1)
	f.deploy(bank())
	s.frozen(f)
	f.config.Wiring.Dispatcher = nil
	f.deploy(bank())
	f.Equal(want, s.finish(f))
}

// tripwire counts the commits of all nodes down, and tells when it reaches zero.
type tripwire struct {
	commit.Log
	left    *atomic.Int64
	tripped chan<- struct{}
}

func (w tripwire) Commit(b *journal.Batch, done func(error)) {
	if !b.Empty() && w.left.Add(-1) == 0 {
		w.tripped <- struct{}{}
	}
	w.Log.Commit(b, done)
}

func (both) TestRestartsUnderLoadEndAsAnUndisturbedRunDoes(t suite.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t suite.T) {
			want, f := s.undisturbed(t.T), prepare(t)
			left, tripped := new(atomic.Int64), make(chan struct{}, 1)
			f.config.Wiring.Log = func(l commit.Log) commit.Log { return tripwire{l, left, tripped} }
			f.deploy(bank())
			f.seed()
			for _, commits := range []int64{15, 10, 25} {
				left.Store(commits)
				ran := make(chan struct{})
				go func() {
					defer close(ran)
					_, _ = s.run(f) // The stop cuts it short.
				}()
				select {
				case <-tripped:
				case <-ran:
				}
				left.Store(0)
				f.NoError(f.site.Close())
				for <-ran; len(tripped) > 0; {
					<-tripped
				}
				f.deploy(bank())
			}
			f.Equal(want, s.finish(f))
		})
	}
}
