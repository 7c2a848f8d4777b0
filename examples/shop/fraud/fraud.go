// Package fraud declares the calls to a fraud service.
package fraud

import (
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
)

// Each call clears its subject, or is rejected with ErrSuspect.
var (
	// Check screens a buyer.
	Check = process.NewCall[Buyer, Clearance]("fraud.check", process.Retry{})
	// CheckOrder screens the order with an ID. It never gives up, because the order may be paid.
	CheckOrder = process.NewCall[string, Clearance]("fraud.check_order", process.Retry{Attempts: -1})
)

// ErrSuspect means that the shop should not sell.
var ErrSuspect = messages.Reject("fraud.suspect", "the fraud service advises against this sale")

// Buyer is who places an order.
type Buyer struct {
	Household string `json:"household"`
	Country   string `json:"country"`
}

// Clearance is the service's reference.
type Clearance struct {
	ID string `json:"id"`
}
