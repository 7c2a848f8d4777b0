// Package counter is the smallest entity: a number that commands add to.
package counter

import (
	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

// Entity is the counter.
var Entity = actors.Define("counter", actors.Decide(State.add), actors.Apply((*State).added))

// DropZeros is a transform that leaves out the additions of nothing.
var DropZeros = repair.Define("drop-zeros", repair.Drop(func(e Added) bool { return e.By == 0 }))

// ErrOverflow rejects a sum that does not fit in 64 bits.
var ErrOverflow = messages.Reject("counter.overflow", "the total would not fit in 64 bits")

// Add adds to the total.
type Add struct {
	By int64 `json:"by"`
}

// Added says that the total has changed.
type Added struct {
	By int64 `json:"by"`
}

// MessageName implements messages.Named.
func (Add) MessageName() string { return "counter.Add" }

// MessageName implements messages.Named.
func (Added) MessageName() string { return "counter.Added" }

// State is a counter's total.
type State struct {
	Total int64 `json:"total"`
}

func (s State) add(d *actors.Decision, c Add) error {
	if sum := s.Total + c.By; (sum > s.Total) != (c.By > 0) {
		return ErrOverflow
	}
	d.Emit(Added(c))
	return nil
}

func (s *State) added(e Added) { s.Total += e.By }
