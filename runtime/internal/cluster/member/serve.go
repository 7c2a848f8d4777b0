package member

import (
	"sync"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/link"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/runtime/internal/partition"
)

// maxDeferred bounds the frames that wait for this node to learn of newer documents.
const maxDeferred = 50_000

// serving is the other nodes' work that this one has taken.
type serving struct {
	mu      sync.Mutex
	waiting map[waitKey]waiter

	// order is held while frames for partitions are handed on, so that deferred ones keep their place.
	order    sync.Mutex
	deferred []deferredFrame
}

type waitKey struct {
	from link.Peer
	id   uint64
}

type waiter struct {
	partition *partition.Partition
	call      *partition.Call
}

type deferredFrame struct {
	*storepb.Frame
	from     link.Peer
	revision uint64
}

// missed makes every sender send its open requests again, in order.
func (m *Member) missed() {
	m.session.Add(1)
	m.look()
}

func (m *Member) receive(from link.Peer, e *storepb.Envelope) {
	if e.Revision > m.revision() {
		m.roster.sawRevision(e.Revision)
	}
	for _, f := range e.Frames {
		p := keys.Partition(f.Partition)
		switch {
		case int(f.Partition) >= len(m.lanes):
		case len(f.Reply.GetDocuments()) > 0: // It is what the frames that are held back wait for.
			m.queries.replied(f.Id, f.Reply)
		case f.Query != nil:
			m.spawn(func() { m.link.Send(from.Name, &storepb.Frame{Id: f.Id, Reply: m.answerQuery(f.Query)}) })
		case f.Progressed != "":
			m.engine.Driver.Progressed(f.Progressed, p)
		default:
			m.takeInOrder(deferredFrame{f, from, e.Revision})
		}
	}
}

// takeInOrder holds a frame back until this node knows what its sender knew, such as which version is promoted.
// That goes for answers and rows too, which it might otherwise open with a key that has been destroyed.
func (m *Member) takeInOrder(f deferredFrame) {
	s := &m.serving
	s.order.Lock()
	defer s.order.Unlock()
	switch {
	case len(s.deferred) == 0 && f.revision <= m.revision():
		m.take(f.from, f.Frame)
	case len(s.deferred) < maxDeferred:
		s.deferred = append(s.deferred, f)
	default:
		s.deferred = nil
		m.missed()
	}
}

func (m *Member) takeDeferred() {
	s := &m.serving
	s.order.Lock()
	defer s.order.Unlock()
	for ; len(s.deferred) > 0 && s.deferred[0].revision <= m.revision(); s.deferred = s.deferred[1:] {
		m.take(s.deferred[0].from, s.deferred[0].Frame)
	}
}

func (m *Member) take(from link.Peer, f *storepb.Frame) {
	p := keys.Partition(f.Partition)
	route, _ := m.lanes[p].current()
	switch {
	case f.Answer != nil:
		if f.Session == m.self.Incarnation { // Not for an earlier run of this node.
			m.lanes[p].answered(f.Id, f.Answer)
		}
	case f.Reply != nil:
		m.queries.replied(f.Id, f.Reply)
	case f.Request != nil:
		m.serve(from, f, route)
	case f.Abandon:
		m.abandon(waitKey{from, f.Id})
	case route.local == nil || !route.started: // The sender keeps a parcel, and sends it again.
	case f.Parcel != nil:
		route.local.Receive(f.Parcel)
	case f.Acknowledgement != nil:
		route.local.Acknowledged(delivery.Ack{Sender: p, Receiver: keys.Partition(f.Acknowledgement.Receiver), Number: f.Acknowledgement.Number})
	}
}

func (m *Member) serve(from link.Peer, f *storepb.Frame, route route) {
	key := waitKey{from, f.Id}
	call := &partition.Call{Request: f.Request}
	call.Reply = func(a *storepb.Answer) {
		if f.Request.Wait != nil && !a.Waiting {
			m.serving.mu.Lock()
			if m.serving.waiting[key].call == call {
				delete(m.serving.waiting, key)
			}
			m.serving.mu.Unlock()
		}
		m.link.Send(from.Name, &storepb.Frame{Id: f.Id, Partition: f.Partition, Session: from.Incarnation, Answer: a})
	}
	if route.local == nil || route.epoch != f.Epoch || f.Session != m.session.Load() || needsStart(f.Request) && !route.started {
		call.Reply(&storepb.Answer{Failure: fault.Store(fault.Closed)})
		return
	}
	if f.Request.Wait != nil {
		m.abandon(key)
		m.serving.mu.Lock()
		m.serving.waiting[key] = waiter{route.local, call}
		m.serving.mu.Unlock()
	}
	route.local.Submit(call)
}

func (m *Member) abandon(key waitKey) {
	m.serving.mu.Lock()
	w, found := m.serving.waiting[key]
	delete(m.serving.waiting, key)
	m.serving.mu.Unlock()
	if found {
		w.partition.Abandon(w.call)
	}
}

// forgetWaiters drops the waits of nodes that are gone, and those on partitions that have moved. A node that is
// back asks again.
func (w *watcher) forgetWaiters(s survey) {
	if w.beats%50 != 0 {
		return
	}
	owned := map[*partition.Partition]bool{}
	for _, p := range w.Local() {
		owned[p] = true
	}
	var gone []waitKey
	w.serving.mu.Lock()
	for key, waiter := range w.serving.waiting {
		if s.up[key.from.Name].GetIncarnation() != key.from.Incarnation || !owned[waiter.partition] {
			gone = append(gone, key)
		}
	}
	w.serving.mu.Unlock()
	for _, key := range gone {
		w.abandon(key)
	}
}

// Carry implements delivery.Transport.
func (m *Member) Carry(parcel *storepb.Parcel) {
	m.forward(&storepb.Frame{Partition: parcel.To, Parcel: parcel})
}

// Acknowledge implements delivery.Transport. A gap is left to the sender's own resending, since every parcel
// behind a lost one would report it.
func (m *Member) Acknowledge(a delivery.Ack) {
	m.forward(&storepb.Frame{Partition: uint32(a.Sender), Acknowledgement: &storepb.Acknowledgement{Receiver: uint32(a.Receiver), Number: a.Number}})
}

func (m *Member) forward(f *storepb.Frame) {
	switch route, _ := m.lanes[f.Partition].current(); {
	case m.views.holding():
	case route.local != nil:
		m.take(m.self, f)
	case route.node != "":
		m.link.Send(route.node, f)
	}
}

// Progressed implements engine.Fabric.
func (m *Member) Progressed(rollout string, p keys.Partition) {
	if route, _ := m.lanes[keys.Home].current(); route.local != nil {
		m.engine.Driver.Progressed(rollout, p)
	} else if route.node != "" {
		m.link.Send(route.node, &storepb.Frame{Partition: uint32(p), Progressed: rollout})
	}
}
