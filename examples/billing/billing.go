// Package billing charges subscribers every month, and chases the invoices that fail.
//
// It shows calendar timers, a tagged timer and call for each invoice, fired calls, a webhook that finds its
// instance by a second key, and every kind of plan. An instance's ID is the customer's.
package billing

import (
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// App is every version, and the plans between them.
var App = runtime.App{V1, V2, V3, Member, V1ToV2, V2ToV1, V2ToV3, V1ToV3, Renamed}

type (
	// Subscribe bills now, and then at midnight in Zone on this day of each month.
	Subscribe struct {
		Zone  string
		Cents int64
	}
	// Cancel stops the renewals. Open invoices are still collected.
	Cancel struct{}
	// GetBalance is answered by Balance, from version 2 on.
	GetBalance struct{}

	// Invoiced opens an invoice, which is named after the local day on which its cycle starts.
	Invoiced struct {
		Invoice string
		Cents   int64
	}
	// Paid closes an invoice.
	Paid struct {
		Invoice string
		Cents   int64
	}
	// WrittenOff closes an invoice whose every try has failed. The renewals stop.
	WrittenOff struct{ Invoice string }
	// Closed is a subscription's last event.
	Closed struct{}
	// Balance is what a customer has paid and still owes.
	Balance struct{ PaidCents, OpenCents int64 }

	// Settled is the payment provider's webhook. It knows only the charge, and may come before Charge has returned.
	Settled struct {
		Charge string
		Paid   bool
	}
)

// MessageName implements messages.Named.
func (Subscribe) MessageName() string { return "billing.Subscribe" }

// MessageName implements messages.Named.
func (Cancel) MessageName() string { return "billing.Cancel" }

// MessageName implements messages.Named.
func (GetBalance) MessageName() string { return "billing.GetBalance" }

// MessageName implements messages.Named.
func (Invoiced) MessageName() string { return "billing.Invoiced" }

// MessageName implements messages.Named.
func (Paid) MessageName() string { return "billing.Paid" }

// MessageName implements messages.Named.
func (WrittenOff) MessageName() string { return "billing.WrittenOff" }

// MessageName implements messages.Named.
func (Closed) MessageName() string { return "billing.Closed" }

// MessageName implements messages.Named.
func (Balance) MessageName() string { return "billing.Balance" }

// MessageName implements messages.Named.
func (Settled) MessageName() string { return "psp.Settled" }

// ChargeID is the value by which the webhook finds its instance.
func (e Settled) ChargeID() string { return e.Charge }

// The rejections of Subscribe.
var (
	ErrZone  = messages.Reject("billing.zone", `name a time zone such as "Europe/Berlin"`)
	ErrPrice = messages.Reject("billing.price", "the price must be at least one cent")
)

// Payment is the input of Charge.
type Payment struct {
	Customer, Invoice string
	Cents             int64
}

// Mail is the input of SendMail.
type Mail struct{ Customer, Template, Invoice string }

var (
	// Charge begins a payment, and returns the charge's ID. Settled says later how it went.
	Charge = process.NewCall[Payment, string]("psp.charge", process.Retry{})
	// SendMail writes to a customer.
	SendMail = process.NewCall[Mail, struct{}]("mail.send", process.Retry{})
)
