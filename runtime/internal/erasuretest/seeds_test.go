package erasuretest_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime"
)

// keyed is a store whose journal has a row for each key that a committed value could be sealed with.
type keyed struct {
	*journal.Store
	t *testing.T
	// secrets has each key by that row's key.
	secrets *sync.Map
}

const usedKey = "\x00used "

func openKeyed(t *testing.T, files vfs.FS, readOnly bool, secrets *sync.Map) keyed {
	return keyed{must(journal.Open("/data", journal.Options{FS: files, Partitions: 1, CacheSize: 4 << 20, ReadOnly: readOnly})), t, secrets}
}

// use gives some subjects their keys, and commits.
func (k keyed) use(prefix string, subjects int) {
	batch := &journal.Batch{}
	for i := range subjects {
		subject := fmt.Sprint(prefix, i)
		k.secrets.Store(usedKey+subject, must(k.Keys().Provide(k.t.Context(), subject)).Live.Secret)
		batch.Put(usedKey+subject, nil)
	}
	must(0, k.Commit(batch))
}

func (k keyed) rows(r keys.Range) (found []string) {
	require.NoError(k.t, k.Read(k.t.Context(), keys.Home, func(v journal.View) error {
		for key := range v.Scan(r, journal.Ascending) {
			found = append(found, key)
		}
		return nil
	}))
	return found
}

// whole checks that a backup would have every key that was used, and closes the store.
func (k keyed) whole() {
	listed := map[string][]byte{}
	require.NoError(k.t, k.Keys().Each(k.t.Context(), func(row *storepb.SubjectKeys) error {
		listed[usedKey+row.Subject] = row.GetLive().GetSecret()
		return nil
	}))
	for _, key := range k.rows(keys.Under(usedKey)) {
		if want, _ := k.secrets.Load(key); !slices.Equal(want.([]byte), listed[key]) {
			require.FailNow(k.t, "a key is lost", "%q", key)
		}
	}
	require.NoError(k.t, k.Close())
}

func TestACrashAtEveryWriteLosesNoKeyThatACommitHasUsed(t *testing.T) {
	t.Parallel()
	r, secrets := &recorder{disk: vfs.NewCrashableMem()}, &sync.Map{}
	var k keyed
	var duringSync atomic.Bool
	k = openKeyed(t, errorfs.Wrap(r.files(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && strings.HasPrefix(op.Path, "/data/keys") && duringSync.Swap(false) {
			k.use("while the seed changes ", 1)
		}
		return nil
	})), false, secrets)
	r.note(true)
	for i, meanwhile := range []func(){
		func() {},
		func() { k.use("a page and more ", 2100) },
		func() {
			duringSync.Store(true)
			must(0, k.Keys().Sync(t.Context()))
		},
		func() { must(0, k.Keys().Sweep(t.Context(), func(n int) { k.use(fmt.Sprint("swept ", n, " "), 1) })) },
	} {
		var load sync.WaitGroup
		load.Go(meanwhile)
		for n := range 4 {
			k.use(fmt.Sprint(i, " ", n, " "), 2)
		}
		load.Wait()
	}
	k.use("next to last ", 1)
	k.use("last ", 1)
	r.note(false)
	require.False(t, duringSync.Load())
	crashes := append(r.crashes, crash{disk: r.disk.CrashClone(vfs.CrashCloneCfg{}), at: "the end"})
	require.NoError(t, k.Close())
	for _, c := range crashes {
		t.Run(c.at, func(t *testing.T) {
			openKeyed(t, c.disk, true, secrets).whole()
			again := openKeyed(t, c.disk, false, secrets)
			again.use("", 0) // It deletes the notes, and then the power fails again.
			openKeyed(t, c.disk.CrashClone(vfs.CrashCloneCfg{}), false, secrets).whole()
			again.whole()
		})
	}
}

func TestANewKeyWritesOnlyToTheJournalAndPutsNoSecretThere(t *testing.T) {
	r := &recorder{disk: vfs.NewCrashableMem()}
	k := openKeyed(t, r.files(), false, &sync.Map{})
	k.use("first ", 1)
	r.note(true)
	k.use("ada", 1)
	r.note(false)
	require.NotEmpty(t, r.crashes)
	for _, c := range r.crashes {
		require.True(t, strings.Contains(c.at, "/data/journal/"), c.at)
	}
	secret, _ := k.secrets.Load(usedKey + "ada0")
	require.Empty(t, holding(r.disk, "/data", secret.([]byte)))
	require.Empty(t, holding(r.disk, "/data/journal", seedsIn(t, r.disk)[0].Secret))

	require.Len(t, k.rows(keys.KeyNotes()), 1)
	require.NoError(t, k.Keys().Sync(t.Context()))
	k.use("", 0)
	require.Empty(t, k.rows(keys.KeyNotes()))
	k.whole()
}

// seedsIn returns the seeds of a key store that has not been swept.
func seedsIn(t *testing.T, disk *vfs.MemFS) (seeds []*storepb.KeySeeds_Seed) {
	store := must(journal.Open("/data/keys/1", journal.Options{FS: disk.CrashClone(vfs.CrashCloneCfg{}), MustExist: true}))
	require.NoError(t, store.Read(t.Context(), keys.Home, func(v journal.View) error {
		seeds = journal.Load[storepb.KeySeeds](v, keys.Seeds).GetSeeds()
		return nil
	}))
	require.NoError(t, store.Close())
	require.NotEmpty(t, seeds)
	return seeds
}

func TestASweepRemovesTheSeedOfAnErasedKey(t *testing.T) {
	disk := vfs.NewCrashableMem()
	f := open(t, runtime.Open, config("/data", disk))
	f.register("bob")
	f.register("ada")
	seed := seedsIn(t, disk)[0].Secret
	f.NotEmpty(holding(disk, "/data", seed))
	crashed := disk.CrashClone(vfs.CrashCloneCfg{}) // The key store has never had Ada's key.

	for _, files := range []*vfs.MemFS{disk, crashed} {
		if files == crashed {
			f = open(t, runtime.Open, config("/data", crashed))
		}
		f.readable("ada")
		f.NotEmpty(must(f.EraseWith(f.ctx, runtime.EraseRequest{Subject: "ada"})).Key)
		f.NoError(f.SweepKeys(f.ctx, support()))
		f.Empty(holding(files, "/data", seed))
		f = open(t, runtime.Open, config("/data", files.CrashClone(vfs.CrashCloneCfg{})))
		f.True(f.email("ada").Erased())
		f.readable("bob")
	}
}
