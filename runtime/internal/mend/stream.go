package mend

import (
	"errors"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

var (
	// ErrFenced refuses a step of a node that another has taken the repair from.
	ErrFenced = &fault.Error{Code: "conflict.fenced", Text: "another node has taken the repair"}
	// ErrStopped is why a change that had not begun is refused.
	ErrStopped = &fault.Error{Code: fault.Halted.Code, Text: "the repair was stopped before this change"}
)

// Outcome is what came of a step.
type Outcome struct {
	Stepped *storepb.Stepped
	// More is set if the step has done a part of its work, and should be taken again.
	More bool
	Err  error
}

// stream takes one step to a stream, within the turn of that stream's actor.
type stream struct {
	Subject
	env  *turn.Env
	step *storepb.Step
	id   keys.Work
	// work is nil until the change has touched the stream.
	work *storepb.Work
	more bool
}

// Take takes a step. The actor must then find its tail again, and if that has moved, load its state again.
func Take(env *turn.Env, s journal.Stream, step *storepb.Step) Outcome {
	if s.Name == HomeStream {
		return takeAtHome(env, step)
	} else if step.Kind == storepb.Step_EXPIRE {
		expire(env, s)
		return Outcome{}
	}
	w := env.W
	t := &stream{Subject: SubjectOf(env.App, w, s), env: env, step: step, id: keys.Work{Repair: step.Number, Change: turn.Stream(step.Change), Stream: s}}
	t.work = journal.Load[storepb.Work](w, w.Partition().Work(t.id))
	if err := t.take(); err != nil {
		return Outcome{Err: err}
	}
	w.Put(w.Partition().Work(t.id), t.work)
	SaveHead(w, t.Tail, t.Head)
	told := t.work.CloneVT()
	told.Snapshot = nil
	return Outcome{Stepped: &storepb.Stepped{Work: told}, More: t.more}
}

// take writes nothing if it returns an error.
func (t *stream) take() error {
	switch t.step.Kind {
	case storepb.Step_CORRECT:
		return t.once(t.correct)
	case storepb.Step_INITIALIZE:
		return t.once(t.initialize)
	case storepb.Step_HOLD_SOURCE:
		return t.hold(t.CheckSource, false)
	case storepb.Step_HOLD_TARGET:
		return t.hold(t.CheckTarget, true)
	case storepb.Step_RELEASE:
		return t.release()
	}
	switch {
	case t.work == nil || t.work.Attempt != t.step.Fence:
		return ErrFenced
	case t.work.Phase != storepb.Work_HELD:
	case t.step.Kind == storepb.Step_LOCK:
		t.Head.Hold.Locked = true
	case t.step.Kind == storepb.Step_STAGE:
		t.stage()
	case t.step.Kind == storepb.Step_WRITE:
		return t.write()
	case t.step.Kind == storepb.Step_INVALIDATE:
		return t.invalidate()
	}
	return nil
}

// SaveHead stores the head of an entity or a published stream, which has none while it has nothing else.
func SaveHead(w *journal.Writer, tail *journal.Tail, head *storepb.Head) {
	if head.Hold.SizeVT() == 0 {
		head.Hold = nil
	}
	if head.InboxRows == 0 {
		head.LastId, head.InboxCursor = 0, 0
	}
	if key := w.Partition().Head(tail.Stream); tail.Seq == 0 && head.SizeVT() == 0 {
		w.Delete(key)
	} else {
		w.Put(key, head)
	}
}

// once makes a change that is one turn, or keeps why it is refused, so that a repeat has the same outcome.
func (t *stream) once(change func() error) error {
	if t.work != nil {
		return nil
	}
	t.work = &storepb.Work{Phase: storepb.Work_RELEASED}
	var err error = ErrStopped
	if !t.step.Stop {
		err = change()
	}
	if errors.Is(err, fault.TryAgain) {
		return err
	}
	t.work.Failure = fault.Store(err)
	return nil
}

// append adds a turn of the repair's own, under its ID.
func (t *stream) append(copied bool, records ...*storepb.Record) {
	t.env.Append(t.Tail, &storepb.Turn{Records: records, Correlation: Name(t.id.Repair), Copied: copied})
}

func (t *stream) correct() error {
	change := t.step.Changes[0]
	plan, err := t.PlanCorrection(change)
	if err == nil {
		err = CheckLoss(t.App, t.step.Guarded, plan.Types)
	}
	if err != nil {
		return err
	}
	t.append(false, plan.Records...)
	for _, fix := range change.Fixes {
		if fix.Seq > 0 {
			t.env.W.Put(t.env.W.Partition().Amendment(t.Stream, fix.Seq), &storepb.Amendment{Event: fix.Event})
		}
	}
	t.work.Types, t.work.Events = plan.Types, uint64(len(plan.Records))
	return nil
}

// initialize appends the Initialized as a copy: a live projection has the events that it sums up, and a rebuild will not.
func (t *stream) initialize() error {
	plan, err := t.PlanClosing()
	if err != nil {
		return err
	}
	t.append(true, plan.Records...)
	t.work = &storepb.Work{Closing: true, Marker: uint64(t.Seq), First: t.Head.Base + 1}
	t.setRewriting(&storepb.Amendment{Marker: t.work.Marker})
	t.seize(false)
	return nil
}

func (t *stream) setRewriting(r *storepb.Amendment) {
	t.env.W.Put(t.env.W.Partition().Amendment(t.Stream, 0), r)
}

func (t *stream) seize(locked bool) {
	if t.Head.Hold == nil {
		t.Head.Hold = &storepb.Hold{}
	}
	t.Head.Hold.Repair, t.Head.Hold.Change, t.Head.Hold.Locked = t.id.Repair, t.step.Change, locked
}
