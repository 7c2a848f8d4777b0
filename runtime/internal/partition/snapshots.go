package partition

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/turn"
)

// snapshotSweep replaces the snapshots that a deploy has made useless, so that no read waits for a long replay.
type snapshotSweep struct {
	definitions uint64
	// rest is what it has yet to look at, or nil.
	rest *keys.Range
}

func newSnapshotSweep(w *journal.Writer, a *app.App) snapshotSweep {
	h := xxhash.New()
	for _, name := range slices.Sorted(maps.Keys(a.Entities)) {
		e := a.Entities[name]
		_, _ = fmt.Fprintln(h, name, e.Revision, e.ShapeHash, slices.Sorted(maps.Keys(e.Events)))
	}
	s := snapshotSweep{definitions: h.Sum64()}
	if journal.Load[storepb.Counter](w, w.Partition().Swept()).GetValue() != s.definitions {
		s.rest = new(w.Partition().AllSnapshots())
	}
	return s
}

// sweepSnapshots replaces one at most, and returns when there is more. While builds differ it waits.
func (p *Partition) sweepSnapshots() int64 {
	s, w := &p.chores.snapshots, p.env.W
	if s.rest == nil || p.Catalog.Load().Mixed() {
		return nanos.Never
	}
	rows := 0
	for key, snapshot := range journal.Rows[storepb.Snapshot](w, *s.rest, journal.Ascending) {
		*s.rest, rows = s.rest.After(key), rows+1
		stream := w.Partition().AllSnapshots().Rest(key).Stream()
		if e := p.App.Entities[stream.Name]; !snapshot.Anchor && (e == nil || !e.Fits(p.App.Context, snapshot)) {
			p.handle(&storepb.Message{Kind: storepb.Message_SNAPSHOT, To: turn.Address(stream)})
			return p.env.Now
		} else if rows == roundDue {
			return p.env.Now
		}
	}
	s.rest = nil
	w.Put(w.Partition().Swept(), &storepb.Counter{Value: s.definitions}) // It rides in the next batch.
	return nanos.Never
}
