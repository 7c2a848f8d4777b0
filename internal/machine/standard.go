package machine

import (
	"maps"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

// Reshaper makes an entity's state from one of an earlier shape, which an Initialized holds.
type Reshaper struct {
	Shape messages.Shape
	Apply func(state any, old messages.Encoded) error
}

// IsOrigin reports whether an event makes the state without any earlier one.
func (e *Entity) IsOrigin(event messages.Encoded) bool {
	rule := e.Events[event.Context().Latest(event.Type)]
	return rule != nil && rule.Origin || startsAfresh(event.Type)
}

func startsAfresh(eventType string) bool {
	return eventType == repair.InitializedType || eventType == repair.RewrittenType || eventType == repair.ExpiredType
}

// applyStandard does what a standard event does to any entity, before a rule of its own sees it.
func (e *Entity) applyStandard(l *Loaded, event messages.Encoded) error {
	if startsAfresh(event.Type) {
		*l = Loaded{State: e.State.New(), Seq: l.Seq}
	}
	switch event.Type {
	case repair.InitializedType:
		return e.initialize(l.State, event)
	case repair.InvalidatedType:
		invalidated, err := messages.Decode[repair.StreamInvalidated](event)
		if err == nil {
			err = invalidated.Err()
		}
		return err
	}
	return nil
}

func (e *Entity) initialize(state any, event messages.Encoded) error {
	initialized, err := messages.Decode[repair.Initialized](event)
	if err != nil {
		return err
	}
	stored := initialized.State.Encoded(event.Context())
	for _, r := range e.Reshapers {
		if maps.Equal(r.Shape, initialized.Shape) {
			return r.Apply(state, stored)
		}
	}
	losses := initialized.Shape.Losses(e.Shape)
	if len(losses) == 0 {
		return e.State.Unmarshal(event.Context(), stored.Data, state)
	}
	for _, r := range e.Reshapers {
		if len(initialized.Shape.Losses(r.Shape)) == 0 {
			return r.Apply(state, stored)
		}
	}
	return fault.Incompatible.Errorf("the books of entity %s were closed with another shape of state (%s): give it an actors.Reshape from the old type",
		e.Name, strings.Join(losses, ", "))
}

// Initialized returns the event that carries a state. It fails unless that reads back as the very same state.
func (e *Entity) Initialized(host *Host, s journal.Stream, l *Loaded) (messages.Encoded, error) {
	snapshot, err := e.Snapshot(host, l)
	if err != nil {
		return messages.Encoded{}, fault.Conflict.Errorf("no event could carry the state of %q: %w", s, err)
	}
	state := repair.PayloadOf(messages.Encoded{Codec: e.State.Codec, Data: snapshot.State})
	return host.Context.Encode(repair.Initialized{Stream: repair.Stream(s), State: state, Shape: e.Shape})
}
