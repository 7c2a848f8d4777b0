package api

import (
	"encoding/json"
	"time"
)

// Row is a projection's row, with the version that gave it.
type Row struct {
	Key     string          `json:"key"`
	Version int             `json:"version"`
	Row     json.RawMessage `json:"row"`
}

// Rows is a page of a projection's rows, all of one version.
type Rows struct {
	Rows []Row `json:"rows"`
	// Next continues the scan, as the parameter "after". It is empty on the last page.
	Next string `json:"next"`
}

// Projections is the store's projections.
type Projections struct {
	Projections []Projection `json:"projections"`
}

// Projection is a projection's name and its versions. See runtime.Projection.
type Projection struct {
	Name string `json:"name"`
	// Current is the version that the name points to.
	Current  int                 `json:"current"`
	Versions []ProjectionVersion `json:"versions"`
}

// ProjectionVersion is one version of a projection.
type ProjectionVersion struct {
	Version int `json:"version"`
	// Status is building, live, stopped, absent or retired.
	Status string `json:"status"`
	// Lag counts the records that the rows which it serves have yet to pass.
	Lag uint64 `json:"lag"`
	// Build is set while it builds or rebuilds, and Stoppage while it is stopped.
	Build    *ProjectionBuild `json:"build,omitzero"`
	Stoppage *Stoppage        `json:"stoppage,omitzero"`
	// Skipped is the IDs of the events that an operator has had it pass over.
	Skipped []string `json:"skipped,omitzero"`
}

// ProjectionBuild counts the records that a build has passed, of how many.
type ProjectionBuild struct {
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

// Stoppage is the event that a fold has failed on.
type Stoppage struct {
	// Event is its ID.
	Event  string    `json:"event"`
	Type   string    `json:"type"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// Resumption has a stopped projection go on.
type Resumption struct {
	// Skip, if set, is the ID of the event that it has stopped on, which it then passes over.
	Skip string `json:"skip,omitzero"`
}

// FoundStreams is the answer to a search over history.
type FoundStreams struct {
	Streams []FoundStream `json:"streams"`
	Tail
}

// FoundStream is a stream that has events which a search chose.
type FoundStream struct {
	Stream Stream `json:"stream"`
	// Events counts them, and First and Last are the sequences of the outer two.
	Events int    `json:"events"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
}

// Truncation removes a stream's events before a sequence.
type Truncation struct {
	Before uint64 `json:"before"`
}

// Rebuild asks for a version of a projection to be folded afresh.
type Rebuild struct {
	// AcceptLoss allows that although its rows have events which have since been removed.
	AcceptLoss bool `json:"accept_loss,omitzero"`
}
