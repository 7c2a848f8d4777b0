package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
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
// or not at all. A key that a row of erased lists as destroyed is never written.
func Restore(ctx context.Context, from io.Reader, dir string, files vfs.FS, erased ...*storepb.SubjectKeys) (err error) {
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
	lockPath := files.PathJoin(site, "LOCK")
	lock, err := files.Lock(lockPath)
	if err != nil {
		return fault.InUse.Errorf("cannot lock %s, as when another restore into it is under way: %w", dir, err)
	}
	defer func() {
		err = errors.Join(err, clearSite(files, dir), lock.Close(), files.Remove(lockPath), files.Remove(site))
		if err != nil && statErr != nil {
			_ = files.Remove(dir) // This fails, as it should, if anything is in it.
		}
	}()
	if err := clearSite(files, dir); err != nil { // What a killed restore has left.
		return err
	}
	if err := build(ctx, from, site, files, erased); err != nil {
		return err
	}
	if err := checkEmpty(files, dir); err != nil { // A node may have started there meanwhile.
		return err
	}
	return MoveStore(files, site, dir)
}

// halfMoved reports whether the keys in dir, if it has any, are those of a restore that did not finish.
func halfMoved(files vfs.FS, dir string) bool {
	return exists(files, files.PathJoin(dir, restoringDir, "journal")) && !exists(files, files.PathJoin(dir, "journal"))
}

func clearSite(files vfs.FS, dir string) error {
	if halfMoved(files, dir) {
		if err := errors.Join(files.RemoveAll(files.PathJoin(dir, keysDir)), syncDir(files, dir)); err != nil {
			return err
		}
	}
	return errors.Join(files.RemoveAll(files.PathJoin(dir, restoringDir, keysDir)), files.RemoveAll(files.PathJoin(dir, restoringDir, "journal")))
}

func checkEmpty(files vfs.FS, dir string) error {
	names, err := files.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot restore into %s: %w", dir, err)
	}
	for _, name := range names {
		if name != restoringDir && name != "lost+found" && (name != keysDir || !halfMoved(files, dir)) {
			return fault.Conflict.Errorf("%s already holds %q, and a restore never writes over data: choose an empty directory", dir, name)
		}
	}
	return nil
}

// build makes a new store, and gives it the backup's rows. The last of them replaces its format and ID.
func build(ctx context.Context, from io.Reader, dir string, files vfs.FS, erased []*storepb.SubjectKeys) error {
	s, err := Open(dir, Options{FS: files})
	if err != nil {
		return err
	}
	for _, row := range erased {
		if err := LoadKeys(ctx, s.keys, row); err != nil {
			return errors.Join(err, s.Close())
		}
	}
	batch := &Batch{}
	commit := func() error {
		full := batch
		batch = &Batch{}
		return cmp.Or(ctx.Err(), s.guard.run(func() error { return s.Commit(full) }))
	}
	err = readBackup(from, func(key string, value []byte) error {
		if strings.HasPrefix(key, keys.Subjects().Lo) {
			return restoreKeys(ctx, s.keys, value)
		} else if key == keys.Keyed() { // The new key store has an ID of its own.
			return nil
		}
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

func restoreKeys(ctx context.Context, into Keys, value []byte) error {
	row := &storepb.SubjectKeys{}
	err := row.UnmarshalVT(value)
	if err == nil {
		err = LoadKeys(ctx, into, row)
	}
	if err != nil && (row.Subject == "" || errors.Is(err, fault.Invalid) || errors.Is(err, fault.Conflict)) {
		return fault.Corrupt.Errorf("the backup is damaged: %s", err.Error())
	}
	return err
}
