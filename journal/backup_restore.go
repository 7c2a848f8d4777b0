package journal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

const (
	// A restore commits after this many bytes or rows.
	restoreBytes = 4 << 20
	restoreRows  = 16 << 10
)

// Restore makes a store in dir from a backup. A nil files is the operating system's.
//
// The directory must be empty or absent. The store appears there whole, once the backup has passed its checks,
// or not at all. For erased, see KeyLoader.
func Restore(ctx context.Context, from io.Reader, dir string, files vfs.FS, erased ...*storepb.Erasure) (err error) {
	site, err := ClaimSite(dir, files)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Clear(), site.Release()) }()
	if err := site.Clear(); err != nil { // What a killed restore has left.
		return err
	}
	if err := build(ctx, from, site.Path(), files, erased); err != nil {
		return err
	}
	return site.Publish()
}

// build makes a new store, and gives it the backup's rows. The last of them replaces its format and ID.
func build(ctx context.Context, from io.Reader, dir string, files vfs.FS, erased []*storepb.Erasure) error {
	s, err := Open(dir, Options{FS: files})
	if err != nil {
		return err
	}
	loader, err := s.NewKeyLoader(ctx, erased)
	if err != nil {
		return errors.Join(err, s.Close())
	}
	batch, format := &Batch{}, &storepb.Format{}
	commit := func() error {
		full := batch
		batch = &Batch{}
		return cmp.Or(ctx.Err(), s.guard.run(func() error { return s.Commit(full) }))
	}
	err = readBackup(from, func(key string, value []byte) error {
		if strings.HasPrefix(key, keys.Subjects().Lo) {
			return restoreKeys(ctx, loader, value)
		} else if key == keys.Keyed() { // The new key store has an ID of its own.
			return nil
		} else if key == keys.Member || key == keys.Format && format.UnmarshalVT(value) != nil {
			return fault.Corrupt.Errorf("the backup is damaged, in the row %q", key)
		}
		if batch.Put(key, value); batch.Size() < restoreBytes && len(batch.changes) < restoreRows {
			return nil
		}
		return commit()
	})
	if err == nil {
		err = cmp.Or(checkFormat(format), commit())
	}
	if err == nil {
		s.format = format
		err = loader.Finish(ctx)
	}
	return cmp.Or(err, s.Close())
}

func restoreKeys(ctx context.Context, into *KeyLoader, value []byte) error {
	row := &storepb.SubjectKeys{}
	err := row.UnmarshalVT(value)
	if err == nil {
		err = into.Load(ctx, row)
	}
	if err != nil && (row.Subject == "" || errors.Is(err, fault.Invalid) || errors.Is(err, fault.Conflict)) {
		return fault.Corrupt.Errorf("the backup is damaged: %s", err.Error())
	}
	return err
}
