package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
)

const (
	// restoringDir is the folder in which a store is built. Open never looks there.
	restoringDir = "restoring"
	// A restore commits after this many bytes or rows.
	restoreBytes = 4 << 20
	restoreRows  = 16 << 10
)

// Restore makes a store in dir from a backup. A nil files is the operating system's.
//
// The directory must be empty or absent. The store appears there whole, once the backup has passed its checks,
// or not at all.
func Restore(ctx context.Context, from io.Reader, dir string, files vfs.FS) (err error) {
	files = cmp.Or(files, vfs.Default)
	if dir == "" {
		return fault.Invalid.Errorf("no directory is given for the store")
	}
	if err := checkEmpty(files, dir); err != nil {
		return err
	}
	_, statErr := files.Stat(dir)
	site := files.PathJoin(dir, restoringDir)
	if err := makeDir(files, site); err != nil {
		return fmt.Errorf("cannot restore into %s: %w", dir, err)
	}
	lockPath, built := files.PathJoin(site, "LOCK"), files.PathJoin(site, "journal")
	lock, err := files.Lock(lockPath)
	if err != nil {
		return fault.InUse.Errorf("cannot lock %s, as when another restore into it is under way: %w", dir, err)
	}
	defer func() {
		err = errors.Join(err, files.RemoveAll(built), lock.Close(), files.Remove(lockPath), files.Remove(site))
		if err != nil && statErr != nil {
			_ = files.Remove(dir) // This fails, as it should, if anything is in it.
		}
	}()
	if err := files.RemoveAll(built); err != nil { // What a killed restore has left.
		return err
	}
	if err := build(ctx, from, site, files); err != nil {
		return err
	}
	if err := checkEmpty(files, dir); err != nil { // A node may have started there meanwhile.
		return err
	}
	if err := files.Rename(built, files.PathJoin(dir, "journal")); err != nil {
		return err
	}
	return syncDir(files, dir)
}

func checkEmpty(files vfs.FS, dir string) error {
	names, err := files.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot restore into %s: %w", dir, err)
	}
	for _, name := range names {
		if name != restoringDir && name != "lost+found" {
			return fault.Conflict.Errorf("%s already holds %q, and a restore never writes over data: choose an empty directory", dir, name)
		}
	}
	return nil
}

// build makes a new store, and gives it the backup's rows. The last of them replaces its format and ID.
func build(ctx context.Context, from io.Reader, dir string, files vfs.FS) error {
	s, err := Open(dir, Options{FS: files})
	if err != nil {
		return err
	}
	batch := &Batch{}
	commit := func() error {
		full := batch
		batch = &Batch{}
		return cmp.Or(ctx.Err(), s.guard.run(func() error { return s.Commit(full) }))
	}
	err = readBackup(from, func(key string, value []byte) error {
		if batch.Put(key, value); batch.Size() < restoreBytes && len(batch.changes) < restoreRows {
			return nil
		}
		return commit()
	})
	if err == nil {
		err = commit()
	}
	return cmp.Or(err, s.Close())
}
