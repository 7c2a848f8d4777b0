// Package feed is what subscriptions are made of: pages of a partition's events, positions among all partitions,
// and the rows of named subscriptions.
package feed

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// pageTurns ends a page whose filter passes little, so that no view is open for long.
const pageTurns = 8192

// Page reads the events after a place.
func Page(node *turn.Node, v journal.View, read *storepb.FeedRead) (*storepb.FeedPage, error) {
	after, end := read.After.GetPosition(), journal.FeedEnd(v)
	if after > end {
		return nil, diverged(v)
	}
	page := &storepb.FeedPage{Reached: read.After, End: end}
	if read.Events == 0 {
		return page, locate(v, read.After, page)
	}
	r := reader{node: node, view: v, read: read, page: page, last: map[journal.Stream]journal.Seq{}}
	for _, name := range read.Filter.GetTypes() {
		r.types = append(r.types, node.App.Context.Latest(name))
	}
	turns := 0
	for position, t := range journal.FeedTurns(v, max(after, 1)-1) {
		mark := markOf(t)
		if turns++; turns == 1 && differ(mark, read.After.GetMark()) {
			return nil, diverged(v)
		} else if !r.take(t, mark) {
			break
		}
		if page.Reached = (&storepb.FeedPlace{Position: position, Mark: mark}); turns == pageTurns {
			break
		}
	}
	return page, nil
}

// locate checks a place, and gives the page the feed's end as what it has reached.
func locate(v journal.View, after *storepb.FeedPlace, page *storepb.FeedPage) error {
	if after.GetMark() != 0 && differ(markAt(v, after.Position), after.Mark) {
		return diverged(v)
	}
	page.Reached = &storepb.FeedPlace{Position: page.End, Mark: markAt(v, page.End)}
	return nil
}

func diverged(v journal.View) error {
	return fault.Conflict.Errorf("the position names a record that partition %d does not have, as when the store has been restored from an older backup: "+
		"build what was made from it again, from the start", v.Partition())
}

func differ(a, b uint32) bool { return a != 0 && b != 0 && a != b }

func markAt(v journal.View, position uint64) uint32 {
	for _, t := range journal.FeedTurns(v, max(position, 1)-1) {
		return markOf(t)
	}
	return 0
}

// markOf hashes what truncation and erasure leave as it is. It is zero for a turn that has been removed.
func markOf(t journal.Turn) uint32 {
	if t.Turn == nil {
		return 0
	}
	text := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 64), uint64(t.Time)), uint64(t.Last))
	return uint32(xxhash.Sum64(append(text, t.Stream.ID...))%0xffff) + 1
}

// reader fills one page.
type reader struct {
	node *turn.Node
	view journal.View
	read *storepb.FeedRead
	page *storepb.FeedPage
	// types is the newest forms of those in the filter.
	types []string
	// last is each stream's last event on the page.
	last  map[journal.Stream]journal.Seq
	bytes int
}

func (r *reader) passes(record *storepb.Record) bool {
	c, wanted := r.node.App.Context, func(name string) bool { return slices.Contains(r.types, name) }
	return record.Kind == storepb.Record_EVENT &&
		(len(r.types) == 0 || wanted(c.Latest(record.Type)) || slices.ContainsFunc(c.Downcasts(record.Type), wanted))
}

// take adds a turn's events, and reports whether the page had room for them all.
func (r *reader) take(t journal.Turn, mark uint32) bool {
	if streams := r.read.Filter.GetStreams(); len(streams) > 0 && !slices.Contains(streams, t.Stream.Name) {
		return true
	}
	for i, record := range t.GetRecords() {
		seq := t.First() + journal.Seq(i)
		position := t.Position - uint64(t.Last-seq)
		if position <= r.read.After.GetPosition() || !r.passes(record) {
			continue
		} else if len(r.page.Events) >= int(r.read.Events) || r.bytes >= int(r.read.Bytes) {
			return false
		}
		e := &storepb.FeedPage_Event{
			Stream: turn.Address(t.Stream), Seq: uint64(seq), Previous: uint64(r.previous(t, seq)), Turn: alone(t, i), StartsTurn: i == 0, Mark: mark,
		}
		r.page.Events, r.page.Reached = append(r.page.Events, e), &storepb.FeedPlace{Position: position, Mark: mark}
		r.last[t.Stream], r.bytes = seq, r.bytes+e.SizeVT()
	}
	return true
}

// alone returns a turn as if record i were its only one.
func alone(t journal.Turn, i int) *storepb.Turn {
	records := t.Records
	if len(records) == 1 {
		return t.Turn
	}
	t.Records = nil
	one := t.CloneVT()
	t.Records = records
	one.Records, one.Position = records[i:i+1], t.Position-uint64(len(records)-1-i)
	if t.Led && i > 0 {
		one.Causation = journal.MessageID(t.Stream, t.First())
	}
	return one
}

// previous finds the event before seq that passes the filter. The searches for a stream's events do not overlap,
// so together they read it once at most.
func (r *reader) previous(t journal.Turn, seq journal.Seq) journal.Seq {
	if last, found := r.last[t.Stream]; found {
		return last
	}
	if len(r.types) == 0 && t.Version == 0 && r.node.Catalog.Load().Family(t.Stream.Name) == nil {
		return seq - 1 // Only an instance has records that are not events.
	}
	before := seq - 1
	search := func(t journal.Turn) (found bool) {
		for ; before >= t.First(); before-- {
			if r.passes(t.Records[before-t.First()]) {
				return true
			}
		}
		return before == 0
	}
	if !search(t) {
		for earlier := range journal.Turns(r.view, t.Stream, before, journal.Descending) {
			if search(earlier) {
				break
			}
		}
	}
	return before
}
