package instance

import (
	"fmt"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// verdict is what came of offering an input. The zero value means that it is dealt with, and gave no step.
type verdict struct {
	// stepped is the step's turn, and started says that it began a run.
	stepped journal.Turn
	started bool
	// err is a rejection, or why the step failed.
	err error
	// hold keeps an event for later, and expires bounds how long.
	hold, expires bool
}

// halted reports whether inputs have to wait for an operator or a takeover.
func (i *Instance) halted() bool {
	return i.Head.Parking != nil || i.Head.Phase == storepb.Head_RUNNING && i.version().Retired()
}

// behind reports whether messages that come before any new one are on their way, or wait their turn.
func (i *Instance) behind() bool {
	return !i.halted() && (i.inbox.Backlogged() || i.Head.UnsettledClaims > 0)
}

// commandFromOutside never holds, queues or parks: an error must not take effect later.
func (i *Instance) commandFromOutside(m *storepb.Message) (journal.Turn, error) {
	i.beforeInput()
	switch {
	case i.Head.Parking != nil:
		return journal.Turn{}, fault.Parked.Errorf("instance %q is parked (%s): try again once it is resumed", i.Stream, i.Head.Parking.Reason)
	case i.halted():
		return journal.Turn{}, fault.Parked.Errorf("instance %q is on %s, which is retired: try again once a rollout has moved it", i.Stream, i.version())
	case i.behind():
		return journal.Turn{}, turn.ErrBehind
	}
	v := i.command(m)
	if v.err != nil && !fault.IsRejection(v.err) {
		i.env.LogFailure("a step failed", i.Stream, v.err)
	}
	i.afterStep(v)
	return v.stepped, v.err
}

// accept takes an input from inside Baton, which cannot be refused: it is handled, held or queued.
func (i *Instance) accept(m *storepb.Message) {
	i.beforeInput()
	var timer *storepb.Pending
	if m.Kind == storepb.Message_TIMER {
		if timer = i.named(storepb.Pending_TIMER, m); timer == nil || timer.Settled {
			return
		}
		timer.Settled, m.Record.Due = true, timer.Due
		i.update(timer)
		i.trace(m, timer)
	}
	switch byKey := m.Kind == storepb.Message_EVENT || m.Kind == storepb.Message_CLAIM_REFUSED; {
	case byKey && i.unsettledClaim(m) != nil:
		i.inbox.QueueAhead(m)
	case i.halted() || i.behind():
		i.queue(turn.Row{Message: m})
	default:
		i.take(turn.Row{Message: m})
	}
}

func (i *Instance) queue(row turn.Row) turn.Row {
	row = i.inbox.Queue(row)
	if row.Kind == storepb.Message_TIMER {
		timer := i.named(storepb.Pending_TIMER, row.Message)
		timer.InboxRow = row.N
		i.update(timer)
	}
	return row
}

func (i *Instance) drain() {
	if i.inbox.Backlogged() {
		i.inbox.Drain(func() bool { return !i.halted() && i.Head.UnsettledClaims == 0 }, i.take)
	}
}

func (i *Instance) take(row turn.Row) {
	v := i.offer(row.Message)
	failed := v.err != nil && !fault.IsRejection(v.err)
	switch {
	case v.hold:
		i.inbox.Hold(row, v.expires)
	case failed:
		i.park(row, v.err)
	default:
		if i.inbox.Remove(row); row.Kind == storepb.Message_COMMAND {
			i.env.Reply(row.Message, v.err)
		}
		i.afterStep(v)
	}
}

func (i *Instance) offer(m *storepb.Message) verdict {
	switch m.Kind {
	case storepb.Message_COMMAND:
		return i.command(m)
	case storepb.Message_EVENT:
		return i.event(m)
	case storepb.Message_TIMER:
		return i.pendingInput(m, storepb.Pending_TIMER)
	case storepb.Message_OUTCOME:
		return i.pendingInput(m, storepb.Pending_CALL)
	case storepb.Message_REJECTED:
		return i.rejected(m)
	}
	if i.Find(item(storepb.Pending_CLAIM, m.Record)) == nil { // A refused claim that it no longer needs.
		return verdict{}
	}
	return verdict{err: fault.Load(m.Record.Failure)}
}

// typeOf returns the name by which a message finds its rule.
func (i *Instance) typeOf(m *storepb.Message) string { return i.env.App.Context.Latest(m.Record.Type) }

// startRule returns the version and the rule with which a message would begin a run. The rule is nil if none would.
func (i *Instance) startRule(on machine.On, messageType string) (*machine.Version, *machine.Rule) {
	v := i.starting()
	if v == nil || i.Head.Phase != storepb.Head_UNSTARTED && !v.Cyclic {
		return nil, nil
	}
	return v, v.Rule(on, messageType)
}

func (i *Instance) command(m *storepb.Message) verdict {
	name, running := i.typeOf(m), i.Head.Phase == storepb.Head_RUNNING
	if running {
		if rule := i.version().Rule(machine.OnCommand, name); rule != nil {
			return i.step(i.version(), rule, m, nil)
		}
	} else if v, rule := i.startRule(machine.StartOnCommand, name); rule != nil {
		return i.step(v, rule, m, nil)
	}
	switch starts := i.family.Rule(machine.StartOnCommand, name) != nil; {
	case running && starts:
		i.late(m)
		return verdict{err: fault.Started}
	case running, i.Head.Phase == storepb.Head_UNSTARTED && starts:
		return verdict{err: fault.NoRule}
	case i.Head.Phase == storepb.Head_UNSTARTED:
		return verdict{err: fault.NotStarted}
	}
	i.late(m)
	return verdict{err: fault.Ended}
}

func (i *Instance) event(m *storepb.Message) verdict {
	name, phase := i.typeOf(m), i.Head.Phase
	if phase != storepb.Head_RUNNING && m.Starts {
		if v, rule := i.startRule(machine.StartOnEvent, name); rule != nil {
			return i.step(v, rule, m, nil)
		}
	}
	if phase == storepb.Head_UNSTARTED {
		return i.hold(m, true)
	}
	// An event that came by a key is for the run that claimed the value, and for no later one.
	unclaimed := m.Record.Name != "" && i.Find(item(storepb.Pending_CLAIM, m.Record)) == nil
	if phase == storepb.Head_RUNNING && m.Continues && !unclaimed {
		v := i.version()
		if rule := v.Rule(machine.OnEvent, name); rule != nil {
			return i.step(v, rule, m, nil)
		}
		if !m.Starts || v.Rule(machine.StartOnEvent, name) == nil {
			return i.hold(m, false) // Only another version has a rule.
		}
	}
	i.late(m)
	return verdict{}
}

func (i *Instance) hold(m *storepb.Message, expires bool) verdict {
	if rule := i.family.Rule(machine.OnEvent, i.typeOf(m)); m.Starts || rule == nil || !rule.NoHold {
		return verdict{hold: true, expires: expires}
	}
	counted := i.Version()
	if expires {
		counted = i.env.Catalog.Load().Starts(i.family.Name, i.Stream.ID)
	}
	i.env.Counts(counted).Skipped++
	return verdict{}
}

// pendingInput offers a timer that has fired, or a call's outcome.
func (i *Instance) pendingInput(m *storepb.Message, kind storepb.Pending_Kind) verdict {
	p := i.named(kind, m)
	if p == nil {
		if kind == storepb.Pending_CALL {
			i.late(m)
		}
		return verdict{}
	}
	trigger, _ := itemOf(p).Trigger()
	rule := i.version().Rules[trigger]
	switch failure := m.Record.Failure; {
	case rule == nil:
		return verdict{err: fault.Failed.Errorf("%s has no rule for %s", i.version(), trigger)}
	case failure != nil && !failure.Rejection:
		return verdict{err: fault.Failed.Errorf("the receiver of ask %s failed: %s", p.Name, failure.Text)}
	}
	return i.step(i.version(), rule, m, p)
}

func (i *Instance) rejected(m *storepb.Message) verdict {
	if m.Id <= i.Head.AbandonedId {
		i.late(m)
		return verdict{}
	}
	rule, lack := i.rejectionRule(m)
	if rule == nil {
		return verdict{err: fault.Failed.Errorf("%s to %q was refused (%s), and %s", m.Record.Type, m.Record.Tag, m.Record.Failure.Text, lack)}
	}
	v := i.step(i.version(), rule, m, nil)
	if v.err == nil {
		i.answered(m)
	}
	return v
}

// rejectionRule returns the rule that takes a rejection, or why none does.
func (i *Instance) rejectionRule(m *storepb.Message) (rule *machine.Rule, lack string) {
	switch {
	case !m.Record.Failure.Rejection:
		return nil, "that is a failure, not a rejection"
	case i.Head.Phase != storepb.Head_RUNNING || m.Id <= i.Head.RunId:
		return nil, "the instance had ended"
	}
	return i.version().Rule(machine.OnRejected, i.typeOf(m)), fmt.Sprint(i.version(), " has no OnRejected rule for it")
}

// answered notes that a sent command is done with.
func (i *Instance) answered(m *storepb.Message) {
	if m.Id > i.Head.AbandonedId {
		i.Head.UnansweredCommands--
	}
}

// late counts and records an input that no rule can take any more.
func (i *Instance) late(m *storepb.Message) {
	i.Head.Late++
	i.env.Counts(i.Version()).Late++
	if !i.Head.Purged {
		r := m.Record.CloneVT()
		r.Late = true
		i.record(turn.Caused(m, r))
	}
}

// park stops the instance at an input, which waits in the inbox with all that comes behind it.
func (i *Instance) park(row turn.Row, reason error) {
	if row.N == 0 {
		row = i.queue(row)
	}
	starting := !i.Live()
	if i.Head.InboxCursor = 1; starting {
		i.setVersion(i.starting().Version)
		if i.Head.Phase == storepb.Head_UNSTARTED {
			i.Head.Started = i.now()
		}
	}
	i.Head.Parking = &storepb.Parking{Reason: fault.Text(reason), Since: i.now(), InboxRow: row.N}
	i.record(turn.Caused(row.Message, &storepb.Record{Kind: storepb.Record_PARKED, Failure: fault.Store(reason)}))
	i.env.LogFailure("an instance has parked", i.Stream, reason)
	if i.countParked(); starting {
		i.entered()
	}
}
