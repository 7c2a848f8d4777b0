package repair

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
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

// Progress is a repair at one moment.
type Progress struct {
	ID string
	// Operation is "correct", "replace" or "close".
	Operation string
	Operator
	Status  Status
	Stopped bool
	Created time.Time
	Ended   time.Time
	// Changes counts them all, and Made and Refused those that are finished.
	Changes int64
	Made    int64
	Refused int64
	// Events counts those that it has appended, copied or archived.
	Events       int64
	FirstRefusal error
	// Obstacle is why it cannot go on. It keeps trying.
	Obstacle error
}

// Outcome reports whether waiting for the repair is over, and with what error: the first refusal once it is done,
// or an obstacle that needs an operator.
func (p Progress) Outcome() (over bool, err error) {
	switch {
	case p.Status == Done && p.Refused > 0:
		return true, fmt.Errorf("%s has refused %d of its %d changes, first because: %w", p.ID, p.Refused, p.Changes, p.FirstRefusal)
	case p.Status == Discarded:
		return true, fault.Halted.Errorf("%s was discarded before its request was complete, and has changed nothing", p.ID)
	case p.Obstacle != nil && !errors.Is(p.Obstacle, fault.TryAgain):
		return true, fault.Halted.Errorf("%s is held up, and goes on by itself once this is mended: %w", p.ID, p.Obstacle)
	}
	return p.Status == Done, nil
}

// Result is how far one change has come.
type Result struct {
	// Stream is the change's first.
	Stream  journal.Stream
	Status  Status
	Refusal error
	Events  int64
	// To is the streams that a replacement has written.
	To []journal.Stream
	// Archive is the name of a closing's file in the directory of archives.
	Archive string
}

// Preview is what one change would do now.
type Preview struct {
	// Stream is the change's first.
	Stream journal.Stream
	// Refusal is why it would change nothing.
	Refusal error
	Effects []Effect
	// Rebuilds is the projections that it would rebuild.
	Rebuilds []string
	// Strands is the projections that could no longer be rebuilt whole, since they fold events that a closing removes,
	// and have no rule for Initialized.
	Strands []string
}

// Effect is what a change would do to one stream.
type Effect struct {
	Stream journal.Stream
	// Appended counts the fixes or copies, and Removed the records that would go.
	Appended    int64
	Removed     int64
	Invalidated bool
	// Before and After are an entity's states, where it has them.
	Before json.RawMessage
	After  json.RawMessage
}
