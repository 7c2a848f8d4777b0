package journal_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
)

// Pebble itself ends the process if it cannot begin a new log, or sync the directory for a new manifest.
func TestAnyFailedWriteFailsTheStoreAndNotTheProcess(t *testing.T) {
	for _, kind := range []errorfs.OpKind{errorfs.OpCreate, errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData} {
		for nth := range int64(14) {
			var seen atomic.Int64
			memory := vfs.NewMem()
			first, err := journal.Open("data", journal.Options{FS: memory})
			require.NoError(t, err)
			require.NoError(t, first.Commit(largeBatch(0))) // So that opening it again flushes, and writes a manifest.
			require.NoError(t, first.Close())
			failing := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind == kind && seen.Add(1) > nth {
					return errorfs.ErrInjected
				}
				return nil
			}))
			require.ErrorIs(t, writeUntilItFails(failing), errorfs.ErrInjected, "operation %d of kind %d", nth, kind)
		}
	}
}

func largeBatch(n int) *journal.Batch {
	b := &journal.Batch{}
	b.Put(fmt.Sprint("\x00key", n%4), make([]byte, 200<<10))
	return b
}

func writeUntilItFails(files vfs.FS) error {
	store, err := journal.Open("data", journal.Options{FS: files, CacheSize: 4 << 20})
	if err != nil {
		return err
	}
	go func() {
		for n := 0; store.Commit(largeBatch(n)) == nil; n++ {
		}
	}()
	<-store.Failed()
	return store.Close()
}

func TestAReadReturnsThoughAFailedManifestHoldsPebblesLock(t *testing.T) {
	var broken atomic.Bool
	files := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && strings.Contains(op.Path, "MANIFEST") {
			return errorfs.ErrInjected
		}
		return nil
	}))
	store, err := journal.Open("data", journal.Options{FS: files, CacheSize: 4 << 20})
	require.NoError(t, err)
	require.NoError(t, store.Read(t.Context(), 0, func(journal.View) error {
		broken.Store(true)
		go func() {
			for n := 0; store.Commit(largeBatch(n)) == nil; n++ {
			}
		}()
		<-store.Failed()
		return nil
	}))
	require.ErrorIs(t, store.Close(), errorfs.ErrInjected)
}
