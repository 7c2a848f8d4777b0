package repairtest

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (both) TestClosingTheBooks(t suite.T) {
	f := start(t, bank())
	const id = "../../etc/a b"
	f.submit(deposits(id, 120, 0)...)
	before := f.records(id)
	f.EqualValues(120, f.preview(closing(id)).Effects[0].Removed)

	r := f.repair(closing(id))
	f.Equal([]string{"121 baton.Initialized"}, f.history(id))
	f.Equal(balance{Entries: 120, Total: 7260}, f.balance(id))
	for i, archived := range f.archived(r, id) {
		before[i].Position = journal.Position{}
		f.Equal(before[i], archived)
	}
	f.Len(f.archived(r, id), 120)
	files, err := f.config.FS.List(f.config.ArchiveDir)
	f.NoError(err)
	f.Equal([]string{collect(t, r.Results(f.ctx))[0].Archive}, files)
	_, _, err = account.LoadAt(f.ctx, f.Node, id, actors.AtSeq(50))
	f.ErrorIs(err, journal.ErrTruncated)

	f.send(id, Deposit{N: 40})
	f.Equal(map[string]sum{id: {121, 7300}}, f.sound())
	f.Len(f.archived(f.repair(closing(id)), id), 2)
	f.Equal(balance{Entries: 121, Total: 7300}, f.balance(id))
}

func (both) TestAMemberOfAClusterNeedsADirectoryOfArchives(t suite.T) {
	f := prepare(t)
	f.config.ArchiveDir = ""
	f.deploy(bank())
	f.send("a", Deposit{N: 1})
	if err := f.try(closing("a")); f.site.Clustered() {
		f.ErrorContains(err, "Config.ArchiveDir")
		f.Len(f.records("a"), 1)
		return
	}
	files, err := f.config.FS.List("data/archives")
	f.NoError(err)
	f.Len(files, 1)
	f.deploy(bank())
	f.Equal([]string{"2 baton.Initialized"}, f.history("a"))
}

func TestClosedBooksOutliveAChangeOfState(t *testing.T) {
	f := start(suite.Embedded(t), runtime.App{account})
	f.send("a", Deposit{N: 5})
	f.repair(closing("a"))

	type wider struct{ Entries, Total, Notes, More int }
	grown, _, err := actors.Define[wider]("account").Revision(3).Load(f.ctx, f.Node, "a")
	f.NoError(err)
	f.Equal(wider{Entries: 1, Total: 5}, grown)

	type renamed struct{ Cents int }
	_, _, err = actors.Define[renamed]("account").Load(f.ctx, f.Node, "a")
	f.ErrorIs(err, runtime.ErrIncompatible)
	f.ErrorContains(err, "$.Total is gone")
	reshaped, _, err := actors.Define("account", actors.Reshape(func(old balance) renamed { return renamed{100 * old.Total} })).Load(f.ctx, f.Node, "a")
	f.NoError(err)
	f.Equal(renamed{500}, reshaped)
}

func TestAStateThatWouldNotReadBackIsNotClosed(t *testing.T) {
	type lossy struct {
		Total int `json:"-"`
	}
	f := start(suite.Embedded(t), runtime.App{actors.Define("account",
		actors.Decide(func(_ lossy, d *actors.Decision, c Deposit) error { d.Emit(Deposited{N: c.N}); return nil }),
		actors.Apply(func(s *lossy, e Deposited) { s.Total += e.N }),
	)})
	f.send("a", Deposit{N: 5})
	f.ErrorContains(f.try(closing("a")), "does not read back")
	f.Equal([]string{"1 t.Deposited"}, f.history("a"))
}

// lying is a disk that, while it is told to, loses the end of what is written to an archive.
type lying struct {
	vfs.FS
	lies *atomic.Bool
}

type cutFile struct{ vfs.File }

func (f cutFile) Write(p []byte) (int, error) {
	_, err := f.File.Write(p[:len(p)-100])
	return len(p), err
}

func (l lying) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := l.FS.Create(name, category)
	if l.lies.Load() && strings.Contains(name, "archives") {
		file = cutFile{file}
	}
	return file, err
}

func TestAClosingThatCannotWriteItsArchiveCanBeStopped(t *testing.T) {
	var broken atomic.Bool
	f := prepare(suite.Embedded(t))
	f.config.FS = lying{vfs.NewMem(), &broken}
	f.deploy(bank())
	f.submit(deposits("a", 3, 0)...)
	broken.Store(true)
	r := f.begin(closing("a"))
	_, err := r.Wait(f.ctx)
	f.ErrorContains(err, "archive")
	f.send("a", Deposit{N: 4})
	f.NoError(r.Stop(f.ctx, request().Operator))
	f.eventually(func() bool { p, _ := r.Wait(f.ctx); return p.Refused == 1 && p.Obstacle == nil })
	f.Equal([]string{"1 t.Deposited", "2 t.Deposited", "3 t.Deposited", "4 baton.Initialized", "5 t.Deposited", "6 baton.Cancelled"}, f.history("a"))
	f.Equal(map[string]sum{"a": {4, 10}}, f.sound())

	f.repair(fixing("a", 6, repair.Cancel(2))) // The Initialized hides no earlier event.
	f.Equal(8, f.balance("a").Total)
	_, err = f.Copy(f.ctx, runtime.CopyOptions{Operator: request().Operator, Dir: "new", FS: f.config.FS, Transform: tidy})
	f.NoError(err)
	f.config.Dir = "new"
	f.deploy(bank())
	f.Equal(8, f.balance("a").Total)
	f.Equal(map[string]sum{"a": {3, 8}}, f.sound())
}

func TestNothingIsRemovedUntilItsArchiveReadsBack(t *testing.T) {
	var broken atomic.Bool
	full := errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && op.Kind == errorfs.OpFileSync && strings.HasSuffix(op.Path, ".partial") {
			return errorfs.ErrInjected
		}
		return nil
	})
	for name, files := range map[string]vfs.FS{"a failed sync": errorfs.Wrap(vfs.NewMem(), full), "a lost write": lying{vfs.NewMem(), &broken}} {
		t.Run(name, func(t *testing.T) {
			f := prepare(suite.Embedded(t))
			f.config.FS = files
			f.deploy(bank())
			f.submit(append(deposits("a", 3, 0), deposits("b", 1, 0)...)...)
			broken.Store(true)
			r := f.begin(closing("a"))
			p, err := r.Wait(f.ctx)
			f.ErrorIs(err, runtime.ErrHalted)
			f.ErrorContains(p.Obstacle, "archive")
			f.send("a", Deposit{N: 4})
			f.Len(f.records("a"), 5)
			f.repair(fixing("b", 1, repair.Cancel(1))) // It holds up no other repair.
			f.ErrorIs(f.try(inPlace(tidy, "a")), runtime.ErrConflict)
			f.Equal(map[string]sum{"a": {4, 10}}, f.sound())

			broken.Store(false)
			f.eventually(func() bool { _, err := r.Wait(f.ctx); return err == nil })
			f.Len(f.archived(r, "a"), 3)
			f.Equal(map[string]sum{"a": {4, 10}}, f.sound())
		})
	}
}

func TestACopyOfTheStoreTakesItsArchivesAlong(t *testing.T) {
	for _, elsewhere := range []bool{false, true} {
		f := prepare(suite.Embedded(t))
		f.config.FS, f.config.ArchiveDir = vfs.NewMem(), ""
		f.deploy(bank())
		f.submit(append(deposits("a", 3, 0), deposits("b", 2, 0)...)...)
		o := runtime.CopyOptions{Operator: request().Operator, Dir: "new", FS: f.config.FS}
		if elsewhere {
			o.FS = vfs.NewMem()
		}
		early := f.repair(closing("a")).ID
		preview, err := f.PreviewCopy(f.ctx, runtime.CopyOptions{Archive: "books"})
		f.NoError(err)
		f.EqualValues(1, preview.BooksClosed, "the books of a are closed already")
		var late string
		o.Progress = func(p runtime.CopyProgress) {
			if p.Stage == "following" && late == "" {
				late = f.repair(closing("b")).ID
			}
		}
		_, err = f.Copy(f.ctx, o)
		f.NoError(err)

		f.config.Dir, f.config.FS = "new", o.FS
		f.deploy(bank())
		for id, want := range map[string]struct {
			repair string
			events int
		}{"a": {early, 3}, "b": {late, 2}} {
			r, err := f.FindRepair(f.ctx, want.repair)
			f.NoError(err)
			f.Len(f.archived(r, id), want.events)
		}
	}
}
