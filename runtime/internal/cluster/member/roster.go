package member

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/placement"
)

const (
	beat = 100 * time.Millisecond
	// silence is how long a node goes unheard before others take its partitions.
	silence = time.Second
)

// roster is what a node has heard of the others.
type roster struct {
	mu    sync.Mutex
	table *storepb.Placement
	heard map[string]heard
	born  time.Time
	// revision is the highest revision of the documents that any node has shown.
	revision uint64
	// twin is set if another node has been heard under this one's name.
	twin bool
	// suspect is the last other run that has been heard under this name, and suspected when it first was.
	suspect   uint64
	suspected time.Time
}

type heard struct {
	*storepb.Heartbeat
	at time.Time
}

func (r *roster) init(table *storepb.Placement) {
	r.table, r.heard, r.born = table, map[string]heard{}, time.Now()
}

func (r *roster) placement() *storepb.Placement {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.table
}

func (r *roster) adopt(table *storepb.Placement) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if table.GetRevision() > r.table.Revision {
		r.table = table
	}
}

// sawRevision notes a revision, and returns the highest.
func (r *roster) sawRevision(revision uint64) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revision = max(r.revision, revision)
	return r.revision
}

func (r *roster) note(h *storepb.Heartbeat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard[h.Name], r.revision = heard{h, time.Now()}, max(r.revision, h.Revision)
}

// unheardFor returns how long a node has been silent, as far as this one can tell.
func (r *roster) unheardFor(name string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h, ok := r.heard[name]; ok {
		return time.Since(h.at)
	}
	return time.Since(r.born)
}

// survey is the cluster as a node sees it at one moment.
type survey struct {
	table *storepb.Placement
	up    map[string]*storepb.Heartbeat
}

func (r *roster) survey() survey {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := survey{r.table, map[string]*storepb.Heartbeat{}}
	for name, h := range r.heard {
		if time.Since(h.at) < silence {
			s.up[name] = h.Heartbeat
		}
	}
	return s
}

// hasCompany reports whether another node is up and staying.
func (r *roster) hasCompany(self string) bool {
	return slices.ContainsFunc(r.survey().staying(), func(name string) bool { return name != self })
}

func (m *Member) heard(message *nats.Msg) {
	h := &storepb.Heartbeat{}
	if h.UnmarshalVT(message.Data) != nil || h.Placement.GetStoreId() != m.engine.Store.ID() || len(h.Shares) != len(m.replicas) {
		return
	}
	if h.Name != m.Name {
		m.roster.adopt(h.Placement)
		m.roster.note(h)
		m.look()
	} else if h.Incarnation != m.self.Incarnation && h.Started && !h.Leaving && (!m.started.Load() || h.Incarnation < m.self.Incarnation) {
		m.roster.noteTwin(h.Incarnation)
	}
}

// noteTwin believes in a twin once it has been heard for a while. A few heartbeats may be late ones of this node's last run.
func (r *roster) noteTwin(incarnation uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.suspect != incarnation {
		r.suspect, r.suspected = incarnation, time.Now()
	}
	r.twin = r.twin || time.Since(r.suspected) > 3*silence
}

// staying lists the nodes that are up and not about to stop, sorted.
func (s survey) staying() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.up)), func(name string) bool { return s.up[name].Leaving })
}

// outheard reports whether another node hears more nodes than this one does.
func (s survey) outheard() bool {
	for _, h := range s.up {
		if int(h.Hears) > len(s.up) {
			return true
		}
	}
	return false
}

// balancer returns the node that keeps the placement even, or "". One that is apart would take others for absent.
func (s survey) balancer() string {
	for _, name := range s.staying() {
		if !s.up[name].Apart {
			return name
		}
	}
	return ""
}

// owner returns the heartbeat of the node that has the latest claim to a partition, or nil.
func (s survey) owner(p keys.Partition) (owner *storepb.Heartbeat) {
	for _, h := range s.up {
		if epoch := h.Shares[p].Epoch; epoch > 0 && (owner == nil || epoch > owner.Shares[p].Epoch) {
			owner = h
		}
	}
	return owner
}

// furthest returns the highest sequence that any node has applied of a partition's log.
func (s survey) furthest(p keys.Partition) (seq uint64) {
	for _, h := range s.up {
		seq = max(seq, h.Shares[p].Seq)
	}
	return seq
}

// wanted returns the node that should own a partition, or "". The placement's order counts first, then any other
// warm copy. A node that is apart is taken only if there is no other. Even less so is one that is draining, and
// least one that has not started, which serves the reads that let it start.
func (s survey) wanted(p keys.Partition) string {
	best, bestRank := "", 0
	for _, name := range append(slices.Clone(s.table.Partitions[p].Names), s.staying()...) {
		h, member := s.up[name], placement.Member(s.table, name)
		if h == nil || member == nil || h.Leaving || h.Outdated != "" || !h.Shares[p].Ready {
			continue
		}
		rank := 4
		switch {
		case !h.Started:
			rank = 1
		case member.Draining:
			rank = 2
		case h.Apart:
			rank = 3
		}
		if rank > bestRank {
			best, bestRank = name, rank
		}
	}
	return best
}

// placed reports whether every node that should have a copy of a partition has one that is ready.
func (s survey) placed(p keys.Partition) bool {
	names := s.table.Partitions[p].Names
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return s.up[name] == nil || !s.up[name].Shares[p].Ready })
}
