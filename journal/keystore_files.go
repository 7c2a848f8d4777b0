package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

const (
	// keysDir is beside the journal's folder. It has a folder for each generation of the key store, such as "3".
	keysDir = "keys"
	// readySuffix names the file, such as "3.ready", that says that a generation is whole. The highest counts.
	readySuffix = ".ready"
	keysCache   = 8 << 20
)

// keyHome is the folder of a key store.
type keyHome struct {
	dir     string
	options Options
}

// generation is the key store from one sweep to the next.
type generation struct {
	*Store
	number int
}

// openKeys opens the key store beside a journal, and removes what a sweep that was cut short has left.
func (s *Store) openKeys(dir string, o Options) error {
	home := keyHome{o.FS.PathJoin(dir, keysDir), Options{Partitions: 1, CacheSize: keysCache, FS: o.FS, Logger: o.Logger, ReadOnly: o.ReadOnly}}
	k := &LocalKeys{journal: s, home: home, waiting: subjectRows{}}
	v := &reader{from: s.db}
	keyedBy, keyed := v.Get(keys.Keyed())
	s.keyed = keyed
	number, err := home.latest()
	if err = errors.Join(err, v.err); err == nil && number > 0 {
		k.current, err = home.open(number, true)
	}
	switch s.keys = k; {
	case errors.Is(err, fault.NotFound) || err == nil && number == 0 && s.keyed && s.member == "":
		return fault.KeyMissing.Errorf("it holds personal data, and the keys in %s are missing: copy that folder too, or restore a backup", home.dir)
	case err != nil:
		return err
	case k.current != nil && s.keyed && k.current.ID() != string(keyedBy):
		return fault.KeyMissing.Errorf("the keys in %s are another store's", home.dir)
	}
	if err := k.recoverNoted(); err != nil || o.ReadOnly {
		return err
	}
	return home.keepOnly(number)
}

// markKeyed notes in the journal that it is nothing without the key store that has this ID.
func (s *Store) markKeyed(id string) error {
	if s.keyed {
		return nil
	}
	s.keyed = true
	return s.guard.run(func() error { return s.db.Set([]byte(keys.Keyed()), []byte(id), pebble.Sync) })
}

func (h keyHome) path(name string) string { return h.options.FS.PathJoin(h.dir, name) }

func (h keyHome) names() ([]string, error) {
	names, err := h.options.FS.List(h.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// latest returns the number of the generation that counts, or zero.
func (h keyHome) latest() (latest int, err error) {
	names, err := h.names()
	for _, name := range names {
		if digits, ready := strings.CutSuffix(name, readySuffix); ready {
			number, _ := strconv.Atoi(digits)
			latest = max(latest, number)
		}
	}
	return latest, err
}

func (h keyHome) open(number int, mustExist bool) (*generation, error) {
	o := h.options
	o.MustExist = mustExist
	s, err := open(h.path(strconv.Itoa(number)), o)
	if err != nil {
		return nil, err
	}
	return &generation{s, number}, nil
}

// create makes a generation. All those of a key store have one ID, which is drawn if it is empty.
func (h keyHome) create(number int, id string) (*generation, error) {
	h.options.ID = id
	if err := h.options.FS.RemoveAll(h.path(strconv.Itoa(number))); err != nil {
		return nil, err
	}
	return h.open(number, false)
}

// adopt makes a generation the one that counts.
func (h keyHome) adopt(g *generation) error {
	f, err := h.options.FS.Create(h.path(strconv.Itoa(g.number)+readySuffix), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close(), syncDir(h.options.FS, h.dir))
}

// keepOnly removes every other generation, for good.
func (h keyHome) keepOnly(number int) error {
	names, err := h.names()
	if err != nil || len(names) == 0 {
		return err
	}
	if err := syncDir(h.options.FS, h.dir); err != nil { // A process that was killed may not have made its choice durable.
		return err
	}
	for _, name := range names {
		if other, err := strconv.Atoi(strings.TrimSuffix(name, readySuffix)); err == nil && other != number {
			if err := h.options.FS.RemoveAll(h.path(name)); err != nil {
				return fmt.Errorf("cannot remove an old key store: %w", err)
			}
		}
	}
	return syncDir(h.options.FS, h.dir)
}

// remove takes the marks away first, so that what a crash leaves is never taken for whole.
func (h keyHome) remove() error {
	number, err := h.latest()
	if err == nil && number > 0 {
		err = h.options.FS.Remove(h.path(strconv.Itoa(number) + readySuffix))
	}
	if err != nil {
		return err
	}
	return h.keepOnly(0)
}

// put stores rows, and replaces the seeds, in one write.
func (g *generation) put(rows iter.Seq[*storepb.SubjectKeys], seeds *storepb.KeySeeds) error {
	batch := &Batch{}
	value, err := seeds.MarshalVT()
	if err != nil {
		return err
	}
	batch.Put(keys.Seeds, value)
	for row := range rows {
		value, err := row.MarshalVT()
		if err != nil {
			return err
		}
		batch.Put(keys.Subject(row.Subject), value)
	}
	if !g.enter() {
		return fault.Closed
	}
	defer g.readers.Done()
	return g.guard.run(func() error { return g.Commit(batch) })
}

// MoveStore moves a closed store into another directory. The journal comes last, so the store is there whole
// or not at all. After a crash it can be repeated.
func MoveStore(files vfs.FS, from, to string) error {
	for _, name := range []string{keysDir, "journal"} {
		if source := files.PathJoin(from, name); exists(files, source) {
			if err := files.Rename(source, files.PathJoin(to, name)); err != nil {
				return err
			}
		}
		if err := syncDir(files, to); err != nil {
			return err
		}
	}
	return nil
}

func exists(files vfs.FS, path string) bool {
	_, err := files.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
