package behaviourtest

import (
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

// Until a directory is synced, a power loss may keep any of its new entries without the others.
func TestAStoreOpensAfterACrashDuringOpen(t *testing.T) {
	for name, stored := range map[string][]string{"new": nil, "in use": {"x"}} {
		t.Run(name, func(t *testing.T) {
			d := newDisk()
			f := prepare(suite.Embedded(t), script{}.app(), on(d))
			for _, text := range stored {
				require.NoError(t, f.open())
				f.send("l", Add{text})
				require.NoError(t, f.Close())
			}
			var mu sync.Mutex
			var crashes []vfs.FS
			d.beforeSync(func() error {
				mu.Lock()
				defer mu.Unlock()
				for range 12 {
					crashes = append(crashes, d.crash(50, uint64(len(crashes))))
				}
				return nil
			})
			require.NoError(t, f.open())
			require.NoError(t, f.Close())
			for seed, files := range crashes {
				f.config.FS = files
				require.NoError(t, f.open(), "seed %d", seed)
				require.Equal(t, stored, f.listed("l"), "seed %d", seed)
				require.NoError(t, f.Close())
			}
		})
	}
}
