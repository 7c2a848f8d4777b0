package mend

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/turn"
)

// Subject is a stream as a change finds it. It works out what the change would do, and writes nothing,
// so that a preview and the change itself go by the same code.
type Subject struct {
	*journal.Tail
	App  *app.App
	View journal.View
	// Def is nil for a published stream.
	Def  *machine.Entity
	Head *storepb.Head
}

// SubjectOf returns a stream of a view.
func SubjectOf(a *app.App, v journal.View, s journal.Stream) Subject {
	head := journal.Load[storepb.Head](v, v.Partition().Head(s))
	if head == nil {
		head = &storepb.Head{}
	}
	return Subject{journal.TailOf(v, s), a, v, a.Entities[s.Name], head}
}

// Name returns the ID under which people know a repair.
func Name(repair uint64) string { return fmt.Sprint("repair-", repair) }

// Invalidation returns the event that closed an invalidated stream.
func Invalidation(s journal.Stream, heirs []*storepb.Stream) repair.StreamInvalidated {
	return repair.StreamInvalidated{Stream: repair.Stream(s), To: Streams(heirs)}
}

// Streams converts stored streams.
func Streams(stored []*storepb.Stream) []repair.Stream {
	streams := make([]repair.Stream, len(stored))
	for i, s := range stored {
		streams[i] = repair.Stream(turn.Stream(s))
	}
	return streams
}

func (s Subject) checkFree() error {
	switch hold := s.Head.Hold; {
	case hold.GetInvalidated():
		return Invalidation(s.Stream, hold.Heirs).Err()
	case hold.GetRepair() != 0:
		return fault.Conflict.Errorf("%s is at work on stream %q", Name(hold.Repair), s.Stream)
	}
	return nil
}

func (s Subject) checkExists() error {
	if s.Seq == 0 {
		return fault.NotFound.Errorf("stream %q has no events", s.Stream)
	}
	return s.checkFree()
}

// CheckSource returns an error unless the stream's events can be copied.
func (s Subject) CheckSource() error {
	if err := s.checkExists(); err != nil || s.anchored() == 0 {
		return err
	}
	return fault.Truncated.Errorf("a snapshot stands in for the first events of %q, and copies would lack that state: close its books first, and convert that state with a repair.MapState", s.Stream)
}

// MergeAdvice ends the refusal of a stream that another change may have taken.
const MergeAdvice = "to merge streams, name them all in one replacement (--merge)"

// CheckTarget returns an error unless the stream is new.
func (s Subject) CheckTarget() error {
	if s.Seq > 0 {
		return fault.Conflict.Errorf("stream %q has events, and copies go only to a new stream, or with InPlace, to one that is being copied: %s", s.Stream, MergeAdvice)
	} else if hold := s.Head.Hold; hold.GetRepair() != 0 {
		return fault.Conflict.Errorf("%s is at work on stream %q: %s", Name(hold.Repair), s.Stream, MergeAdvice)
	}
	return s.checkFree()
}

// anchored returns the last sequence that a truncation's snapshot stands in for.
func (s Subject) anchored() journal.Seq {
	for snapshot := range journal.Snapshots(s.View, s.Stream) {
		if snapshot.Anchor {
			return snapshot.Seq
		}
	}
	return 0
}

// Load returns the entity's state with some more records after its last.
func (s Subject) Load(more ...*storepb.Record) (*machine.Loaded, error) {
	t := journal.Turn{Turn: &storepb.Turn{Records: more}, Stream: s.Stream, Last: s.Seq + journal.Seq(len(more))}
	records := make([]journal.Record, len(more))
	for i := range records {
		records[i] = t.Record(i)
		records[i].Encoded = s.App.Context.Bind(records[i].Encoded)
	}
	l, err := s.Def.Load(context.Background(), machine.Extended(s.App.Reader(s.View), records), s.Stream.ID, machine.Latest)
	return &l, err
}

// Plan is a turn to append.
type Plan struct {
	Records []*storepb.Record
	// Types is those of the events whose history it changes.
	Types []string
	// After is the entity's state afterwards.
	After *machine.Loaded
}

// PlanCorrection returns the turn of a correction, if the entity can be loaded with it.
func (s Subject) PlanCorrection(c *storepb.Change) (p Plan, err error) {
	if err := s.checkExists(); err != nil {
		return p, err
	} else if err := s.Expect(journal.Seq(c.Expect)); err != nil {
		return p, err
	}
	for _, fix := range c.Fixes {
		record := fix.Event
		if fix.Seq > 0 {
			if record, err = s.amendment(&p, fix); err != nil {
				return p, err
			}
		}
		p.Records = append(p.Records, record)
	}
	if s.Def != nil {
		if p.After, err = s.Load(p.Records...); err != nil {
			return p, fmt.Errorf("entity %q could not be loaded after the correction: %w", s.Stream, err)
		}
	}
	return p, nil
}

// amendment returns the Corrected or Cancelled of a fix, and notes the types that it touches.
func (s Subject) amendment(p *Plan, fix *storepb.Change_Fix) (*storepb.Record, error) {
	seq := journal.Seq(fix.Seq)
	if seq > s.Seq {
		return nil, fault.NotFound.Errorf("stream %q is at sequence %d, and has no event %d", s.Stream, s.Seq, seq)
	} else if seq <= max(journal.Seq(s.Head.Base), s.anchored()) {
		return nil, fault.Truncated.Errorf("event %d of %q is truncated: append a compensating event", seq, s.Stream)
	}
	for wrong := range journal.Records(s.View, s.Stream, seq, journal.Ascending) {
		if repair.IsStandard(wrong.Type) {
			return nil, fault.Invalid.Errorf("event %d of %q is a %s, which cannot be corrected: correct the event that it names again, or append one", seq, s.Stream, wrong.Type)
		}
		earlier := journal.Load[storepb.Amendment](s.View, s.View.Partition().Amendment(s.Stream, fix.Seq))
		p.Types = Union(p.Types, wrong.Type, earlier.GetEvent().GetType(), fix.Event.GetType())
		break
	}
	if fix.Event == nil {
		return s.record(repair.Cancelled{Stream: repair.Stream(s.Stream), Seq: seq})
	}
	return s.record(repair.Corrected{Stream: repair.Stream(s.Stream), Seq: seq, Event: repair.PayloadOf(journal.Payload(fix.Event))})
}

func (s Subject) record(event any) (*storepb.Record, error) {
	e, err := s.App.Context.Encode(event)
	return journal.NewRecord(storepb.Record_EVENT, e), err
}

// PlanClosing returns the turn that carries the entity's state.
func (s Subject) PlanClosing() (p Plan, err error) {
	if s.Def == nil {
		return p, fault.Invalid.Errorf("this build has no entity %q, and only an entity has a state to close its books with", s.Stream.Name)
	} else if err := s.checkExists(); err != nil {
		return p, err
	}
	if p.After, err = s.Load(); err != nil {
		return p, err
	}
	e, err := s.Def.Initialized(&s.App.Host, s.Stream, p.After)
	p.Records = []*storepb.Record{journal.NewRecord(storepb.Record_EVENT, e)}
	return p, err
}

// Union adds names that are not empty to a sorted set.
func Union(set []string, names ...string) []string {
	for _, name := range names {
		if i, found := slices.BinarySearch(set, name); !found && name != "" {
			set = slices.Insert(set, i, name)
		}
	}
	return set
}

// CheckLoss returns an error if changing the history of some event types would rebuild a projection that is guarded.
func CheckLoss(a *app.App, guarded map[string]string, types []string) error {
	for _, t := range types {
		if projection, found := guarded[a.Context.Latest(t)]; found {
			return fault.Truncated.Errorf("the change to %s would rebuild %s, which has folded events that have since been removed, and would lose them: "+
				"append a compensating event instead, or accept the loss", t, projection)
		}
	}
	return nil
}
