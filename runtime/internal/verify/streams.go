package verify

import (
	"cmp"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/instance"
)

// heads checks each stream, and that the rows which its head implies are there.
func (c *checker) heads() {
	all := c.p.AllHeads()
	for key, head := range rows[storepb.Head](c, all) {
		s := instance.Stored{View: c.View, Stream: all.Rest(key).Stream(), Head: head}
		c.report.Streams++
		if home := keys.PartitionOf(s.Stream.ID, len(c.all)); home != c.p {
			c.fault(Heads, "stream %q belongs in partition %d", s.Stream, home)
		}
		switch last := c.sequence(s); {
		case last != head.Seq && (head.Seq != 0 || head.Version != 0 && last != 0):
			c.fault(Heads, "the head of %q is at sequence %d, but its records end at %d", s.Stream, head.Seq, last)
		case last == 0 && head.SizeVT() == 0:
			c.fault(Heads, "stream %q has a head but no records", s.Stream)
		}
		c.filing(s)
		c.pending(s)
		c.inbox(s)
		c.securing(s)
		c.hold(s)
	}
}

// sequence checks that a stream counts 1, 2, 3 from its base, and returns where it ends.
func (c *checker) sequence(s instance.Stored) uint64 {
	before := journal.Turn{Last: journal.Seq(s.Head.Base)}
	for key, stored := range rows[storepb.Turn](c, c.p.Turns(s.Stream)) {
		t := journal.Turn{Turn: stored, Stream: s.Stream, Last: journal.Seq(keys.LastNumber(key))}
		c.turns++
		c.report.Records += int64(len(t.Records))
		switch {
		case len(t.Records) == 0:
			c.fault(Sequences, "stream %q has a turn with no records at sequence %d", s.Stream, t.Last)
		case t.First() != before.Last+1:
			c.fault(Sequences, "stream %q goes from sequence %d to %d", s.Stream, before.Last, t.First())
		case t.Position <= before.GetPosition():
			c.fault(Feed, "sequence %d of %q is not after its predecessor in the feed", t.Last, s.Stream)
		case before.Turn != nil || s.Head.Base == 0:
			c.marked(t, before.GetCorrelation())
		}
		before = t
	}
	return uint64(before.Last)
}

// marked checks that a turn which takes up a correlation can be found by it.
func (c *checker) marked(t journal.Turn, before string) {
	if t.Correlation != before && t.Correlation != journal.MessageID(t.Stream, t.First()) && !c.has(c.p.Correlated(t.Correlation, t.Stream, uint64(t.First()))) {
		c.fault(Indexes, "sequence %d of %q is missing from the index of correlations", t.First(), t.Stream)
	}
}

func (c *checker) correlations() {
	marks := table(c.p.Correlations("").Lo)
	for key := range c.scan(marks) {
		fields := marks.Rest(key)
		id, s, first := fields.Text(), fields.Stream(), fields.Number()
		found := false
		for key, t := range rows[storepb.Turn](c, c.p.Turns(s).From(c.p.Turn(s, first))) {
			found = t.Correlation == id && keys.LastNumber(key)+1 == first+uint64(len(t.Records))
			break
		}
		if !found {
			c.fault(Indexes, "the index of correlations lists sequence %d of %q under %q, which no turn there has", first, s, id)
		}
	}
}

// orphans looks for rows that their stream's head does not know of.
func (c *checker) orphans() {
	for _, owned := range []struct {
		check, what string
		rows        keys.Range
		known       func(*storepb.Head) bool
	}{
		{Heads, "records", c.p.Turns(journal.Stream{}), func(h *storepb.Head) bool { return h != nil }},
		{Pending, "pending rows", c.p.Pendings(journal.Stream{}, 0), func(h *storepb.Head) bool { return h.GetSpilled() > 0 }},
		{Pending, "a mark of attempts in flight", c.p.AllCalling(), func(h *storepb.Head) bool { return h.GetAttemptsInFlight() > 0 }},
		{Inbox, "inbox rows", c.p.Inbox(journal.Stream{}), func(h *storepb.Head) bool { return h.GetInboxRows() > 0 }},
	} {
		all, before := table(owned.rows.Lo), journal.Stream{}
		for key := range c.scan(all) {
			if s := all.Rest(key).Stream(); s != before {
				if before = s; !owned.known(c.head(s)) {
					c.fault(owned.check, "stream %q has %s that no head accounts for", s, owned.what)
				}
			}
		}
	}
}

// feed checks that the feed counts 1, 2, 3, and lists each turn once, at the turn's own position.
func (c *checker) feed() {
	var end uint64
	var listed int64
	for key, feed := range rows[storepb.Feed](c, c.p.Feeds()) {
		position := keys.LastNumber(key)
		for _, e := range feed.Entries {
			position -= uint64(e.Records)
		}
		if position != end {
			c.fault(Feed, "the feed goes from position %d to %d", end, position+1)
		}
		var s journal.Stream
		for _, e := range feed.Entries {
			s, position = journal.Stream{Name: cmp.Or(e.Name, s.Name), ID: cmp.Or(e.Id, s.ID)}, position+uint64(e.Records)
			switch t := load[storepb.Turn](c, c.p.Turn(s, e.Seq)); {
			case t == nil && e.Seq <= c.head(s).GetBase(): // Retention or truncation has removed it.
			case t == nil:
				c.fault(Feed, "position %d names sequence %d of %q, which is missing", position, e.Seq, s)
			case t.Position != position || len(t.Records) != int(e.Records) && e.Seq-uint64(len(t.Records)) != c.head(s).GetBase():
				c.fault(Feed, "position %d names sequence %d of %q, which says that it is at position %d", position, e.Seq, s, t.Position)
			default:
				listed++
			}
		}
		end = position
	}
	if listed < c.turns {
		c.fault(Feed, "the feed lists %d of the %d turns", listed, c.turns)
	}
}
