package transfer

import (
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// repairs is what repairs have done to one stream.
type repairs struct {
	// invalidated is set if its events live on in other streams.
	invalidated bool
	// amendments has the event that replaces the one at a sequence, or nil if that is cancelled.
	amendments map[journal.Seq]*storepb.Record
}

// repairMarks finds the repairs of streams that come in the order of their keys. Most have none, and cost no read.
type repairMarks struct {
	view                 journal.View
	invalidated, amended lookAhead
}

func newRepairMarks(v journal.View) *repairMarks { return &repairMarks{view: v} }

func (m *repairMarks) of(s journal.Stream) repairs {
	p := m.view.Partition()
	r := repairs{invalidated: m.invalidated.has(m.view, p.AllInvalidated(), p.Invalidated(s))}
	if m.amended.has(m.view, p.AllAmendments(), p.Amendments(s).Lo) {
		r.amendments = map[journal.Seq]*storepb.Record{}
		for key, a := range journal.Rows[storepb.Amendment](m.view, p.Amendments(s), journal.Ascending) {
			r.amendments[journal.Seq(keys.LastNumber(key))] = a.Event
		}
	}
	return r
}

// rewrites reports whether the copy changes the history, and so cannot take in a repair's changes to it.
func (b *builder) rewrites() bool { return b.scope != nil || b.books != nil }

func checkNoRepair(home journal.View) error {
	for range home.Scan(keys.OpenRepairs(), journal.Ascending) {
		return fault.Conflict.Errorf("a repair is under way: make the copy when that is done")
	}
	return nil
}

// takeRepair puts a row of the table of repairs with the stream that it is about, or in the home partition.
func (b *builder) takeRepair(r row) {
	p, w := keys.Partition(r.key[0]), b.parts[keys.Home]
	if strings.HasPrefix(r.key, p.Losses().Lo) {
		return
	}
	for _, prefix := range []string{p.Work(keys.Work{})[:3], p.AllStaged().Lo} {
		if strings.HasPrefix(r.key, prefix) {
			w = b.of(keys.Range{Lo: prefix}.Rest(r.key).Work().Stream.ID)
		}
	}
	r.write(w, in(w, r.key))
}

// lookAhead knows the first key of a table after the prefix that it was last asked about.
type lookAhead struct{ next string }

func (l *lookAhead) has(v journal.View, all keys.Range, prefix string) bool {
	if l.next < prefix {
		l.next = all.Hi
		for key := range v.Scan(all.From(prefix), journal.Ascending) {
			l.next = key
			break
		}
	}
	return l.next < keys.Under(prefix).Hi
}
