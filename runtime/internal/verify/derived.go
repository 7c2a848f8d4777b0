package verify

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// snapshots checks that each is of a sequence that its stream has reached.
func (c *checker) snapshots() {
	all := c.p.AllSnapshots()
	for key := range rows[storepb.Snapshot](c, all) {
		s, seq, reached := all.Rest(key).Stream(), keys.LastNumber(key), false
		for range c.scan(c.p.Turns(s).From(c.p.Turn(s, seq))) {
			reached = true
			break
		}
		if !reached {
			c.fault(Snapshots, "stream %q has a snapshot at sequence %d, which it has not reached", s, seq)
		}
	}
}

// projections checks that no cursor is ahead of the feed, and that each row is where its key and a cursor say.
func (c *checker) projections() {
	end, cursors := journal.FeedEnd(c), map[uint64]bool{}
	for key, cursor := range rows[storepb.Cursor](c, c.p.Cursors()) {
		if cursors[keys.LastNumber(key)] = true; cursor.Position > end {
			c.fault(Projections, "a cursor is at position %d, and the feed ends at %d", cursor.Position, end)
		}
	}
	all := table(c.p.Row(0, ""))
	for key := range rows[storepb.ProjectedRow](c, all) {
		generation := all.Rest(key).Number()
		row := key[min(len(key), len(c.p.Row(generation, ""))):]
		if !cursors[generation] || keys.PartitionOf(row, len(c.all)) != c.p {
			c.fault(Projections, "the row %q of generation %d has no cursor here, or belongs in another partition", row, generation)
		}
	}
}
