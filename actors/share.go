package actors

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// Both is the state of two kinds of entity that share a stream.
type Both[A, B any] struct {
	First  A `json:"first"`
	Second B `json:"second"`
}

// Share returns the definition under which two kinds of entity read and write one stream. Both are defined with that
// stream's name, and only the result goes into the app. Each decides its own commands on its own state, and applies the events
// that it has rules for, whichever emitted them. Their states are stored together, as JSON. more may hold a Reshape.
func Share[A, B any](first *Entity[A], second *Entity[B], more ...Rule[Both[A, B]]) *Entity[Both[A, B]] {
	a, b := first.machine, second.machine
	shared := Define(a.Name, more...)
	e := shared.machine
	e.Revision, e.Lifetime, e.Faults = a.Revision+b.Revision, a.Lifetime, slices.Concat(e.Faults, a.Faults, b.Faults)
	if a.Name != b.Name || a.Lifetime != b.Lifetime {
		e.Faults = append(e.Faults, fmt.Errorf("it shares its stream with %s, so both need the same name, and the same ExpireAfter", b.Name))
	}
	if len(a.Reshapers)+len(b.Reshapers) > 0 {
		e.Faults = append(e.Faults, errors.New("a Reshape of one kind cannot make the shared state: give it to Share"))
	}
	include(e, a, func(state any) any { return &state.(*Both[A, B]).First })
	include(e, b, func(state any) any { return &state.(*Both[A, B]).Second })
	for name, rule := range e.Events { // An origin of one kind alone leaves the other in need of earlier events.
		inA, inB := a.Events[name], b.Events[name]
		rule.Origin = rule.Origin || inA != nil && inA.Origin && inB != nil && inB.Origin
		e.Cyclic = e.Cyclic || rule.Origin
	}
	return shared
}

// include adds the rules of one kind, whose state is a part of the shared one.
func include(shared, kind *machine.Entity, part func(state any) any) {
	for _, name := range slices.Sorted(maps.Keys(kind.Commands)) {
		rule := kind.Commands[name]
		if shared.Commands[name] != nil {
			shared.Faults = append(shared.Faults, fmt.Errorf("it has two rules for %s", name))
		}
		shared.Commands[name] = &machine.Decider{Type: rule.Type, Decide: func(state any, out *machine.Output, command messages.Encoded) error {
			return rule.Decide(part(state), out, command)
		}}
	}
	for name, rule := range kind.Events {
		other := shared.Events[name]
		shared.Events[name] = &machine.Applier{Type: rule.Type, Apply: func(state any, event messages.Encoded) error {
			if other != nil {
				if err := other.Apply(state, event); err != nil {
					return err
				}
			}
			return rule.Apply(part(state), event)
		}}
	}
}
