// Package messages names and encodes commands and events, and defines rejections.
//
// A message is a protobuf message, passed by pointer and stored under its full name, or a struct
// with a MessageName method, passed by value and stored as JSON. Go names are never stored.
package messages

import (
	"time"

	"github.com/baton/baton/internal/fault"
)

// Named is a struct message. Its name is stored with it, and so must never change.
// A name has up to 200 letters, digits, dots, dashes and underscores, and starts with a letter.
type Named interface{ MessageName() string }

// Definition is a part of an app: an entity, a process version, a plan or a schedule.
type Definition interface {
	// Describe says what the definition is, such as "process fulfil 2".
	Describe() string
}

// Envelope says where a message stands among others.
type Envelope struct {
	// ID is unique in the store. It is the record's address: stream name, stream ID and sequence.
	ID string
	// CorrelationID is shared by everything that followed from one outside input.
	// It is the ID of the first such record, unless the caller gave one.
	CorrelationID string
	// CausationID is the ID of the direct cause. It is empty for an outside input that named none.
	CausationID string
	Time        time.Time
	// Metadata is what the outside caller attached. It travels with the correlation ID.
	Metadata map[string]string
}

// Rejection is a final "no". errors.Is compares codes, across the wire and the journal.
// Wrapping a rejection adds to its text and keeps its code.
type Rejection = fault.Rejection

// ErrRejected matches every rejection.
var ErrRejected = fault.Rejected

// Reject returns a rejection. Programs compare its code, so keep that stable. People read its text.
func Reject(code, text string) error { return Rejection{Code: code, Text: text} }
