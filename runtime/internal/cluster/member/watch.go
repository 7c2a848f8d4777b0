package member

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/cluster/broker"
	"github.com/baton/baton/runtime/internal/cluster/placement"
	"github.com/baton/baton/runtime/internal/cluster/replica"
	"github.com/baton/baton/runtime/internal/partition"
)

const (
	// listening is how long a node that has just started, or been frozen, listens before it claims anything.
	listening = 4 * beat
	// loadMemory is the weight that a partition's load keeps from one beat to the next.
	loadMemory = 0.97
)

// watcher is the one goroutine that turns heartbeats into goals and routes.
type watcher struct {
	*Member
	shares     []watched
	beats      int
	last       time.Time
	quietUntil time.Time
	sent       *storepb.Heartbeat
	driving    bool
	traffic    map[string]uint64

	// hears and apart are for the next heartbeat. agreed is when the others' heartbeats last bore apart out.
	hears  int
	apart  bool
	agreed time.Time

	checked  *catalog.State
	outdated string
}

type watched struct {
	// running is the partition that has been started.
	running *partition.Partition
	turns   uint64
	load    float64
	// ownerSeq is how far the owner had come a few beats ago.
	ownerSeq uint64
}

func (m *Member) watch() {
	w := &watcher{Member: m, shares: make([]watched, len(m.replicas)), last: time.Now(), traffic: map[string]uint64{}}
	if len(m.Placement.Members) > 1 {
		w.quietUntil = time.Now().Add(listening)
	}
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for timed := true; ; {
		w.look(timed)
		select {
		case <-ticker.C:
			timed = true
		case <-m.wake:
			timed = false
		case <-m.engine.Catalog.Load().Superseded:
			timed = false
		case <-m.ctx.Done():
			return
		}
	}
}

func (w *watcher) look(timed bool) {
	now := time.Now()
	if now.Sub(w.last) > silence/2 { // The others only seem silent, and its own copies only seem current.
		w.quietUntil = now.Add(listening)
		for _, r := range w.replicas {
			r.Poke()
		}
	}
	if w.last = now; timed {
		w.beats++
	}
	statuses := make([]replica.Status, len(w.replicas))
	for p, r := range w.replicas {
		statuses[p] = r.Status()
	}
	own := w.heartbeat(statuses, timed)
	w.roster.note(own)
	s := w.roster.survey()
	if !w.belongs(s) {
		return
	}
	w.listen(s)
	var moved []keys.Partition
	few := len(w.eligible(s)) < placement.Copies
	for i, status := range statuses {
		p := keys.Partition(i)
		if own.Started && status.Owned != w.shares[p].running {
			if w.shares[p].running = status.Owned; status.Owned != nil {
				status.Owned.Start()
			}
		}
		w.steer(s, p, status, few, timed)
		if w.lanes[p].reroute(routeTo(s.owner(p), p, w.Name, status.Owned), timed) {
			moved = append(moved, p)
		}
	}
	w.publish(own, timed)
	w.tend(s, moved, timed)
}

// belongs fails the node if it has no place in the cluster.
func (w *watcher) belongs(s survey) bool {
	w.roster.mu.Lock()
	twin := w.roster.twin
	w.roster.mu.Unlock()
	switch {
	case twin:
		w.engine.Store.Stop(broker.NameInUse(w.Name))
	case !placement.Has(s.table, w.Name):
		w.engine.Store.Stop(fault.Conflict.Errorf("the node %s has been removed from the cluster", w.Name))
	}
	return w.engine.Store.Err() == nil
}

// listen finds out whether the node is apart. NATS relays nothing, so both ends of a cut link leave their partitions
// to the nodes that reach them both. A difference must last, since no two nodes miss a third at the same moment.
func (w *watcher) listen(s survey) {
	w.hears = len(s.up)
	if s.outheard() == w.apart || w.last.Before(w.quietUntil) {
		w.agreed = w.last
	} else if w.last.Sub(w.agreed) > silence {
		if w.apart, w.agreed = !w.apart, w.last; w.apart {
			w.logger.Warn("this node cannot reach a node that others can, and leaves its partitions to them", "reaches", s.staying())
		}
	}
}

func (w *watcher) heartbeat(statuses []replica.Status, timed bool) *storepb.Heartbeat {
	state, started := w.engine.Catalog.Load(), w.started.Load()
	if started && state != w.checked {
		was := w.outdated
		if w.checked, w.outdated = state, state.Outdated(w.engine.App); w.outdated != "" && was == "" {
			w.logger.Warn("this node owns no partition until it is upgraded", "reason", w.outdated)
		}
	}
	h := &storepb.Heartbeat{
		Name: w.Name, Incarnation: w.self.Incarnation, Session: w.session.Load(), Revision: state.Revision, Started: started,
		Leaving: w.leaving.Load(), Outdated: w.outdated, Traffic: w.engine.Traffic.Load(), Placement: w.roster.placement(),
		Hears: uint32(w.hears), Apart: w.apart,
	}
	for p, status := range statuses {
		share := &w.shares[p]
		if status.Owned == nil {
			share.turns, share.load = 0, 0
		} else if timed {
			turns := status.Owned.Turns()
			share.load = loadMemory*share.load + (1-loadMemory)*float64(turns-min(share.turns, turns))/beat.Seconds()
			share.turns = turns
		}
		h.Shares = append(h.Shares, &storepb.Heartbeat_Share{Seq: status.Seq, Ready: status.Ready, Epoch: status.Epoch, Load: share.load})
	}
	return h
}

// publish sends the heartbeat on time, or early if others have to act on it.
func (w *watcher) publish(h *storepb.Heartbeat, timed bool) {
	gist := h.CloneVT()
	gist.Traffic = 0
	for _, share := range gist.Shares {
		share.Seq, share.Load = 0, 0
	}
	if !timed && proto.Equal(gist, w.sent) {
		return
	}
	w.sent = gist
	if data, err := h.MarshalVT(); err == nil {
		_ = w.Log.Conn.Publish(w.Log.Names.Subject("heartbeat"), data) // The next beat makes up for a loss.
	}
}

// steer gives a replica its goal. A node never claims from an owner that is up: that one lets go first.
// If too few nodes are eligible for all the copies, every node keeps one, so that those which are draining can still take over.
func (w *watcher) steer(s survey, p keys.Partition, status replica.Status, few, timed bool) {
	r, owner, wanted := w.replicas[p], s.owner(p), s.wanted(p) == w.Name
	if owner != nil && owner.Name != w.Name {
		r.Lose(owner.Shares[p].Epoch)
		if share := &w.shares[p]; timed && w.beats%5 == 0 {
			if status.Seq < share.ownerSeq && status.Ready {
				r.Poke()
			}
			share.ownerSeq = owner.Shares[p].Seq
		}
	}
	if status.Owned != nil && timed && (w.beats%300 == 0 || w.beats%5 == 0 && s.furthest(p) > status.Seq) {
		// An owner learns that it was deposed when it commits, and an idle one might never.
		status.Owned.Submit(&partition.Call{Request: &storepb.Request{}, Reply: func(*storepb.Answer) {}})
	}
	keeps := few || slices.Contains(s.table.Partitions[p].Names, w.Name) || s.table.Seed == w.Name && owner == nil
	switch {
	case wanted && (status.Epoch != 0 || owner == nil && !w.last.Before(w.quietUntil)):
		r.Aim(replica.Own)
	case keeps || status.Ready && !s.placed(p):
		r.Aim(replica.Follow)
	case s.placed(p):
		r.Aim(replica.Drop)
	case status.Seq == 0 && status.Epoch == 0:
		r.Aim(replica.Rest)
	default:
		r.Aim(replica.Follow)
	}
}

// tend does the upkeep that goes with owning partitions.
func (w *watcher) tend(s survey, moved []keys.Partition, timed bool) {
	for _, share := range w.shares {
		if p := share.running; p != nil && (len(moved) > 0 || timed && w.beats%5 == 0 && p.Owed()) {
			p.Resend(moved)
		}
	}
	if driving := w.shares[keys.Home].running != nil; driving != w.driving {
		if w.driving = driving; driving {
			w.engine.Driver.Start()
		} else {
			w.engine.Driver.Close()
		}
	} else if driving && timed && w.beats%10 == 0 && len(w.engine.Catalog.Load().Running()) > 0 {
		w.engine.Driver.Refresh()
	}
	for name, h := range s.up {
		if name != w.Name && h.Traffic != w.traffic[name] {
			w.traffic[name] = h.Traffic
			w.engine.PeerTraffic.Add(1)
		}
	}
	if timed {
		w.forgetWaiters(s)
	}
}
