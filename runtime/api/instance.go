package api

import (
	"encoding/json"
	"time"
)

// Summary is what the indexes know of an instance.
type Summary struct {
	ID      string `json:"id"`
	Process string `json:"process"`
	Version int    `json:"version"`
	// Status is running, parked or ended. One that has only held events is not_started.
	Status  string    `json:"status"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Instances is a page of instances, oldest first.
type Instances struct {
	Instances []Summary `json:"instances"`
	// Next continues the listing, as the parameter "after". It is empty on the last page.
	Next string `json:"next"`
}

// Count is how many instances a query chooses.
type Count struct {
	Count int `json:"count"`
}

// Instance is one instance at one moment. See runtime.Instance.
type Instance struct {
	Summary
	Seq   uint64          `json:"seq"`
	State json.RawMessage `json:"state"`
	// Failure is the rejection given to Fail.
	Failure *Error `json:"failure,omitzero"`
	Parking string `json:"parking,omitzero"`
	Stayed  string `json:"stayed,omitzero"`
	MovedBy string `json:"moved_by,omitzero"`

	Timers []Timer `json:"timers"`
	Calls  []Call  `json:"calls"`
	Claims []Claim `json:"claims"`
	Held   []Held  `json:"held"`
	// ParkedOn is the index in Held of the input that it is parked on, which a skip drops.
	ParkedOn *int     `json:"parked_on,omitzero"`
	Parent   Stream   `json:"parent,omitzero"`
	Children []Stream `json:"children"`
	// Cut is set if a list was longer than 1,000.
	Cut bool `json:"cut,omitzero"`

	Unanswered int `json:"unanswered"`
	Late       int `json:"late"`
}

// Timer is a timer with its deadline.
type Timer struct {
	Name string    `json:"name"`
	Tag  string    `json:"tag,omitzero"`
	Due  time.Time `json:"due"`
}

// Call is a call or an ask whose outcome the instance has not handled.
type Call struct {
	Name           string    `json:"name"`
	Tag            string    `json:"tag,omitzero"`
	IdempotencyKey string    `json:"idempotency_key"`
	Attempts       int       `json:"attempts"`
	NextAttempt    time.Time `json:"next_attempt,omitzero"`
	LastError      string    `json:"last_error,omitzero"`
	InFlight       bool      `json:"in_flight,omitzero"`
	Stopped        bool      `json:"stopped,omitzero"`
	Fired          bool      `json:"fired,omitzero"`
}

// Claim is a value of a key.
type Claim struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Held is a message that waits for an instance, or is listed as a problem.
type Held struct {
	Message
	Kind          string    `json:"kind"`
	Name          string    `json:"name,omitzero"`
	Tag           string    `json:"tag,omitzero"`
	CorrelationID string    `json:"correlation_id,omitzero"`
	CausationID   string    `json:"causation_id,omitzero"`
	Expires       time.Time `json:"expires,omitzero"`
}

// Problem is something that needs an operator. See runtime.Problem.
type Problem struct {
	ID string `json:"id"`
	// Kind is parked, unmatched, failed_call, late_success or failed_schedule.
	Kind    string    `json:"kind"`
	Stream  Stream    `json:"stream"`
	Reason  string    `json:"reason"`
	Since   time.Time `json:"since"`
	Message Held      `json:"message"`
}

// Problems is a streamed list of problems.
type Problems struct {
	Problems []Problem `json:"problems"`
	Tail
}

// Correlation is a streamed list of what happened under one correlation ID.
type Correlation struct {
	Records []Record `json:"records"`
	Tail
}

// Tail follows the items of a streamed list.
type Tail struct {
	// Cut is set if the parameter "limit" left items out.
	Cut bool `json:"cut,omitzero"`
	// Error is set if the listing failed after it had begun.
	Error *Error `json:"error,omitzero"`
}

// IDs chooses instances of one process, or problems.
type IDs struct {
	IDs []string `json:"ids"`
}

// At is the sequence at which an instance was inspected.
type At struct {
	Seq uint64 `json:"seq"`
}

// InstanceAt is an instance with the sequence at which it was inspected.
type InstanceAt struct {
	ID  string `json:"id"`
	Seq uint64 `json:"seq"`
}

// Skips chooses the parked instances whose input is to be dropped.
type Skips struct {
	Instances []InstanceAt `json:"instances"`
}

// MoveTimers gives one timer of many instances a new deadline.
type MoveTimers struct {
	IDs []string `json:"ids"`
	Timer
}
