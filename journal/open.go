package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// FormatVersion is the format that this release writes, and the newest that it opens.
const FormatVersion = 1

// Defaults of Options.
const (
	DefaultPartitions = 16
	DefaultCacheSize  = 64 << 20
)

// Options are the settings of a store. The zero value is right for most uses.
type Options struct {
	// Partitions is fixed when the store is created. Zero takes the stored number, or DefaultPartitions.
	Partitions int
	// CacheSize is the memory for Pebble's block cache and write buffers, in bytes.
	CacheSize int64
	// FS is the file system. Nil is the operating system's.
	FS vfs.FS
	// Logger gets Pebble's messages. Nil discards them.
	Logger *slog.Logger
	// MustExist refuses to create a store.
	MustExist bool
	// ReadOnly changes nothing in the directory.
	ReadOnly bool
	// ID is the ID of a new store. Empty draws a random one.
	ID string
	// Member lets a cluster member's store be opened.
	Member bool
}

// Open opens the store in dir, or creates one. Pebble's files are in its folder "journal", which only the owner can read.
// The keys of personal data are beside it, in "keys".
func Open(dir string, o Options) (*Store, error) {
	o.FS, o.Logger = cmp.Or(o.FS, vfs.Default), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s, err := open(dir, o)
	if err != nil {
		return nil, err
	}
	if err := s.openKeys(dir, o); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func open(dir string, o Options) (*Store, error) {
	switch {
	case dir == "":
		return nil, fault.Invalid.Errorf("no directory is given for the store")
	case o.Partitions < 0 || o.Partitions > keys.MaxPartitions:
		return nil, fault.Invalid.Errorf("a store has 1 to %d partitions, not %d", keys.MaxPartitions, o.Partitions)
	case exists(o.FS, o.FS.PathJoin(dir, siteDir)) && !HasStore(dir, o.FS):
		return nil, fault.Conflict.Errorf("%s holds an unfinished copy, import or restore, and no store yet: "+
			"run that again to its end, or if it is cancelled or not wanted, delete the directory", dir)
	}
	s := &Store{guard: &guard{log: o.Logger, failed: make(chan struct{})}, turn: make(chan struct{}, 1)}
	path, err := s.lock(dir, o)
	if err != nil {
		return nil, err
	}
	s.files, s.path = o.FS, path
	err = s.guard.run(func() (err error) {
		options := s.pebbleOptions(o)
		s.compactions = newCompactions()
		options.Experimental.CompactionScheduler = s.compactions
		if s.db, err = pebble.Open(path, options); err != nil {
			return classify(err)
		}
		s.compactions.allow()
		if err = s.readFormat(o); err != nil {
			return errors.Join(err, s.db.Close())
		}
		return nil
	})
	if err != nil {
		if s.guard.fail(err); errors.Is(err, pebble.ErrDBDoesNotExist) || errors.Is(err, pebble.ErrReadOnly) {
			return nil, errors.Join(fault.NotFound.Errorf("%s holds no Baton store", dir), s.guard.unlock())
		}
		return nil, errors.Join(fmt.Errorf("cannot open the store in %s: %w", dir, err), s.guard.unlock())
	}
	return s, nil
}

// lock creates and locks Pebble's folder, and returns its path.
func (s *Store) lock(dir string, o Options) (path string, err error) {
	path = o.FS.PathJoin(dir, "journal")
	if _, err := o.FS.Stat(path); o.MustExist && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return "", fault.NotFound.Errorf("%s holds no Baton store", dir)
	}
	if err := makeDir(o.FS, path); err != nil {
		return "", fmt.Errorf("cannot create the store in %s: %w", dir, err)
	}
	// Within one process Pebble tells locks apart by their paths, so a directory must have only one.
	if o.FS == vfs.Default {
		if path, err = filepath.Abs(path); err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			return "", fmt.Errorf("cannot open the store in %s: %w", dir, err)
		}
	}
	s.guard.lock, err = o.FS.Lock(o.FS.PathJoin(path, "LOCK"))
	if _, cannotCreate := errors.AsType[*fs.PathError](err); cannotCreate {
		return "", fmt.Errorf("cannot open the store in %s: %w", dir, err)
	} else if err != nil {
		return "", fault.InUse.Errorf("the directory %s is in use by another node: stop that one, or choose another directory (%w)", dir, err)
	}
	return path, nil
}

// makeDir creates path and its parents so that they survive a power loss.
func makeDir(files vfs.FS, path string) error {
	parent := files.PathDir(path)
	if _, err := files.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDir(files, parent); err != nil {
		return err
	}
	if err := files.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncDir(files, parent)
}

func syncDir(files vfs.FS, path string) error {
	d, err := files.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (s *Store) pebbleOptions(o Options) *pebble.Options {
	cache := max(cmp.Or(o.CacheSize, DefaultCacheSize), 4<<20)
	files := o.FS
	if !o.Member { // A member does not sync its log.
		files = zeroed{files}
	}
	options := &pebble.Options{
		FS:                 s.guard.fence(files),
		Logger:             s.guard,
		ReadOnly:           o.ReadOnly,
		FormatMajorVersion: pebble.FormatValueSeparation,
		CacheSize:          cache,
		MemTableSize:       uint64(min(cache/4, 256<<20)), // Two are charged to the cache.
		// Every flush spans all partitions, so leaving L0 rewrites the whole base level.
		// Twelve flushes leave together, which are about as large as it is.
		L0CompactionThreshold: 24,
		L0StopWritesThreshold: 48,
		LBaseMaxBytes:         64 << 20,
		EventListener: &pebble.EventListener{
			BackgroundError: s.guard.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { s.guard.fail(info.Details) },
		},
	}
	// Files of mostly tombstones slow scans, and are compacted early. At the default of a tenth, so are many that merely have an index in them.
	options.Experimental.TombstoneDenseCompactionThreshold = 0.5
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	for i := range options.Levels {
		// Small files let a compaction leave out more that has not changed. Those of a large store's last levels are larger, to be few.
		options.TargetFileSizes[i] = 4 << 20 << max(i-2, 0)
		options.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		options.Levels[i].BlockSize = 8 << 10
	}
	return options
}

func (s *Store) readFormat(o Options) error {
	v := &reader{from: s.db}
	s.format = Load[storepb.Format](v, keys.Format)
	member, _ := v.Get(keys.Member)
	switch s.member = string(member); {
	case v.err != nil:
		return v.err
	case s.format == nil:
		return s.create(v, o)
	case checkFormat(s.format) != nil:
		return checkFormat(s.format)
	case s.member != "" && !o.Member:
		return fault.Conflict.Errorf("it belongs to the cluster node %s, and may lack what the cluster has: start that node, or restore a backup", s.member)
	case o.Partitions != 0 && o.Partitions != s.Partitions():
		return fault.Conflict.Errorf("it has %d partitions, not %d: the number is fixed when a store is created", s.Partitions(), o.Partitions)
	}
	return nil
}

func checkFormat(f *storepb.Format) error {
	switch {
	case f.Version > FormatVersion:
		return fault.NewerFormat.Errorf("it has format %d, and this build of Baton reads up to %d: run a newer build", f.Version, FormatVersion)
	case f.Partitions < 1 || f.Partitions > keys.MaxPartitions:
		return fault.Corrupt.Errorf("its format is missing or damaged: it names %d partitions", f.Partitions)
	}
	return nil
}

func (s *Store) create(v View, o Options) error {
	for range v.Scan(keys.Range{Hi: strings.Repeat("\xff", 8)}, Ascending) {
		return fault.Corrupt.Errorf("it has rows but no format, so it is not a Baton store")
	}
	s.format = &storepb.Format{
		Version: FormatVersion, Partitions: uint32(cmp.Or(o.Partitions, DefaultPartitions)), StoreId: cmp.Or(o.ID, uuid.NewString()),
	}
	value, err := s.format.MarshalVT()
	if err != nil {
		return err
	}
	return s.db.Set([]byte(keys.Format), value, pebble.Sync)
}

// AllPartitions lists the store's partitions.
func (s *Store) AllPartitions() []keys.Partition {
	all := slices.Grow([]keys.Partition(nil), s.Partitions())
	for p := range s.Partitions() {
		all = append(all, keys.Partition(p))
	}
	return all
}
