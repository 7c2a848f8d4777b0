package takeover

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// replayer rebuilds an instance on the version that the last of its stages leads to.
type replayer struct {
	stages  []stage
	to      *machine.Version
	move    *machine.Move
	state   []byte
	open    machine.Set
	started bool
}

// replay returns the state that the run's inputs give, and what they leave open.
func replay(stages []stage, move *machine.Move) (any, *machine.Set, error) {
	p := &replayer{stages: stages, to: stages[len(stages)-1].to, move: move}
	for r, err := range move.History {
		if err == nil && !r.Late {
			err = p.feed(r)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("replaying into %s: %w", p.to, err)
		}
	}
	if !p.started {
		return nil, nil, fmt.Errorf("replaying into %s: no input starts it", p.to)
	}
	state, err := p.to.Decode(move.Host.Context, p.state)
	return state, &p.open, err
}

func (p *replayer) feed(r journal.Record) error {
	trigger, replayed := p.trigger(r)
	if !replayed {
		return nil
	}
	rule := p.to.Rules[trigger]
	if rule == nil {
		return fmt.Errorf("it has no rule for %s: add one, or drop the input in the plan", trigger)
	}
	step := machine.NewStep(p.move.Host, p.move.ID, nanos.Of(r.Time), &p.open)
	if trigger.On == machine.OnTimer || trigger.On == machine.OnCall {
		item := machine.Item{Kind: storepb.Pending_TIMER, Name: trigger.Name, Tag: r.Tag}
		if trigger.On == machine.OnCall {
			item.Kind = storepb.Pending_CALL
		}
		if _, open := p.open.Lookup(item); !open {
			return fmt.Errorf("the history has an input from %s, which the replay never started", trigger)
		}
		step.Consume(item)
		p.open.Delete(item)
	}
	input := journal.NewRecord(storepb.Record_Kind(r.Kind), r.Encoded)
	input.Failure = fault.Store(r.Err)
	state, err := p.to.Run(rule, p.state, step, input)
	if err != nil {
		return fmt.Errorf("%s: %w", trigger, err)
	}
	outputs, err := step.Outputs()
	if err == nil && p.open.Apply(outputs) {
		err = fmt.Errorf("%s ends the instance", trigger)
	}
	p.state, p.started = state, true
	return err
}

// trigger returns what a record would trigger in the new version, unless it is no input or is dropped.
func (p *replayer) trigger(r journal.Record) (t machine.Trigger, replayed bool) {
	t.Name = p.move.Host.Context.Latest(r.Type)
	switch {
	case r.Kind == journal.EventReceived && !p.started:
		t.On = machine.StartOnEvent
	case r.Kind == journal.CommandReceived && !p.started:
		t.On = machine.StartOnCommand
	case r.Kind == journal.EventReceived:
		t.On = machine.OnEvent
	case r.Kind == journal.CommandReceived:
		t.On = machine.OnCommand
	case r.Kind == journal.CommandRejected:
		t.On = machine.OnRejected
	case r.Kind == journal.TimerFired:
		t = machine.Trigger{On: machine.OnTimer, Name: r.Name}
	case r.Kind == journal.CallAnswered:
		t = machine.Trigger{On: machine.OnCall, Name: r.Name}
	default:
		return t, false
	}
	for _, s := range p.stages {
		if t.On != machine.OnTimer && t.On != machine.OnCall && s.drops[message(t.Name)] && p.to.Rules[t] == nil {
			return t, false
		}
		if (t.On == machine.OnTimer || t.On == machine.OnCall) && s.drops[t] {
			return t, false
		}
		if to, renamed := s.renames[t.Name]; renamed && t.On == machine.OnTimer {
			t.Name = to
		}
	}
	return t, true
}

// sameOpen returns an error unless the replay left open what really is.
func sameOpen(replayed, real *machine.Set) error {
	var differences []string
	missing := func(from, in *machine.Set, format string) {
		for _, item := range from.Items() {
			entry, _ := from.Lookup(item)
			if other, ok := in.Lookup(item); !entry.Stopped && (!ok || other.Stopped) {
				differences = append(differences, fmt.Sprintf(format, item))
			}
		}
	}
	missing(replayed, real, "the replay leaves %s open, and the instance does not have it")
	missing(real, replayed, "the instance has %s open, and the replay does not")
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("%s: start or stop these in adopt", strings.Join(differences[:min(len(differences), 10)], "; "))
}
