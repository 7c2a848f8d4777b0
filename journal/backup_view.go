package journal

import (
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal/keys"
)

// ReadAll is Read for every partition at one moment. The views are in the order of the partitions.
func (s *Store) ReadAll(ctx context.Context, read func([]View) error) error {
	return s.Read(ctx, keys.Home, func(home View) error {
		var views []View
		for _, p := range s.AllPartitions() {
			views = append(views, &reader{from: home.(*reader).from, partition: p})
		}
		err := read(views)
		for _, v := range views {
			home.Fail(v.Err())
		}
		return err
	})
}

// ReadClosed is ReadAll for a store that no node has open. It changes nothing in dir, and creates nothing.
// A nil files is the operating system's.
func ReadClosed(ctx context.Context, dir string, files vfs.FS, read func([]View) error) error {
	s, err := Open(dir, Options{FS: files, MustExist: true, ReadOnly: true})
	if err != nil {
		return err
	}
	return cmp.Or(s.ReadAll(ctx, read), s.Close())
}
