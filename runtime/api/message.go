package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Message is a command or an event, or a call's input or result.
type Message struct {
	Type string          `json:"type,omitzero"`
	Data json.RawMessage `json:"data,omitzero"`
	// Binary stands in for Data if that is protobuf of a type that the node cannot name.
	Binary []byte `json:"data_base64,omitzero"`
	// Older has the forms that the app's downcasts give, the nearest first. OlderError says why one is missing.
	Older      []Message `json:"older,omitzero"`
	OlderError string    `json:"older_error,omitzero"`
}

// Event is an event in its stream.
type Event struct {
	Seq uint64 `json:"seq"`
	Message
}

// Receipt says that a command or an event is durable.
type Receipt struct {
	Stream Stream `json:"stream"`
	// Seq is the stream's sequence after the turn.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	// Events is what an entity's turn emitted. Batches leave it out.
	Events []Event `json:"events,omitzero"`
	// Status is an instance's: running, parked or ended.
	Status string `json:"status,omitzero"`
	// Answer is the event that was asked for.
	Answer *Message `json:"answer,omitzero"`
	// Failure is set if the command took effect, but what was waited for ended in a rejection.
	Failure *Error `json:"failure,omitzero"`
	// Waiting is set if the command took effect, but the wait ran out.
	Waiting bool `json:"waiting,omitzero"`
}

// Input is one command or event of a batch.
type Input struct {
	// Stream is the name of the stream that an event goes to. A command has none, since its type says where it goes.
	Stream string          `json:"stream,omitzero"`
	ID     string          `json:"id"`
	Type   string          `json:"type"`
	Data   json.RawMessage `json:"data,omitzero"`

	// IdempotencyKey defaults to the request's key with the input's place in the batch.
	IdempotencyKey string            `json:"idempotency_key,omitzero"`
	Expect         *uint64           `json:"expect,omitzero"`
	CorrelationID  string            `json:"correlation_id,omitzero"`
	CausationID    string            `json:"causation_id,omitzero"`
	Metadata       map[string]string `json:"metadata,omitzero"`
}

// Batch is many commands and events. Each is a turn of its own.
type Batch struct {
	Inputs []Input `json:"inputs"`
	// StopAtInvalid submits nothing behind the first input whose type or data is wrong. The results end with that one's.
	StopAtInvalid bool `json:"stop_at_invalid,omitzero"`
}

// Results has one result for each item of a request, in order.
type Results struct {
	Results []Result `json:"results"`
	// Failed counts the results with an error.
	Failed int `json:"failed"`
}

// Err returns the errors of the results, joined, or nil.
func (r Results) Err() error {
	var errs []error
	for _, result := range r.Results {
		if result.Error != nil {
			errs = append(errs, fmt.Errorf("%q: %w", result.ID, result.Error))
		}
	}
	return errors.Join(errs...)
}

// Result is what came of one item.
type Result struct {
	// ID is that of the entity, instance, stream or problem.
	ID string `json:"id"`
	// Seq is the stream's sequence after a command or an event.
	Seq   uint64 `json:"seq,omitzero"`
	Error *Error `json:"error,omitzero"`
}

// Entity is an entity's state.
type Entity struct {
	Seq   uint64          `json:"seq"`
	State json.RawMessage `json:"state"`
}

// Events is a page of an entity's events.
type Events struct {
	Events []Event `json:"events"`
	// Next continues the listing, as the parameter "after". It is empty on the last page.
	Next string `json:"next"`
}

// Records is a page of records.
type Records struct {
	Records []Record `json:"records"`
	// Next continues the listing, as the parameter "after". It is empty on the last page.
	Next string `json:"next"`
}

// Record is one entry of a stream. See journal.Record.
type Record struct {
	Seq uint64 `json:"seq"`
	Message
	// Kind is such as "Event" or "TimerFired".
	Kind          string            `json:"kind"`
	Stream        Stream            `json:"stream,omitzero"`
	ID            string            `json:"id"`
	CorrelationID string            `json:"correlation_id"`
	CausationID   string            `json:"causation_id"`
	Time          time.Time         `json:"time,omitzero"`
	Metadata      map[string]string `json:"metadata,omitzero"`
	// Partition and Position are its place in the feed.
	Partition  int       `json:"partition"`
	Position   uint64    `json:"position"`
	StartsTurn bool      `json:"starts_turn,omitzero"`
	Process    string    `json:"process,omitzero"`
	Version    int       `json:"version,omitzero"`
	Name       string    `json:"name,omitzero"`
	Former     string    `json:"former,omitzero"`
	Tag        string    `json:"tag,omitzero"`
	Due        time.Time `json:"due,omitzero"`
	Error      *Error    `json:"error,omitzero"`
	Late       bool      `json:"late,omitzero"`
	Copied     bool      `json:"copied,omitzero"`
}

// Awaited is the answer to a wait for an event.
type Awaited struct {
	// Answer is nil if the wait ran out.
	Answer *Message `json:"answer,omitzero"`
}
