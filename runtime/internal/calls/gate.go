package calls

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/runtime/internal/dispatch"
)

const (
	defaultConcurrency = 1024
	// alarmSlack is how late an alarm may ring without lowering a high rate.
	alarmSlack = 10 * time.Millisecond
)

// gate holds one call to its limits on a node. Partitions whose calls wait on disk stand in its line, and take turns.
type gate struct {
	clock    dispatch.Clock
	interval time.Duration

	mu   sync.Mutex
	free int
	next int64 // When the rate allows another attempt.
	line []*Launcher
	// With a rate, unstarted counts the permits that wait for their commit, the first of them since this time.
	// A stalled disk must not let them pile up and then start all at once.
	unstarted int
	since     int64
}

func newGate(b *machine.Binding, clock dispatch.Clock) *gate {
	g := &gate{clock: clock, free: cmp.Or(b.Concurrency, defaultConcurrency), next: -nanos.Never}
	if b.PerSecond > 0 {
		g.interval = time.Duration(min(float64(time.Second)/b.PerSecond, float64(1<<62)))
	}
	return g
}

// take gives a permit if one is free and nobody is ahead of l. Otherwise, if l queues, it joins the line,
// and is woken when it is first and a permit is free, or at the returned time.
func (g *gate) take(l *Launcher, queues bool) (ok bool, at int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if queues && !slices.Contains(g.line, l) {
		g.line = append(g.line, l)
	}
	if g.free == 0 || len(g.line) > 0 && (!queues || g.line[0] != l) {
		return false, nanos.Never
	}
	if g.interval > 0 {
		now := nanos.Of(g.clock.Now())
		if g.unstarted > 0 && now >= nanos.Add(g.since, alarmSlack) {
			return false, nanos.Never
		}
		g.next = min(g.next, nanos.Add(now, g.interval)) // In case the clock went back.
		if now < g.next {
			return false, g.next
		}
		g.next = nanos.Add(max(g.next, nanos.Add(now, -max(alarmSlack-g.interval, 0))), g.interval)
		if g.unstarted++; g.unstarted == 1 {
			g.since = now
		}
	}
	g.free--
	return true, nanos.Never
}

// started notes that a permit no longer waits for its commit.
func (g *gate) started() {
	if g.interval == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unstarted, g.since = g.unstarted-1, nanos.Of(g.clock.Now())
	if g.interval >= alarmSlack {
		g.next = max(g.next, nanos.Add(g.since, g.interval))
	}
	g.wakeFirst()
}

func (g *gate) leave(l *Launcher) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.line, l); i >= 0 {
		g.line = slices.Delete(g.line, i, i+1)
		g.wakeFirst()
	}
}

func (g *gate) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.free++
	g.wakeFirst()
}

func (g *gate) wakeFirst() {
	if len(g.line) > 0 && g.free > 0 {
		g.line[0].wake()
	}
}
