// Package leg books one part of a trip with the cheapest supplier that answers in time.
package leg

import (
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/process"
)

// Process asks every supplier at once, reserves with the best, and waits for Confirm or Cancel.
var Process = process.Define("leg", 1,
	process.StartOnCommand((*state).book),
	process.OnCall(Quote, (*state).quoted),
	process.OnTimer(patience, (*state).impatient),
	process.OnCall(Reserve, (*state).reserved),
	process.OnCommand((*state).confirm),
	process.OnCommand((*state).cancel),
	process.OnCall(Release, (*state).released),
)

const patience process.Timer = "patience"

type state struct {
	What string
	// Awaited is the suppliers that may still quote.
	Awaited []string
	Best    Booked
	// Booked is set while the reservation stands, and Cancelled once the trip has given it up.
	Booked, Cancelled bool
}

func (s *state) book(step *process.Step, c Book) error {
	if len(c.Suppliers) == 0 || slices.Contains(c.Suppliers, "") {
		return ErrNoOffer
	}
	s.What, s.Awaited = c.What, slices.Compact(slices.Sorted(slices.Values(c.Suppliers)))
	for _, supplier := range s.Awaited {
		Quote.For(supplier).Start(step, s.request(step, supplier))
		patience.For(supplier).Start(step, 30*time.Second)
	}
	return nil
}

func (s *state) request(step *process.Step, supplier string) Request {
	return Request{Supplier: supplier, Leg: step.ID(), What: s.What}
}

func (s *state) quoted(step *process.Step, cents int64, err error) {
	if !slices.Contains(s.Awaited, step.Tag()) {
		return // A stopped call still has an outcome.
	}
	patience.For(step.Tag()).Stop(step)
	if err == nil && (s.Best.Supplier == "" || cents < s.Best.Cents) {
		s.Best = Booked{Supplier: step.Tag(), Cents: cents}
	}
	s.strikeOff(step)
}

func (s *state) impatient(step *process.Step) {
	Quote.For(step.Tag()).Stop(step)
	s.strikeOff(step)
}

// strikeOff stops waiting for the step's supplier, and goes on after the last.
func (s *state) strikeOff(step *process.Step) {
	s.Awaited = slices.DeleteFunc(s.Awaited, func(supplier string) bool { return supplier == step.Tag() })
	switch {
	case len(s.Awaited) > 0:
	case s.Best.Supplier == "":
		step.Fail(ErrNoOffer)
	default:
		Reserve.Start(step, s.request(step, s.Best.Supplier))
	}
}

func (s *state) reserved(step *process.Step, _ struct{}, err error) {
	switch {
	case err == nil:
		s.Booked = true
		step.Emit(s.Best)
	case errors.Is(err, process.ErrGaveUp): // The reservation may have been made.
		Release.Start(step, s.request(step, s.Best.Supplier))
	default:
		step.Fail(ErrNoOffer)
	}
}

func (s *state) confirm(step *process.Step, _ Confirm) error {
	if !s.Booked {
		return ErrNotBooked
	}
	step.End()
	return nil
}

func (s *state) cancel(step *process.Step, _ Cancel) error {
	if !s.Booked {
		return ErrNotBooked
	}
	s.Booked, s.Cancelled = false, true
	Release.Start(step, s.request(step, s.Best.Supplier))
	return nil
}

func (s *state) released(step *process.Step, _ struct{}, err error) {
	switch {
	case err != nil:
		step.Park(err) // The supplier refuses, so a person has to look.
	case s.Cancelled:
		step.Emit(Cancelled{Supplier: s.Best.Supplier})
		step.End()
	default:
		step.Fail(ErrNoOffer)
	}
}
