// Package project keeps one partition's part of every projection.
//
// A row lives in the partition of its key, so a partition has two roles. As a source it has a cursor for each
// generation of rows, and hands its durable events to the rows' partitions, one round at a time. As a target it folds
// them, and stores its mark for that source with the rows. The cursor moves only when every target has answered,
// and a target drops what is not past its mark. So each event is folded once, whoever crashes or is deposed.
package project

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/turn"
)

// dropRows bounds the rows of a generation that one round deletes.
const dropRows = 2048

// Keeper runs on its partition's goroutine.
type Keeper struct {
	Env *turn.Env
	// Ask sends a request to a partition, and has reply run on this one.
	Ask func(to keys.Partition, r *storepb.Request, reply func(*storepb.Answer))
	// Document stores a document in the home partition.
	Document func(*storepb.Document) error

	state   *catalog.State
	feeders []*feeder
	recent  recent
	// dropping is what is left to delete of generations that the catalog no longer has.
	dropping []keys.Range
}

// Work does a little of what there is to do, and returns when there is more.
func (k *Keeper) Work() (next int64) {
	k.follow()
	next = k.drop()
	for _, f := range k.feeders {
		next = min(next, f.work())
	}
	k.recent.trim(k.followed())
	return next
}

// Appended is told of each turn that has an event which a projection folds.
func (k *Keeper) Appended(t journal.Turn) { k.recent.add(t) }

// Folded returns the position up to which the rows have the partition's events. A later turn must not be removed.
// A build that still scans takes whatever it finds.
func (k *Keeper) Folded() uint64 {
	k.follow()
	position := k.Env.W.Position()
	for _, f := range k.feeders {
		if len(f.cursor.Scan) == 0 {
			position = min(position, f.cursor.Position)
		} else if !f.fed.Building() {
			return 0
		}
	}
	return position
}

// followed returns the lowest position of the cursors that this build moves along the feed.
func (k *Keeper) followed() uint64 {
	position := k.Env.W.Position()
	for _, f := range k.feeders {
		if f.def != nil && len(f.cursor.Scan) == 0 {
			position = min(position, f.cursor.Position)
		}
	}
	return position
}

// follow gives each generation in the catalog a feeder, and has the others deleted.
func (k *Keeper) follow() {
	state, w := k.Env.Catalog.Load(), k.Env.W
	if state == k.state {
		return
	}
	before, first := k.feeders, k.state == nil
	k.state, k.feeders = state, nil
	if first {
		k.recent = recent{after: w.Position()}
	}
	for g := range catalog.Generations(state.Catalog()) {
		f := find(before, g.Number)
		if f == nil {
			f = newFeeder(k, g)
		}
		f.fed, k.feeders = g, append(k.feeders, f)
	}
	for _, f := range before {
		if !slices.Contains(k.feeders, f) {
			f.release(ErrReplaced)
			f.gone = true
		}
	}
	for key, cursor := range journal.Rows[storepb.Cursor](w, w.Partition().Cursors(), journal.Ascending) {
		g := keys.LastNumber(key)
		if find(k.feeders, g) == nil && g <= state.Catalog().GetLastGeneration() && (first || !cursor.Dropping) {
			if !cursor.Dropping { // It stays, to tell a reader with an older catalog that the rows are gone.
				w.Put(key, &storepb.Cursor{Dropping: true})
			}
			k.dropping = append(k.dropping, w.Partition().Rows(g, ""), w.Partition().Marks(g))
		}
	}
}

// ErrReplaced means that a generation is no longer in the catalog.
var ErrReplaced = &fault.Error{Code: "try_again.replaced", Text: "the projection's rows have been replaced; try again"}

func find(feeders []*feeder, generation uint64) *feeder {
	if i := slices.IndexFunc(feeders, func(f *feeder) bool { return f.fed.Number == generation }); i >= 0 {
		return feeders[i]
	}
	return nil
}

func (k *Keeper) drop() int64 {
	if len(k.dropping) == 0 {
		return nanos.Never
	}
	rest, rows := &k.dropping[0], 0
	for key := range k.Env.W.Scan(*rest, journal.Ascending) {
		if rows == dropRows {
			break
		}
		k.Env.W.Delete(key)
		rows, *rest = rows+1, rest.After(key)
	}
	if rows < dropRows {
		k.dropping = k.dropping[1:]
	}
	if rows > 0 {
		k.Env.Then(func() {})
	}
	return k.Env.Now
}

// Serve answers a request, once what it has done is durable.
func (k *Keeper) Serve(r *storepb.Projecting, reply func(*storepb.Answer)) {
	k.follow()
	var err error
	result, f := &storepb.Projected{}, find(k.feeders, r.Generation)
	switch {
	case r.Kind == storepb.Projecting_REPORT:
		err = k.report(r)
	case f == nil:
		err = ErrReplaced
	case r.Kind == storepb.Projecting_AWAIT:
		if err = k.checkWritten(r.Events); err == nil {
			f.waiters = append(f.waiters, waiter{k.Env.W.Position(), reply})
			return
		}
	case r.Kind == storepb.Projecting_MEASURE:
		result.Done, result.Total = f.passed(), k.Env.W.Position()
	default:
		result, err = k.fold(f, r)
	}
	k.Env.Then(func() { reply(&storepb.Answer{Failure: fault.Store(err), Projected: result}) })
}

// checkWritten refuses a receipt that no write has given, so that a mistyped one does not pass for folded.
func (k *Keeper) checkWritten(receipts []*storepb.Projecting_Event) error {
	for _, r := range receipts {
		if at := standing(r); at.Seq > 0 && journal.TailOf(k.Env.W, at.Stream).Seq < at.Seq {
			return fault.Invalid.Errorf("the receipt is not this store's: stream %q has not reached sequence %d", at.Stream, at.Seq)
		}
	}
	return nil
}

func (k *Keeper) report(r *storepb.Projecting) error {
	d := journal.Load[storepb.Document](k.Env.W, keys.Document(""))
	if !catalog.Report(d.GetCatalog(), r, k.Env.Partitions) {
		return nil
	}
	d.Revision++
	return k.Document(d)
}

// Close answers those who wait, and stores the cursors, so that the next build is not given events that are folded.
func (k *Keeper) Close() {
	for _, f := range k.feeders {
		if f.release(fault.Closed); f.saved != f.cursor.Position {
			f.save()
			k.Env.Then(func() {})
		}
	}
}
