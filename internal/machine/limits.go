// Package machine holds definitions with their type parameters erased, as the runtime drives them.
// Everything here is pure: state and input in, state and records out.
package machine

import (
	"cmp"
	"reflect"
	"sync"
	"unicode/utf8"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

// Limits bound what a node takes. A zero field takes its default.
type Limits struct {
	// ID bounds an ID, tag, key value or idempotency key. The default is 512 bytes.
	ID int
	// Message bounds a message, and a call's input and output. The default is 1 MiB.
	Message int
	// State bounds an instance's state. The default is 1 MiB.
	State int
	// Turn bounds the output of one decision or step. The default is 8 MiB.
	Turn int
	// Nesting bounds the depth of JSON. The default is 100.
	Nesting int
}

// WithDefaults returns l with its zero fields set.
func WithDefaults(l Limits) Limits {
	return Limits{cmp.Or(l.ID, 512), cmp.Or(l.Message, 1<<20), cmp.Or(l.State, 1<<20), cmp.Or(l.Turn, 8<<20), cmp.Or(l.Nesting, 100)}
}

// Host is what a machine needs to know of the app that it runs in.
type Host struct {
	Limits Limits
	// Context encodes and decodes all that the node stores.
	Context *messages.Context
	// Owners gives the stream name of the entity or process that takes each command.
	Owners map[string]string
	// Events has the types that some rule or ask takes as an event.
	Events map[string]bool
	// Bindings has the code of each call.
	Bindings map[string]*Binding
	// CommonName, if set, returns the name under which a message may be written while a cluster runs several builds.
	CommonName func(name string) (string, error)
	// FakeCalls lets a call have no binding, for a test that fakes calls as it goes.
	FakeCalls bool

	storable sync.Map // The Go types of the messages that have been checked.
}

// CheckID returns an error unless id is text within the limit. What names it in the error.
func (h *Host) CheckID(what, id string) error {
	switch {
	case id == "":
		return fault.Invalid.Errorf("the %s is empty", what)
	case len(id) > h.Limits.ID:
		return fault.TooLarge.Errorf("the %s has %d bytes, and the limit is %d (Limits.ID)", what, len(id), h.Limits.ID)
	case !utf8.ValidString(id):
		return fault.Invalid.Errorf("the %s %q is not valid UTF-8", what, id)
	}
	return nil
}

// Encode returns a message's stored form, if it is within the limits and can be read back.
func (h *Host) Encode(message any) (messages.Encoded, error) {
	e, err := h.Context.Encode(message)
	if err != nil {
		return e, err
	}
	// Open checks the types that rules name. This catches the others before they lose a field.
	if t := reflect.TypeOf(message); e.Codec == messages.JSON {
		if _, checked := h.storable.Load(t); !checked {
			if _, faults := (&messages.Type{Go: t}).Shape(); len(faults) > 0 {
				return e, fault.Invalid.Errorf("in message %s, %w", e.Type, faults[0])
			}
			h.storable.Store(t, nil)
		}
	}
	if err := h.CheckMessage(e.Type, e); err != nil {
		return e, err
	}
	return h.readable(e)
}

// CheckMessage returns an error unless a message, or a call's input or output, is within the limits.
func (h *Host) CheckMessage(what string, e messages.Encoded) error {
	return h.checkSize(what, e, h.Limits.Message, "Message")
}

// CheckState returns an error unless a state or a row is within the limits.
func (h *Host) CheckState(what string, e messages.Encoded) error {
	return h.checkSize(what, e, h.Limits.State, "State")
}

func (h *Host) checkSize(what string, e messages.Encoded, limit int, setting string) error {
	if len(e.Data) > limit {
		return fault.TooLarge.Errorf("%s has %d bytes, and the limit is %d (Limits.%s)", what, len(e.Data), limit, setting)
	}
	if e.NestsDeeperThan(h.Limits.Nesting) {
		return fault.TooLarge.Errorf("%s nests deeper than %d levels (Limits.Nesting)", what, h.Limits.Nesting)
	}
	return nil
}

// CheckEvent returns an error for a command given where an event belongs, which nothing would act on,
// and for an event that only a repair may write.
func (h *Host) CheckEvent(name string) error {
	if repair.IsStandard(name) {
		return fault.Invalid.Errorf("only a repair can write %s", name)
	}
	if owner, command := h.Owners[name]; command && !h.Events[name] {
		return fault.Invalid.Errorf("%s is a command to %s, not an event: send it", name, owner)
	}
	return nil
}

// Owner returns the stream name of the entity or process that takes a command.
func (h *Host) Owner(command string) (string, error) {
	owner, ok := h.Owners[command]
	if !ok {
		return "", fault.UnknownType.Errorf("no entity or process in the app takes the command %s", command)
	}
	return owner, nil
}
