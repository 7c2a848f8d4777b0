// Package actors defines event-sourced entities.
//
// An entity decides what a command means and emits events, and its state is those events applied in order.
// A node runs each active entity as an actor that takes one command at a time. Rules do no I/O.
package actors

import (
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Entity is the definition of one kind of entity, whose state has type S.
type Entity[S any] struct{ machine *machine.Entity }

// Rule is one reaction of an entity.
type Rule[S any] struct{ add func(*machine.Entity) error }

// Define returns an entity's definition. The name is that of its streams, and must never change.
// runtime.Open reports what is wrong with a definition.
func Define[S any](name string, rules ...Rule[S]) *Entity[S] {
	e := &machine.Entity{
		Name: name, State: machine.StateOf[S](),
		Commands: map[string]*machine.Decider{}, Events: map[string]*machine.Applier{},
	}
	e.ShapeHash = e.State.ShapeHash()
	e.Shape, _ = e.State.Shape() // Open reports its faults.
	for _, r := range rules {
		err := errors.New("a rule is the zero Rule")
		if r.add != nil {
			err = r.add(e)
		}
		if err != nil {
			e.Faults = append(e.Faults, err)
		}
	}
	return &Entity[S]{e}
}

// Decide handles the command C. The function emits events, or returns an error that discards them.
// It must not change the state, not even through a map or a pointer: only events do that.
func Decide[S, C any](decide func(S, *Decision, C) error) Rule[S] {
	return Rule[S]{func(e *machine.Entity) error {
		t, err := ruleType[C](decide == nil, e.Commands)
		if err == nil {
			e.Commands[t.Name] = &machine.Decider{Type: t, Decide: func(state any, out *machine.Output, stored messages.Encoded) error {
				command, err := messages.Decode[C](stored)
				if err != nil {
					return err
				}
				return decide(*state.(*S), (*Decision)(out), command)
			}}
		}
		return err
	}}
}

// Apply changes the state for the event E. An event with no rule leaves the state alone.
func Apply[S, E any](apply func(*S, E)) Rule[S] { return applier(apply == nil, false, apply) }

// Origin replaces the state for the event E. It takes no earlier state, so loading reads the stream
// backward and stops at the latest origin, however long the stream is.
func Origin[S, E any](start func(E) S) Rule[S] {
	return applier(start == nil, true, func(state *S, event E) { *state = start(event) })
}

func applier[S, E any](missing, origin bool, apply func(*S, E)) Rule[S] {
	return Rule[S]{func(e *machine.Entity) error {
		t, err := ruleType[E](missing, e.Events)
		if err == nil {
			e.Cyclic = e.Cyclic || origin
			e.Events[t.Name] = &machine.Applier{Type: t, Origin: origin, Apply: func(state any, stored messages.Encoded) error {
				event, err := messages.Decode[E](stored)
				if err == nil {
					apply(state.(*S), event)
				}
				return err
			}}
		}
		return err
	}}
}

func ruleType[M, R any](missing bool, rules map[string]*R) (*messages.Type, error) {
	t, err := messages.MessageType[M]()
	switch {
	case err != nil:
		return nil, err
	case missing:
		return nil, fmt.Errorf("the rule for %s has a nil function", t.Name)
	case rules[t.Name] != nil:
		return nil, fmt.Errorf("it has two rules for %s", t.Name)
	}
	return t, nil
}

// Describe implements messages.Definition.
func (e *Entity[S]) Describe() string { return "entity " + e.machine.Name }

// Machine is what the runtime drives.
func (e *Entity[S]) Machine() *machine.Entity { return e.machine }

// Stream returns the stream of the entity with this ID.
func (e *Entity[S]) Stream(id string) journal.Stream {
	return journal.Stream{Name: e.machine.Name, ID: id}
}

// Decision gathers the events of one command. It is valid until the rule returns.
type Decision machine.Output

// ID returns the entity's ID.
func (d *Decision) ID() string { return (*machine.Output)(d).ID() }

// Now returns the node's time, in UTC. It never goes back within a stream.
func (d *Decision) Now() time.Time { return nanos.Time((*machine.Output)(d).Now()) }

// Emit adds an event. The events are applied after the rule has returned.
func (d *Decision) Emit(event any) { (*machine.Output)(d).Emit(event) }
