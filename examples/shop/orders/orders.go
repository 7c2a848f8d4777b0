// Package orders is an entity whose messages are protobuf: an order is placed, then confirmed or cancelled.
package orders

import (
	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/messages"
)

// Entity is the order.
var Entity = actors.Define("order",
	actors.Decide(State.place), actors.Decide(State.confirm), actors.Decide(State.cancel),
	actors.Apply((*State).placed), actors.Apply((*State).confirmed), actors.Apply((*State).cancelled),
)

// An order's rejections.
var (
	ErrIncomplete = messages.Reject("order.incomplete", "an order needs a household ID of 1 to 200 bytes, at least one bag, and a price")
	ErrExists     = messages.Reject("order.exists", "an order with this ID has been placed")
	ErrNotOpen    = messages.Reject("order.not_open", "the order is cancelled, or was never placed")
)

const maxHouseholdID = 200

// Status is where an order stands. It is empty until the order is placed.
type Status string

// The statuses.
const (
	Open      Status = "open"
	Confirmed Status = "confirmed"
	Cancelled Status = "cancelled"
)

// State is an order.
type State struct {
	Status  Status `json:"status"`
	Receipt string `json:"receipt,omitzero"`
	Reason  string `json:"reason,omitzero"`
}

func (s State) place(d *actors.Decision, c *shoppb.PlaceOrder) error {
	switch household := c.GetHouseholdId(); {
	case s.Status != "":
		return ErrExists
	case household == "" || len(household) > maxHouseholdID || c.GetBags() < 1 || c.GetCents() < 1:
		return ErrIncomplete
	}
	d.Emit(&shoppb.OrderPlaced{
		OrderId: d.ID(), HouseholdId: c.GetHouseholdId(), Bags: c.GetBags(), Cents: c.GetCents(), Country: c.GetCountry(),
	})
	return nil
}

func (s State) confirm(d *actors.Decision, c *shoppb.ConfirmOrder) error {
	if s.Status == Open {
		d.Emit(&shoppb.OrderConfirmed{OrderId: d.ID(), ReceiptId: c.GetReceiptId()})
	} else if s.Status != Confirmed {
		return ErrNotOpen
	}
	return nil
}

// cancel never rejects, since its sender may have ended.
func (s State) cancel(d *actors.Decision, c *shoppb.CancelOrder) error {
	if s.Status == Open {
		d.Emit(&shoppb.OrderCancelled{OrderId: d.ID(), Reason: c.GetReason()})
	}
	return nil
}

func (s *State) placed(*shoppb.OrderPlaced) { s.Status = Open }
func (s *State) confirmed(e *shoppb.OrderConfirmed) {
	s.Status, s.Receipt = Confirmed, e.GetReceiptId()
}
func (s *State) cancelled(e *shoppb.OrderCancelled) { s.Status, s.Reason = Cancelled, e.GetReason() }
