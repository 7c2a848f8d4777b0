package repair

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// StateOf returns the state that an Initialized carries, personal fields included.
// A type that would lose some of it gets ErrIncompatible.
func StateOf[S any](e Initialized) (state S, _ error) {
	shape, _ := messages.TypeOf[S]().Shape() // Its faults are about storing an S.
	if losses := e.Shape.Losses(shape); len(losses) > 0 {
		return state, fault.Incompatible.Errorf("the books of %q were closed with another shape of state than %T (%s)", e.Stream, state, strings.Join(losses, ", "))
	}
	return messages.Decode[S](e.State.Encoded(nil))
}

// MapState converts the state that stands in for the archived events of an entity whose books are closed.
// It should give what those events would have given, had they gone through the transform.
func MapState[Old, New any](entity string, convert func(Old) New) Rule {
	return Rule{func(t *Transform) error {
		shape, faults := messages.TypeOf[New]().Shape()
		switch {
		case convert == nil:
			return errNilFunction
		case t.states[entity] != nil:
			return fmt.Errorf("it has two rules for the state of %s", entity)
		}
		t.states[entity] = func(c *Copy) error {
			e, err := messages.Decode[Initialized](c.source.Encoded)
			if err != nil {
				return err
			}
			old, err := StateOf[Old](e)
			if err != nil {
				return err
			}
			state, err := messages.Marshal(c.source.Context(), new(convert(old)))
			if err == nil {
				c.Emit(Initialized{Stream: Stream(c.to), State: PayloadOf(state), Shape: shape})
			}
			return err
		}
		return errors.Join(append(faults, messages.CheckName(entity))...)
	}}
}

// TakesState reports whether a rule says what becomes of the Initialized of an entity.
func (t *Transform) TakesState(entity string) bool {
	return t.states[entity] != nil || t.rules[InitializedType] != nil
}

// CheckState is for a stream that has an Initialized. It returns ErrTruncated if the transform
// changes events, and would leave the state that sums up the archived ones as it is.
func (t *Transform) CheckState(s journal.Stream) error {
	if t.TakesState(s.Name) || len(t.rules)+len(t.merges) == 0 {
		return nil
	}
	return fault.Truncated.Errorf("the books of %q are closed, so the %s would miss the events that its state sums up: "+
		"give it a repair.MapState, or accept the loss to keep that state as it is", s, t.Describe())
}
