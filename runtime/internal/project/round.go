package project

import (
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// A round ends with the turn that brings it to this many turns or bytes, so that writers soon get theirs.
const (
	roundTurns = 1024
	roundBytes = 512 << 10
)

// round is the events between two cursors, by the partitions of their rows.
type round struct {
	env      *turn.Env
	pass     uint32
	byTarget [][]*storepb.Projecting_Event
	cursor   *storepb.Cursor
	// last is set if the round reaches the end of the feed.
	last                 bool
	turns, events, bytes int
	// targets is those of the event in hand.
	targets []keys.Partition

	// err is why the round ends within a turn. Its cursor is then before that turn.
	err      error
	stoppage *storepb.Stoppage

	unanswered int
	// incomplete is set if some target has not folded all its events.
	incomplete bool
}

func (f *feeder) gather() *round {
	r := &round{env: f.Env, pass: f.fed.Pass, byTarget: make([][]*storepb.Projecting_Event, f.Env.Partitions), cursor: f.cursor.CloneVT()}
	if len(r.cursor.Scan) > 0 {
		f.scan(r)
	} else {
		f.tail(r)
	}
	return r
}

func (r *round) full() bool { return r.turns >= roundTurns || r.bytes >= roundBytes }

// scan takes the turns that were there when the generation began. Later ones come through the feed.
func (f *feeder) scan(r *round) {
	w, c := f.Env.W, r.cursor
	rest := w.Partition().AllTurns().From(string(c.Scan))
	c.Scan = nil
	for key, t := range journal.History(w, rest) {
		if r.turns++; r.full() && key > rest.Lo || t.Position <= c.Position && !f.take(r, t, 0) {
			c.Scan = []byte(key)
			return
		}
		if t.Position <= c.Position {
			c.Scanned += uint64(len(t.Records))
		}
	}
}

func (f *feeder) tail(r *round) {
	w, c := f.Env.W, r.cursor
	turns := journal.FeedTurns(w, c.Position)
	if c.Position >= f.recent.after {
		turns = f.recent.since(c.Position, w.Position())
	}
	for position, t := range turns {
		if !t.GetCopied() && !f.take(r, t, position) {
			return
		}
		if c.Position, r.turns = position, r.turns+1; r.full() {
			break
		}
	}
	r.last = c.Position == w.Position()
}

// take adds a turn's events to the round, and reports whether none failed. position is zero in a scan.
func (f *feeder) take(r *round, t journal.Turn, position uint64) bool {
	codec := f.Env.App.Context
	for i, record := range t.GetRecords() {
		seq := t.First() + journal.Seq(i)
		if record.Kind != storepb.Record_EVENT || f.def.Rules[codec.Latest(record.Type)] == nil || f.skipped(t.Stream, seq) {
			continue
		}
		e := &storepb.Projecting_Event{
			Name: t.Stream.Name, Id: t.Stream.ID, Seq: uint64(seq), Time: t.Time, Type: record.Type, Codec: record.Codec, Data: record.Data,
		}
		if position > 0 {
			e.Position = position - uint64(t.Last-seq)
		}
		r.targets = r.targets[:0]
		if r.err = f.apply(f.def, e, r); r.err != nil {
			r.stoppage = f.stoppage(e, r.err)
			return false
		}
		for _, to := range r.targets {
			if events := r.byTarget[to]; len(events) == 0 || events[len(events)-1] != e {
				r.byTarget[to], r.events, r.bytes = append(events, e), r.events+1, r.bytes+len(e.Data)+64
			}
		}
	}
	return true
}

// Row implements machine.Rows. It only notes where the row is.
func (r *round) Row(key string) (any, error) { return nil, r.Remove(key) }

// Remove implements machine.Rows.
func (r *round) Remove(key string) error {
	r.targets = append(r.targets, keys.PartitionOf(key, len(r.byTarget)))
	return r.env.App.CheckID("row's key", key)
}

func standing(e *storepb.Projecting_Event) machine.At {
	return machine.At{Stream: journal.Stream{Name: e.Name, ID: e.Id}, Seq: journal.Seq(e.Seq), Time: nanos.Time(e.Time)}
}

// apply runs a projection's rules for an event.
func (k *Keeper) apply(def *machine.Projection, e *storepb.Projecting_Event, rows machine.Rows) error {
	event, err := k.Env.App.Context.Upcast(messages.Encoded{Type: e.Type, Codec: messages.Codec(e.Codec), Data: e.Data})
	if err != nil {
		return err
	}
	return def.Fold(event, standing(e), rows)
}
