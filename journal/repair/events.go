// Package repair has what a repair of history is made of: the standard events, transforms, audit records and archives.
// A runtime.Node runs the repairs.
package repair

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// The names of the standard events. Only Baton writes them.
const (
	CorrectedType   = "baton.Corrected"
	CancelledType   = "baton.Cancelled"
	InvalidatedType = "baton.StreamInvalidated"
	RewrittenType   = "baton.StreamRewritten"
	InitializedType = "baton.Initialized"
	ExpiredType     = "baton.StreamExpired"
)

// IsStandard reports whether a name is that of a standard event.
func IsStandard(name string) bool {
	switch name {
	case CorrectedType, CancelledType, InvalidatedType, RewrittenType, InitializedType, ExpiredType:
		return true
	}
	return false
}

// Stream is a journal.Stream as the standard events store it.
type Stream struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// String returns "name/id".
func (s Stream) String() string { return journal.Stream(s).String() }

// Payload is a stored value within a standard event. It has either JSON or Protobuf.
type Payload struct {
	// Type is empty for a state.
	Type     string          `json:"type,omitempty"`
	JSON     json.RawMessage `json:"json,omitempty"`
	Protobuf []byte          `json:"protobuf,omitempty"`

	context *messages.Context `json:"-"`
}

// PayloadOf wraps a stored value. Personal fields stay sealed.
func PayloadOf(e messages.Encoded) Payload {
	if e.Codec == messages.Protobuf {
		return Payload{Type: e.Type, Protobuf: e.Data}
	}
	return Payload{Type: e.Type, JSON: e.Data}
}

// Encoded is the reverse of PayloadOf. A nil context means that of the record which it was decoded from.
func (p Payload) Encoded(c *messages.Context) messages.Encoded {
	c = cmp.Or(c, p.context)
	if len(p.JSON) == 0 {
		return c.Bind(messages.Encoded{Type: p.Type, Codec: messages.Protobuf, Data: p.Protobuf})
	}
	return c.Bind(messages.Encoded{Type: p.Type, Data: p.JSON})
}

// Corrected says that the event at Seq should have been another. From here on, states and projections
// are what they would be if it had been.
type Corrected struct {
	Stream Stream      `json:"stream"`
	Seq    journal.Seq `json:"seq"`
	Event  Payload     `json:"event"`
}

// Cancelled says that the event at Seq should not have been. From here on, states and projections leave it out.
type Cancelled struct {
	Stream Stream      `json:"stream"`
	Seq    journal.Seq `json:"seq"`
}

// StreamInvalidated is the last event of a stream whose events have been copied to others.
type StreamInvalidated struct {
	Stream Stream   `json:"stream"`
	To     []Stream `json:"to"`
}

// StreamRewritten comes before the copies in a stream, which end at Through. It is an origin of the zero state.
// Reads show neither it nor the copies until all are there.
type StreamRewritten struct {
	From    []Stream    `json:"from"`
	Through journal.Seq `json:"through"`
}

// Initialized carries an entity's whole state, so that no earlier event is needed. It is an origin for any entity.
type Initialized struct {
	Stream Stream  `json:"stream"`
	State  Payload `json:"state"`
	// Shape is that of the state's type. A later type that would lose some of it is refused.
	Shape messages.Shape `json:"shape"`
}

// StreamExpired says that an entity has had no event for as long as its definition keeps them.
// It is an origin of the zero state, and the events before it are removed.
type StreamExpired struct {
	Stream Stream `json:"stream"`
}

// ErrInvalidated is the rejection of a command to an invalidated stream, and the error of loading its state.
// Its text names the new streams.
var ErrInvalidated error = invalidated

var invalidated = messages.Rejection{Code: "baton.invalidated", Text: "the stream has been invalidated"}

// Err returns ErrInvalidated with a text that names the streams.
func (e StreamInvalidated) Err() error {
	if len(e.To) == 0 {
		return messages.Reject(invalidated.Code, fmt.Sprintf("stream %q has been invalidated, and all its events were dropped", e.Stream))
	}
	return messages.Reject(invalidated.Code, fmt.Sprintf("stream %q has been invalidated, and its events have moved to %q", e.Stream, e.To))
}

// BindCarried implements messages.Carrier.
func (e *Initialized) BindCarried(c *messages.Context) { e.State.context = c }

// BindCarried implements messages.Carrier.
func (e *Corrected) BindCarried(c *messages.Context) { e.Event.context = c }

// MessageName implements messages.Named.
func (StreamExpired) MessageName() string { return ExpiredType }

// MessageName implements messages.Named.
func (Corrected) MessageName() string { return CorrectedType }

// MessageName implements messages.Named.
func (Cancelled) MessageName() string { return CancelledType }

// MessageName implements messages.Named.
func (StreamInvalidated) MessageName() string { return InvalidatedType }

// MessageName implements messages.Named.
func (StreamRewritten) MessageName() string { return RewrittenType }

// MessageName implements messages.Named.
func (Initialized) MessageName() string { return InitializedType }
