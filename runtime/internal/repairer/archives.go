package repairer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
)

// Archives is the directory of closings' files. Their names are made here, of nothing that a request chooses.
type Archives struct {
	FS vfs.FS
	// Dir is empty if the node has none.
	Dir string
	// InStore is set if Dir is that of the store's own directory, and so would be deleted with it.
	InStore bool
}

// archiveSuffix tells a stream's file from that of any other stream or store.
func archiveSuffix(store string, s journal.Stream) string {
	hash := sha256.Sum256([]byte(store + "/" + s.String()))
	return fmt.Sprintf("%x.jsonl", hash[:12])
}

// Prepare makes the directory, durably.
func (a Archives) Prepare() error {
	if a.Dir == "" {
		return fault.Invalid.Errorf("a node of a cluster closes books only with Config.ArchiveDir (--archive-dir), which should be storage that all nodes share")
	}
	var changed []string
	for dir := a.Dir; dir != a.FS.PathDir(dir); dir = a.FS.PathDir(dir) {
		if _, err := a.FS.Stat(dir); !errors.Is(err, os.ErrNotExist) && dir != a.Dir {
			break
		}
		changed = append(changed, a.FS.PathDir(dir))
	}
	err := a.FS.MkdirAll(a.Dir, 0o700)
	for _, dir := range changed {
		err = cmp.Or(err, a.sync(dir))
	}
	if err != nil {
		return fault.Invalid.Errorf("cannot make the directory of archives, which Config.ArchiveDir (--archive-dir) names: %w", err)
	}
	return nil
}

func (a Archives) sync(dir string) error {
	d, err := a.FS.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// Open opens an archive.
func (a Archives) Open(name string) (io.ReadCloser, error) {
	file, err := a.FS.Open(a.FS.PathJoin(a.Dir, name))
	if a.Dir == "" && err == nil {
		err = errors.Join(os.ErrNotExist, file.Close())
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil, fault.NotFound.Errorf("the archive %s is not in this node's directory of archives", name)
	}
	return file, err
}

// write returns once the file is durable under its name, and has read back as the records.
// writer tells this node's unfinished file from another's.
func (a Archives) write(name, writer string, s journal.Stream, records iter.Seq2[journal.Record, error]) error {
	if err := a.Prepare(); err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(writer))
	partial := a.FS.PathJoin(a.Dir, fmt.Sprintf("%s.%x%s", name, hash[:4], journal.PartialSuffix))
	file, err := a.FS.Create(partial, vfs.WriteCategoryUnspecified)
	if err != nil {
		return fmt.Errorf("cannot write the archive: %w", err)
	}
	if err = cmp.Or(repair.WriteArchive(file, s, records), file.Sync(), file.Close()); err == nil {
		err = a.FS.Rename(partial, a.FS.PathJoin(a.Dir, name))
	}
	if err != nil {
		_ = a.FS.Remove(partial) // The next try replaces it, if this fails too.
		return fmt.Errorf("cannot write the archive: %w", err)
	}
	return a.check(name, records)
}

// check returns nil if the file is durable, and holds just these records.
func (a Archives) check(name string, records iter.Seq2[journal.Record, error]) error {
	file, err := a.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	next, stop := iter.Pull2(repair.ReadArchive(file, nil))
	defer stop()
	for want, err := range records {
		got, unread, _ := next()
		if err = cmp.Or(err, unread); err != nil {
			return err
		} else if !same(want, got) {
			return fault.Corrupt.Errorf("the archive %s does not read back as written, at sequence %d", name, want.Seq)
		}
	}
	if _, err, more := next(); more {
		return cmp.Or(err, fault.Corrupt.Errorf("the archive %s has more events than were written", name))
	}
	return a.sync(a.Dir)
}

func same(a, b journal.Record) bool {
	return a.ID == b.ID && a.Encoded.Equal(b.Encoded) && a.Time.Equal(b.Time) && a.StartsTurn == b.StartsTurn &&
		a.CorrelationID == b.CorrelationID && a.CausationID == b.CausationID && maps.Equal(a.Metadata, b.Metadata)
}
