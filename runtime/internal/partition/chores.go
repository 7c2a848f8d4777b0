package partition

import (
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/due"
	"github.com/baton/baton/runtime/internal/turn"
)

// chores is a partition's housekeeping: forgetting idempotency keys, and the retention of ended instances.
type chores struct {
	queue *due.Queue
	// remembered and requests are the open batch's rows of idempotency keys and of request IDs.
	// Each list shares one row in the queue.
	remembered, requests [][]byte
	// sweep is the parts of the indexes that the present sweep has yet to look at, and nextSweep when another begins.
	sweep     []sweepRange
	nextSweep int64
	snapshots snapshotSweep
}

type sweepRange struct {
	family      string
	index, rest keys.Range
}

func newChores(w *journal.Writer, a *app.App) chores {
	return chores{queue: due.NewQueue(w, "chores"), nextSweep: -nanos.Never, snapshots: newSnapshotSweep(w, a)}
}

// sealChores has the open batch's remembered answers forgotten in time.
func (p *Partition) sealChores() {
	forget := func(rows *[][]byte, after time.Duration) {
		if len(*rows) > 0 {
			// No row is in two lists, so the first tells this one from every other.
			first := &storepb.Stream{Id: string((*rows)[0])}
			p.chores.queue.Add(nanos.Add(p.env.Now, after), &storepb.Message{Kind: storepb.Message_FORGET, To: first, Keys: *rows})
			*rows = nil
		}
	}
	forget(&p.chores.remembered, p.RememberFor)
	forget(&p.chores.requests, requestMemory)
}

// doChores does a little of what is due, and returns when there is more.
func (p *Partition) doChores() int64 {
	c := &p.chores
	if m := c.queue.Pop(p.env.Now); m != nil {
		p.handle(m)
	}
	next := c.queue.Next()
	if p.RetainFor == 0 {
		return next
	}
	return min(next, p.retire())
}

// retire purges instances that ended longer ago than they are retained.
func (p *Partition) retire() int64 {
	c, w, cutoff := &p.chores, p.env.W, nanos.Add(p.env.Now, -p.RetainFor)
	if len(c.sweep) == 0 && p.env.Now >= c.nextSweep {
		c.nextSweep = nanos.Add(p.env.Now, min(max(p.RetainFor/10, time.Second), 24*time.Hour))
		for _, f := range p.Catalog.Load().Catalog().GetFamilies() {
			for _, d := range f.Versions {
				v := catalog.Version(d.Version)
				index := w.Partition().Index(v, keys.Ended)
				c.sweep = append(c.sweep, sweepRange{f.Name, index, index.Before(w.Partition().Listed(v, keys.Ended, cutoff+1, ""))})
			}
		}
	}
	if len(c.sweep) == 0 {
		return c.nextSweep
	}
	part, rows := &c.sweep[0], 0
	for key, listing := range journal.Rows[storepb.Listing](w, part.rest, journal.Ascending) {
		if rows++; rows > roundDue || p.full() {
			part.rest = part.rest.From(key)
			return p.env.Now
		}
		if listing.Ended <= cutoff {
			p.handle(&storepb.Message{Kind: storepb.Message_PURGE, To: turn.Address(journal.Stream{Name: part.family, ID: keys.ListedID(part.index, key)})})
		}
	}
	c.sweep = c.sweep[1:]
	return p.env.Now
}
