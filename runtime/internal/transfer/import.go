package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/transfer/lines"
	"github.com/baton/baton/runtime/internal/transfer/table"
	"github.com/baton/baton/runtime/internal/verify"
)

// importBytes is the size of an import's batches.
const importBytes = 2 << 20

// ImportOptions say what store to make. Package runtime documents them.
type ImportOptions struct {
	repair.Operator
	Dir        string
	FS         vfs.FS
	Partitions int
	App        *app.App
	Now        time.Time
	Preview    bool
	AcceptLoss bool
	Erased     []*storepb.Erasure
	// CheckEnvelope checks the IDs and the metadata of an event from another store.
	CheckEnvelope func(*storepb.Turn) error
}

// Import makes a store from JSON Lines, and returns what a check of it has found. The store appears whole, or not at all.
func Import(ctx context.Context, from io.Reader, o ImportOptions) (found verify.Report, err error) {
	if err := o.Check(); err != nil {
		return found, err
	}
	site, err := journal.ClaimSite(o.Dir, o.FS)
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, site.Clear(), site.Release()) }()
	if err := site.Clear(); err != nil {
		return found, err
	}
	file := lines.NewReader(from, eventLineFactor*o.App.Limits.Message)
	first, err := file.Next()
	if err != nil {
		return found, err
	}
	store, err := journal.Open(site.Path(), journal.Options{
		FS: o.FS, Partitions: cmp.Or(o.Partitions, int(first.Header.GetPartitions())), ID: first.Header.GetStoreId(),
	})
	if err != nil {
		return found, err
	}
	t := newTarget(ctx, store, &storepb.CopyJob{}, importBytes, func() {})
	found, err = o.fill(t, file, first)
	_ = t.wait() // Close has the error.
	if err = cmp.Or(err, store.Close()); err != nil || o.Preview {
		return found, err
	}
	return found, site.Publish()
}

// importer takes the lines of one kind of file.
type importer interface {
	take(lines.Line) error
	finish() error
}

func (o ImportOptions) fill(t *target, file *lines.Reader, line lines.Line) (found verify.Report, err error) {
	loader, err := t.store.NewKeyLoader(t.ctx, o.Erased)
	if err != nil {
		return found, err
	}
	var into importer
	if line.Header == nil {
		into = newEventImporter(t, o)
	} else {
		into = newRowImporter(t, line.Header, loader, projections{acceptLoss: o.AcceptLoss, app: o.App})
	}
	for ; err == nil; line, err = file.Next() {
		if err := into.take(line); err != nil && (t.ctx.Err() != nil || t.store.Err() != nil) {
			return found, err
		} else if err != nil {
			return found, file.At(err)
		} else if t.full() {
			if err := t.save(); err != nil {
				return found, err
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return found, err
	} else if err := into.finish(); err != nil {
		return found, err
	} else if err := t.sync(); err != nil {
		return found, err
	} else if err := loader.Finish(t.ctx); err != nil {
		return found, err
	} else if found, err = t.check(); err != nil {
		return found, err
	}
	if _, rows := into.(*rowImporter); rows && !o.AcceptLoss {
		if err := t.checkPayloads(o.App); err != nil {
			return found, err
		}
	}
	return found, t.seal(&o.App.Host, repair.Audited{Operator: o.Operator, Operation: "import", Target: o.Dir, Outcome: "done"}, nanos.Of(o.Now))
}

// check finds what no single line shows, such as a timer whose due row has been edited out.
func (t *target) check() (found verify.Report, err error) {
	err = t.store.ReadAll(t.ctx, func(views []journal.View) (err error) {
		found, err = verify.Check(t.ctx, views, func(int, int) {})
		return err
	})
	if err == nil && found.Faults > 0 {
		err = fault.Invalid.Errorf("the export's rows disagree with each other, with %d faults in all. The first is in %s", found.Faults, found.Damage[0])
	}
	return found, err
}

// checkPayloads decodes the events whose types the app knows, except those that a repair has put out of use.
// It comes last, since it needs the keys and the repairs.
func (t *target) checkPayloads(a *app.App) error {
	codec := a.Context.WithKeys(keyring.New(t.store.Keys()))
	return t.store.ReadAll(t.ctx, func(views []journal.View) error {
		for _, v := range views {
			marks, stream, mended := newRepairMarks(v), journal.Stream{}, repairs{}
			for _, turn := range turnsIn(v, v.Partition().AllTurns(), math.MaxUint64) {
				if turn.Stream != stream {
					stream, mended = turn.Stream, marks.of(turn.Stream)
				}
				if err := cmp.Or(t.ctx.Err(), checkEvents(a, codec, turn, mended)); err != nil {
					return err
				}
			}
		}
		return viewError(views)
	})
}

func checkEvents(a *app.App, codec *messages.Context, t journal.Turn, mended repairs) error {
	for i, r := range t.Records {
		_, amended := mended.amendments[t.First()+journal.Seq(i)]
		if known := a.Types[r.Type]; known != nil && r.Kind == storepb.Record_EVENT && !amended && !mended.invalidated {
			if _, err := known.Decode(codec.Bind(journal.Payload(r))); err != nil {
				return fault.Invalid.Errorf("the event %.600q does not fit the app's type (%s): correct its line, or accept the loss to import it as it is", t.Record(i).ID, err.Error())
			}
		}
	}
	return nil
}

// rowImporter takes an export.
type rowImporter struct {
	*builder
	gathered gathered
	loader   *journal.KeyLoader
	// section, last and turn are the row before and the turn before.
	section int
	last    string
	turn    journal.Turn
}

func newRowImporter(t *target, header *storepb.Format, loader *journal.KeyLoader, p projections) *rowImporter {
	for range header.Partitions {
		t.job.Sources = append(t.job.Sources, &storepb.CopyJob_Source{})
	}
	b := newBuilder(t, nil, 0)
	b.projections = p
	return &rowImporter{builder: b, gathered: gathered{}, loader: loader}
}

func (im *rowImporter) take(line lines.Line) error {
	if line.Header != nil {
		return nil
	} else if line.Keys != nil {
		return im.loader.Load(im.ctx, line.Keys)
	}
	k, r := line.Key, row{key: line.Key.String(), value: line.Value}
	if err := im.place(k, r.key); err != nil {
		return err
	}
	switch {
	case k.Fate == table.History:
		return im.takeTurn(r)
	case gathers(k.Table, r.key) && !im.verbatim:
		im.gathered.add(r)
	}
	return im.builder.take(r)
}

// place checks that a row comes where an export has it, which also rules out a repeat.
func (im *rowImporter) place(k table.Key, key string) error {
	section := sectionOf(k.Table)
	home, homed := k.Home(len(im.job.Sources))
	switch {
	case section == im.section && key == im.last:
		return errors.New("it repeats the row before")
	case section < im.section || section == im.section && key < im.last:
		return errors.New("it is out of order: keep an export's lines as they were written")
	case homed && home != k.Partition, section == openingSection && k.Partition != keys.Home:
		return errors.New("it is in the wrong partition")
	}
	im.last = key
	return im.advance(section)
}

// advance ends the sections before one.
func (im *rowImporter) advance(section int) (err error) {
	for ; im.section < section && err == nil; im.section++ {
		switch {
		case im.verbatim:
		case im.section == openingSection:
			var subscriptions []*storepb.Subscription
			err = each(im.gathered['S'], func(_ string, s *storepb.Subscription) { subscriptions = append(subscriptions, s) })
			for p, s := range im.job.Sources {
				s.Delivered = deliveredBy(subscriptions, p, math.MaxUint64)
			}
		case im.section == historySection:
			err = im.drain()
		}
	}
	return err
}

func (im *rowImporter) takeTurn(r row) error {
	stored, err := decode[storepb.Turn](r)
	if err != nil {
		return err
	}
	t, before := turnAt(r.key, stored), im.turn
	switch im.turn = t; {
	case len(t.Records) == 0 || uint64(len(t.Records)) > uint64(t.Last):
		return fault.Invalid.Errorf("a turn that ends at sequence %d cannot have %d records", t.Last, len(t.Records))
	case before.Stream == t.Stream && t.First() != before.Last+1:
		return fault.Invalid.Errorf("the stream %.600q goes from sequence %d to %d", t.Stream, before.Last, t.First())
	case im.verbatim:
		return im.builder.take(r)
	}
	s := im.job.Sources[t.Partition]
	s.Reached = max(s.Reached, t.Position)
	im.keep(t)
	return nil
}

func (im *rowImporter) finish() error {
	if err := im.advance(sections); err != nil || im.verbatim {
		return err
	}
	return im.builder.finish(im.gathered)
}
