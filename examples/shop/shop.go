// Package shop joins the shop's entities and processes into one app, with stand-ins for the services that it calls.
package shop

import (
	"context"

	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/examples/shop/fulfil"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/orders"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/examples/shop/reports"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// App is the whole shop. On a new store, fulfil and payment start on version 2 until version 1 is promoted.
var App = runtime.App{
	household.Entity, counter.Entity, customer.Entity, orders.Entity, checkout.Process,
	fulfil.V1, fulfil.V2, fulfil.V1ToV2,
	payment.V1, payment.V2, payment.V1ToV2, payment.V2ToV1,
	reports.Bags, counter.DropZeros,
}

// What makes the stand-ins say no.
const (
	// CardLimit is the most cents that a charge can take.
	CardLimit = 100_000
	// SuspectCountry is where the buyers come from whom the fraud check refuses. ISO 3166 assigns it to no country.
	SuspectCountry = "XX"
)

// Calls binds every call of App to a stand-in that answers at once. An answer depends only on the input and the
// idempotency key, so a repeated attempt gets the same one, and nothing has to be remembered.
func Calls() []process.Binding {
	return []process.Binding{
		payments.Charge.Bind(charge), payments.Void.Bind(void),
		fraud.Check.Bind(checkBuyer), fraud.CheckOrder.Bind(checkOrder),
		checkout.Reserve.Bind(accept), checkout.Charge.Bind(accept), checkout.Ship.Bind(accept),
	}
}

func charge(_ context.Context, a process.Attempt, p payments.Payment) (payments.Receipt, error) {
	if p.Cents > CardLimit {
		return payments.Receipt{}, payments.ErrDeclined
	}
	return payments.Receipt{ID: a.IdempotencyKey}, nil
}

func void(_ context.Context, a process.Attempt, _ payments.Payment) (payments.Receipt, error) {
	return payments.Receipt{ID: a.IdempotencyKey}, nil
}

func checkBuyer(_ context.Context, a process.Attempt, b fraud.Buyer) (fraud.Clearance, error) {
	if b.Country == SuspectCountry {
		return fraud.Clearance{}, fraud.ErrSuspect
	}
	return fraud.Clearance{ID: a.IdempotencyKey}, nil
}

func checkOrder(_ context.Context, a process.Attempt, _ string) (fraud.Clearance, error) {
	return fraud.Clearance{ID: a.IdempotencyKey}, nil
}

func accept(context.Context, process.Attempt, string) (string, error) { return "ok", nil }
