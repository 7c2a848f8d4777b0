package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// PartialSuffix ends the name of a file that is still being written.
const PartialSuffix = ".partial"

// CloneFiles durably gives a directory the finished files of another that it lacks, as links where it can.
// They must never change. It does nothing if the source is absent, and can be repeated after a crash.
func CloneFiles(here vfs.FS, source string, there vfs.FS, target string) error {
	names, err := here.List(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err := cmp.Or(err, makeDir(there, target)); err != nil {
		return err
	}
	has, err := there.List(target)
	slices.Sort(has)
	for _, name := range names {
		if _, found := slices.BinarySearch(has, name); found || err != nil || strings.HasSuffix(name, PartialSuffix) {
			continue
		}
		file, clone := here.PathJoin(source, name), there.PathJoin(target, name)
		if there.Link(file, clone) == nil {
			continue
		}
		if err = vfs.CopyAcrossFS(here, file, there, clone+PartialSuffix); err == nil {
			err = there.Rename(clone+PartialSuffix, clone)
		}
	}
	return errors.Join(err, syncDir(there, target))
}
