package api

import (
	"time"

	"github.com/baton/baton/runtime/subscription"
)

// Progress is where a subscription stands after a batch.
type Progress struct {
	// Position is what to store or acknowledge, and to give as "after".
	Position subscription.Position `json:"position"`
	// CaughtUp is set once every event has come that was committed before the request.
	CaughtUp bool `json:"caught_up"`
}

// Deliveries is a subscription's next events. See runtime.Batch.
type Deliveries struct {
	Events []Delivery `json:"events"`
	Progress
}

// Delivery is an event as a subscription has it.
type Delivery struct {
	Record
	// Previous is explained by subscription.Link.
	Previous uint64 `json:"previous"`
	// After is the position after this event.
	After subscription.Position `json:"after,omitzero"`
}

// Link returns the event's place in its stream, for subscription.Seen.
func (d Delivery) Link() subscription.Link {
	return subscription.Link{Previous: d.Previous, Seq: d.Seq}
}

// NewSubscription creates a named subscription.
type NewSubscription struct {
	subscription.Filter
	// After is a position or "now". Without it, the subscription begins at the start.
	After subscription.Position `json:"after,omitzero"`
}

// Acknowledgement says that all up to a position has been handled.
type Acknowledgement struct {
	Position subscription.Position `json:"position"`
}

// Reset moves a named subscription.
type Reset struct {
	// To is a position, "start" or "now".
	To subscription.Position `json:"to"`
}

// ResetToStart is subscription.Start in a Reset, where an empty member is refused.
const ResetToStart subscription.Position = "start"

// Subscription is a named subscription. See runtime.Subscription.
type Subscription struct {
	Name string `json:"name"`
	subscription.Filter
	Position subscription.Position `json:"position"`
	Lag      uint64                `json:"lag"`
	Changed  time.Time             `json:"changed"`
}

// Subscriptions is all the named subscriptions.
type Subscriptions struct {
	Subscriptions []Subscription `json:"subscriptions"`
}
