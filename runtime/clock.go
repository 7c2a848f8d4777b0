package runtime

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Clock is the time that a node's timers, retries and records follow.
type Clock interface {
	Now() time.Time
	// At calls ring once, when the clock shows t or later, unless stop is called first.
	// Ringing early does no harm. ring does not block.
	At(t time.Time, ring func()) (stop func())
}

// ManualClock is a Clock that moves only when the host sets it, for tests and for replaying a log in its own time.
type ManualClock struct {
	mu     sync.Mutex
	now    time.Time
	alarms []*alarm
}

type alarm struct {
	at   time.Time
	ring func()
}

// NewManualClock returns a clock that shows now.
func NewManualClock(now time.Time) *ManualClock { return &ManualClock{now: now} }

// Now implements Clock.
func (c *ManualClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// At implements Clock.
func (c *ManualClock) At(t time.Time, ring func()) (stop func()) {
	a := &alarm{t, ring}
	c.change(func() { c.alarms = append(c.alarms, a) })
	return func() {
		c.change(func() { c.alarms = slices.DeleteFunc(c.alarms, func(other *alarm) bool { return other == a }) })
	}
}

// Set jumps to a time. All that is due by then happens at that time, as after downtime. Node.Settle waits for it.
func (c *ManualClock) Set(t time.Time) { c.change(func() { c.now = t }) }

// Advance is Set for a time that is later by d.
func (c *ManualClock) Advance(d time.Duration) { c.change(func() { c.now = c.now.Add(d) }) }

// change makes a change, and rings the alarms that are then due.
func (c *ManualClock) change(change func()) {
	var due []*alarm
	c.mu.Lock()
	change()
	c.alarms = slices.DeleteFunc(c.alarms, func(a *alarm) bool {
		if !a.at.After(c.now) {
			due = append(due, a)
		}
		return !a.at.After(c.now)
	})
	c.mu.Unlock()
	for _, a := range due {
		a.ring()
	}
}

// Next returns when a settled node on this clock next has something to do, be it a timer, a retry or housekeeping.
func (c *ManualClock) Next() (at time.Time, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.alarms) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(c.alarms, func(a, b *alarm) int { return a.at.Compare(b.at) }).at, true
}

// RunUntil moves the clock forward to t, stopping wherever the node has something to do, so that each timer
// fires at its own time. It returns when the node has settled at t.
func (c *ManualClock) RunUntil(ctx context.Context, n *Node, t time.Time) error {
	for {
		if err := n.Settle(ctx); err != nil || !c.Now().Before(t) {
			return err
		}
		if next, ok := c.Next(); ok && next.Before(t) {
			c.Set(next)
		} else {
			c.Set(t)
		}
	}
}
