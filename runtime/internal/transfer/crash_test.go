package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/commit"
)

// crash is a disk as a power loss has left it, with the steps of the load that had been acknowledged.
type crash struct {
	disk         *vfs.MemFS
	at           string
	acknowledged int
}

// crashes takes a crash before each operation that makes something durable, while it is on.
type crashes struct {
	disk         *vfs.MemFS
	on           atomic.Bool
	acknowledged atomic.Int64

	mu    sync.Mutex
	taken []crash
}

func recordCrashes(w *world) *crashes {
	c := &crashes{disk: vfs.NewCrashableMem()}
	w.fs = errorfs.Wrap(c.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch op.Kind {
		case errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpRename, errorfs.OpRemoveAll:
			c.take(op.Path)
		}
		return nil
	}))
	return c
}

// take keeps none, half or all of what is not synced, in turn.
func (c *crashes) take(at string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.taken); c.on.Load() {
		acknowledged := int(c.acknowledged.Load())
		disk := c.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (n % 3), RNG: rand.New(rand.NewPCG(uint64(n), 0))})
		c.taken = append(c.taken, crash{disk, at, acknowledged})
	}
}

func (c *crashes) each(t *testing.T, check func(*testing.T, crash)) {
	c.take("the end")
	c.on.Store(false)
	require.Greater(t, len(c.taken), 20)
	for i, crash := range c.taken {
		if !t.Run(fmt.Sprintf("%d before %s", i, strings.ReplaceAll(crash.at, "/", " ")), func(t *testing.T) { check(t, crash) }) {
			return
		}
	}
}

const crashSteps = 8

// copyUnderLoad takes two steps of the load at each commit that follows the copy's history.
func (w *world) copyUnderLoad(old *runtime.Node, o runtime.CopyOptions, acknowledged *atomic.Int64) {
	o.Progress = func(p runtime.CopyProgress) {
		for range 2 {
			if i := int(acknowledged.Load()); p.Stage != "history" && i < crashSteps {
				require.NoError(w, w.step(old, i))
				acknowledged.Add(1)
			}
		}
	}
	w.copy(old, o)
}

// balances replaces the accounts' histories in an outcome, for a copy in which they depend on when it began.
func (w *world) balances(n *runtime.Node, outcome map[string]string) map[string]string {
	for i := range 7 {
		id := fmt.Sprint("a-", i)
		b, seq, err := account.Load(w.ctx, n, id)
		require.NoError(w, err)
		outcome[id] = fmt.Sprint(b.Cents, seq)
	}
	return outcome
}

func TestACrashAtEveryWriteOfACopy(t *testing.T) {
	for name, change := range map[string]func(*runtime.CopyOptions){
		"as it is":    func(*runtime.CopyOptions) {},
		"transformed": func(o *runtime.CopyOptions) { o.Partitions, o.Transform = 3, reshape },
		"books":       func(o *runtime.CopyOptions) { o.Partitions, o.Archive = 3, "archive" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := func(w *world) runtime.CopyOptions {
				o := w.options(0)
				change(&o)
				return o
			}
			// conclude has the steps that were acknowledged be there already, and takes the rest.
			conclude := func(w *world, acknowledged int) map[string]string {
				n := w.openVerified("new")
				text := w.export(n)
				for i := range crashSteps {
					require.True(w, i >= acknowledged || strings.Contains(text, fmt.Sprintf(`"key":"step-%d"`, i)), "step %d is lost", i)
					if options(w).Transform == nil || i >= acknowledged {
						require.NoError(w, w.step(n, i))
					}
				}
				w.finish(n)
				w.requireOneKeyEach()
				if options(w).Archive != "" {
					assert.Subset(w, w.archived()["a-0"], []string{`1 t.Deposited {"Cents":10}`})
				}
				return w.balances(n, w.outcome(n))
			}
			w := newWorld(t)
			w.adjust = func(c *runtime.Config) { c.AdmitBytes = 128 << 10 }
			c := recordCrashes(w)
			old := w.open("old")
			w.fill(old)
			now, attempts := w.clock.Now(), w.attempts
			c.on.Store(true)
			w.copyUnderLoad(old, options(w), &c.acknowledged)
			require.EqualValues(t, crashSteps, c.acknowledged.Load())
			require.NoError(t, old.Close())

			var want map[string]string
			c.each(t, func(t *testing.T, crash crash) {
				w := newWorld(t)
				w.fs, w.clock, w.attempts["<o-0>"] = crash.disk, runtime.NewManualClock(now), attempts["<o-0>"][:1:1]
				old := w.open("old")
				if journal.HasStore("new", w.fs) {
					_, err := old.Send(w.ctx, "a-0", note{})
					require.ErrorIs(t, err, runtime.ErrMoved, "both stores take writes")
				}
				if options(w).Transform != nil { // So that every step goes through it.
					for ; crash.acknowledged < crashSteps && w.step(old, crash.acknowledged) == nil; crash.acknowledged++ {
					}
				}
				w.copy(old, options(w))
				require.NoError(t, old.Close())
				if got := conclude(w, crash.acknowledged); want == nil { // The first crash comes before the copy has written anything.
					want = got
				} else {
					require.Equal(t, want, got)
				}
			})
		})
	}
}

// unsure stores a batch and then fails, once a number of them have been committed on any node.
type unsure struct {
	commit.Log
	left *atomic.Int64
	died func()
}

func (u unsure) Commit(b *journal.Batch, done func(error)) {
	if b.Empty() || u.left.Add(-1) != 0 {
		u.Log.Commit(b, done)
		return
	}
	u.Log.Commit(b, func(error) {
		u.died()
		done(errors.New("the node has died before it could tell"))
	})
}

func (both) TestACopyEndsAlikeWhenItsNodesDieAtACommit(t suite.T) {
	want := undisturbed(t, crashSteps)
	w, site := newWorld(t), t.NewSite()
	w.fill(w.openOld(site))
	require.NoError(t, site.Close())
	var acknowledged, deaths int
	// Each run gets further before it dies, until one cuts over.
	for commits := int64(2); !journal.HasStore("new", w.fs); commits += 1 + commits/3 {
		var left atomic.Int64
		ctx, died := context.WithCancel(w.ctx)
		w.adjust = func(c *runtime.Config) {
			c.Wiring.Log = func(log commit.Log) commit.Log { return unsure{log, &left, died} }
		}
		old, o, load := w.openOld(site), w.options(3), &world{TB: t, ctx: ctx}
		o.Progress = func(runtime.CopyProgress) {
			if acknowledged < min(deaths, crashSteps) && load.step(old, acknowledged) == nil {
				acknowledged++
			}
		}
		left.Store(commits)
		if _, err := old.Copy(ctx, o); err != nil {
			require.Error(t, ctx.Err(), "%v", err)
			deaths++
		}
		_ = site.Close() // It tells of the death.
		w.adjust = nil
		died()
	}
	require.Greater(t, deaths, 3)
	n := w.openVerified("new")
	for i := range crashSteps {
		require.True(t, i >= acknowledged || strings.Contains(w.export(n), fmt.Sprintf(`"key":"step-%d"`, i)), "step %d is lost", i)
		require.NoError(t, w.step(n, i))
	}
	w.finish(n)
	w.requireOneKeyEach()
	assert.Equal(t, want, w.outcome(n))
}

func TestACrashAtEveryWriteOfAnImport(t *testing.T) {
	source := newWorld(t)
	old := source.open("old")
	source.fill(old)
	text := source.export(old)

	w := newWorld(t)
	c := recordCrashes(w)
	c.on.Store(true)
	require.NoError(t, w.importText(text, 3))
	c.each(t, func(t *testing.T, crash crash) {
		w := newWorld(t)
		if w.fs, w.clock = crash.disk, source.clock; !journal.HasStore("new", w.fs) {
			require.NoError(t, w.importText(text, 3))
		}
		require.Equal(t, w.rowsOf(text), w.rowsOf(w.export(w.openVerified("new"))))
	})
}
