package repair

import (
	"errors"
	"fmt"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Transform says what becomes of each event when streams are copied. An event with no rule is copied as it is.
// Its functions may run more than once for an event, so they must give the same result each time, and do no I/O.
//
// Add it to the App, so that a node can find it by its name after a restart.
type Transform struct {
	name   string
	rules  map[string]func(*Copy) error
	merges map[[2]string]func(first, second messages.Encoded) (any, bool, error)
	// states has the rules of MapState, by entity.
	states map[string]func(*Copy) error
	// leads has the types that a merge begins with.
	leads  map[string]bool
	move   func(journal.Record) journal.Stream
	types  []*messages.Type
	faults []error
}

// Rule is one part of a transform.
type Rule struct{ add func(*Transform) error }

var errNilFunction = errors.New("a rule has a nil function")

// Define returns a transform. An event first takes part in merges, and what is left of those goes to the rule for its type.
// runtime.Open reports what is wrong with a definition.
func Define(name string, rules ...Rule) *Transform {
	t := &Transform{
		name: name, rules: map[string]func(*Copy) error{}, states: map[string]func(*Copy) error{}, leads: map[string]bool{},
		merges: map[[2]string]func(_, _ messages.Encoded) (any, bool, error){},
	}
	t.faults = append(t.faults, messages.CheckName(name))
	for _, r := range rules {
		if r.add == nil {
			t.faults = append(t.faults, errors.New("a rule is the zero Rule"))
		} else {
			t.faults = append(t.faults, r.add(t))
		}
	}
	return t
}

// Name returns the transform's name.
func (t *Transform) Name() string { return t.name }

// Describe implements messages.Definition.
func (t *Transform) Describe() string { return "transform " + t.name }

// Err returns what is wrong with the definition, or nil.
func (t *Transform) Err() error { return errors.Join(t.faults...) }

// Types returns the message types that its rules name.
func (t *Transform) Types() []*messages.Type { return t.types }

// On is the general rule for the event E. What the function emits takes the event's place, so emitting nothing drops it.
// An error stops the copying.
func On[E any](rewrite func(*Copy, E) error) Rule { return on(rewrite == nil, rewrite) }

// Map replaces each Old by a New.
func Map[Old, New any](convert func(Old) New) Rule {
	return on(convert == nil, func(c *Copy, e Old) error {
		c.Emit(convert(e))
		return nil
	})
}

// Drop leaves out each E for which the function reports true. A nil function drops them all.
func Drop[E any](when func(E) bool) Rule {
	return on(false, func(c *Copy, e E) error {
		if when != nil && !when(e) {
			c.Keep()
		}
		return nil
	})
}

// Split replaces each E by several events.
func Split[E any](parts func(E) []any) Rule {
	return on(parts == nil, func(c *Copy, e E) error {
		for _, part := range parts(e) {
			c.Emit(part)
		}
		return nil
	})
}

// Merge replaces an A and the B that comes right after it in its stream by one C, if the function reports true.
// The C may merge again with the event after it. It has the time and the IDs of the A.
func Merge[A, B, C any](merge func(A, B) (C, bool)) Rule {
	return Rule{func(t *Transform) error {
		a, errA := typeName[A](t)
		b, errB := typeName[B](t)
		switch pair := [2]string{a, b}; {
		case errA != nil || errB != nil:
			return errors.Join(errA, errB)
		case merge == nil:
			return errNilFunction
		case t.merges[pair] != nil:
			return fmt.Errorf("it has two rules that merge %s with %s", a, b)
		}
		t.leads[a] = true
		t.merges[[2]string{a, b}] = func(first, second messages.Encoded) (any, bool, error) {
			a, errA := messages.Decode[A](first)
			b, errB := messages.Decode[B](second)
			if err := errors.Join(errA, errB); err != nil {
				return nil, false, err
			}
			merged, ok := merge(a, b)
			return merged, ok, nil
		}
		return nil
	}}
}

// Move gives the stream that an event's copies go to, unless its rule names another. Without it they keep their stream.
// Giving one stream's events different streams splits it, and giving several streams' events the same one merges them.
func Move(to func(journal.Record) journal.Stream) Rule {
	return Rule{func(t *Transform) error {
		switch {
		case to == nil:
			return errNilFunction
		case t.move != nil:
			return errors.New("it has two Move rules")
		}
		t.move = to
		return nil
	}}
}

func on[E any](missing bool, rewrite func(*Copy, E) error) Rule {
	return Rule{func(t *Transform) error {
		name, err := typeName[E](t)
		switch {
		case err != nil:
			return err
		case missing:
			return errNilFunction
		case t.rules[name] != nil:
			return fmt.Errorf("it has two rules for %s", name)
		}
		t.rules[name] = func(c *Copy) error {
			event, err := messages.Decode[E](c.source.Encoded)
			if err != nil {
				return err
			}
			return rewrite(c, event)
		}
		return nil
	}}
}

func typeName[E any](t *Transform) (string, error) {
	known, err := messages.MessageType[E]()
	if err == nil {
		t.types = append(t.types, known)
	}
	return known.Name, err
}
