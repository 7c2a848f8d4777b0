package leg

import (
	"time"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
)

type (
	// Book starts a leg, and is answered by Booked.
	Book struct {
		What      string
		Suppliers []string
	}
	// Booked says that the leg is reserved.
	Booked struct {
		Supplier string
		Cents    int64
	}
	// Confirm ends a booked leg, and keeps its reservation.
	Confirm struct{}
	// Cancel releases a booked leg, and is answered by Cancelled.
	Cancel struct{}
	// Cancelled says that the reservation is released.
	Cancelled struct{ Supplier string }
)

// MessageName implements messages.Named.
func (Book) MessageName() string { return "leg.Book" }

// MessageName implements messages.Named.
func (Booked) MessageName() string { return "leg.Booked" }

// MessageName implements messages.Named.
func (Confirm) MessageName() string { return "leg.Confirm" }

// MessageName implements messages.Named.
func (Cancel) MessageName() string { return "leg.Cancel" }

// MessageName implements messages.Named.
func (Cancelled) MessageName() string { return "leg.Cancelled" }

// A leg's rejections.
var (
	ErrNoOffer   = messages.Reject("leg.no_offer", "no supplier could book the leg")
	ErrNotBooked = messages.Reject("leg.not_booked", "the leg is not booked")
)

// Request names a leg to a supplier.
type Request struct{ Supplier, Leg, What string }

// The calls to suppliers.
var (
	// Quote returns a price in cents.
	Quote = process.NewCall[Request, int64]("supplier.quote", process.Retry{Timeout: 10 * time.Second})
	// Reserve takes up a quote.
	Reserve = process.NewCall[Request, struct{}]("supplier.reserve", process.Retry{Attempts: 5})
	// Release undoes Reserve. It succeeds if nothing is reserved, and never gives up.
	Release = process.NewCall[Request, struct{}]("supplier.release", process.Retry{Attempts: -1})
)
