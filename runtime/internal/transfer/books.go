package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/turn"
)

// The books are closed in the new store, once that has the history. An Initialized takes the sequence of the last
// event that it stands for, so the events that follow, and all that refers to them, keep theirs.

func countOpenBooks(v journal.View, a *app.App) (n int64) {
	all := v.Partition().AllHeads()
	for name := range a.Entities {
		for key, head := range journal.Rows[storepb.Head](v, v.Partition().Heads(name), journal.Ascending) {
			if isOpen(head, lastUpTo(v, all.Rest(key).Stream(), math.MaxUint64)) {
				n++
			}
		}
	}
	return n
}

// isOpen reports whether a stream has events to archive, up to a turn.
func isOpen(head *storepb.Head, last journal.Turn) bool {
	if last.Turn == nil || head.GetHold().GetInvalidated() || head.GetHold().GetExpired() > 0 {
		return false
	}
	final := last.Records[len(last.Records)-1].Type
	return final != repair.ExpiredType && (final != repair.InitializedType || head.Base+1 != uint64(last.Last))
}

// checkArchive returns an error unless a new copy can write its archive.
func (o Options) checkArchive() error {
	if o.Archive == "" {
		return nil
	} else if strings.HasPrefix(o.FS.PathJoin(o.Archive, "x"), strings.TrimSuffix(o.FS.PathJoin(o.Dir, "x"), "x")) {
		return fault.Invalid.Errorf("the archive %s is within the new store's directory: put it beside that", o.Archive)
	} else if _, err := o.FS.Stat(o.FS.PathDir(o.Archive)); err != nil {
		return fault.Invalid.Errorf("cannot write the archive: %w", err)
	} else if _, err := o.FS.Stat(o.Archive); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fault.Conflict.Errorf("%s exists, and an archive never writes over a file: name another", o.Archive))
	}
	return nil
}

// archive is the file that gets the events. It is durable before the store forgets them.
type archive struct {
	file vfs.File
	at   *io.OffsetWriter
	// stream gathers one stream's lines for all, which gathers many.
	stream, all *bufio.Writer
}

func openArchive(files vfs.FS, path string, from int64) (*archive, error) {
	if _, err := files.Stat(path); from > 0 && err != nil {
		return nil, fault.Conflict.Errorf("the archive has gone, with events that the copy no longer has (%w): put it back, or cancel the copy", err)
	}
	file, err := files.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	a := &archive{file: file, at: io.NewOffsetWriter(file, 0)}
	a.all = bufio.NewWriterSize(a.at, 1<<20)
	a.stream = bufio.NewWriterSize(struct{ io.Writer }{a.all}, 64<<10)
	if _, err = a.at.Seek(from, io.SeekStart); err == nil && files == vfs.Default {
		err = os.Chmod(path, 0o600)
	}
	dir, dirErr := files.OpenDir(files.PathDir(path))
	if dirErr == nil {
		dirErr = errors.Join(dir.Sync(), dir.Close())
	}
	if err = cmp.Or(err, dirErr); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return a, nil
}

// sync returns the size of what is durable.
func (a *archive) sync() (int64, error) {
	if err := cmp.Or(a.all.Flush(), a.file.Sync()); err != nil {
		return 0, err
	}
	return a.at.Seek(0, io.SeekCurrent)
}

// end writes the last line, and blanks whatever an earlier run has written beyond it.
func (a *archive) end() error {
	_, _ = a.all.WriteString(repair.EndOfStoreArchive + "\n") // sync has the error too.
	size, err := a.sync()
	info, statErr := a.file.Stat()
	if err = cmp.Or(err, statErr); err == nil && info.Size() > size {
		_, _ = a.all.Write(bytes.Repeat([]byte("\n"), int(info.Size()-size)))
		_, err = a.sync()
	}
	return err
}

func (c *copier) closeBooks() (err error) {
	if c.Archive == "" || c.job.BooksDone {
		return nil
	}
	c.doing = StageBooks
	a, err := openArchive(c.FS, c.Archive, c.job.ArchiveBytes)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, a.file.Close()) }()
	limits := c.closable()
	err = c.scan(func(v journal.View) error {
		for p, w := range c.parts {
			heads := w.Partition().AllHeads()
			for key := range v.Scan(rest(heads, c.job.NextBook), journal.Ascending) {
				if err := c.closeBook(a, w, heads.Rest(key).Stream(), limits[p]); err != nil {
					return err
				} else if !c.full() {
					continue
				} else if c.job.ArchiveBytes, err = a.sync(); err != nil {
					return err
				} else if err := c.spill(&c.job.NextBook, key); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	} else if err := a.end(); err != nil {
		return err
	}
	c.job.BooksDone = true
	return c.sync()
}

// closable returns the new feeds' positions up to which events were there at the cut, and no subscription is owed them.
func (c *copier) closable() (positions []uint64) {
	if !c.verbatim {
		return journal.Load[storepb.Landmark](c.work, string(work(landmarkRows).number(1))).GetNew()
	}
	for _, s := range c.job.Sources {
		positions = append(positions, s.Delivered)
	}
	return positions
}

func (c *copier) closeBook(a *archive, w *journal.Writer, s journal.Stream, limit uint64) error {
	def := c.App.Entities[s.Name]
	if def == nil {
		return nil
	}
	head, last := journal.Load[storepb.Head](w, w.Partition().Head(s)), lastUpTo(w, s, limit)
	if !isOpen(head, last) {
		return w.Err()
	}
	initialized, err := c.initialized(def, w, s, last.Last)
	if err != nil {
		return fmt.Errorf("closing the books of %q: %w", s, err)
	} else if err := c.retire(a, w, s, head.Base, last.Last); err != nil {
		return err
	}
	head.Base, last.Records, last.Copied = uint64(last.Last-1), []*storepb.Record{initialized}, true
	p := w.Partition()
	w.Put(p.Head(s), head)
	w.Put(p.Turn(s, uint64(last.Last)), last.Turn)
	w.Put(p.Correlated(last.Correlation, s, uint64(last.Last)), nil)
	c.job.BooksClosed++
	return w.Err()
}

func lastUpTo(v journal.View, s journal.Stream, position uint64) journal.Turn {
	for t := range journal.Turns(v, s, 0, journal.Descending) {
		if t.Position <= position {
			return t
		}
	}
	return journal.Turn{}
}

func (c *copier) initialized(def *machine.Entity, v journal.View, s journal.Stream, at journal.Seq) (*storepb.Record, error) {
	loaded, err := def.Load(c.ctx, c.App.Reader(v), s.ID, at)
	if err != nil {
		return nil, err
	}
	e, err := def.Initialized(&c.App.Host, s, &loaded)
	return journal.NewRecord(storepb.Record_EVENT, e), err
}

// retire archives a stream's records up to a sequence, and removes them with their snapshots and amendments.
// It leaves the caller to write the last turn again.
func (c *copier) retire(a *archive, w *journal.Writer, s journal.Stream, base uint64, last journal.Seq) error {
	p, lose := w.Partition(), (&turn.Env{Node: c.Node, W: w}).Losing(true)
	err := repair.WriteArchive(a.stream, s, func(yield func(journal.Record, error) bool) {
		for t := range journal.Turns(w, s, journal.Seq(base+1), journal.Ascending) {
			if t.Last > last {
				return
			}
			w.Remove(t)
			lose(t.Records...)
			for i := range t.Records {
				if !yield(t.Record(i), nil) {
					return
				}
			}
		}
	})
	for _, r := range []keys.Range{p.Snapshots(s).Before(p.Snapshot(s, uint64(last+1))), p.Amendments(s).Before(p.Amendment(s, uint64(last+1)))} {
		deleteAll(w, r)
	}
	return err
}

// lossByClosing returns the losses that closing the books will cause.
func lossByClosing(a *app.App, c *storepb.Catalog) map[string]*storepb.Loss {
	losses := map[string]*storepb.Loss{}
	for _, def := range a.Entities {
		for name := range def.Events {
			losses[name] = &storepb.Loss{Closed: c.GetLastGeneration()}
		}
	}
	return losses
}
