package calls

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/messages/storepb"
)

// flight is an attempt whose function runs, and is that function's context.
// It behaves as one from context.WithDeadline, which it makes only once someone asks whether it is done.
type flight struct {
	attempt  *Attempt
	report   func(*storepb.Message)
	deadline time.Time
	// reported is set by whichever comes first: the function's return, or its time-out.
	reported atomic.Bool
	place    *list.Element

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
	landed bool
}

func (f *flight) Deadline() (time.Time, bool) { return f.deadline, true }
func (f *flight) Done() <-chan struct{}       { return f.context().Done() }
func (f *flight) Err() error                  { return f.context().Err() }

func (f *flight) Value(key any) any {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx == nil {
		return f.attempt.stopping.Value(key)
	}
	return f.ctx.Value(key)
}

func (f *flight) context() context.Context {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx == nil {
		if f.ctx, f.cancel = context.WithDeadline(f.attempt.stopping, f.deadline); f.landed {
			f.cancel()
		}
	}
	return f.ctx
}

// land cancels the context.
func (f *flight) land() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.landed = true; f.ctx != nil {
		f.cancel()
	}
}

// watchdog times the flights of one call. They share a time-out, so they expire in the order in which they began, and one timer serves all.
type watchdog struct {
	timeout time.Duration
	expire  func(*flight)

	mu      sync.Mutex
	flights list.List
	armed   bool
}

func (w *watchdog) watch(f *flight) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f.deadline, f.place = time.Now().Add(w.timeout), w.flights.PushBack(f)
	if !w.armed {
		w.armed = true
		time.AfterFunc(w.timeout, w.ring)
	}
}

func (w *watchdog) forget(f *flight) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flights.Remove(f.place) // This does nothing if it has expired.
}

func (w *watchdog) ring() {
	for f := w.overdue(); f != nil; f = w.overdue() {
		w.expire(f)
	}
}

// overdue takes the next flight that has expired. If there is none, it sets the timer for the oldest.
func (w *watchdog) overdue() *flight {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed = w.flights.Len() > 0; !w.armed {
		return nil
	}
	oldest := w.flights.Front().Value.(*flight)
	if left := time.Until(oldest.deadline); left > 0 {
		time.AfterFunc(left, w.ring)
		return nil
	}
	w.flights.Remove(oldest.place)
	return oldest
}
