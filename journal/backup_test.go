package journal_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
)

// backupOfRows returns a backup of a store with three partitions, and the rows that it holds.
func backupOfRows(t *testing.T, rows, size int) ([]byte, map[string]string) {
	t.Helper()
	s, err := journal.Open("source", journal.Options{FS: vfs.NewMem(), Partitions: 3, ID: "the-store"})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	want, random := map[string]string{}, rand.NewChaCha8([32]byte{})
	for _, p := range s.AllPartitions() {
		b := &journal.Batch{Partition: p}
		for i := range rows {
			value := make([]byte, i%2*size) // Empty values count too.
			_, _ = random.Read(value)
			b.Put(p.Progress(fmt.Sprint(i)), value)
			want[p.Progress(fmt.Sprint(i))] = string(value)
		}
		require.NoError(t, s.Commit(b))
	}
	var backup bytes.Buffer
	require.NoError(t, s.ReadAll(t.Context(), func(views []journal.View) error {
		return journal.WriteBackup(t.Context(), &backup, s.Format(), views, s.Keys())
	}))
	return backup.Bytes(), want
}

func restoredRows(t *testing.T, dir string, files vfs.FS) (map[string]string, error) {
	t.Helper()
	rows := map[string]string{}
	return rows, journal.ReadClosed(t.Context(), dir, files, func(views []journal.View) error {
		for _, v := range views {
			for key, value := range v.Scan(v.Partition().All(), journal.Ascending) {
				rows[key] = string(value)
			}
		}
		return nil
	})
}

func TestRestoreGivesTheSameRowsAndIdentity(t *testing.T) {
	backup, want := backupOfRows(t, 40, 100<<10) // More than one commit of a restore.
	dir := filepath.Join(t.TempDir(), "new", "data")
	require.NoError(t, journal.Restore(t.Context(), bytes.NewReader(backup), dir, nil))

	got, err := restoredRows(t, dir, nil)
	require.NoError(t, err)
	require.Equal(t, want, got)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077, "others can enter the store")

	s, err := journal.Open(dir, journal.Options{MustExist: true})
	require.NoError(t, err)
	require.Equal(t, "the-store", s.ID())
	require.Equal(t, 3, s.Partitions())
	require.NoError(t, s.Close())
}

func TestEveryCutOfABackupIsRefused(t *testing.T) {
	backup, _ := backupOfRows(t, 4, 20)
	require.NoError(t, journal.CheckBackup(bytes.NewReader(backup)))
	for n := range backup {
		require.ErrorIs(t, journal.CheckBackup(bytes.NewReader(backup[:n])), journal.ErrCorrupt, "cut at %d", n)
	}
	require.ErrorIs(t, journal.CheckBackup(bytes.NewReader(slices.Concat(backup, []byte("more")))), journal.ErrCorrupt)
}

func TestNoFlippedBitRestoresOtherData(t *testing.T) {
	backup, want := backupOfRows(t, 4, 20)
	for bit := range 8 * len(backup) {
		damaged := bytes.Clone(backup)
		damaged[bit/8] ^= 1 << (bit % 8)
		if err := journal.CheckBackup(bytes.NewReader(damaged)); err != nil {
			require.True(t, errors.Is(err, journal.ErrCorrupt) || errors.Is(err, journal.ErrNewerFormat), "bit %d: %v", bit, err)
			continue
		}
		files := vfs.NewMem() // Zstandard has bits that mean nothing.
		require.NoError(t, journal.Restore(t.Context(), bytes.NewReader(damaged), "data", files))
		got, err := restoredRows(t, "data", files)
		require.NoError(t, err)
		require.Equal(t, want, got, "bit %d", bit)
	}
}

func TestARefusedRestoreLeavesNothing(t *testing.T) {
	backup, _ := backupOfRows(t, 40, 100<<10)
	changed := func(at int) io.Reader {
		other := bytes.Clone(backup)
		other[at]++
		return bytes.NewReader(other)
	}
	unreadable := errors.New("the disk is gone")
	for name, c := range map[string]struct {
		from io.Reader
		want error
	}{
		"cut":          {bytes.NewReader(backup[:len(backup)-1]), journal.ErrCorrupt},
		"damaged":      {changed(len(backup) - 1000), journal.ErrCorrupt},
		"other file":   {bytes.NewReader([]byte("{}")), journal.ErrCorrupt},
		"newer backup": {changed(len("BATON BACKUP\n") + 3), journal.ErrNewerFormat},
		"newer store":  {changed(len("BATON BACKUP\n") + 7), journal.ErrNewerFormat},
		"read error":   {io.MultiReader(bytes.NewReader(backup[:5000]), iotest.ErrReader(unreadable)), unreadable},
	} {
		t.Run(name, func(t *testing.T) {
			files := vfs.NewMem()
			require.ErrorIs(t, journal.Restore(t.Context(), c.from, "data", files), c.want)
			_, err := files.Stat("data")
			require.ErrorIs(t, err, os.ErrNotExist)
		})
	}
}

func TestACancelledRestoreLeavesNothing(t *testing.T) {
	backup, _ := backupOfRows(t, 4, 20)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	require.ErrorIs(t, journal.Restore(ctx, bytes.NewReader(backup), dir, nil), context.Canceled)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestRestoreNeverWritesOverData(t *testing.T) {
	first, want := backupOfRows(t, 4, 20)
	second, _ := backupOfRows(t, 2, 20)
	files := vfs.NewMem()
	require.NoError(t, journal.Restore(t.Context(), bytes.NewReader(first), "data", files))
	require.ErrorIs(t, journal.Restore(t.Context(), bytes.NewReader(second), "data", files), fault.Conflict)
	got, err := restoredRows(t, "data", files)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestACrashLeavesAWholeStoreOrNone(t *testing.T) {
	backup, want := backupOfRows(t, 4, 20)
	disk, crashes := vfs.NewCrashableMem(), make(chan *vfs.MemFS, 1000)
	watched := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			crashes <- disk.CrashClone(vfs.CrashCloneCfg{})                                                           // The power fails.
			crashes <- disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 1))}) // It is killed.
		}
		return nil
	}))
	require.NoError(t, journal.Restore(t.Context(), bytes.NewReader(backup), "/data", watched))
	close(crashes)

	got, err := restoredRows(t, "/data", disk.CrashClone(vfs.CrashCloneCfg{}))
	require.NoError(t, err, "a finished restore must survive a power loss")
	require.Equal(t, want, got)
	repeated := 0
	for files := range crashes {
		if got, err = restoredRows(t, "/data", files); !journal.HasStore("/data", files) {
			require.True(t, errors.Is(err, fault.NotFound) || errors.Is(err, fault.Conflict), "an unfinished restore was read: %v", err)
			repeated++
			require.NoError(t, journal.Restore(t.Context(), bytes.NewReader(backup), "/data", files))
			got, err = restoredRows(t, "/data", files)
		}
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	require.Greater(t, repeated, 10)
}
