package process

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Rule is one reaction of a process. A panic in a rule discards the step and parks that one instance.
type Rule[S any] struct {
	rule  machine.Rule
	fault error
}

// StartOn starts an instance on the event E. The function id gives the instance's ID, or "" if the
// event is not for this process. If the instance already runs, the event goes to its On rule, or is late.
func StartOn[S, E any](id func(E) string, react func(*S, *Step, E)) Rule[S] {
	return onEvent(machine.StartOnEvent, id, react)
}

// On continues an instance on the event E. The function id is as for StartOn.
// An event that comes before its instance has started is held, and delivered right after the start.
func On[S, E any](id func(E) string, react func(*S, *Step, E)) Rule[S] {
	return onEvent(machine.OnEvent, id, react)
}

func onEvent[S, E any](on machine.On, id func(E) string, react func(*S, *Step, E)) Rule[S] {
	r := onMessage(on, id == nil || react == nil, func(state *S, step *Step, event E, _ error) error {
		react(state, step, event)
		return nil
	})
	r.rule.Route = func(stored messages.Encoded) (_ string, err error) {
		defer fault.Recover(&err)
		event, err := messages.Decode[E](stored)
		if err != nil {
			return "", err
		}
		return id(event), nil
	}
	return r
}

// StartOnCommand starts an instance on the command C. A rejected start starts nothing.
func StartOnCommand[S, C any](decide func(*S, *Step, C) error) Rule[S] {
	return onCommand(machine.StartOnCommand, decide)
}

// OnCommand continues an instance on the command C. An error discards the step and goes to the sender.
// If it is no rejection and the sender is another instance, this one parks instead.
func OnCommand[S, C any](decide func(*S, *Step, C) error) Rule[S] {
	return onCommand(machine.OnCommand, decide)
}

func onCommand[S, C any](on machine.On, decide func(*S, *Step, C) error) Rule[S] {
	return onMessage(on, decide == nil, func(state *S, step *Step, command C, _ error) error {
		return decide(state, step, command)
	})
}

// OnRejected handles the rejection of a command C that the instance sent. Without it, a rejection parks the instance.
func OnRejected[S, C any](react func(*S, *Step, C, error)) Rule[S] {
	return onMessage(machine.OnRejected, react == nil, func(state *S, step *Step, command C, rejection error) error {
		react(state, step, command, rejection)
		return nil
	})
}

func onMessage[S, M any](on machine.On, missing bool, react func(*S, *Step, M, error) error) Rule[S] {
	t, err := messages.MessageType[M]()
	r := newRule(machine.Trigger{On: on, Name: t.Name}, missing, func(state *S, step *Step, input *storepb.Record) error {
		message, err := messages.Decode[M](step.inner().Host().Payload(input))
		if err != nil {
			return err
		}
		return react(state, step, message, fault.Load(input.Failure))
	})
	r.rule.Type = t
	return r.failing(err)
}

// OnTimer handles a timer, whatever its tag. step.Tag says which one fired.
func OnTimer[S any](timer Timer, react func(*S, *Step)) Rule[S] {
	name, tag := timer.Name(), timer.Tag()
	r := newRule(machine.Trigger{On: machine.OnTimer, Name: name}, react == nil, func(state *S, step *Step, _ *storepb.Record) error {
		react(state, step)
		return nil
	})
	return r.failing(messages.CheckName(name)).untagged(tag)
}

// OnCall handles the outcome of a call or an ask, whatever its tag: a result, a rejection, or ErrGaveUp.
func OnCall[S, In, Out any](call *Call[In, Out], react func(*S, *Step, Out, error)) Rule[S] {
	if call == nil {
		return Rule[S]{fault: errors.New("OnCall has a nil call")}
	}
	trigger := machine.Trigger{On: machine.OnCall, Name: call.machine.Name}
	r := newRule(trigger, react == nil, func(state *S, step *Step, input *storepb.Record) (err error) {
		var result Out
		if input.Failure == nil {
			err = messages.Unmarshal(step.inner().Host().Payload(input), &result)
		}
		if err == nil {
			react(state, step, result, fault.Load(input.Failure))
		}
		return err
	})
	r.rule.Call = call.machine
	return r.untagged(call.tag)
}

func newRule[S any](trigger machine.Trigger, missing bool, react func(*S, *Step, *storepb.Record) error) Rule[S] {
	r := Rule[S]{rule: machine.Rule{Trigger: trigger, React: func(state any, step *machine.Step, input *storepb.Record) error {
		return react(state.(*S), (*Step)(step), input)
	}}}
	if missing {
		r.fault = fmt.Errorf("the rule for %s has a nil function", trigger)
	}
	return r
}

func (r Rule[S]) failing(err error) Rule[S] {
	if r.fault == nil {
		r.fault = err
	}
	return r
}

func (r Rule[S]) untagged(tag string) Rule[S] {
	if tag != "" {
		return r.failing(fmt.Errorf("the rule for %s names a tag, but a rule takes every tag: leave out For", r.rule.Trigger))
	}
	return r
}

// By makes an On rule find its instance by a key: its function gives a value that an instance has claimed.
func (r Rule[S]) By(key Key) Rule[S] {
	r.rule.Key = string(key)
	return r.onlyForOn("By").failing(messages.CheckName(string(key)))
}

// NoHold makes an On rule count and skip an event that would be held.
func (r Rule[S]) NoHold() Rule[S] {
	r.rule.NoHold = true
	return r.onlyForOn("NoHold")
}

func (r Rule[S]) onlyForOn(option string) Rule[S] {
	if r.rule.On != machine.OnEvent {
		return r.failing(fmt.Errorf("%s fits only a rule made with On, not the one for %s", option, r.rule.Trigger))
	}
	return r
}
