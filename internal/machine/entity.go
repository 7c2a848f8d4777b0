package machine

import (
	"context"
	"fmt"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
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
	Faults []error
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
func (e *Entity) Decide(state any, out *Output, command messages.Encoded) (err error) {
	defer fault.Recover(&err)
	rule := e.Commands[command.Type]
	if rule == nil {
		return fault.UnknownType.Errorf("entity %s does not take the command %s", e.Name, command.Type)
	}
	if err := out.verdict(rule.Decide(state, out, command)); err != nil {
		return err
	}
	// Events are applied from their stored form, so the state in memory is the one that a replay gives.
	for _, r := range out.records {
		if err := e.apply(state, out.host.Payload(r)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Entity) apply(state any, event messages.Encoded) (err error) {
	defer fault.Recover(&err)
	c := event.Context()
	rule := e.Events[c.Latest(event.Type)]
	if rule == nil {
		return nil
	}
	if event, err = c.Upcast(event); err != nil {
		return err
	}
	return rule.Apply(state, event)
}

// Loaded is an entity's state at a sequence.
type Loaded struct {
	State any
	Seq   journal.Seq
	// Bytes is the size of the events that were applied.
	Bytes int
}

// Load replays an entity's events, from its latest origin if it has one.
func (e *Entity) Load(ctx context.Context, from journal.Reader, id string) (Loaded, error) {
	stream, l := journal.Stream{Name: e.Name, ID: id}, Loaded{State: e.State.New()}
	if e.Cyclic {
		for r, err := range from.Backward(ctx, stream, 0) {
			if err != nil {
				return l, err
			}
			if rule := e.Events[r.Context().Latest(r.Type)]; rule != nil && rule.Origin {
				l.Seq = r.Seq - 1
				break
			}
		}
	}
	for r, err := range from.Forward(ctx, stream, l.Seq) {
		if err != nil {
			return l, err
		}
		if r.Seq != l.Seq+1 {
			return l, fault.Corrupt.Errorf("stream %q lacks its events from sequence %d", stream, l.Seq+1)
		}
		if err := e.apply(l.State, r.Encoded); err != nil {
			return l, fmt.Errorf("applying %s: %w", r.ID, err)
		}
		l.Seq, l.Bytes = r.Seq, l.Bytes+len(r.Data)
	}
	return l, nil
}
