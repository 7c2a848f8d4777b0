package machine

import (
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages"
)

// Entity is an entity's definition. Its state is passed as a pointer to the state type.
type Entity struct {
	Name     string
	State    *State
	Commands map[string]*Decider
	Events   map[string]*Applier
	// Cyclic is set if it has an origin event.
	Cyclic bool
	// Revision and ShapeHash tell its snapshots from those of another definition.
	Revision  uint32
	ShapeHash uint64
	// Shape is that of its state, and Reshapers read an Initialized of another.
	Shape     messages.Shape
	Reshapers []Reshaper
	// Lifetime is how long after its last event an entity expires. Zero is never.
	Lifetime time.Duration
	Faults   []error
}

// Decider is the rule for a command.
type Decider struct {
	Type   *messages.Type
	Decide func(state any, out *Output, command messages.Encoded) error
}

// Applier is the rule for an event.
type Applier struct {
	Type   *messages.Type
	Origin bool
	Apply  func(state any, event messages.Encoded) error
}

// State is a state type.
type State struct {
	*messages.Type
	// New returns a pointer to a zero state, which Marshal and Unmarshal take.
	New       func() any
	Marshal   func(c *messages.Context, state any) (messages.Encoded, error)
	Unmarshal func(c *messages.Context, data []byte, into any) error
}

// StateOf describes the state type S.
func StateOf[S any]() *State {
	t := messages.TypeOf[S]()
	return &State{
		Type:    t,
		New:     func() any { return new(S) },
		Marshal: func(c *messages.Context, state any) (messages.Encoded, error) { return messages.Marshal(c, state.(*S)) },
		Unmarshal: func(c *messages.Context, data []byte, into any) error {
			return messages.Unmarshal(c.Bind(messages.Encoded{Codec: t.Codec, Data: data}), into.(*S))
		},
	}
}

// Decide runs a command's rule, and applies what it emits. After an error that is no rejection,
// the state may be half changed.
func (e *Entity) Decide(l *Loaded, out *Output, command messages.Encoded) (err error) {
	defer fault.Recover(&err)
	rule := e.Commands[command.Context().Latest(command.Type)]
	if rule == nil {
		return fault.UnknownType.Errorf("entity %s does not take the command %s", e.Name, command.Type)
	}
	if err := out.verdict(rule.Decide(l.State, out, command)); err != nil {
		return err
	}
	// Events are applied from their stored form, so the state in memory is the one that a replay gives.
	for _, r := range out.records {
		if err := e.Apply(l, out.host.Payload(r)); err != nil {
			return err
		}
	}
	return nil
}
