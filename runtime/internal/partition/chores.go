package partition

import (
	"math"
	"math/rand/v2"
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
	// run tells this run of the partition from others, and began is its start on the monotonic clock.
	run   uint32
	began time.Time
}

type sweepRange struct {
	family      string
	index, rest keys.Range
}

func newChores(w *journal.Writer, a *app.App) chores {
	return chores{
		queue: due.NewQueue(w, "chores"), nextSweep: -nanos.Never, snapshots: newSnapshotSweep(w, a),
		run: rand.Uint32() | 1, began: time.Now(),
	}
}

// sealChores has the open batch's remembered answers forgotten in time.
func (p *Partition) sealChores() {
	c := &p.chores
	if len(c.remembered) > 0 {
		c.queue.Add(nanos.Add(p.env.Now, p.RememberFor), forget(c.remembered))
	}
	if len(c.requests) > 0 {
		m := forget(c.requests)
		m.Attempt, m.Expires, m.Id = c.run, int64(time.Since(c.began)+requestMemory), uint64(requestMemory)
		c.queue.Add(nanos.Add(p.env.Now, requestMemory), m)
	}
	c.remembered, c.requests = nil, nil
}

// forget returns the message that deletes some rows. No row is in two lists, so the first tells this one from every other.
func forget(rows [][]byte) *storepb.Message {
	return &storepb.Message{Kind: storepb.Message_FORGET, To: &storepb.Stream{Id: string(rows[0])}, Keys: rows}
}

// early reports whether request IDs are due only because the clock has jumped. Their senders may still send them again,
// so they wait until their time has really passed, in the run that stored them or in this one.
func (c *chores) early(m *storepb.Message) bool {
	if m.Attempt == c.run {
		return time.Since(c.began) < time.Duration(m.Expires)
	}
	return m.Attempt != 0 && time.Since(c.began) < requestMemory
}

// doChores does a little of what is due, and returns when there is more.
func (p *Partition) doChores() int64 {
	c := &p.chores
	if m := c.queue.Pop(p.env.Now); m != nil && c.early(m) {
		m.Id = min(2*m.Id, math.MaxInt64/2) // The wait doubles, so that a test's clock gets past it in a few steps.
		c.queue.Add(nanos.Add(p.env.Now, time.Duration(m.Id)), m)
	} else if m != nil {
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
