package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/feed"
	"github.com/baton/baton/runtime/internal/partition"
	"github.com/baton/baton/runtime/internal/turn"
	"github.com/baton/baton/runtime/subscription"
)

const (
	// A batch ends at this many events or bytes.
	batchEvents = 1000
	batchBytes  = 1 << 20
	// quietFor is the least time before a batch that only moves the position, which a consumer may well store.
	quietFor = time.Second
	// retryAfter is the pause after ErrUnavailable.
	retryAfter = 100 * time.Millisecond
)

// Batch is the events that a subscription has next. Those of one stream come in order.
type Batch struct {
	// Events is empty in a batch that only moves the position past what the filter leaves out, or that first says CaughtUp.
	Events []Delivery
	// Position is after all of them.
	Position subscription.Position
	// CaughtUp is set once the subscription has had every event that was committed before it began.
	CaughtUp bool
}

// Delivery is an event, in its newest form, as a subscription has it.
type Delivery struct {
	journal.Record
	// Previous is explained by subscription.Link.
	Previous journal.Seq
	// After is the position after this event, for a consumer that stops within a batch.
	After subscription.Position
}

// Link returns the event's place in its stream, for subscription.Seen.
func (d Delivery) Link() subscription.Link {
	return subscription.Link{Previous: uint64(d.Previous), Seq: uint64(d.Seq)}
}

// Subscribe yields the events after a position, and then each new one once it is durable. It goes on through
// failovers, and ends only with an error: the context's, ErrClosed, or one that says why the position is refused.
//
// It reads only when the loop asks for more, so a loop that is slow holds one batch and nothing else.
func (n *Node) Subscribe(ctx context.Context, o subscription.Options) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		f, err := n.follow(ctx, o)
		for err == nil {
			var b Batch
			if b, err = f.next(ctx); err == nil && !yield(b, nil) {
				return
			}
		}
		yield(Batch{}, err)
	}
}

// follower is one run of a subscription.
type follower struct {
	n      *Node
	cursor feed.Cursor
	filter *storepb.FeedFilter
	limit  int
	// ends is how far each feed is known to go, and goal how far it went at the start.
	ends, goal []uint64
	// told is what the last batch said, without its events, and toldAt when.
	told   Batch
	toldAt time.Time
}

func (n *Node) follow(ctx context.Context, o subscription.Options) (f *follower, err error) {
	if o.Limit < 0 || o.Limit > batchEvents {
		return nil, fault.Invalid.Errorf("a batch has 1 to %d events, not %d", batchEvents, o.Limit)
	}
	f = &follower{n: n, limit: cmp.Or(o.Limit, batchEvents), toldAt: time.Now()}
	err = whileUnavailable(ctx, func() (err error) {
		if f.cursor, f.filter, err = n.startOf(ctx, o); err == nil {
			f.goal, err = n.feedEnds(ctx, f.cursor, o.After == subscription.Now)
		}
		return err
	})
	f.ends, f.told.Position = slices.Clone(f.goal), f.cursor.Position()
	return f, err
}

// whileUnavailable tries again for as long as a partition has no owner, or an upcast cannot get at a key.
func whileUnavailable(ctx context.Context, try func() error) error {
	for {
		if err := try(); !errors.Is(err, fault.Unavailable) {
			return err
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *follower) reached(ends []uint64) bool {
	for p, end := range ends {
		if f.cursor.Places[p].GetPosition() < end {
			return false
		}
	}
	return true
}

func (f *follower) next(ctx context.Context) (Batch, error) {
	for {
		events, err := f.read(ctx)
		if err != nil {
			return Batch{}, err
		}
		b := Batch{Position: f.cursor.Position(), CaughtUp: f.reached(f.goal)}
		moved := b.Position != f.told.Position
		if len(events) > 0 || b.CaughtUp != f.told.CaughtUp || moved && time.Since(f.toldAt) >= quietFor {
			f.told, f.toldAt, b.Events = b, time.Now(), events
			return b, nil
		}
		if err := f.await(ctx, moved); err != nil {
			return Batch{}, err
		}
	}
}

// await returns when there is more to read or, if the position has moved, when it is time to say so.
func (f *follower) await(ctx context.Context, moved bool) error {
	if !f.reached(f.ends) {
		return nil
	} else if !moved {
		return f.n.engine.AwaitFeed(ctx, f.ends)
	}
	quiet, cancel := context.WithDeadline(ctx, f.toldAt.Add(quietFor))
	defer cancel()
	if err := f.n.engine.AwaitFeed(quiet, f.ends); quiet.Err() == nil {
		return err
	}
	return ctx.Err()
}

// read takes a page from each partition that has more, and moves the cursor past the events that it returns.
func (f *follower) read(ctx context.Context) (events []Delivery, err error) {
	f.n.engine.RaiseFeedEnds(f.ends)
	reads, behind := make([]*storepb.FeedRead, len(f.ends)), 0
	for p, place := range f.cursor.Places {
		if place.GetPosition() < f.ends[p] {
			reads[p], behind = &storepb.FeedRead{After: place, Filter: f.filter}, behind+1
		}
	}
	if behind == 0 {
		return nil, ctx.Err()
	}
	for _, read := range reads {
		if read != nil {
			read.Events, read.Bytes = uint32(max(f.limit/behind, 1)), uint32(batchBytes/behind)
		}
	}
	err = whileUnavailable(ctx, func() error {
		pages, err := f.n.engine.ReadFeeds(ctx, reads)
		if err == nil {
			events, err = f.merge(pages)
		}
		return err
	})
	return events, err
}

// merge takes the pages' events, the oldest first, so that a small batch starves no partition.
// An event that cannot be read fails the subscription only once all before it have been delivered.
func (f *follower) merge(pages []*storepb.FeedPage) (events []Delivery, _ error) {
	for p, bytes := oldest(pages), 0; p >= 0 && len(events) < f.limit && bytes < batchBytes; p = oldest(pages) {
		e := pages[p].Events[0]
		d, err := f.delivery(p, e)
		if err != nil && len(events) == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		f.cursor.Places[p], pages[p].Events = &storepb.FeedPlace{Position: e.Turn.Position, Mark: e.Mark}, pages[p].Events[1:]
		d.After = f.cursor.Position()
		events, bytes = append(events, d), bytes+e.SizeVT()
	}
	for p, page := range pages {
		if f.ends[p] = max(f.ends[p], page.GetEnd()); page != nil && len(page.Events) == 0 {
			f.cursor.Places[p] = page.Reached
		}
	}
	return events, nil
}

// oldest returns the page whose first event is the oldest, or -1 if none has one.
func oldest(pages []*storepb.FeedPage) int {
	found := -1
	for p, page := range pages {
		if len(page.GetEvents()) > 0 && (found < 0 || page.Events[0].Turn.Time < pages[found].Events[0].Turn.Time) {
			found = p
		}
	}
	return found
}

func (f *follower) delivery(p int, e *storepb.FeedPage_Event) (d Delivery, err error) {
	d.Record = journal.Turn{Turn: e.Turn, Stream: turn.Stream(e.Stream), Partition: p, Last: journal.Seq(e.Seq)}.Record(0)
	d.StartsTurn, d.Previous = e.StartsTurn, journal.Seq(e.Previous)
	if d.Encoded, err = f.n.Context().Upcast(d.Encoded); err != nil {
		return d, fmt.Errorf("the event %s cannot be read: %w", d.ID, err)
	}
	return d, nil
}

// Leads reports whether this node owns the first partition, as an embedded node always does. It picks the node
// on which to run a subscription that needs only one. Around a failover, two nodes or none may say so.
func (n *Node) Leads() bool {
	return slices.ContainsFunc(n.engine.Fabric.Local(), func(p *partition.Partition) bool { return p.Number() == keys.Home })
}
