package journal

import (
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// fence returns fs with its writes stopped after a failure, and its lock left to the guard.
func (g *guard) fence(fs vfs.FS) vfs.FS {
	return fenced{g, errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && g.error() != nil {
			select {}
		}
		// Pebble makes a manifest and the marker that names it durable with one sync of their directory.
		// A power loss before that could keep the marker alone, or the removal of the old marker alone.
		if (op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpRemove) && strings.HasPrefix(fs.PathBase(op.Path), "marker.") {
			return syncDir(fs, fs.PathDir(op.Path))
		}
		return nil
	}))}
}

// fenced lets no failure to create, write or sync a file reach Pebble. On some of them it panics on a goroutine of
// its own, or while it has let go of a mutex that it then unlocks, and either ends the process.
type fenced struct {
	guard *guard
	vfs.FS
}

func (fenced) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f fenced) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := f.FS.Create(name, category)
	return fencedFile{file, f.guard}, f.guard.must(err)
}

func (f fenced) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := f.FS.ReuseForWrite(old, name, category)
	return fencedFile{file, f.guard}, f.guard.must(err)
}

func (f fenced) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return fencedFile{dir, f.guard}, nil
}

// must returns only if there is no error.
func (g *guard) must(err error) error {
	if err != nil {
		g.Fatalf("%w", err)
	}
	return nil
}

type fencedFile struct {
	vfs.File
	guard *guard
}

func (f fencedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.guard.must(err)
}

func (f fencedFile) SyncTo(length int64) (bool, error) {
	full, err := f.File.SyncTo(length)
	return full, f.guard.must(err)
}

func (f fencedFile) Sync() error     { return f.guard.must(f.File.Sync()) }
func (f fencedFile) SyncData() error { return f.guard.must(f.File.SyncData()) }
func (f fencedFile) Close() error    { return f.guard.must(f.File.Close()) }
