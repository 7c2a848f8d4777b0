package actors

import (
	"errors"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// Reshape makes the state from one of an earlier type, with which the entity's books were closed. Without it,
// such an entity loads only while the state's type has lost no field, and a field that is new starts at zero.
func Reshape[S, Old any](convert func(Old) S) Rule[S] {
	return Rule[S]{func(e *machine.Entity) error {
		shape, faults := messages.TypeOf[Old]().Shape()
		if convert == nil {
			faults = append(faults, errors.New("a Reshape has a nil function"))
		}
		e.Reshapers = append(e.Reshapers, machine.Reshaper{Shape: shape, Apply: func(state any, stored messages.Encoded) error {
			old, err := messages.Decode[Old](stored)
			if err == nil {
				*state.(*S) = convert(old)
			}
			return err
		}})
		return errors.Join(faults...)
	}}
}
