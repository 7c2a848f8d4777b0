package natsapi

import "github.com/baton/baton/runtime/api"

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

// Feed is the body of NAMESPACE.api.feed, which lists a partition's records after a position.
type Feed struct {
	Partition int    `json:"partition"`
	After     uint64 `json:"after,omitzero"`
	Limit     int    `json:"limit,omitzero"`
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

func (r *Record) omit() {
	r.Message, r.Metadata, r.Error, r.Omitted = api.Message{Type: r.Type}, nil, nil, true
}

// Page is the answer to Read and Feed.
type Page struct {
	Records []Record `json:"records"`
	// Next is the sequence or position of the last record if more follow, and is empty otherwise.
	Next string `json:"next"`
}

// Event is what is published under NAMESPACE.events.
type Event struct {
	Record
	// After is a position in the partition's feed, with no event between it and this one.
	// A follower that has not come as far as After may have missed events.
	After uint64 `json:"after"`
}
