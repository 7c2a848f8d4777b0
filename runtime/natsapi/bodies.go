package natsapi

import (
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/subscription"
)

// The headers of a reply whose body is an api.Error, as NATS's own services have them.
const (
	// HeaderErrorCode holds the HTTP status, and HeaderError its name. The stable code is in the body.
	HeaderErrorCode = "Nats-Service-Error-Code"
	HeaderError     = "Nats-Service-Error"
)

// Send is the body of NAMESPACE.api.send. Its Stream is empty.
type Send struct {
	api.Input
	// Wait, such as "30s", waits until the instance has ended or, with Ask, has emitted an event of that type.
	Wait string `json:"wait,omitzero"`
	Ask  string `json:"ask,omitzero"`
}

// Await is the body of NAMESPACE.api.await, which finds or waits for a stream's first event of a type after a sequence.
type Await struct {
	Stream string `json:"stream"`
	ID     string `json:"id"`
	Type   string `json:"type"`
	After  uint64 `json:"after,omitzero"`
	Wait   string `json:"wait"`
}

// Read is the body of NAMESPACE.api.read, which lists a stream's records after a sequence.
type Read struct {
	Stream string `json:"stream"`
	ID     string `json:"id"`
	After  uint64 `json:"after,omitzero"`
	Limit  int    `json:"limit,omitzero"`
}

// Next is the body of NAMESPACE.api.next, which reads a subscription's next events. See subscription.Options.
type Next struct {
	Subscription string `json:"subscription,omitzero"`
	subscription.Filter
	After subscription.Position `json:"after,omitzero"`
	Limit int                   `json:"limit,omitzero"`
	// Wait, such as "30s", waits until there is an event.
	Wait string `json:"wait,omitzero"`
}

// Subscribe is the body of NAMESPACE.api.subscribe, which creates a named subscription unless it exists.
type Subscribe struct {
	Subscription string `json:"subscription"`
	api.NewSubscription
}

// Ack is the body of NAMESPACE.api.ack, which stores a named subscription's position.
type Ack struct {
	Subscription string `json:"subscription"`
	api.Acknowledgement
}

// Receipt is the answer to a command or an event.
type Receipt struct {
	api.Receipt
	// Omitted is set if the events and the answer's data did not fit in a NATS message. Read has them.
	Omitted bool `json:"omitted,omitzero"`
}

// Record is one entry of a stream.
type Record struct {
	api.Record
	// Omitted is set if the record did not fit in a NATS message, and so lacks its data, metadata and error. HTTP has them.
	Omitted bool `json:"omitted,omitzero"`
}

func withoutData(r api.Record) api.Record {
	r.Message, r.Metadata, r.Error = api.Message{Type: r.Type}, nil, nil
	return r
}

func (r *Record) omit() { r.Record, r.Omitted = withoutData(r.Record), true }

// Page is the answer to Read.
type Page struct {
	Records []Record `json:"records"`
	// Next is the sequence of the last record if more follow, and is empty otherwise.
	Next string `json:"next"`
}

// Event is an event of a Batch, and what is published under NAMESPACE.events.
type Event struct {
	api.Delivery
	// Omitted is as in a Record.
	Omitted bool `json:"omitted,omitzero"`
}

func (e *Event) omit() { e.Record, e.Omitted = withoutData(e.Record), true }

// Batch is the answer to Next.
type Batch struct {
	Events []Event `json:"events"`
	api.Progress
}
