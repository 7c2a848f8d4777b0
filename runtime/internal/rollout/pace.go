package rollout

import (
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/messages/storepb"
)

const (
	// fullSlice is the handoffs of a slice while the node has nothing else to do.
	fullSlice = 256
	// fullWidth is how many partitions then work at once, so that no core waits for a commit.
	// The first slices come one at a time, so that a plan which parks its instances is stopped early.
	fullWidth = 4
	cautious  = 4 * fullSlice
	// A rollout's first handoffs are not held back, so that a small one is over at once.
	burst = 8192
	// After those it keeps to politeRate, until it has rested for quietTime without seeing other traffic.
	politeRate = 2200
	quietTime  = 200 * time.Millisecond
	// With few requests in flight, one that meets a slice waits for its commit whatever its size, so slices are
	// large and rare. From crowd requests on, they would pile up behind a large one, so slices are small and frequent.
	crowd     = 8
	longRest  = 25 * time.Millisecond
	shortRest = time.Millisecond
	// lazyRest spaces the looks at a lazy rollout's cursors.
	lazyRest = 5 * time.Millisecond
)

// Traffic is a node's other work.
type Traffic struct {
	// Count goes up with every request, and InFlight is roughly how many wait for their commit.
	Count    uint64
	InFlight int
}

// pace decides how much a rollout may do. A set rate follows the node's clock. Without one, the rollout
// runs flat out on an idle node and yields to other traffic.
type pace struct {
	// offered counts the instances that have had an offer, also before a pause or a restart.
	offered int64
	traffic Traffic
	// inFlight is a running mean, and polite the rest that is left before the node counts as idle.
	inFlight  float64
	polite    time.Duration
	lastSlice int64

	paced bool
	next  int64 // When a set rate allows another handoff.
}

// allowance returns how many handoffs may be offered now. With none, it also returns when there will be one.
func (p *pace) allowance(perSecond float64, now int64, traffic Traffic) (handoffs uint32, at int64) {
	if traffic.Count != p.traffic.Count {
		p.polite = quietTime
	}
	p.traffic, p.inFlight = traffic, 0.8*p.inFlight+0.2*float64(traffic.InFlight)
	switch {
	case perSecond > 0:
		// Time that passed unused is made up only so far as alarms ring late.
		if earliest := nanos.Add(now, -10*time.Millisecond); !p.paced {
			p.paced, p.next = true, now
		} else if p.next < earliest {
			p.next = earliest
		}
		if now < p.next {
			return 0, p.next
		}
		return uint32(min(1+time.Duration(now-p.next).Seconds()*perSecond, fullSlice)), nanos.Never
	case p.yields():
		// A slice covers the time since the last, which is more than the rest where a busy node takes long over each.
		since := max(time.Duration(now-p.lastSlice), p.rest())
		p.lastSlice = now
		return uint32(min(since.Seconds()*politeRate+0.5, fullSlice)), nanos.Never
	}
	return fullSlice, nanos.Never
}

// width returns how many slices may be under way.
func (p *pace) width(r *storepb.Rollout) int {
	if r.PerSecond > 0 || r.Lazy || p.offered < cautious || p.yields() {
		return 1
	}
	return fullWidth
}

func (p *pace) yields() bool { return p.polite > 0 && p.offered >= burst }

func (p *pace) rest() time.Duration {
	if p.inFlight >= crowd {
		return shortRest
	}
	return longRest
}

// spent notes what a slice did, and returns how long to rest in real time.
func (p *pace) spent(perSecond float64, slice *storepb.Answer) time.Duration {
	switch {
	case perSecond > 0 && slice.Offered > 0:
		p.next = nanos.Add(p.next, time.Duration(min(float64(slice.Offered)*float64(time.Second)/perSecond, 1<<62)))
	case slice.Waiting:
		return lazyRest
	case slice.Offered > 0 && p.yields():
		p.polite -= p.rest()
		return p.rest()
	}
	return 0
}
