// Package payments declares the calls to a payment service.
package payments

import (
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
)

var (
	// Charge takes an order's money, or is rejected with ErrDeclined.
	Charge = process.NewCall[Payment, Receipt]("payments.charge", process.Retry{})
	// Void gives back whatever was charged for an order, and bars a charge that is still on its way.
	// It never gives up, because money may be owed.
	Void = process.NewCall[Payment, Receipt]("payments.void", process.Retry{Attempts: -1})
)

// ErrDeclined means that nothing was charged.
var ErrDeclined = messages.Reject("payments.declined", "the payment was declined")

// Payment is an order's price.
type Payment struct {
	Order string `json:"order"`
	Cents int64  `json:"cents"`
}

// Receipt is the service's reference.
type Receipt struct {
	ID string `json:"id"`
}
