package rollout

import (
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/messages/storepb"
)

const (
	// fullSlice is the handoffs of a slice while the node has nothing else to do.
	fullSlice = 256
	// A rollout's first handoffs are not held back, so that a small one is over at once.
	burst = 2048
	// After those, and while there is other traffic, slices are small and have a rest between them.
	politeSlice = 8
	politeRest  = time.Millisecond
	// quietSlices in a row with no other traffic end the politeness.
	quietSlices = 50
	// lazyRest spaces the looks at a lazy rollout's cursors.
	lazyRest = 5 * time.Millisecond
)

// pace decides how much a rollout may do. A set rate follows the node's clock. Without one, the rollout
// runs flat out on an idle node and yields to other traffic.
type pace struct {
	offered int
	traffic uint64
	polite  int // Slices left before the node counts as idle.

	paced bool
	next  int64 // When a set rate allows another handoff.
}

// allowance returns how many handoffs may be offered now. With none, it also returns when there will be one.
func (p *pace) allowance(perSecond float64, now int64, traffic uint64) (handoffs uint32, at int64) {
	if traffic != p.traffic {
		p.traffic, p.polite = traffic, quietSlices
	}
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
		return politeSlice, nanos.Never
	}
	return fullSlice, nanos.Never
}

func (p *pace) yields() bool { return p.polite > 0 && p.offered >= burst }

// spent notes what a slice did, and returns how long to rest in real time.
func (p *pace) spent(perSecond float64, slice *storepb.Answer) time.Duration {
	p.offered += int(slice.Offered)
	switch {
	case perSecond > 0 && slice.Offered > 0:
		p.next = nanos.Add(p.next, time.Duration(min(float64(slice.Offered)*float64(time.Second)/perSecond, 1<<62)))
	case slice.Waiting:
		return lazyRest
	case perSecond == 0 && p.yields():
		p.polite--
		return politeRest
	}
	return 0
}
