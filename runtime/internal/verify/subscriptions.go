package verify

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// Subscriptions is the check that each named subscription has a place in every partition's feed.
const Subscriptions = "subscriptions"

func (c *checker) subscriptions() {
	if c.p != keys.Home {
		return
	}
	for key, s := range rows[storepb.Subscription](c, keys.Subscriptions()) {
		if name := key[len(keys.Subscriptions().Lo):]; len(s.Places) != len(c.all) {
			c.fault(Subscriptions, "the subscription %q has a place in %d of the %d partitions", name, len(s.Places), len(c.all))
		}
	}
}
