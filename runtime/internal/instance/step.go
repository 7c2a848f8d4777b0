package instance

import (
	"slices"
	"strconv"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// step runs a rule. It changes nothing unless the rule succeeds. consumed is the timer or call that the input settles.
func (i *Instance) step(v *machine.Version, rule *machine.Rule, m *storepb.Message, consumed *storepb.Pending) verdict {
	starts := rule.On == machine.StartOnEvent || rule.On == machine.StartOnCommand
	step, state := machine.NewStep(&i.env.App.Host, i.Stream.ID, i.now(), &i.Stored), i.Head.State
	if starts {
		state = nil
	}
	if consumed != nil {
		step.Consume(itemOf(consumed))
	}
	state, err := v.Run(rule, state, step, m.Record)
	if err != nil {
		return verdict{err: err}
	}
	outputs, err := step.Outputs()
	if err != nil {
		return verdict{err: err}
	}

	if starts {
		i.begin(v, m)
	}
	if i.Head.State = state; i.Head.Takeover != nil {
		i.Head.Takeover.Reversible = false
	}
	if i.remove(consumed); m.Ask != nil {
		i.Head.Watchers++
		i.add(&storepb.Pending{Kind: storepb.Pending_WATCHER, Name: m.Ask.Event, Tag: strconv.FormatUint(i.nextID(), 10), Ask: m.Ask})
	}
	t := i.record(turn.Caused(m, slices.Insert(outputs, 0, m.Record)...))
	i.act(t, 1, len(t.Records))
	return verdict{stepped: t, started: starts}
}

// begin starts a run.
func (i *Instance) begin(v *machine.Version, m *storepb.Message) {
	h := i.Head
	if h.Phase == storepb.Head_ENDING {
		i.env.Waiters.Ended(i.Stream, h.Failure)
	}
	if h.Takeover != nil && !h.Takeover.Pinned {
		h.Takeover = &storepb.Takeover{Securing: h.Takeover.Securing}
	} else if h.Takeover != nil {
		h.Takeover.Pinned = false
	}
	i.setVersion(v.Version)
	h.Phase, h.Started, h.Ended, h.Failure, h.Purged = storepb.Head_RUNNING, i.now(), 0, nil, false
	h.RunSeq, h.RunId, h.Parent = uint64(i.tail.Seq), h.LastId, nil
	if m.Kind == storepb.Message_COMMAND && i.env.App.Families[m.From.GetName()] != nil {
		h.Parent = m.From
		i.env.Send(&storepb.Message{Kind: storepb.Message_CHILD_STARTED, To: m.From, From: m.To})
	}
	i.inbox.Rewind()
}

func (i *Instance) adoptChild(m *storepb.Message) {
	if !i.Head.Purged {
		i.env.W.Put(i.env.W.Partition().Child(i.Stream, turn.Stream(m.From)), nil)
	}
}

// act does what a turn's records stand for, from one index up to another.
func (i *Instance) act(t journal.Turn, from, to int) {
	var renamed []*storepb.Pending
	for n := from; n < to; n++ {
		switch r := t.Records[n]; r.Kind {
		case storepb.Record_EVENT:
			i.tellWatchers(t, n)
		case storepb.Record_COMMAND_SENT:
			m := turn.From(t, n, storepb.Message_COMMAND, journal.Stream{Name: i.env.App.Owners[r.Type], ID: r.Tag})
			m.Id, m.Record = i.nextID(), journal.NewRecord(storepb.Record_COMMAND_RECEIVED, journal.Payload(r))
			i.Head.UnansweredCommands++
			i.env.Send(m)
		case storepb.Record_TIMER_STARTED:
			i.remove(i.Find(item(storepb.Pending_TIMER, r)))
			i.setTimer(i.started(storepb.Pending_TIMER, t, n))
		case storepb.Record_TIMER_STOPPED:
			i.remove(i.Find(item(storepb.Pending_TIMER, r)))
		case storepb.Record_TIMER_RENAMED:
			// Renames that stand together happen at once, so that two timers can swap names.
			p := i.Find(machine.Item{Kind: storepb.Pending_TIMER, Name: r.Former, Tag: r.Tag})
			i.remove(p)
			p.Name, renamed = r.Name, append(renamed, p)
			if n+1 == to || t.Records[n+1].Kind != r.Kind {
				for _, p := range renamed {
					i.setTimer(p)
				}
				renamed = nil
			}
		case storepb.Record_CALL_STARTED:
			i.remove(i.Find(item(storepb.Pending_CALL, r)))
			i.Head.OpenCalls++
			i.startCall(i.started(storepb.Pending_CALL, t, n))
		case storepb.Record_CALL_FIRED:
			i.fire(i.started(storepb.Pending_FIRED_CALL, t, n))
		case storepb.Record_CALL_STOPPED:
			i.stopCall(i.Find(item(storepb.Pending_CALL, r)))
		case storepb.Record_KEY_CLAIMED:
			i.claim(r)
		case storepb.Record_KEY_RELEASED:
			i.remove(i.Find(item(storepb.Pending_CLAIM, r)))
			i.tellKey(storepb.Message_RELEASE, r.Name, r.Tag, nil)
		case storepb.Record_ENDED:
			i.end(r.Failure)
		}
	}
}

// started returns the pending item that a turn's record n starts.
func (i *Instance) started(kind storepb.Pending_Kind, t journal.Turn, n int) *storepb.Pending {
	r := t.Records[n]
	return &storepb.Pending{
		Kind: kind, Name: r.Name, Tag: r.Tag, Id: i.nextID(), Due: r.Due, Type: r.Type, Codec: r.Codec, Data: r.Data,
		Cause: uint64(t.First()) + uint64(n), Correlation: t.Correlation, Metadata: t.Metadata,
	}
}

// setTimer adds a timer. One that has fired and waits in the inbox keeps its place there.
func (i *Instance) setTimer(p *storepb.Pending) {
	if i.add(p); !p.Settled {
		i.env.Timers.Add(p.Due, i.toSelf(storepb.Message_TIMER, p.Id, &storepb.Record{Kind: storepb.Record_TIMER_FIRED, Name: p.Name, Tag: p.Tag}))
	} else if row := i.inbox.Get(p.InboxRow); row.Message != nil {
		row.Record.Name = p.Name
		i.inbox.Store(row)
	}
}

func (i *Instance) tellWatchers(t journal.Turn, n int) {
	if i.Head.Watchers == 0 {
		return
	}
	for p := range i.Pending(storepb.Pending_WATCHER) {
		if i.env.App.Answers(t.Records[n].Type, p.Name) {
			i.remove(p)
			i.env.Answer(p.Ask, t.Records[n], journal.MessageID(i.Stream, t.First()+journal.Seq(n)), nil)
		}
	}
}

// end ends the run. Its keys are not told: they keep pointing here, so that late events find its history.
func (i *Instance) end(failure *storepb.Failure) {
	i.Head.Phase, i.Head.Failure = storepb.Head_ENDING, failure
	for p := range i.Pending(storepb.Pending_TIMER, storepb.Pending_CALL, storepb.Pending_CLAIM, storepb.Pending_WATCHER) {
		if i.remove(p); p.Ask != nil && p.Kind == storepb.Pending_WATCHER {
			i.env.Answer(p.Ask, nil, "", turn.NoAnswer(failure))
		}
	}
	i.env.Waiters.Ending(i.Stream, failure)
	i.left(i.Version())
	i.inbox.Rewind()
}
