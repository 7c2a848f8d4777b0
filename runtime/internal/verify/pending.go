package verify

import (
	"strings"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/turn"
)

// The names of the due queues, which are part of the stored format.
const (
	timersQueue = "timers"
	callsQueue  = "call/"
)

// counters is the part of a head that counts its pending items.
type counters struct{ Spilled, OpenCalls, FiredCalls, AttemptsInFlight, Watchers uint64 }

func (n *counters) add(p *storepb.Pending) {
	switch {
	case p.Kind == storepb.Pending_CALL && !p.Stopped:
		n.OpenCalls++
	case p.Kind == storepb.Pending_FIRED_CALL:
		n.FiredCalls++
	case p.Kind == storepb.Pending_WATCHER:
		n.Watchers++
	}
	if p.InFlight {
		n.AttemptsInFlight++
	}
}

// pending checks a head's counters, and that something will wake each of its timers and calls.
func (c *checker) pending(s instance.Stored) {
	h := s.Head
	var found counters
	for _, p := range h.Pending {
		found.add(p)
		c.item(s, p)
	}
	if h.Spilled > 0 {
		first := c.p.Pendings(s.Stream, 0).Lo
		for _, p := range rows[storepb.Pending](c, keys.Under(first[:len(first)-1])) { // Those of every kind.
			found.Spilled++
			found.add(p)
			c.item(s, p)
		}
	}
	if counted := (counters{h.Spilled, h.OpenCalls, h.FiredCalls, h.AttemptsInFlight, h.Watchers}); counted != found {
		c.fault(Pending, "the head of %q counts %+v, but its pending items give %+v", s.Stream, counted, found)
	}
	if found.AttemptsInFlight > 0 && !c.has(c.p.Calling(s.Stream)) {
		c.fault(Pending, "instance %q has attempts in flight, but no mark from which a restart would make them again", s.Stream)
	}
	if t := h.Timetable; t != nil && t.Due != nanos.Never && !c.has(c.p.Due(timersQueue, t.Due, s.Stream, 0)) {
		c.fault(Pending, "schedule %q has no due row, so it would never run", s.Stream.ID)
	}
}

func (c *checker) item(s instance.Stored, p *storepb.Pending) {
	timer, call := p.Kind == storepb.Pending_TIMER, p.Kind == storepb.Pending_CALL || p.Kind == storepb.Pending_FIRED_CALL
	switch {
	case p.Id > s.Head.LastId:
		c.fault(Pending, "%q of %q has the number %d, which its head has not given out", p.Name, s.Stream, p.Id)
	case timer && p.Settled && !c.has(c.p.InboxRow(s.Stream, p.InboxRow)):
		c.fault(Pending, "timer %q of %q has fired, but is not in the inbox", p.Name, s.Stream)
	case timer && !p.Settled && !c.has(c.p.Due(timersQueue, p.Due, s.Stream, p.Id)):
		c.fault(Pending, "timer %q of %q has no due row, so it would never fire", p.Name, s.Stream)
	// An ask has a type, and waits for its receiver.
	case call && !p.Settled && !p.InFlight && p.Type == "" && !c.has(c.p.Due(callsQueue+p.Name, p.Due, s.Stream, p.Id)):
		c.fault(Pending, "call %q of %q has no due row, so it would never be tried again", p.Name, s.Stream)
	}
}

func (c *checker) inbox(s instance.Stored) {
	h := s.Head
	if h.Parking != nil && !c.has(c.p.InboxRow(s.Stream, h.Parking.InboxRow)) {
		c.fault(Inbox, "instance %q is parked, but the input that it stopped at is missing", s.Stream)
	}
	if h.InboxRows == 0 {
		return
	}
	var found uint64
	for key, m := range rows[storepb.Message](c, c.p.Inbox(s.Stream)) {
		found++
		if n := keys.LastNumber(key); n%turn.InboxBack > h.LastId {
			c.fault(Inbox, "an inbox row of %q has the number %d, which its head has not given out", s.Stream, n)
		} else if m.Expires != 0 && !c.has(c.p.Due(timersQueue, m.Expires, s.Stream, n)) {
			c.fault(Inbox, "held message %d of %q has no due row, so it would never be listed as unmatched", n, s.Stream)
		}
	}
	if found != h.InboxRows {
		c.fault(Inbox, "the head of %q counts %d inbox rows, but there are %d", s.Stream, h.InboxRows, found)
	}
}

// dueRows checks that each stands for something that is pending, at that time.
func (c *checker) dueRows() {
	all := c.p.Queues()
	for key, m := range rows[storepb.Message](c, all) {
		fields := all.Rest(key)
		queue, at, s := fields.Text(), fields.Time(), turn.Stream(m.To)
		if key != c.p.Due(queue, at, s, m.Id) || !c.awaited(m, s, at) {
			c.fault(Pending, "the queue %q has a due row (%s) for %q, which has nothing due then", queue, strings.ToLower(m.Kind.String()), s)
		}
	}
}

func (c *checker) awaited(m *storepb.Message, s journal.Stream, at int64) bool {
	kind := storepb.Pending_TIMER
	switch m.Kind {
	case storepb.Message_EXPIRE:
		return load[storepb.Message](c, c.p.InboxRow(s, m.Id)).GetExpires() == at
	case storepb.Message_TICK:
		return c.head(s).GetTimetable().GetDue() == at
	case storepb.Message_ATTEMPT:
		if kind = storepb.Pending_CALL; m.Record.GetKind() == storepb.Record_CALL_FIRED {
			kind = storepb.Pending_FIRED_CALL
		}
	case storepb.Message_TIMER:
	default: // Housekeeping, which no stream knows of.
		return true
	}
	p := c.find(s, kind, m.Record.GetName(), m.Record.GetTag())
	return p != nil && p.Id == m.Id && p.Due == at && !p.Settled && !p.InFlight
}

func (c *checker) find(s journal.Stream, kind storepb.Pending_Kind, name, tag string) *storepb.Pending {
	for _, p := range c.head(s).GetPending() {
		if p.Kind == kind && p.Name == name && p.Tag == tag {
			return p
		}
	}
	return load[storepb.Pending](c, c.p.Pending(s, uint8(kind), name, tag))
}
