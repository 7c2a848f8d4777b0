package turn

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// Waiter is an outside caller that waits for an event of a stream or, with no Event, for its instance's end.
type Waiter struct {
	Event string
	After journal.Seq
	// Done is called within the turn that ends the wait.
	Done func(event *storepb.Record, failure *storepb.Failure)
}

// Waiters is a partition's waiting callers. They are not stored: a caller whose node stops asks again.
type Waiters struct{ byStream map[journal.Stream][]*Waiter }

// Add makes w wait.
func (ws *Waiters) Add(s journal.Stream, w *Waiter) {
	if ws.byStream == nil {
		ws.byStream = map[journal.Stream][]*Waiter{}
	}
	ws.byStream[s] = append(ws.byStream[s], w)
}

// Remove forgets w.
func (ws *Waiters) Remove(s journal.Stream, w *Waiter) {
	ws.take(s, func(other *Waiter) bool { return other == w })
}

func (ws *Waiters) take(s journal.Stream, taken func(*Waiter) bool) {
	waiting := ws.byStream[s]
	if len(waiting) == 0 {
		return
	}
	if waiting = slices.DeleteFunc(waiting, taken); len(waiting) == 0 {
		delete(ws.byStream, s)
	} else {
		ws.byStream[s] = waiting
	}
}

func (ws *Waiters) end(s journal.Stream, event *storepb.Record, failure *storepb.Failure, ends func(*Waiter) bool) {
	ws.take(s, func(w *Waiter) bool {
		ended := ends(w)
		if ended {
			w.Done(event, failure)
		}
		return ended
	})
}

// Emitted answers those who wait for an event.
func (ws *Waiters) Emitted(host *machine.Host, s journal.Stream, seq journal.Seq, event *storepb.Record) {
	ws.end(s, event, nil, func(w *Waiter) bool { return host.Answers(event.Type, w.Event) && seq > w.After })
}

// Ending answers those who wait for an event that can no longer come.
func (ws *Waiters) Ending(s journal.Stream, failure *storepb.Failure) {
	if forEvent := func(w *Waiter) bool { return w.Event != "" }; slices.ContainsFunc(ws.byStream[s], forEvent) {
		ws.end(s, nil, NoAnswer(failure), forEvent)
	}
}

// Ended answers those who wait for the end.
func (ws *Waiters) Ended(s journal.Stream, failure *storepb.Failure) {
	ws.end(s, nil, failure, func(w *Waiter) bool { return w.Event == "" })
}

// Close answers everyone with a failure.
func (ws *Waiters) Close(failure *storepb.Failure) {
	for s := range ws.byStream {
		ws.end(s, nil, failure, func(*Waiter) bool { return true })
	}
}

// NoAnswer returns what those get who wait for an event of an instance that ended with this failure, or none.
func NoAnswer(failure *storepb.Failure) *storepb.Failure {
	if failure != nil {
		return failure
	}
	return &storepb.Failure{Rejection: true, Code: fault.NoAnswer.Code, Text: fault.NoAnswer.Text}
}
