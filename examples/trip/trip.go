// Package trip books all the legs of a trip, or none.
//
// Each leg is a child, started through an ask. If one fails, those that are booked are cancelled, the latest first.
package trip

import (
	"fmt"

	"github.com/baton/baton/examples/trip/leg"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// App needs the calls of package leg bound.
var App = runtime.App{Process, leg.Process}

// Process is a trip.
var Process = process.Define("trip", 1,
	process.StartOnCommand((*state).plan),
	process.OnCall(book, (*state).booked),
	process.OnCall(undo, (*state).undone),
)

var (
	book = process.NewAsk[leg.Book, leg.Booked]("trip.book")
	undo = process.NewAsk[leg.Cancel, leg.Cancelled]("trip.undo")
)

// ErrNoTrip is how a trip fails. By then nothing is left reserved.
var ErrNoTrip = messages.Reject("trip.no_trip", "the trip could not be booked")

// Plan starts a trip, and is answered by Confirmed.
type Plan struct{ Legs []leg.Book }

// Confirmed says that every leg is booked.
type Confirmed struct{ Cents int64 }

// MessageName implements messages.Named.
func (Plan) MessageName() string { return "trip.Plan" }

// MessageName implements messages.Named.
func (Confirmed) MessageName() string { return "trip.Confirmed" }

type state struct {
	Awaited int
	// Booked is the legs' IDs, in the order of their answers.
	Booked []string
	Cents  int64
	Failed bool
}

func (s *state) plan(step *process.Step, c Plan) error {
	if s.Awaited = len(c.Legs); s.Awaited == 0 {
		return fmt.Errorf("%w: it has no legs", ErrNoTrip)
	}
	for i, l := range c.Legs {
		book.For(fmt.Sprintf("%s/%d", step.ID(), i+1)).Start(step, l) // The tag is the child's ID.
	}
	return nil
}

func (s *state) booked(step *process.Step, e leg.Booked, err error) {
	if s.Awaited--; err != nil {
		s.Failed = true
	} else {
		s.Booked, s.Cents = append(s.Booked, step.Tag()), s.Cents+e.Cents
	}
	switch {
	case s.Awaited > 0: // Even after a failure, since a leg that is under way may yet need undoing.
	case s.Failed:
		s.unwind(step)
	default:
		for _, id := range s.Booked {
			step.Send(id, leg.Confirm{})
		}
		step.Emit(Confirmed{Cents: s.Cents})
		step.End()
	}
}

func (s *state) undone(step *process.Step, _ leg.Cancelled, err error) {
	if err != nil {
		step.Park(err)
		return
	}
	s.unwind(step)
}

// unwind runs again on each outcome of undo, so legs are undone in reverse.
func (s *state) unwind(step *process.Step) {
	if len(s.Booked) == 0 {
		step.Fail(ErrNoTrip)
		return
	}
	undo.For(s.Booked[len(s.Booked)-1]).Start(step, leg.Cancel{})
	s.Booked = s.Booked[:len(s.Booked)-1]
}
