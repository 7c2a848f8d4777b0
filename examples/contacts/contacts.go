package main

import (
	"strings"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// Move gives a contact a new address.
type Move struct {
	Address string `json:"address"` // As in "Dam 1, 1012 JS, Amsterdam".
}

// Moved is the first form of the event, with the address in one field.
type Moved struct {
	Address string `json:"address"`
}

// Relocated is the second form, with the address in parts.
type Relocated struct {
	Street   string `json:"street"`
	Postcode string `json:"postcode"`
	City     string `json:"city"`
}

func (Move) MessageName() string      { return "contact.Move" }
func (Moved) MessageName() string     { return "contact.Moved" }
func (Relocated) MessageName() string { return "contact.Relocated" }

// split reads an old address. One that is not in three parts stays whole, as the street, so that nothing is lost.
func split(e Moved) Relocated {
	parts := strings.Split(e.Address, ", ")
	if len(parts) != 3 {
		return Relocated{Street: e.Address}
	}
	return Relocated{Street: parts[0], Postcode: parts[1], City: parts[2]}
}

// Line is the reverse of split.
func (e Relocated) Line() string {
	if e.Postcode == "" && e.City == "" {
		return e.Street
	}
	return e.Street + ", " + e.Postcode + ", " + e.City
}

// Card is a row of version 1.
type Card struct {
	Address string `json:"address"`
}

// SplitCard is a row of version 2. Seq is what the next Move can expect.
type SplitCard struct {
	Relocated
	Seq journal.Seq `json:"seq"`
}

// firstBuild knows only the address in one field.
func firstBuild() runtime.App {
	return runtime.App{
		actors.Define("contact", actors.Decide(func(_ struct{}, d *actors.Decision, c Move) error {
			d.Emit(Moved(c))
			return nil
		})),
		projection.Define("cards", 1, projection.OnAt(projection.ByStream[Moved], func(c *Card, e Moved, _ projection.At) { c.Address = e.Address })),
	}
}

var (
	// cardsV1 gives the same rows as before, from the new form.
	cardsV1 = projection.Define("cards", 1,
		projection.OnAt(projection.ByStream[Relocated], func(c *Card, e Relocated, _ projection.At) { c.Address = e.Line() }))
	cardsV2 = projection.Define("cards", 2,
		projection.OnAt(projection.ByStream[Relocated], func(c *SplitCard, e Relocated, at projection.At) { *c = SplitCard{e, at.Seq} }))
)

// secondBuild writes the parts, reads old events through an upcast, and has both versions of the cards.
func secondBuild() runtime.App {
	return runtime.App{
		actors.Define("contact", actors.Decide(func(_ struct{}, d *actors.Decision, c Move) error {
			d.Emit(split(Moved(c)))
			return nil
		})),
		messages.Upcast(split), cardsV1, cardsV2,
	}
}
