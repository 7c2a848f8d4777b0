package member

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/partition"
)

// A request to another node is sent again if it has had no answer for this long, or its wait no news.
const (
	resendAfter     = 2 * time.Second
	resendWaitAfter = 10 * time.Second
)

// route is the way to a partition's owner. It is zero if there is none.
type route struct {
	node                        string
	incarnation, epoch, session uint64
	started                     bool
	// local is set if the owner is this node.
	local *partition.Partition
}

func routeTo(owner *storepb.Heartbeat, p keys.Partition, self string, owned *partition.Partition) route {
	switch {
	case owner == nil:
		return route{}
	case owner.Name == self:
		return route{node: self, epoch: owner.Shares[p].Epoch, started: owner.Started, local: owned}
	}
	return route{owner.Name, owner.Incarnation, owner.Shares[p].Epoch, owner.Session, owner.Started, nil}
}

// lane sees this node's requests for one partition through. Each is sent again under the same ID, and in order,
// whenever the route changes, until it has an answer or its time is up.
type lane struct {
	m *Member
	p keys.Partition

	mu    sync.Mutex
	route route
	// rerouted is closed when the route changes.
	rerouted chan struct{}
	open     map[uint64]*outstanding
	byCall   map[*partition.Call]*outstanding
}

type outstanding struct {
	id       uint64
	call     *partition.Call
	deadline time.Time
	sentAt   time.Time
	// unrefused counts the sendings that may have been taken.
	unrefused int
	// accepted is the durable answer of a request that now only waits.
	accepted *storepb.Answer
	// local is the call that this node's own partition has.
	local *partition.Call
}

func newLane(m *Member, p keys.Partition) *lane {
	return &lane{m: m, p: p, rerouted: make(chan struct{}), open: map[uint64]*outstanding{}, byCall: map[*partition.Call]*outstanding{}}
}

func (l *lane) current() (route, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.route, l.rerouted
}

// Submit implements engine.Fabric.
func (m *Member) Submit(p keys.Partition, c *partition.Call) {
	l := m.lanes[p]
	l.mu.Lock()
	defer l.mu.Unlock()
	o := &outstanding{id: m.lastID.Add(1), call: c, deadline: time.Now().Add(m.Timeout)}
	if changes(c.Request) {
		c.Id = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), m.self.Incarnation), o.id)
	}
	l.open[o.id], l.byCall[c] = o, o
	l.send(o)
}

// changes reports whether doing a request twice would differ from doing it once.
func changes(r *storepb.Request) bool {
	return r.Document != nil || r.Resolution != nil || r.Message != nil && r.Message.Kind != storepb.Message_PROBE
}

// needsStart reports whether a request runs the owner's definitions.
func needsStart(r *storepb.Request) bool {
	return r.Message != nil || r.Slice != nil || r.Resolution != nil || r.Projecting != nil
}

// Abandon implements engine.Fabric.
func (m *Member) Abandon(p keys.Partition, c *partition.Call) {
	l := m.lanes[p]
	l.mu.Lock()
	defer l.mu.Unlock()
	o := l.byCall[c]
	if o == nil {
		return
	}
	if l.route.local != nil && o.local != nil {
		l.route.local.Abandon(o.local)
	} else if l.route.local == nil && l.route.node != "" && c.Wait != nil {
		m.link.Send(l.route.node, &storepb.Frame{Id: o.id, Partition: uint32(p), Abandon: true})
	}
	l.finish(o, &storepb.Answer{Failure: fault.Store(fault.UnknownOutcome)})
}

func (l *lane) send(o *outstanding) {
	request := o.call.Request
	if l.route.node == "" || needsStart(request) && !l.route.started {
		return
	}
	if o.accepted != nil { // The command is done, and by now the owner may have forgotten its ID.
		wait := request.Wait.CloneVT()
		if wait.SameRun = true; request.Message.Kind != storepb.Message_PROBE {
			wait.After = o.accepted.First - 1
		} else {
			wait.After = max(wait.After, o.accepted.Seq)
		}
		request = &storepb.Request{Message: &storepb.Message{Kind: storepb.Message_PROBE, To: request.Message.To}, Wait: wait}
	}
	o.sentAt, o.local = time.Now(), nil
	if o.unrefused++; l.route.local == nil {
		l.m.link.Send(l.route.node, &storepb.Frame{Id: o.id, Partition: uint32(l.p), Epoch: l.route.epoch, Session: l.route.session, Request: request})
		return
	}
	o.local = &partition.Call{Request: request, Reply: func(a *storepb.Answer) { l.answered(o.id, a) }}
	l.route.local.Submit(o.local)
}

func (l *lane) answered(id uint64, a *storepb.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	o := l.open[id]
	switch {
	case o == nil:
	case a.Failure != nil && errors.Is(fault.Load(a.Failure), fault.Closed): // That owner is letting go, or is none.
		if !a.Accepted {
			o.unrefused--
		}
	case a.Waiting && o.call.Wait != nil:
		if o.accepted == nil {
			o.accepted = a
			o.call.Reply(a)
		}
	default:
		if first := o.accepted; first != nil {
			a.First, a.Seq, a.Time, a.Turn = first.First, first.Seq, first.Time, first.Turn
		}
		l.finish(o, a)
	}
}

func (l *lane) finish(o *outstanding, a *storepb.Answer) {
	delete(l.open, o.id)
	delete(l.byCall, o.call)
	o.call.Reply(a)
}

// reroute takes the present route, and reports whether it is new. On a beat it also looks for requests that are overdue.
func (l *lane) reroute(to route, timed bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := to != l.route
	if changed {
		close(l.rerouted)
		l.route, l.rerouted = to, make(chan struct{})
	} else if !timed {
		return false
	}
	var again []uint64
	now := time.Now()
	for id, o := range l.open {
		patience := resendAfter
		if o.accepted != nil {
			patience = resendWaitAfter
		}
		if o.accepted == nil && now.After(o.deadline) {
			l.finish(o, &storepb.Answer{Failure: fault.Store(l.m.unserved(l.p, o.unrefused > 0 && changes(o.call.Request)))})
		} else if changed || to.local == nil && now.Sub(o.sentAt) > patience {
			again = append(again, id)
		}
	}
	slices.Sort(again)
	for _, id := range again {
		l.send(l.open[id])
	}
	return changed
}

// unserved returns the error of a request that no owner has answered in time.
func (m *Member) unserved(p keys.Partition, mayHaveHappened bool) error {
	s := m.roster.survey()
	const cause = "no node could commit to partition %d within %s, as when the cluster has lost its quorum (%d of its %d nodes are up)"
	if mayHaveHappened {
		return fault.UnknownOutcome.Errorf("the outcome is unknown: "+cause+"; retry under the same idempotency key", p, m.Timeout, len(s.up), len(s.table.Members))
	}
	return fault.Unavailable.Errorf("nothing was done: "+cause, p, m.Timeout, len(s.up), len(s.table.Members))
}

// unanswered counts the requests that are not yet durable.
func (m *Member) unanswered() (n int) {
	for _, l := range m.lanes {
		l.mu.Lock()
		for _, o := range l.open {
			if o.accepted == nil {
				n++
			}
		}
		l.mu.Unlock()
	}
	return n
}
