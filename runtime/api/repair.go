package api

import (
	"encoding/json"
	"time"
)

// MaxChanges bounds the changes that one request lists. A search may find any number.
const MaxChanges = 10_000

// NewRepair starts a repair, or previews one. It has either Changes, or Search and Each.
type NewRepair struct {
	// Who and Why go into the audit trail. A preview needs neither.
	Who string `json:"who,omitzero"`
	Why string `json:"why,omitzero"`
	// AcceptLoss lets it rebuild a projection that has folded events which have since been removed.
	AcceptLoss bool     `json:"accept_loss,omitzero"`
	Changes    []Change `json:"changes,omitzero"`
	// Each is the change to every stream that Search finds. It has no stream and no expected sequence.
	Search *RepairSearch `json:"search,omitzero"`
	Each   *Change       `json:"each,omitzero"`
}

// RepairSearch chooses events in history. See runtime.EventSearch.
type RepairSearch struct {
	Type  string            `json:"type,omitzero"`
	Name  string            `json:"name,omitzero"`
	Since time.Time         `json:"since,omitzero"`
	Until time.Time         `json:"until,omitzero"`
	Where map[string]string `json:"where,omitzero"`
}

// Change is a correction if it has Fixes or CancelFound, a replacement if it has a Transform, or a closing.
type Change struct {
	Stream Stream `json:"stream,omitzero"`

	// Expect is the sequence that the stream must be at.
	Expect uint64 `json:"expect,omitzero"`
	Fixes  []Fix  `json:"fixes,omitzero"`
	// CancelFound cancels the events that the search has chosen.
	CancelFound bool `json:"cancel_found,omitzero"`

	Transform string `json:"transform,omitzero"`
	// With is the streams to merge with this one.
	With    []Stream `json:"with,omitzero"`
	InPlace bool     `json:"in_place,omitzero"`

	Close bool `json:"close,omitzero"`
}

// Fix cancels the event at a sequence, puts its own event in the place of one, or with neither, appends it.
type Fix struct {
	Cancel  *uint64         `json:"cancel,omitzero"`
	Correct *uint64         `json:"correct,omitzero"`
	Type    string          `json:"type,omitzero"`
	Data    json.RawMessage `json:"data,omitzero"`
}

// Operator says who asks for something, and why.
type Operator struct {
	Who string `json:"who"`
	Why string `json:"why"`
}

// Repair is a repair at one moment. See repair.Progress.
type Repair struct {
	ID        string `json:"id"`
	Operation string `json:"operation"`
	Operator
	// Status is draft, discarded, changing, rebuilding or done.
	Status       string    `json:"status"`
	Stopped      bool      `json:"stopped,omitzero"`
	Created      time.Time `json:"created"`
	Ended        time.Time `json:"ended,omitzero"`
	Changes      int64     `json:"changes"`
	Made         int64     `json:"made"`
	Refused      int64     `json:"refused"`
	Events       int64     `json:"events"`
	FirstRefusal *Error    `json:"first_refusal,omitzero"`
	Obstacle     *Error    `json:"obstacle,omitzero"`
	// Over is set once waiting is of no use. Failure then says if a change was refused, or an operator is needed.
	Over    bool   `json:"over"`
	Failure *Error `json:"failure,omitzero"`
}

// Repairs is a streamed list of repairs, oldest first.
type Repairs struct {
	Repairs []Repair `json:"repairs"`
	Tail
}

// ChangeResult is how far one change has come. See repair.Result.
type ChangeResult struct {
	Stream Stream `json:"stream"`
	// Status is pending, made or refused.
	Status  string   `json:"status"`
	Refusal *Error   `json:"refusal,omitzero"`
	Events  int64    `json:"events"`
	To      []Stream `json:"to,omitempty"`
	Archive string   `json:"archive,omitzero"`
}

// ChangeResults is a streamed list of a repair's changes.
type ChangeResults struct {
	Changes []ChangeResult `json:"changes"`
	Tail
}

// ChangePreview is what one change would do. See repair.Preview.
type ChangePreview struct {
	Stream   Stream   `json:"stream"`
	Refusal  *Error   `json:"refusal,omitzero"`
	Effects  []Effect `json:"effects"`
	Rebuilds []string `json:"rebuilds"`
	Strands  []string `json:"strands,omitzero"`
}

// Effect is what a change would do to one stream. See repair.Effect.
type Effect struct {
	Stream      Stream          `json:"stream"`
	Appended    int64           `json:"appended"`
	Removed     int64           `json:"removed"`
	Invalidated bool            `json:"invalidated,omitzero"`
	Before      json.RawMessage `json:"before,omitzero"`
	After       json.RawMessage `json:"after,omitzero"`
}

// ChangePreviews is a streamed list of what a repair would do.
type ChangePreviews struct {
	Changes []ChangePreview `json:"changes"`
	Tail
}

// AuditEntry is a record of the audit trail. See repair.AuditEntry.
type AuditEntry struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Operator
	Operation string `json:"operation"`
	ID        string `json:"id,omitzero"`
	Target    string `json:"target,omitzero"`
	Outcome   string `json:"outcome,omitzero"`
}

// AuditTrail is a streamed list of audit records, oldest first.
type AuditTrail struct {
	Entries []AuditEntry `json:"entries"`
	Tail
}
