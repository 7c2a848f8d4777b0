package repair

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
)

// Status is where a repair or one of its changes stands.
type Status string

// The statuses of a repair.
const (
	// Draft is a repair whose list of changes is incomplete. It changes nothing.
	Draft Status = "draft"
	// Discarded is a draft that will never start.
	Discarded  Status = "discarded"
	Changing   Status = "changing"
	Rebuilding Status = "rebuilding"
	Done       Status = "done"
)

// The statuses of a change.
const (
	Pending Status = "pending"
	Made    Status = "made"
	// Refused has changed nothing.
	Refused Status = "refused"
)

// Failure is an error in a form that can be sent.
type Failure struct {
	Code      string `json:"code"`
	Text      string `json:"text"`
	Rejection bool   `json:"rejection,omitzero"`
}

// FailureOf returns nil for nil.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	f := fault.Store(err)
	return &Failure{f.Code, f.Text, f.Rejection}
}

// Err returns the error, which errors.Is knows, or nil for nil.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return fault.Load(&storepb.Failure{Code: f.Code, Text: f.Text, Rejection: f.Rejection})
}

// Progress is a repair at one moment.
type Progress struct {
	ID string `json:"id"`
	// Operation is "correct", "replace" or "close".
	Operation string `json:"operation"`
	Operator
	Status  Status    `json:"status"`
	Stopped bool      `json:"stopped,omitzero"`
	Created time.Time `json:"created"`
	Ended   time.Time `json:"ended,omitzero"`
	// Changes counts them all, and Made and Refused those that are finished.
	Changes int64 `json:"changes"`
	Made    int64 `json:"made"`
	Refused int64 `json:"refused"`
	// Events counts those that it has appended, copied or archived.
	Events       int64    `json:"events"`
	FirstRefusal *Failure `json:"first_refusal,omitzero"`
	// Obstacle is why it cannot go on. It keeps trying.
	Obstacle *Failure `json:"obstacle,omitzero"`
}

// Outcome reports whether waiting for the repair is over, and with what error: the first refusal once it is done,
// or an obstacle that needs an operator.
func (p Progress) Outcome() (over bool, err error) {
	switch obstacle := p.Obstacle.Err(); {
	case p.Status == Done && p.Refused > 0:
		return true, fmt.Errorf("%s has refused %d of its %d changes, first because: %w", p.ID, p.Refused, p.Changes, p.FirstRefusal.Err())
	case p.Status == Discarded:
		return true, fault.Halted.Errorf("%s was discarded before its request was complete, and has changed nothing", p.ID)
	case obstacle != nil && !errors.Is(obstacle, fault.TryAgain):
		return true, fault.Halted.Errorf("%s is held up, and goes on by itself once this is mended: %w", p.ID, obstacle)
	}
	return p.Status == Done, nil
}

// Result is how far one change has come.
type Result struct {
	// Stream is the change's first.
	Stream  Stream   `json:"stream"`
	Status  Status   `json:"status"`
	Refusal *Failure `json:"refusal,omitzero"`
	Events  int64    `json:"events"`
	// To is the streams that a replacement has written.
	To []Stream `json:"to,omitzero"`
	// Archive is the name of a closing's file in the directory of archives.
	Archive string `json:"archive,omitzero"`
}

// Preview is what one change would do now.
type Preview struct {
	// Stream is the change's first.
	Stream Stream `json:"stream"`
	// Refusal is why it would change nothing.
	Refusal *Failure `json:"refusal,omitzero"`
	Effects []Effect `json:"effects"`
	// Rebuilds is the projections that it would rebuild.
	Rebuilds []string `json:"rebuilds"`
	// Strands is the projections that could no longer be rebuilt whole, since they fold events that a closing removes,
	// and have no rule for Initialized.
	Strands []string `json:"strands,omitzero"`
}

// Effect is what a change would do to one stream.
type Effect struct {
	Stream Stream `json:"stream"`
	// Appended counts the fixes or copies, and Removed the records that would go.
	Appended    int64 `json:"appended"`
	Removed     int64 `json:"removed"`
	Invalidated bool  `json:"invalidated,omitzero"`
	// Before and After are an entity's states, where it has them.
	Before json.RawMessage `json:"before,omitzero"`
	After  json.RawMessage `json:"after,omitzero"`
}
