package instance

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// purgeTurns is how many turns retention removes before it lets others have a turn.
const purgeTurns = 512

// operate does what an operator asks. Each change is recorded in the instance's history.
func (i *Instance) operate(m *storepb.Message) (journal.Turn, error) {
	parked := i.Head.Parking != nil
	switch {
	case !i.Live() && i.Head.Phase == storepb.Head_UNSTARTED:
		return journal.Turn{}, fault.NotFound.Errorf("instance %q has not started", i.Stream)
	case m.Kind == storepb.Message_RESUME && parked:
		return i.resume(m), nil
	case m.Kind == storepb.Message_SKIP && parked:
		return i.skip(m), nil
	case m.Kind == storepb.Message_SKIP:
		return journal.Turn{}, fault.Conflict.Errorf("instance %q is not parked, so it has no input to skip", i.Stream)
	case m.Kind == storepb.Message_TERMINATE && i.Live():
		return i.terminate(m), nil
	case m.Kind == storepb.Message_MOVE_TIMER:
		return i.moveTimer(m)
	}
	return journal.Turn{}, nil // It is already as the operator wants it.
}

// unpark returns the input that the instance was parked on, and has the whole inbox offered again.
func (i *Instance) unpark() turn.Row {
	row := i.inbox.Get(i.Head.Parking.InboxRow)
	i.Head.Parking = nil
	i.inbox.Rewind()
	return row
}

// resume offers the input again. Where that could only fail again, it repeats what led to the input instead.
func (i *Instance) resume(m *storepb.Message) journal.Turn {
	t, row := i.record(turn.Caused(m, &storepb.Record{Kind: storepb.Record_RESUMED})), i.unpark()
	switch r := row.Record; row.Kind {
	case storepb.Message_OUTCOME:
		if p := i.call(row.Message); p != nil && r.Failure != nil && !p.Stopped {
			i.inbox.Remove(row)
			p.Settled, p.EarlierAttempts = false, p.Attempts
			i.launch(p)
			i.update(p)
		}
	case storepb.Message_REJECTED:
		if rule, _ := i.rejectionRule(row.Message); rule == nil {
			i.inbox.Remove(row)
			row.Kind, row.To, row.From = storepb.Message_COMMAND, row.From, row.To
			row.Record = journal.NewRecord(storepb.Record_COMMAND_RECEIVED, journal.Payload(r))
			i.env.Send(row.Message)
		}
	case storepb.Message_CLAIM_REFUSED:
		i.inbox.Remove(row)
		i.claim(r)
	}
	return t
}

func (i *Instance) skip(m *storepb.Message) journal.Turn {
	row := i.unpark()
	skipped := row.Record.CloneVT()
	skipped.Kind = storepb.Record_SKIPPED
	t := i.record(turn.Caused(m, skipped))
	i.drop(row, fault.Skipped)
	return t
}

// drop removes an input unhandled, with what was pending on it. A command's sender gets the rejection.
func (i *Instance) drop(row turn.Row, rejection error) {
	switch i.inbox.Remove(row); row.Kind {
	case storepb.Message_COMMAND:
		i.env.Reply(row.Message, rejection)
	case storepb.Message_TIMER:
		i.remove(i.named(storepb.Pending_TIMER, row.Message))
	case storepb.Message_OUTCOME:
		i.remove(i.call(row.Message))
	case storepb.Message_REJECTED:
		i.answered(row.Message)
	case storepb.Message_CLAIM_REFUSED:
		i.remove(i.Find(item(storepb.Pending_CLAIM, row.Record)))
	}
	if t := i.Head.Takeover; t != nil {
		t.Reversible, t.Pinned = false, false
	}
}

// terminate ends the instance at once. Fired calls go on, and all that waits in the inbox is late.
func (i *Instance) terminate(m *storepb.Message) journal.Turn {
	if i.Head.Parking != nil {
		row := i.unpark()
		i.late(row.Message)
		i.drop(row, fault.Terminated)
	}
	failure := fault.Store(fault.Terminated)
	t := i.record(turn.Caused(m, &storepb.Record{Kind: storepb.Record_TERMINATED}, &storepb.Record{Kind: storepb.Record_ENDED, Failure: failure}))
	i.end(failure)
	i.Head.UnansweredCommands, i.Head.AbandonedId = 0, i.Head.LastId
	i.complete()
	return t
}

func (i *Instance) moveTimer(m *storepb.Message) (journal.Turn, error) {
	it := item(storepb.Pending_TIMER, m.Record)
	p := i.Find(it)
	if p == nil {
		return journal.Turn{}, fault.NotFound.Errorf("instance %q has no %s set", i.Stream, it)
	}
	i.remove(p)
	p.Id, p.Due, p.Settled, p.InboxRow = i.nextID(), m.Record.Due, false, 0
	i.setTimer(p)
	return i.record(turn.Caused(m, m.Record)), nil
}

// purge removes an ended instance's history and state. The head stays, so that its ID stays ended
// and its numbers never restart.
func (i *Instance) purge() {
	h, w := i.Head, i.env.W
	if i.Live() || h.Phase != storepb.Head_ENDED {
		return
	}
	removed, lose := 0, i.env.Losing(false)
	for t := range journal.Turns(w, i.Stream, journal.Seq(h.Base+1), journal.Ascending) {
		if t.Position > i.env.Projections.Folded() { // The next sweep goes on.
			return
		}
		if removed++; removed > purgeTurns {
			i.env.Send(i.toSelf(storepb.Message_PURGE, 0, nil))
			return
		}
		w.Remove(t)
		lose(t.Records...)
		h.Base = uint64(t.Last)
	}
	for key := range w.Scan(w.Partition().Children(i.Stream), journal.Ascending) {
		w.Delete(key)
	}
	h.Purged, h.State, h.Parent = true, nil, nil
	if h.Failure != nil {
		h.Failure = &storepb.Failure{Rejection: h.Failure.Rejection, Code: h.Failure.Code, Text: h.Failure.Code}
	}
}
