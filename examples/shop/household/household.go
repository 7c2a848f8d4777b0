// Package household is an entity that hands out three bags a day.
package household

import (
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
)

// Entity is the household. Its days are those of UTC.
var Entity = actors.Define("household",
	actors.Decide(State.reserve), actors.Decide(State.release),
	actors.Origin(newDay), actors.Apply((*State).reserved), actors.Apply((*State).released),
)

// ErrOverLimit rejects a reservation of no bags, or of more than the day has left.
var ErrOverLimit = messages.Reject("household.over_limit", "ask for one to three bags a day")

// State is a household's latest day.
type State struct {
	Day  string         `json:"day"`
	Left int            `json:"left"`
	Held map[string]int `json:"held"` // Bags by order.
}

func (s State) reserve(d *actors.Decision, c Reserve) error {
	if today := d.Now().Format(time.DateOnly); today > s.Day {
		opened := DayOpened{Day: today, Limit: 3} // The limit is in the event, so a new limit leaves history alone.
		d.Emit(opened)
		s = newDay(opened)
	}
	if c.Bags < 1 || c.Bags > s.Left {
		return ErrOverLimit // An error discards what was emitted.
	}
	d.Emit(Reserved{Order: c.Order, Day: s.Day, Bags: c.Bags})
	return nil
}

// release never rejects, since its sender may have ended. Bags of an earlier day must not add to a later one.
func (s State) release(d *actors.Decision, c Release) error {
	if bags := s.Held[c.Order]; bags > 0 {
		d.Emit(Released{Order: c.Order, Day: s.Day, Bags: bags})
	}
	return nil
}

// An origin takes no earlier state, so loading reads backward and stops at the latest one.
func newDay(e DayOpened) State { return State{Day: e.Day, Left: e.Limit, Held: map[string]int{}} }

func (s *State) reserved(e Reserved) {
	s.Left -= e.Bags
	s.Held[e.Order] += e.Bags
}

func (s *State) released(e Released) {
	s.Left += e.Bags
	delete(s.Held, e.Order)
}
