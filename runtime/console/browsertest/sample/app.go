// Package sample is an app, and data for it, that give every page of the console something to show.
package sample

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// The zones that matter: the plan leaves Islands where they are, and the carrier's service for North is down.
const (
	Islands = "islands"
	North   = "north"
)

// Booked starts a delivery.
type Booked struct {
	Parcel  string                    `json:"parcel"`
	Zone    string                    `json:"zone"`
	Grams   int64                     `json:"grams"`
	Address messages.Personal[string] `json:"address,omitzero"`
}

// Scanned says that a parcel has reached a depot. One that is Unknown parks the delivery until the app is mended.
type Scanned struct {
	Parcel  string `json:"parcel"`
	Depot   string `json:"depot"`
	Unknown bool   `json:"unknown,omitzero"`
}

// Delivered ends a delivery.
type Delivered struct {
	Parcel string `json:"parcel"`
}

// MessageName implements messages.Named.
func (Booked) MessageName() string { return "delivery.Booked" }

// MessageName implements messages.Named.
func (Scanned) MessageName() string { return "delivery.Scanned" }

// MessageName implements messages.Named.
func (Delivered) MessageName() string { return "delivery.Delivered" }

func (e Booked) id() string    { return e.Parcel }
func (e Scanned) id() string   { return e.Parcel }
func (e Delivered) id() string { return e.Parcel }

type stateV1 struct {
	Zone    string                    `json:"zone"`
	Depot   string                    `json:"depot,omitzero"`
	Grams   int64                     `json:"grams"`
	Address messages.Personal[string] `json:"address,omitzero"`
}

type stateV2 struct {
	Route   route                     `json:"route"`
	Grams   int64                     `json:"grams"`
	Address messages.Personal[string] `json:"address,omitzero"`
}

type route struct {
	Zone  string `json:"zone"`
	Depot string `json:"depot,omitzero"`
}

const overdue process.Timer = "overdue"

var label = process.NewCall[string, string]("carrier.label", process.Retry{Attempts: -1, First: time.Minute})

// App is the shop, and the process delivery.
type App struct {
	V1   *process.Version[stateV1]
	V2   *process.Version[stateV2]
	Plan takeover.Definition
	// Mended stands in for a deploy that knows every depot.
	Mended atomic.Bool
}

// New returns an app that is not mended.
func New() *App {
	a := &App{}
	a.V1 = delivery(1, a, func(e Booked) stateV1 { return stateV1{Zone: e.Zone, Grams: e.Grams, Address: e.Address} },
		func(s *stateV1, depot string) { s.Depot = depot })
	a.V2 = delivery(2, a, func(e Booked) stateV2 { return stateV2{route{Zone: e.Zone}, e.Grams, e.Address} },
		func(s *stateV2, depot string) { s.Route.Depot = depot })
	a.Plan = takeover.Define(a.V1, a.V2, func(_ *takeover.Handoff, old stateV1) (stateV2, error) {
		if old.Zone == Islands {
			return stateV2{}, errors.New("version 2 has no ferry routes")
		}
		return stateV2{route{old.Zone, old.Depot}, old.Grams, old.Address}, nil
	})
	return a
}

func delivery[S any](version int, a *App, booked func(Booked) S, scanned func(*S, string)) *process.Version[S] {
	return process.Define("delivery", version,
		process.StartOn(Booked.id, func(s *S, step *process.Step, e Booked) {
			*s = booked(e)
			if overdue.Start(step, 72*time.Hour); e.Zone != "" {
				label.Start(step, e.Zone)
			}
		}),
		process.On(Scanned.id, func(s *S, step *process.Step, e Scanned) {
			if scanned(s, e.Depot); e.Unknown && !a.Mended.Load() {
				step.Park(fmt.Errorf("parcel %s was scanned at %s, which is on no route", e.Parcel, e.Depot))
			}
		}),
		process.On(Delivered.id, func(_ *S, step *process.Step, _ Delivered) {
			label.Stop(step)
			step.End()
		}),
		process.OnCall(label, func(*S, *process.Step, string, error) {}),
		process.OnTimer(overdue, func(_ *S, step *process.Step) {
			label.Stop(step)
			step.End()
		}),
	)
}

type zoneRow struct {
	Parcels int   `json:"parcels"`
	Grams   int64 `json:"grams,omitzero"`
}

// Definitions returns all that the app runs. Version 3 of its projection stops at a parcel for Islands.
func (a *App) Definitions() runtime.App {
	zones := func(version int, fold func(*zoneRow, Booked)) messages.Definition {
		return projection.Define("parcels-by-zone", version, projection.On(func(e Booked) string { return "zone-" + e.Zone }, fold))
	}
	return slices.Concat(runtime.App{
		a.V1, a.V2, a.Plan,
		zones(1, func(r *zoneRow, _ Booked) { r.Parcels++ }),
		zones(2, func(r *zoneRow, e Booked) { r.Parcels, r.Grams = r.Parcels+1, r.Grams+e.Grams }),
		zones(3, func(r *zoneRow, e Booked) {
			if r.Parcels++; e.Zone == Islands && !a.Mended.Load() {
				panic("no tariff for the islands")
			}
		}),
	}, shop.App)
}

// Calls binds the app's calls.
func (a *App) Calls() []process.Binding {
	return append(shop.Calls(), label.Bind(func(_ context.Context, attempt process.Attempt, zone string) (string, error) {
		if zone == North {
			return "", errors.New("the carrier answered 503 Service Unavailable")
		}
		return fmt.Sprintf("L-%.8s", attempt.IdempotencyKey), nil
	}))
}
