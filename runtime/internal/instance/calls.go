package instance

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/turn"
)

// A pending call is in one of four states. An attempt is InFlight; or its next is Due in its queue; or it is
// an ask that waits for its answer; or it is Settled, and its outcome is on the way to its rule.

func isAsk(p *storepb.Pending) bool { return p.Type != "" }

// sendsCommand reports whether a call is an ask that really goes to its receiver.
func (i *Instance) sendsCommand(p *storepb.Pending) bool {
	return isAsk(p) && (i.env.InterceptAsk == nil || !i.env.InterceptAsk(p.Name))
}

func input(p *storepb.Pending) messages.Encoded {
	return messages.Encoded{Type: p.Type, Codec: messages.Codec(p.Codec), Data: p.Data}
}

// call returns the pending call that a message is about, or nil.
func (i *Instance) call(m *storepb.Message) *storepb.Pending {
	if m.Record.Kind == storepb.Record_CALL_FIRED {
		return i.named(storepb.Pending_FIRED_CALL, m)
	}
	return i.named(storepb.Pending_CALL, m)
}

// about returns a message about a pending call.
func (i *Instance) about(p *storepb.Pending, kind storepb.Message_Kind) *storepb.Message {
	r := &storepb.Record{Kind: storepb.Record_CALL_ANSWERED, Name: p.Name, Tag: p.Tag}
	if p.Kind == storepb.Pending_FIRED_CALL {
		r.Kind = storepb.Record_CALL_FIRED
	}
	return i.toSelf(kind, p.Id, r)
}

func (i *Instance) startCall(p *storepb.Pending) {
	i.launch(p)
	i.add(p)
}

func (i *Instance) fire(p *storepb.Pending) {
	p.Tag = strconv.FormatUint(p.Id, 10)
	i.Head.FiredCalls++
	i.startCall(p)
}

// launch sends an ask, or begins a call's attempts. The caller stores p.
func (i *Instance) launch(p *storepb.Pending) {
	switch {
	case i.sendsCommand(p):
		to := journal.Stream{Name: i.env.App.Owners[p.Type], ID: cmp.Or(p.Tag, i.Stream.ID)}
		m := &storepb.Message{
			Kind: storepb.Message_COMMAND, To: turn.Address(to), From: turn.Address(i.Stream),
			Record: journal.NewRecord(storepb.Record_COMMAND_RECEIVED, input(p)),
			Ask:    &storepb.Ask{From: turn.Address(i.Stream), Call: p.Name, Tag: p.Tag, Id: p.Id, Event: i.answerType(p)},
		}
		i.trace(m, p)
		i.env.Send(m)
	case i.env.Calls.Permit(p.Name):
		i.attempt(p)
	default:
		i.wait(p, i.env.Now)
	}
}

func (i *Instance) answerType(ask *storepb.Pending) string {
	if call := i.env.App.Calls[ask.Name]; call != nil {
		return i.env.App.Awaited(call.Out.Name)
	}
	return "" // It has no rule, so the same step has stopped it and ended.
}

// attempt makes an attempt that has a permit, once the head that counts it is durable.
func (i *Instance) attempt(p *storepb.Pending) {
	p.Attempts, p.InFlight, p.Due = p.Attempts+1, true, 0
	i.Head.AttemptsInFlight++
	i.env.Calls.Start(&calls.Attempt{
		Attempt: machine.Attempt{
			Number: int(p.Attempts), Instance: i.Stream, Tag: p.Tag,
			CorrelationID: p.Correlation, CausationID: journal.MessageID(i.Stream, journal.Seq(p.Cause)), Metadata: p.Metadata,
		},
		Call: p.Name, Input: i.env.App.Context.Bind(input(p)), Fired: p.Kind == storepb.Pending_FIRED_CALL, ID: p.Id,
	})
}

func (i *Instance) wait(p *storepb.Pending, until int64) {
	p.Due = until
	i.env.Calls.Queue(p.Name).Add(until, i.about(p, storepb.Message_ATTEMPT))
}

// endAttempts forgets the attempt that is in flight or due.
func (i *Instance) endAttempts(p *storepb.Pending) {
	if p.InFlight {
		i.Head.AttemptsInFlight--
	} else if !p.Settled && !i.sendsCommand(p) {
		i.env.Calls.Queue(p.Name).Remove(p.Due, i.Stream, p.Id)
	}
	p.InFlight, p.Due = false, 0
}

func (i *Instance) attemptDue(m *storepb.Message) {
	if p := i.call(m); p != nil {
		i.attempt(p)
		i.update(p)
	}
}

// attempted takes what an attempt returned, or the answer to an ask. The first final one counts.
func (i *Instance) attempted(m *storepb.Message) {
	p, failure := i.call(m), m.Record.Failure
	final := failure == nil || failure.Rejection
	switch {
	case p == nil || p.Settled:
		if final {
			i.lateOutcome(m)
		}
	case final || isAsk(p):
		i.settle(p, m, i.accept)
	case p.InFlight && m.Attempt == p.Attempts:
		p.LastError = failure.Text
		wait, again := i.env.Calls.Backoff(p.Name, int(p.Attempts-p.EarlierAttempts))
		if !again || p.Stopped {
			i.giveUp(p, i.accept)
			return
		}
		i.endAttempts(p)
		i.wait(p, nanos.Add(i.env.Now, wait))
		i.update(p)
	}
}

func (i *Instance) lateOutcome(m *storepb.Message) {
	m.Record.Kind = storepb.Record_CALL_ANSWERED
	if i.late(m); m.Overdue && m.Record.Failure == nil {
		reason := fmt.Sprintf("attempt %d of call %s succeeded after its time-out, when the call already had an outcome", m.Attempt, m.Record.Name)
		i.env.List(storepb.Problem_LATE_SUCCESS, i.Stream, reason, m)
	}
}

// settle gives a call its one outcome, which deliver takes to its rule.
func (i *Instance) settle(p *storepb.Pending, outcome *storepb.Message, deliver func(*storepb.Message)) {
	i.endAttempts(p)
	i.trace(outcome, p)
	p.Settled, outcome.Kind, outcome.Record.Kind = true, storepb.Message_OUTCOME, storepb.Record_CALL_ANSWERED
	if p.Kind == storepb.Pending_CALL {
		i.update(p)
		deliver(outcome)
		return
	}
	i.remove(p)
	if outcome.Record.Tag = ""; !i.Head.Purged {
		answered := outcome.Record.CloneVT()
		answered.Kind = storepb.Record_FIRED_CALL_DONE
		i.record(turn.Caused(outcome, answered))
	}
	if failure := outcome.Record.Failure; failure != nil {
		retry := i.toSelf(storepb.Message_REFIRE, p.Id, journal.NewRecord(storepb.Record_CALL_FIRED, input(p)))
		retry.Record.Name, retry.Attempt = p.Name, p.Attempts
		i.trace(retry, p)
		i.env.List(storepb.Problem_FAILED_CALL, i.Stream, fmt.Sprintf("fired call %s failed: %s", p.Name, failure.Text), retry)
	}
}

func (i *Instance) giveUp(p *storepb.Pending, deliver func(*storepb.Message)) {
	text := fmt.Sprintf("call %s was stopped, and its effect is unknown", p.Name)
	if !p.Stopped {
		text = fmt.Sprintf("call %s gave up after %d attempts, and its effect is unknown: %s", p.Name, p.Attempts, p.LastError)
	}
	outcome := i.about(p, storepb.Message_OUTCOME)
	outcome.Record.Failure = fault.Store(fault.Rejection{Code: fault.GaveUp.Code, Text: text})
	i.settle(p, outcome, deliver)
}

// stopCall ends the retries. Unless an attempt is in flight, ErrGaveUp follows as a step of its own.
func (i *Instance) stopCall(p *storepb.Pending) {
	p.Stopped = true
	i.Head.OpenCalls--
	if p.InFlight || p.Settled {
		i.update(p)
		return
	}
	i.giveUp(p, i.env.Send)
}

// recoverCalls makes the attempts again that were in flight when the node stopped. They may never have begun,
// so they do not count against the call's limit.
func (i *Instance) recoverCalls() {
	for p := range i.Pending(storepb.Pending_CALL, storepb.Pending_FIRED_CALL) {
		switch {
		case !p.InFlight:
		case p.Stopped:
			i.giveUp(p, i.env.Send)
		default:
			i.endAttempts(p)
			p.EarlierAttempts++
			i.wait(p, i.env.Now)
			i.update(p)
		}
	}
}

// refire runs a fired call that had failed, under its old key.
func (i *Instance) refire(m *storepb.Message) {
	_, cause, _ := journal.ParseMessageID(m.Causation)
	i.fire(&storepb.Pending{
		Kind: storepb.Pending_FIRED_CALL, Name: m.Record.Name, Id: m.Id, Codec: m.Record.Codec, Data: m.Record.Data,
		Attempts: m.Attempt, EarlierAttempts: m.Attempt, Cause: uint64(cause), Correlation: m.Correlation, Metadata: m.Metadata,
	})
}
