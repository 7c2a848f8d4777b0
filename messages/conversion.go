package messages

import (
	"errors"

	"github.com/baton/baton/internal/fault"
)

// Conversion turns one form of a message into another. Upcast, Rename and Downcast make one. Add it to the app.
type Conversion struct {
	From, To *Type
	// Down is set for a downcast, and Renames for an upcast that changes only the name.
	Down, Renames bool
	// Faults is what is wrong with the definition. Some may be nil.
	Faults []error

	convert func(Encoded) (Encoded, error)
}

// Upcast defines how the message Old is read as its successor New. Upcasts chain, and change nothing that is stored.
// Rules take only the newest form, and senders may use any.
// The function runs on every read, so it must give the same result each time, and do no I/O.
func Upcast[Old, New any](convert func(Old) New) *Conversion { return conversion(convert) }

// Downcast defines an older form that outside consumers are sent beside New. It is never stored, and no rule sees it.
func Downcast[New, Old any](convert func(New) Old) *Conversion {
	c := conversion(convert)
	c.Down = true
	return c
}

func conversion[From, To any](convert func(From) To) *Conversion {
	from, fromErr := MessageType[From]()
	to, toErr := MessageType[To]()
	c := &Conversion{From: from, To: to, Faults: []error{fromErr, toErr}}
	if convert == nil {
		c.Faults = append(c.Faults, errors.New("its function is nil"))
	}
	c.convert = func(e Encoded) (_ Encoded, err error) {
		defer fault.Recover(&err)
		value, err := Decode[From](e)
		if err != nil {
			return e, err
		}
		return e.context.Encode(convert(value))
	}
	return c
}

// Rename says that the message New was once stored under another name. It is an upcast that needs no old Go type.
func Rename[New any](oldName string) *Conversion {
	to, err := MessageType[New]()
	from := *to
	from.Name = oldName
	return &Conversion{From: &from, To: to, Renames: true, Faults: []error{err, CheckName(oldName)}, convert: func(e Encoded) (Encoded, error) {
		e.Type = to.Name
		return e, nil
	}}
}

// Describe implements Definition.
func (c *Conversion) Describe() string {
	if c.From == nil {
		return "a conversion"
	}
	kind := "upcast"
	if c.Down {
		kind = "downcast"
	} else if c.Renames {
		kind = "rename"
	}
	return kind + " from " + c.From.Name + " to " + c.To.Name
}

func (c *Conversion) run(e Encoded) (Encoded, error) {
	converted, err := c.convert(e)
	if err != nil {
		return e, fault.Failed.Errorf("the %s failed: %w", c.Describe(), err)
	}
	return converted, nil
}
