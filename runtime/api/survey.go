package api

import "time"

// Outline is what a client needs to know before it offers anything to do.
type Outline struct {
	Entities []string `json:"entities"`
	Plans    []Plan   `json:"plans"`
	// ReadOnly is set if the request's token can change nothing.
	ReadOnly bool `json:"read_only"`
	// Now is the time on the node's clock.
	Now time.Time `json:"now"`
}

// Matches is a page of the instances and entities whose IDs have a prefix.
type Matches struct {
	Matches []Match `json:"matches"`
	// Next continues the listing, as the parameter "after". It is empty on the last page.
	Next string `json:"next"`
}

// Match is an instance or an entity.
type Match struct {
	Stream
	// Instance is nil for an entity.
	Instance *Summary `json:"instance,omitzero"`
}

// Throughput is the turns a second that the store has lately committed. See runtime.Throughput.
type Throughput struct {
	ByName      map[string]float64 `json:"by_name"`
	ByPartition []float64          `json:"by_partition"`
}

// Stats is one node's load. See runtime.Stats.
type Stats struct {
	ActiveActors  int   `json:"active_actors"`
	AdmittedBytes int64 `json:"admitted_bytes"`
	DiskBytes     int64 `json:"disk_bytes"`
}

// Diagrams has a diagram for each version of a process.
type Diagrams struct {
	Diagrams []Diagram `json:"diagrams"`
}

// Diagram is what one version takes, and what it has been seen to do. See runtime.Diagram.
type Diagram struct {
	Process string         `json:"process"`
	Version int            `json:"version"`
	Inputs  []DiagramInput `json:"inputs"`
}

// DiagramInput is one thing that makes a version take a step. Its kind is a record's, such as "TimerFired".
type DiagramInput struct {
	Kind    string          `json:"kind"`
	Name    string          `json:"name"`
	Starts  bool            `json:"starts,omitzero"`
	Seen    int             `json:"seen"`
	Outputs []DiagramOutput `json:"outputs"`
}

// DiagramOutput is something that was seen to follow an input.
type DiagramOutput struct {
	Kind         string `json:"kind"`
	Name         string `json:"name"`
	AfterFailure bool   `json:"after_failure,omitzero"`
	Seen         int    `json:"seen"`
}

// Causes is the problems, grouped by what went wrong. See runtime.Causes.
type Causes struct {
	Causes  []Cause       `json:"causes"`
	Parked  int           `json:"parked"`
	Cut     bool          `json:"cut,omitzero"`
	Failing []FailingCall `json:"failing"`
}

// FailingCall is a call whose attempts fail, and are still retried. See runtime.FailingCall.
type FailingCall struct {
	Process   string   `json:"process"`
	Call      string   `json:"call"`
	Count     int      `json:"count"`
	Cut       bool     `json:"cut,omitzero"`
	Attempts  int      `json:"attempts"`
	LastError string   `json:"last_error"`
	IDs       []string `json:"ids"`
}

// Cause is problems that are alike. See runtime.Cause.
type Cause struct {
	Kind    string    `json:"kind"`
	Process string    `json:"process"`
	Version int       `json:"version,omitzero"`
	Message string    `json:"message"`
	Reason  string    `json:"reason"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Count   int       `json:"count"`
	// Members and Examples are empty if the request asked for a brief answer.
	Members  []CauseMember `json:"members"`
	Examples []Problem     `json:"examples"`
}

// CauseMember is what it takes to retry, skip or dismiss a problem.
type CauseMember struct {
	Problem string `json:"problem"`
	ID      string `json:"id"`
	Seq     uint64 `json:"seq,omitzero"`
}
