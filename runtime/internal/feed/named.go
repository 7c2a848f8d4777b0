package feed

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// MaxNamed bounds a store's named subscriptions, each of which is listed and has its metrics.
const MaxNamed = 1000

// Load returns a named subscription from a view of the home partition.
func Load(v journal.View, name string) (*storepb.Subscription, error) {
	if s := journal.Load[storepb.Subscription](v, keys.Subscription(name)); s != nil {
		return s, nil
	}
	return nil, fault.NotFound.Errorf("there is no subscription %q: create it first", name)
}

// CheckGeneration refuses a position that a subscription has not handed out since its last reset.
func CheckGeneration(name string, s *storepb.Subscription, generation uint32) error {
	if generation != s.Generation {
		return fault.Conflict.Errorf("the position is not from the subscription %q, or that has been reset since: subscribe again, with no position", name)
	}
	return nil
}

// Change does a request in the home partition's open batch.
func Change(w *journal.Writer, now int64, c *storepb.SubscriptionChange) error {
	s, err := Load(w, c.Name)
	switch {
	case c.Kind == storepb.SubscriptionChange_DELETE:
		w.Delete(keys.Subscription(c.Name))
		return nil
	case c.Kind == storepb.SubscriptionChange_CREATE && s != nil:
		return checkSame(c.Name, s.Filter, c.To.Filter)
	case c.Kind == storepb.SubscriptionChange_CREATE:
		s, err = c.To.CloneVT(), checkRoom(w)
	case err != nil:
	case c.Kind == storepb.SubscriptionChange_ACKNOWLEDGE:
		err = acknowledge(c.Name, s, c.To)
	case s.Generation != c.To.Generation:
		s.Places, s.Generation = c.To.Places, c.To.Generation
	}
	if err == nil {
		s.Changed = now
		w.Put(keys.Subscription(c.Name), s)
	}
	return err
}

// acknowledge never moves a place back, so acknowledgements may cross or be repeated.
func acknowledge(name string, s, to *storepb.Subscription) error {
	if err := CheckGeneration(name, s, to.Generation); err != nil {
		return err
	}
	for p, place := range to.Places {
		if place.GetPosition() > s.Places[p].GetPosition() {
			s.Places[p] = place
		}
	}
	return nil
}

func checkSame(name string, have, want *storepb.FeedFilter) error {
	if !slices.Equal(have.GetTypes(), want.GetTypes()) || !slices.Equal(have.GetStreams(), want.GetStreams()) {
		return fault.Conflict.Errorf("the subscription %q exists with another filter (types %q, streams %q): delete it, or choose another name",
			name, have.GetTypes(), have.GetStreams())
	}
	return nil
}

func checkRoom(v journal.View) error {
	n := 0
	for range v.Scan(keys.Subscriptions(), journal.Ascending) {
		n++
	}
	if n >= MaxNamed {
		return fault.TooLarge.Errorf("a store has up to %d named subscriptions: delete one, or have the consumer keep its own position", MaxNamed)
	}
	return nil
}
