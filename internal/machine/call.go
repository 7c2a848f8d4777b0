package machine

import (
	"context"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Call is a call to the outside world, or an ask.
type Call struct {
	Name    string
	In, Out *messages.Type
	Ask     bool
	Retry   Retry
	Faults  []error
}

// Retry says how a call is tried. A zero field takes its default.
type Retry struct {
	// Attempts is how many are made before the call gives up. The default is 20. Negative never gives up.
	Attempts int
	// First is the wait after the first failure. It doubles each time, up to Max, and each wait is
	// drawn from the upper half of its span. The defaults are 1 second and 5 minutes.
	First, Max time.Duration
	// Timeout bounds one attempt, in real time. The default is 30 seconds.
	Timeout time.Duration
}

// Attempt is one try of a call.
type Attempt struct {
	// IdempotencyKey is a UUID that is the same for every attempt of one Start or Fire, and for no other.
	// Pass it to the service, since an attempt may repeat one that succeeded.
	IdempotencyKey string
	// Number counts from 1.
	Number int
	// Instance is the caller, and Tag the tag that it gave the call.
	Instance journal.Stream
	Tag      string
	// CausationID is the ID of the record that started the call.
	CorrelationID, CausationID string
	Metadata                   map[string]string
}

// Binding is the code of a call, with its limits on one node.
type Binding struct {
	Call *Call
	// Do is nil if the user's function was.
	Do          func(ctx context.Context, attempt Attempt, input messages.Encoded) (messages.Encoded, error)
	Concurrency int
	PerSecond   float64
}
