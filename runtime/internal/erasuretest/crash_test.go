package erasuretest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// crash is the disk as a crash would leave it, and what had been acknowledged by then.
type crash struct {
	disk *vfs.MemFS
	at   string
	done []string
}

// recorder keeps a crash for every write: a power loss before each sync, and a kill before each other one.
type recorder struct {
	disk    *vfs.MemFS
	mu      sync.Mutex
	on      bool
	done    []string
	crashes []crash
}

func (r *recorder) files() vfs.FS {
	return errorfs.Wrap(r.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.on && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose && op.Kind != errorfs.OpFilePreallocate {
			var how vfs.CrashCloneCfg
			if op.Kind != errorfs.OpFileSync && op.Kind != errorfs.OpFileSyncData {
				how = vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 1))}
			}
			r.crashes = append(r.crashes, crash{r.disk.CrashClone(how), fmt.Sprint(len(r.crashes), " ", op.Path), slices.Clone(r.done)})
		}
		return nil
	}))
}

func (r *recorder) note(on bool, done ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.on, r.done = on, append(r.done, done...)
}

func TestACrashAtEveryWriteOfKeysErasureAndSweepEndsAlike(t *testing.T) {
	t.Parallel()
	r := &recorder{disk: vfs.NewCrashableMem()}
	f := open(t, runtime.Open, config("/data", r.files()))
	r.note(true)
	f.register("ada", "bob")
	r.note(false, "registered")
	secret := f.secret("ada")
	r.note(true)
	var load sync.WaitGroup
	for _, step := range []string{"erased", "swept"} {
		load.Go(func() {
			for n := range 3 {
				subject := fmt.Sprint("load-", step, n)
				must(f.Send(f.ctx, subject, adopt{subject}))
				r.note(true, subject)
			}
		})
		if step == "erased" {
			f.NoError(f.Erase(f.ctx, "ada"))
		} else {
			f.NoError(f.SweepKeys(f.ctx, support()))
		}
		r.note(true, step)
		load.Wait()
	}
	r.note(false)
	f.Greater(len(r.crashes), 80)
	for _, c := range append(r.crashes, crash{r.disk.CrashClone(vfs.CrashCloneCfg{}), "the end", r.done}) {
		t.Run(c.at, func(t *testing.T) { recoverFrom(t, c, secret) })
	}
}

func recoverFrom(t *testing.T, c crash, secret []byte) {
	if slices.Contains(c.done, "swept") {
		require.Empty(t, holding(c.disk, "/data", secret))
	}
	f := open(t, runtime.Open, config("/data", c.disk))
	for p := range f.Partitions() { // No sealed value is durable without its key.
		for _, r := range collect(f.Feed(f.ctx, feedOf(p))) {
			if r.Codec == messages.JSON {
				f.False(messages.HasSealed(must(f.Reveal(f.ctx, r.Data))), r.ID)
			}
		}
	}
	for _, subject := range c.done {
		if strings.HasPrefix(subject, "load-") {
			f.True(must(runtime.Ask[peeked](f.ctx, f.Node, subject, peek{})).Readable)
		}
	}
	if !slices.Contains(c.done, "registered") {
		f.register("ada", "bob")
	}
	if !f.email("ada").Erased() {
		f.NotContains(c.done, "erased")
		f.NoError(f.Erase(f.ctx, "ada"))
	}
	if f.KeyStatus().Unswept > 0 {
		f.NoError(f.SweepKeys(f.ctx, support()))
	}
	f.NoError(f.Settle(f.ctx))
	f.True(f.email("ada").Erased())
	f.readable("bob")
	f.Equal([]int{1, 1, 1, 1}, []int{f.announced("ada"), len(f.audited("erase")), len(f.audited("sweep-keys")), must(directory.Get(f.ctx, f.Node, "ada")).Erasures})
	f.NoError(f.Close())
	f.Empty(holding(c.disk, "/data", secret))
	must(runtime.Verify(f.ctx, "/data", runtime.VerifyOptions{FS: c.disk}))
}

func TestACrashAtEveryWriteOfARestoreLeavesTheKeysWithTheJournal(t *testing.T) {
	t.Parallel()
	f := open(t, runtime.Open, config("/data", vfs.NewMem()))
	f.register("ada")
	r := &recorder{disk: vfs.NewCrashableMem(), on: true}
	f.NoError(runtime.Restore(f.ctx, f.backup(), "/data", r.files()))
	for _, c := range r.crashes {
		if _, err := c.disk.Stat("/data/journal"); err != nil {
			f.NoError(runtime.Restore(f.ctx, f.backup(), "/data", c.disk), c.at)
		}
		restored := open(t, runtime.Open, config("/data", c.disk))
		restored.readable("ada")
		f.NoError(restored.Close())
	}
}

func TestAJournalWithoutItsOwnKeysDoesNotOpen(t *testing.T) {
	files := vfs.NewMem()
	for _, dir := range []string{"/a", "/b"} {
		f := open(t, runtime.Open, config(dir, files))
		f.register("ada")
		f.NoError(f.Close())
	}
	refused := func() {
		_, err := runtime.Open(t.Context(), app(), config("/a", files))
		require.ErrorIs(t, err, messages.ErrKeyMissing)
		_, err = runtime.Verify(t.Context(), "/a", runtime.VerifyOptions{FS: files})
		require.ErrorIs(t, err, runtime.ErrCorrupt)
	}
	require.NoError(t, files.Rename("/a/keys", "/aside"))
	refused()
	require.NoError(t, files.Rename("/b/keys", "/a/keys"))
	refused()
	require.NoError(t, files.RemoveAll("/a/keys"))
	require.NoError(t, files.Rename("/aside", "/a/keys"))
	open(t, runtime.Open, config("/a", files)).readable("ada")
}
