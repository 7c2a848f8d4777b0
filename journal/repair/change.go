package repair

import (
	"iter"
	"slices"

	"github.com/baton/baton/journal"
)

// MaxStreams bounds the streams of one Replacement, sources and new ones together. A repair may have any number of changes.
const MaxStreams = 1000

// Request is what a repair needs beside its changes.
type Request struct {
	Operator
	// IdempotencyKey makes a repeat get the first repair. It is kept for good.
	IdempotencyKey string
	// AcceptLoss lets the repair rebuild a projection that has folded events which have since been removed,
	// and whose rows would then lack them. It also lets a transform leave a closed state as it is.
	// Without it such a change is refused.
	AcceptLoss bool
}

// Change is one part of a repair, which is made whole or not at all: a Correction, a Replacement or a Closing.
// The changes of one repair are of one kind, and each begins with a stream of its own.
type Change interface{ change() }

// Changes is a list of changes that need not be in memory. An error in it ends the request, with nothing done.
type Changes = iter.Seq2[Change, error]

// List returns the list of some changes.
func List(changes ...Change) Changes {
	return func(yield func(Change, error) bool) {
		for c := range slices.Values(changes) {
			if !yield(c, nil) {
				return
			}
		}
	}
}

// Correction appends fixes to a stream, as one turn.
type Correction struct {
	Stream journal.Stream
	// Expect is the sequence that the stream must be at.
	Expect journal.Seq
	Fixes  []Fix
}

// Fix is one event of a Correction. Append, Correct and Cancel make one.
type Fix struct {
	Seq   journal.Seq
	Event any
}

// Append is a compensating event. Processes and projections take it like any other.
func Append(event any) Fix { return Fix{Event: event} }

// Correct is a Corrected, which puts an event in the place of the one at a sequence.
func Correct(seq journal.Seq, event any) Fix { return Fix{seq, event} }

// Cancel is a Cancelled, which takes back the event at a sequence.
func Cancel(seq journal.Seq) Fix { return Fix{Seq: seq} }

// Replacement copies streams through a transform.
type Replacement struct {
	// Transform must be in the App.
	Transform *Transform
	// Streams is one stream, or several to merge. Their copies are then in the order of their times.
	Streams []journal.Stream
	// InPlace lets copies go to these streams themselves, whose earlier events are then removed for good.
	// Otherwise all go to new streams, and these are invalidated.
	InPlace bool
}

// Closing closes an entity's books: it appends an Initialized, archives the earlier events, and removes them.
type Closing struct{ Stream journal.Stream }

func (Correction) change()  {}
func (Replacement) change() {}
func (Closing) change()     {}
