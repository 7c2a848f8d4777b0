package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
)

// siteDir is the folder in which a store is built. Open refuses a directory that has it and no store.
const siteDir = "restoring"

// ArchivesDir is the folder of a store's directory that has the archives of closed books, unless they are kept elsewhere.
const ArchivesDir = "archives"

// Site is where a restore, an import or a copy builds a store, which then appears in its directory whole or not at all.
type Site struct {
	files     vfs.FS
	dir, path string
	lock      io.Closer
	// madeDir is set if the directory was absent.
	madeDir bool
}

// ClaimSite locks the site in a directory, which must hold nothing else but archives. A nil files is the operating system's.
// The site may have what an earlier run has left.
func ClaimSite(dir string, files vfs.FS) (_ *Site, err error) {
	if dir == "" {
		return nil, fault.Invalid.Errorf("no directory is given for the store")
	}
	files = cmp.Or(files, vfs.Default)
	s := &Site{files: files, dir: dir, path: files.PathJoin(dir, siteDir), madeDir: !exists(files, dir)}
	if err := s.checkEmpty(); err != nil {
		return nil, err
	} else if err := makeDir(files, s.path); err != nil {
		return nil, fmt.Errorf("cannot make a store in %s: %w", dir, err)
	}
	if s.lock, err = files.Lock(files.PathJoin(s.path, "LOCK")); err != nil {
		return nil, fault.InUse.Errorf("cannot lock %s, as when another restore, import or copy into it is under way: %w", dir, err)
	}
	if err := s.takeKeysBack(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

// HasStore reports whether a directory holds a store.
func HasStore(dir string, files vfs.FS) bool {
	files = cmp.Or(files, vfs.Default)
	return exists(files, files.PathJoin(dir, "journal"))
}

// Path returns the directory to open the unfinished store in.
func (s *Site) Path() string { return s.path }

// halfMoved reports whether the keys in the directory, if it has any, are those of a Publish that did not finish.
func (s *Site) halfMoved() bool { return HasStore(s.path, s.files) && !HasStore(s.dir, s.files) }

func (s *Site) takeKeysBack() error {
	moved, own := s.files.PathJoin(s.dir, keysDir), s.files.PathJoin(s.path, keysDir)
	if !s.halfMoved() || !exists(s.files, moved) {
		return nil
	}
	if !exists(s.files, own) {
		if err := cmp.Or(s.files.Rename(moved, own), syncDir(s.files, s.path)); err != nil {
			return err
		}
	}
	return errors.Join(s.files.RemoveAll(moved), syncDir(s.files, s.dir))
}

func (s *Site) checkEmpty() error {
	names, err := s.files.List(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot make a store in %s: %w", s.dir, err)
	}
	for _, name := range names {
		if name != siteDir && name != ArchivesDir && name != "lost+found" && (name != keysDir || !s.halfMoved()) {
			return fault.Conflict.Errorf("%s already holds %q, and a new store never writes over data: choose an empty directory", s.dir, name)
		}
	}
	return nil
}

// Clear deletes the unfinished store, which must be closed. It first takes it out of use in one step.
func (s *Site) Clear() error {
	store, gone := s.files.PathJoin(s.path, "journal"), s.files.PathJoin(s.path, "gone")
	err := cmp.Or(s.takeKeysBack(), s.files.RemoveAll(gone))
	if err == nil && exists(s.files, store) {
		err = cmp.Or(s.files.Rename(store, gone), syncDir(s.files, s.path))
	}
	if err != nil {
		return err
	}
	return errors.Join(s.files.RemoveAll(gone), s.files.RemoveAll(s.files.PathJoin(s.path, keysDir)), syncDir(s.files, s.path))
}

// Publish moves the store, which must be closed, into the directory.
func (s *Site) Publish() error {
	if err := s.checkEmpty(); err != nil { // A node may have started there meanwhile.
		return err
	}
	return MoveStore(s.files, s.path, s.dir)
}

// Release unlocks the site, and removes it unless it holds an unfinished store.
func (s *Site) Release() error {
	if err := s.lock.Close(); err != nil || HasStore(s.path, s.files) {
		return err
	}
	err := s.files.RemoveAll(s.path)
	if s.madeDir {
		_ = s.files.Remove(s.dir) // This fails, as it should, if anything is in it.
	}
	return err
}

// DeleteRange deletes rows without an fsync of its own. It is for a store that is being built.
func (s *Store) DeleteRange(r keys.Range) error {
	return s.guard.run(func() error {
		return s.write(pebble.NoSync, func(b *pebble.Batch) error { return b.DeleteRange([]byte(r.Lo), []byte(r.Hi), nil) })
	})
}

// Quiesce flushes the store, waits for the compaction under way, and starts no other until resume is called.
// Meanwhile the store closes, and opens again, at once.
func (s *Store) Quiesce() (resume func(), err error) {
	return s.compactions.release, s.guard.run(func() error {
		err := s.db.Flush()
		s.compactions.hold(s.guard.failed)
		return err
	})
}
