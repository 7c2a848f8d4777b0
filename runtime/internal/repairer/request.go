package repairer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// fixOverhead is charged for each fix, so that the limit of a turn also bounds their number.
const fixOverhead = 128

// CheckStream returns an error unless a stream is a published one, or that of an entity which this build has.
func CheckStream(e *engine.Engine, s journal.Stream) error {
	state := e.Catalog.Load()
	_, entity := slices.BinarySearch(state.Catalog().GetEntities(), s.Name)
	switch err := errors.Join(e.App.CheckID("stream's name", s.Name), e.App.CheckID("ID", s.ID)); {
	case err != nil:
		return err
	case e.App.Families[s.Name] != nil || state.Family(s.Name) != nil || strings.HasPrefix(s.Name, turn.InternalPrefix):
		return fault.Invalid.Errorf("%q is no entity and no published stream: the history of an instance is never changed, and goes by Config.RetainEndedFor", s)
	case entity && e.App.Entities[s.Name] == nil:
		return fault.Incompatible.Errorf("this build lacks the entity %s, and so cannot keep its state", s.Name)
	}
	return nil
}

// Store checks a change, and returns its stored form and its kind.
func Store(e *engine.Engine, change repair.Change) (stored *storepb.Change, kind storepb.Repair_Kind, err error) {
	var streams []journal.Stream
	stored = &storepb.Change{}
	switch c := change.(type) {
	case repair.Correction:
		kind, streams, stored.Expect = storepb.Repair_CORRECT, []journal.Stream{c.Stream}, uint64(c.Expect)
		stored.Fixes, err = storeFixes(e, c)
	case repair.Replacement:
		kind, streams, stored.InPlace = storepb.Repair_REPLACE, c.Streams, c.InPlace
		stored.Transform, err = checkReplacement(e, c)
	case repair.Closing:
		if kind, streams = storepb.Repair_CLOSE, []journal.Stream{c.Stream}; e.App.Entities[c.Stream.Name] == nil {
			err = fault.Invalid.Errorf("there is no entity %.200q, and only an entity has a state to close its books with", c.Stream.Name)
		}
	default:
		err = fault.Invalid.Errorf("a %T is not a Correction, a Replacement or a Closing, passed by value", change)
	}
	for _, s := range streams {
		err, stored.Streams = cmp.Or(CheckStream(e, s), err), append(stored.Streams, turn.Address(s))
	}
	return stored, kind, err
}

func storeFixes(e *engine.Engine, c repair.Correction) (fixes []*storepb.Change_Fix, _ error) {
	if c.Expect == 0 {
		return nil, fault.Invalid.Errorf("the correction of %q expects sequence 0, but only a stream with events can be corrected: give the sequence that the stream is at", c.Stream)
	} else if len(c.Fixes) == 0 {
		return nil, fault.Invalid.Errorf("the correction of %q needs a fix", c.Stream)
	}
	bytes, named := 0, map[journal.Seq]bool{}
	for _, fix := range c.Fixes {
		stored := &storepb.Change_Fix{Seq: uint64(fix.Seq)}
		if fix.Event != nil || fix.Seq == 0 {
			event, err := e.App.Encode(fix.Event)
			if err = cmp.Or(err, e.App.CheckEvent(event.Type)); err != nil {
				return nil, err
			}
			stored.Event = journal.NewRecord(storepb.Record_EVENT, event)
		}
		if bytes += stored.SizeVT() + fixOverhead; bytes > e.App.Limits.Turn {
			return nil, fault.TooLarge.Errorf("the fixes of %q are over the limit of %d bytes (Limits.Turn)", c.Stream, e.App.Limits.Turn)
		} else if fix.Seq > 0 && named[fix.Seq] {
			return nil, fault.Invalid.Errorf("event %d of %q has two fixes", fix.Seq, c.Stream)
		}
		fixes, named[fix.Seq] = append(fixes, stored), true
	}
	return fixes, nil
}

func checkReplacement(e *engine.Engine, c repair.Replacement) (transform string, _ error) {
	switch {
	case c.Transform == nil || len(c.Streams) == 0:
		return "", fault.Invalid.Errorf("a replacement needs a transform and a stream")
	case e.App.Transforms[c.Transform.Name()] != c.Transform:
		return "", fault.NotFound.Errorf("the %s is not in the app: add it, so that a node can go on with it after a restart", c.Transform.Describe())
	case len(c.Streams) > repair.MaxStreams:
		return "", fault.TooLarge.Errorf("a replacement has up to %d streams", repair.MaxStreams)
	}
	for i, s := range c.Streams {
		if slices.Contains(c.Streams[:i], s) {
			return "", fault.Invalid.Errorf("the replacement names %q twice", s)
		}
	}
	return c.Transform.Name(), nil
}

// Audited returns a repair's audit record.
func Audited(r *storepb.Repair, by repair.Operator, outcome string) repair.Audited {
	target := turn.Stream(r.First).String()
	if r.Changes > 1 {
		target += fmt.Sprintf(" and %d more", r.Changes-1)
	}
	return repair.Audited{Operator: by, Operation: strings.ToLower(r.Kind.String()), ID: mend.Name(r.Number), Target: target, Outcome: outcome}
}

// ProgressOf shows a repair.
func ProgressOf(r *storepb.Repair) repair.Progress {
	return repair.Progress{
		ID: mend.Name(r.Number), Operation: strings.ToLower(r.Kind.String()), Operator: repair.Operator{Who: r.Who, Why: r.Why},
		Status: repair.Status(strings.ToLower(r.Status.String())), Stopped: r.Stopping, Created: nanos.Time(r.Created), Ended: nanos.Optional(r.Ended),
		Changes: int64(r.Changes), Made: int64(r.Made), Refused: int64(r.Refused), Events: int64(r.Events),
		FirstRefusal: fault.Load(r.FirstRefusal), Obstacle: fault.Load(r.Obstacle),
	}
}

// ResultOf shows a change.
func ResultOf(c *storepb.Change) repair.Result {
	r := repair.Result{Stream: turn.Stream(c.Streams[0]), Status: repair.Pending, Events: int64(c.Events)}
	switch c.Phase {
	case storepb.Change_MADE:
		r.Status, r.Archive = repair.Made, c.Archive
	case storepb.Change_REFUSED:
		r.Status, r.Refusal = repair.Refused, fault.Load(c.Failure)
	}
	for _, part := range c.Parts {
		if part.Written {
			r.To = append(r.To, turn.Stream(part.Stream))
		}
	}
	return r
}
