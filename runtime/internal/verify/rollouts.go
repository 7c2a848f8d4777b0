package verify

import (
	"maps"
	"slices"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/instance"
)

// rollouts checks the partition's progress in each rollout against the offers that it has made.
func (c *checker) rollouts() {
	if c.p == keys.Home {
		for range rows[storepb.Document](c, keys.Documents()) { // Decoding them is the check.
		}
	}
	ids := map[string]bool{}
	for _, all := range []keys.Range{table(c.p.Progress("")), table(c.p.Offers("").Lo)} {
		for key := range c.scan(all) {
			ids[all.Rest(key).Text()] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if load[storepb.Document](c.all[keys.Home], keys.Document(id)).GetRollout() == nil {
			c.fault(Rollouts, "rollout %q has progress or offers, but is not on record", id)
		}
		c.progress(id)
	}
}

func (c *checker) progress(id string) {
	offers := map[storepb.Offer_Result]int64{}
	for _, offer := range rows[storepb.Offer](c, c.p.Offers(id)) {
		offers[offer.Result]++
	}
	moved, stayed, securing := offers[storepb.Offer_MOVED], offers[storepb.Offer_STAYED], offers[storepb.Offer_SECURING]
	if p := load[storepb.Progress](c, c.p.Progress(id)); p.GetMoved() != moved || p.GetStayed() != stayed || p.GetSecuring() != securing {
		c.fault(Rollouts, "rollout %q is counted as %d moved, %d stayed and %d under way, but its offers give %d, %d and %d",
			id, p.GetMoved(), p.GetStayed(), p.GetSecuring(), moved, stayed, securing)
	}
}

// securing checks that a rollout knows of a handoff that waits for its keys, and so is not done before it.
func (c *checker) securing(s instance.Stored) {
	if h := s.Head.Takeover.GetSecuring(); h != nil && load[storepb.Offer](c, c.p.Offer(h.Rollout, s.Stream.ID)).GetResult() != storepb.Offer_SECURING {
		c.fault(Rollouts, "the handoff of %q is under way, but rollout %q does not know of it", s.Stream, h.Rollout)
	}
}
