package runtime

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/feed"
	"github.com/baton/baton/runtime/subscription"
)

// Subscription is a named subscription, whose position the store keeps.
type Subscription struct {
	Name string
	subscription.Filter
	// Position is what has been acknowledged.
	Position subscription.Position
	// Lag counts the records after it, whether or not they pass the filter.
	Lag uint64
	// Changed is when it was last created, acknowledged or reset.
	Changed time.Time
}

// CreateSubscription stores a named subscription. If it exists with the same filter, it stays where it is,
// so a consumer can call this at every start. With another filter it returns ErrConflict.
func (n *Node) CreateSubscription(ctx context.Context, name string, filter subscription.Filter, after subscription.Position) error {
	if err := n.checkFilter(filter); err != nil {
		return err
	}
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return n.placeSubscription(ctx, storepb.SubscriptionChange_CREATE, name, &storepb.FeedFilter{Types: set(filter.Types), Streams: set(filter.Streams)}, after)
}

// ResetSubscription moves a named subscription to any position. The positions that it has handed out get ErrConflict
// from then on, so a consumer that is still running cannot undo the reset.
func (n *Node) ResetSubscription(ctx context.Context, name string, after subscription.Position) error {
	return n.placeSubscription(ctx, storepb.SubscriptionChange_RESET, name, nil, after)
}

func (n *Node) placeSubscription(ctx context.Context, kind storepb.SubscriptionChange_Kind, name string, filter *storepb.FeedFilter, after subscription.Position) error {
	cursor, err := n.cursorAt(after)
	if err == nil {
		_, err = n.feedEnds(ctx, cursor, after == subscription.Now)
	}
	if err != nil {
		return err
	}
	return n.changeSubscription(ctx, kind, name, &storepb.Subscription{Filter: filter, Places: cursor.Places, Generation: rand.Uint32N(math.MaxUint32) + 1})
}

// Acknowledge durably stores that a named subscription's consumer has handled all up to a position, which must
// have come from that subscription. It never moves back.
func (n *Node) Acknowledge(ctx context.Context, name string, position subscription.Position) error {
	if position == subscription.Start || position == subscription.Now {
		return fault.Invalid.Errorf("an acknowledgement needs the position of a batch or an event: to go to the start or the end, reset the subscription")
	}
	cursor, err := feed.Parse(n.engine.Store, position)
	if err != nil {
		return err
	}
	return n.changeSubscription(ctx, storepb.SubscriptionChange_ACKNOWLEDGE, name, &storepb.Subscription{Places: cursor.Places, Generation: cursor.Generation})
}

// DeleteSubscription forgets a named subscription. It deletes no event.
func (n *Node) DeleteSubscription(ctx context.Context, name string) error {
	if _, err := n.loadSubscription(ctx, name); err != nil {
		return err
	}
	return n.changeSubscription(ctx, storepb.SubscriptionChange_DELETE, name, nil)
}

func (n *Node) checkSubscriptionName(name string) error {
	return n.engine.App.CheckID("subscription's name", name)
}

func (n *Node) changeSubscription(ctx context.Context, kind storepb.SubscriptionChange_Kind, name string, to *storepb.Subscription) error {
	if err := n.checkSubscriptionName(name); err != nil {
		return err
	}
	_, err := n.engine.Do(ctx, keys.Home, &storepb.Request{Subscription: &storepb.SubscriptionChange{Kind: kind, Name: name, To: to}})
	return err
}

func (n *Node) loadSubscription(ctx context.Context, name string) (s *storepb.Subscription, err error) {
	if err := n.checkSubscriptionName(name); err != nil {
		return nil, err
	}
	err = n.engine.Read(ctx, keys.Home, func(v journal.View) (err error) {
		s, err = feed.Load(v, name)
		return err
	})
	return s, err
}

// Subscription returns a named subscription.
func (n *Node) Subscription(ctx context.Context, name string) (Subscription, error) {
	s, err := n.loadSubscription(ctx, name)
	if err != nil {
		return Subscription{}, err
	}
	ends, err := n.feedEnds(ctx, feed.Start(n.engine.Store), false)
	return n.describeSubscription(name, s, ends), err
}

// Subscriptions returns the named subscriptions, sorted by name.
func (n *Node) Subscriptions(ctx context.Context) (all []Subscription, err error) {
	var names []string
	var rows []*storepb.Subscription
	err = n.engine.Read(ctx, keys.Home, func(v journal.View) error {
		for key, s := range journal.Rows[storepb.Subscription](v, keys.Subscriptions(), journal.Ascending) {
			names, rows = append(names, key[len(keys.Subscriptions().Lo):]), append(rows, s)
		}
		return nil
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	ends, err := n.feedEnds(ctx, feed.Start(n.engine.Store), false)
	if err != nil {
		return nil, err
	}
	for i, s := range rows {
		all = append(all, n.describeSubscription(names[i], s, ends))
	}
	return all, nil
}

func (n *Node) describeSubscription(name string, s *storepb.Subscription, ends []uint64) Subscription {
	out := Subscription{Name: name, Filter: filterOf(s), Position: n.cursorOf(s).Position(), Changed: nanos.Time(s.Changed)}
	for p, end := range ends {
		out.Lag += end - min(end, s.Places[p].GetPosition())
	}
	return out
}

func filterOf(s *storepb.Subscription) subscription.Filter {
	return subscription.Filter{Types: s.Filter.GetTypes(), Streams: s.Filter.GetStreams()}
}

func (n *Node) cursorOf(s *storepb.Subscription) feed.Cursor {
	cursor := feed.Start(n.engine.Store)
	cursor.Generation, cursor.Places = s.Generation, s.Places
	return cursor
}

// cursorAt leaves Now at the start, for feedEnds to move.
func (n *Node) cursorAt(position subscription.Position) (feed.Cursor, error) {
	if position == subscription.Now {
		position = subscription.Start
	}
	return feed.Parse(n.engine.Store, position)
}

// feedEnds checks that the store has a cursor's places, and returns where each feed ends. It may move the cursor there.
func (n *Node) feedEnds(ctx context.Context, cursor feed.Cursor, move bool) (ends []uint64, _ error) {
	reads := make([]*storepb.FeedRead, len(cursor.Places))
	for p, place := range cursor.Places {
		reads[p] = &storepb.FeedRead{After: place}
	}
	pages, err := n.engine.ReadFeeds(ctx, reads)
	for p, page := range pages {
		if ends = append(ends, page.End); move {
			cursor.Places[p] = page.Reached
		}
	}
	return ends, err
}

// startOf returns where a subscription begins, and its filter in the names that may be stored.
func (n *Node) startOf(ctx context.Context, o subscription.Options) (feed.Cursor, *storepb.FeedFilter, error) {
	cursor, err := n.cursorAt(o.After)
	switch err = cmp.Or(err, n.checkFilter(o.Filter)); {
	case err != nil:
		return cursor, nil, err
	case o.Name == "":
		cursor.Generation = 0 // With another filter, its positions must not be acknowledged.
		return cursor, n.storedNames(o.Filter), nil
	case len(o.Types)+len(o.Streams) > 0 || o.After == subscription.Now:
		return cursor, nil, fault.Invalid.Errorf("a named subscription has its own filter and start: give those when you create it")
	}
	s, err := n.loadSubscription(ctx, o.Name)
	if err != nil {
		return cursor, nil, err
	} else if o.After == subscription.Start {
		cursor = n.cursorOf(s)
	}
	return cursor, n.storedNames(filterOf(s)), feed.CheckGeneration(o.Name, s, cursor.Generation)
}

func (n *Node) checkFilter(f subscription.Filter) (err error) {
	if max(len(f.Types), len(f.Streams)) > subscription.MaxFilter {
		return fault.TooLarge.Errorf("a filter names up to %d types, and as many streams", subscription.MaxFilter)
	}
	for _, name := range f.Types {
		err = cmp.Or(err, messages.CheckName(name), n.engine.App.CheckEvent(name))
	}
	for _, name := range f.Streams {
		err = cmp.Or(err, n.engine.App.CheckID("stream's name", name))
	}
	return err
}

// storedNames adds the older forms of a filter's types, since a partition's owner may have a build that lacks an upcast.
func (n *Node) storedNames(f subscription.Filter) *storepb.FeedFilter {
	stored, latest := &storepb.FeedFilter{}, n.Context().Latest
	for _, name := range f.Types {
		stored.Types = append(stored.Types, latest(name))
	}
	for _, d := range n.app {
		if c, ok := d.(*messages.Conversion); ok && slices.Contains(stored.Types, latest(c.From.Name)) {
			stored.Types = append(stored.Types, c.From.Name)
		}
	}
	for _, name := range f.Streams {
		stored.Streams = append(stored.Streams, n.resolve(journal.Stream{Name: name}).Name)
	}
	return stored
}
