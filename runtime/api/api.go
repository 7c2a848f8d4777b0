// Package api holds the JSON bodies, headers and error codes of Baton's HTTP API, for its server and its client.
//
// The types work with encoding/json. Messages and states stay as raw JSON, so 64-bit integers survive.
package api

// The headers that the API reads, beside the standard ones.
const (
	HeaderIdempotencyKey = "Idempotency-Key"
	HeaderCorrelationID  = "Correlation-Id"
	HeaderCausationID    = "Causation-Id"
	// HeaderMetadata holds entries for the message's metadata, written like a URL's query: a=1&b=2.
	HeaderMetadata = "Baton-Metadata"
)

// The names under which W3C trace context arrives as headers, and is kept in a message's metadata.
const (
	TraceParent = "traceparent"
	TraceState  = "tracestate"
)

// MaxBatch bounds the inputs, CloudEvents or IDs in one request, and the items in one page.
const MaxBatch = 1000

// Stream names a stream: Name is the entity, process or publisher, and ID is one of its kind.
type Stream struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Index says what the node is.
type Index struct {
	Name    string `json:"name"`
	OpenAPI string `json:"openapi"`
}

// Probe is the answer of /healthz and /readyz.
type Probe struct {
	Status string `json:"status"`
}

// Health is what needs an operator, though the node runs.
type Health struct {
	Warnings []string `json:"warnings"`
}

// App is what the node's build defines.
type App struct {
	// Definitions describes each, such as "process fulfil 2".
	Definitions []string      `json:"definitions"`
	Messages    []MessageType `json:"messages"`
	Partitions  int           `json:"partitions"`
}

// MessageType is a command or an event that the app knows.
type MessageType struct {
	Name string `json:"name"`
	// Owner is the entity or process that takes a command. It is empty for an event.
	Owner string `json:"owner,omitzero"`
}
