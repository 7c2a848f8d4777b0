package verify

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// hold checks that a stream which a repair holds will be let go, and that an invalidated one is marked for rebuilds.
func (c *checker) hold(s instance.Stored) {
	h := s.Head.Hold
	if h == nil {
		return
	}
	change := turn.Stream(h.Change)
	switch work := load[storepb.Work](c, c.p.Work(keys.Work{Repair: h.Repair, Change: change, Stream: s.Stream})); {
	case h.Repair == 0 && h.Locked:
		c.fault(Repairs, "stream %q is locked, and no repair holds it", s.Stream)
	case h.Repair == 0:
	case work == nil || work.Phase == storepb.Work_RELEASED || !c.unfinished(h.Repair, change):
		c.fault(Repairs, "stream %q is held by %s, which will never let go of it", s.Stream, mend.Name(h.Repair))
	}
	if h.Invalidated && !c.has(c.p.Invalidated(s.Stream)) {
		c.fault(Repairs, "stream %q is invalidated, but a rebuild would fold it", s.Stream)
	}
	if h.Due != 0 && !c.has(c.p.Due(timersQueue, h.Due, s.Stream, 0)) {
		c.fault(Pending, "entity %q has no due row, so it would never expire", s.Stream)
	}
}

func (c *checker) unfinished(repair uint64, first keys.Stream) bool {
	home := c.all[keys.Home]
	_, open := home.Get(keys.OpenRepair(repair))
	change := load[storepb.Change](home, keys.Change(repair, first))
	return open && change != nil && !mend.Finished(change)
}

// repairs checks that the rows which repairs leave belong to a stream or to a change.
func (c *checker) repairs() {
	for key := range c.scan(c.p.AllInvalidated()) {
		if s := c.p.AllInvalidated().Rest(key).Stream(); !c.head(s).GetHold().GetInvalidated() {
			c.fault(Repairs, "a rebuild would pass over %q, which is not invalidated", s)
		}
	}
	for key := range rows[storepb.Amendment](c, c.p.AllAmendments()) {
		fields := c.p.AllAmendments().Rest(key)
		s, seq := fields.Stream(), fields.Number()
		if head := c.head(s); seq == 0 && head.GetHold().GetRepair() == 0 {
			c.fault(Repairs, "stream %q has two histories, and no repair holds it", s)
		} else if seq > 0 && (head == nil || seq <= head.Base) {
			c.fault(Repairs, "event %d of %q has a correction, but is not stored", seq, s)
		}
	}
	for key := range rows[storepb.Turn](c, c.p.AllStaged()) {
		if w := c.p.AllStaged().Rest(key).Work(); c.head(w.Stream).GetHold().GetRepair() != w.Repair {
			c.fault(Repairs, "%s has staged copies for %q, which it does not hold", mend.Name(w.Repair), w.Stream)
		}
	}
	if c.p == keys.Home {
		for _, r := range rows[storepb.Repair](c, keys.Repairs()) {
			c.changes(r)
		}
	}
}

func (c *checker) changes(r *storepb.Repair) {
	phases, all := map[storepb.Change_Phase]uint64{}, uint64(0)
	for _, change := range rows[storepb.Change](c, keys.Changes(r.Number)) {
		phases[change.Phase]++
		all++
	}
	if made, refused := phases[storepb.Change_MADE], phases[storepb.Change_REFUSED]; all != r.Changes || made != r.Made || refused != r.Refused {
		c.fault(Repairs, "%s counts %d changes, %d made and %d refused, but has %d, %d and %d", mend.Name(r.Number), r.Changes, r.Made, r.Refused, all, made, refused)
	}
	if running := r.Status == storepb.Repair_CHANGING || r.Status == storepb.Repair_REBUILDING; running != c.has(keys.OpenRepair(r.Number)) {
		c.fault(Repairs, "%s is %s, which the list of open repairs does not agree with", mend.Name(r.Number), r.Status)
	}
}
