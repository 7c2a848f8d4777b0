package messages

import (
	"errors"

	"github.com/baton/baton/internal/fault"
)

// Conversion turns one form of a message into another. Add it to the app.
type Conversion struct {
	// From and To are the two forms.
	From, To *Type
	// Faults is what is wrong with the definition.
	Faults []error

	convert func(Encoded) (Encoded, error)
}

// Upcast defines how the message Old is read as its successor New. Upcasts chain, and change nothing that is stored.
// The function runs on every read, so it must give the same result each time, and do no I/O.
func Upcast[Old, New any](convert func(Old) New) *Conversion {
	from, fromErr := MessageType[Old]()
	to, toErr := MessageType[New]()
	c := &Conversion{From: from, To: to, Faults: []error{fromErr, toErr}}
	if convert == nil {
		c.Faults = append(c.Faults, errors.New("its function is nil"))
	}
	c.convert = func(e Encoded) (_ Encoded, err error) {
		defer fault.Recover(&err)
		old, err := Decode[Old](e)
		if err != nil {
			return e, err
		}
		return e.context.Encode(convert(old))
	}
	return c
}

// Describe implements Definition.
func (c *Conversion) Describe() string { return "upcast from " + c.From.Name + " to " + c.To.Name }

// Latest returns the name of the newest form of a message type. That is the name itself unless it has an upcast.
func (c *Context) Latest(name string) string {
	for step := c.upcast(name); step != nil; step = c.upcast(name) {
		name = step.To.Name
	}
	return name
}

// Upcast returns e in its newest form, bound to c. With an error it returns e as it was.
func (c *Context) Upcast(e Encoded) (Encoded, error) {
	e.context = c
	next := e
	for step := c.upcast(e.Type); step != nil; step = c.upcast(next.Type) {
		var err error
		if next, err = step.convert(next); err != nil {
			return e, fault.Failed.Errorf("the %s failed: %w", step.Describe(), err)
		}
	}
	return next, nil
}

func (c *Context) upcast(from string) *Conversion {
	if c == nil {
		return nil
	}
	return c.upcasts[from]
}
