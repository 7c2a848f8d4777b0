package entity

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// Receive implements turn.Actor.
func (e *Entity) Receive(m *storepb.Message) (result turn.Result) {
	if m.Kind == storepb.Message_REPAIR || e.tail.Hold != nil || e.tail.Queued {
		result = e.receiveHeld(m)
	} else {
		result = e.take(m)
	}
	if e.unwatched && e.tail.Hold.GetDue() == 0 {
		mend.Watch(e.env, e.tail.Stream)
		e.tail = journal.TailOf(e.env.W, e.tail.Stream)
	}
	e.unwatched = false
	return result
}

func isInput(m *storepb.Message) bool {
	return m.Kind == storepb.Message_COMMAND || m.Kind == storepb.Message_PUBLISH
}

// waits reports whether a command or an event must wait: while a repair has the stream locked, and behind those that did.
func (e *Entity) waits() bool { return e.tail.Hold.GetLocked() || e.tail.Queued }

// receiveHeld keeps what a stream sends in the inbox. An outside caller waits in memory, as for a busy instance.
func (e *Entity) receiveHeld(m *storepb.Message) (result turn.Result) {
	switch {
	case m.Kind == storepb.Message_REPAIR:
		result = e.step(m.Step)
	case !isInput(m) || !e.waits():
		result = e.take(m)
	case m.From == nil:
		result.Err = turn.ErrBehind
	default:
		e.withInbox(func(inbox turn.Inbox) { inbox.Queue(turn.Row{Message: m}) })
	}
	// Draining sends the stream a NUDGE if it leaves rows, so nothing else needs to.
	if goOn := m.Kind == storepb.Message_REPAIR || m.Kind == storepb.Message_NUDGE; goOn && e.tail.Queued && !e.tail.Hold.GetLocked() {
		e.withInbox(e.drain)
	}
	result.Behind = e.waits()
	return result
}

func (e *Entity) step(step *storepb.Step) turn.Result {
	before := e.tail
	out := mend.Take(e.env, before.Stream, step)
	if e.tail = journal.TailOf(e.env.W, before.Stream); e.tail.Seq != before.Seq {
		e.loaded = nil
	}
	if e.def != nil && e.tail.Seq != before.Seq && step.Kind != storepb.Step_EXPIRE {
		e.unwatched = e.def.Lifetime > 0
		if step.Kind == storepb.Step_CORRECT && e.load() == nil { // A snapshot spares later loads the search for corrections.
			e.snapshotIfDue()
		}
	}
	result := turn.ResultOf(e.tail, journal.Turn{}, e.env.TimeFor(e.tail), out.Err)
	result.Stepped, result.More = out.Stepped, out.More
	return result
}

func (e *Entity) withInbox(use func(turn.Inbox)) {
	w, s := e.env.W, e.tail.Stream
	head := journal.Load[storepb.Head](w, w.Partition().Head(s))
	use(turn.Inbox{Env: e.env, Stream: s, Head: head})
	mend.SaveHead(w, e.tail, head)
	e.tail = journal.TailOf(w, s)
}

func (e *Entity) drain(inbox turn.Inbox) {
	inbox.Drain(func() bool { return true }, func(row turn.Row) {
		inbox.Remove(row)
		e.take(row.Message)
	})
}

// refuse answers an input to an invalidated stream. A process cannot be told of the new address, so its command
// goes on to the stream that continues this one, if there is just one of its kind.
func (e *Entity) refuse(m *storepb.Message) turn.Result {
	var heirs []*storepb.Stream
	for _, heir := range e.tail.Hold.Heirs {
		if heir.Name == m.To.Name {
			heirs = append(heirs, heir)
		}
	}
	err := mend.Invalidation(e.tail.Stream, e.tail.Hold.Heirs).Err()
	if m.From != nil && len(heirs) == 1 {
		m.To = heirs[0].CloneVT()
		e.env.Send(m)
	} else if m.Kind == storepb.Message_COMMAND {
		e.env.Reply(m, err)
	}
	return turn.ResultOf(e.tail, journal.Turn{}, e.env.TimeFor(e.tail), err)
}
