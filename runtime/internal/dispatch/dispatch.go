// Package dispatch runs the engine's work. The engine starts no goroutine of its own for it, so the same
// engine runs on all cores in production, and from one seeded queue in tests.
package dispatch

import "time"

// Dispatcher runs work, and knows when there is none left.
type Dispatcher interface {
	// Worker returns a function that has run called soon. Calls of run never overlap, and wakes that
	// come before it starts share one call.
	Worker(run func()) (wake func())
	// Go runs a task that may block.
	Go(task func())
	// After runs a short task after a real delay. Until then it counts as work.
	After(delay time.Duration, task func())
	// Hold counts as work until Release.
	Hold()
	Release()
	// Drive lends the caller's goroutine until done reports true or no work is left,
	// if the dispatcher has none of its own.
	Drive(done func() bool)
	// Idle returns a channel that is closed when no work is left.
	Idle() <-chan struct{}
	// Close ends the workers, and returns a channel that is closed when they have returned.
	Close() <-chan struct{}
}

// Clock is the time that timers, retries and records follow.
type Clock interface {
	Now() time.Time
	// At calls ring once, when the clock shows t or later, unless stop is called first.
	// It may ring early, and so must not be trusted over Now. ring does not block.
	At(t time.Time, ring func()) (stop func())
}

// SystemClock is the operating system's clock.
type SystemClock struct{}

// Now implements Clock.
func (SystemClock) Now() time.Time { return time.Now() }

// At implements Clock. It rings early after a long wait, because Go's timers do not follow
// the wall clock when it is set, or when the machine sleeps.
func (SystemClock) At(t time.Time, ring func()) func() {
	timer := time.AfterFunc(min(time.Until(t), 2*time.Second), ring)
	return func() { timer.Stop() }
}
