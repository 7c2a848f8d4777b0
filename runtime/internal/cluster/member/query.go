package member

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

// queryTime bounds a query that should be answered at once.
const queryTime = 3 * time.Second

type queries struct {
	mu   sync.Mutex
	open map[uint64]chan *storepb.Reply
}

func (q *queries) replied(id uint64, r *storepb.Reply) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c := q.open[id]; c != nil {
		delete(q.open, id)
		c <- r
	}
}

// query asks a node, which may be this one. It gives up if that node goes silent or restarts, or after a time.
func (m *Member) query(ctx context.Context, node string, q *storepb.Query, limit time.Duration) (*storepb.Reply, error) {
	id, reply := rand.Uint64(), make(chan *storepb.Reply, 1)
	m.queries.mu.Lock()
	m.queries.open[id] = reply
	m.queries.mu.Unlock()
	defer m.queries.replied(id, nil)
	if node == m.Name {
		m.spawn(func() { m.queries.replied(id, m.answerQuery(q)) })
	} else {
		m.link.Send(node, &storepb.Frame{Id: id, Query: q})
	}
	incarnation := m.roster.survey().up[node].GetIncarnation()
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for began := time.Now(); ; {
		select {
		case r := <-reply:
			return r, fault.Load(r.Failure)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-m.ctx.Done():
			return nil, fault.Closed
		case <-ticker.C:
			if h := m.roster.survey().up[node]; h == nil || h.Incarnation != incarnation || time.Since(began) > limit {
				return nil, fault.Unavailable.Errorf("the node %s did not answer", node)
			}
		}
	}
}

func (m *Member) answerQuery(q *storepb.Query) *storepb.Reply {
	r := &storepb.Reply{}
	var err error
	switch q.Kind {
	case storepb.Query_DOCUMENTS:
		r.Documents = slices.Collect(maps.Values(m.engine.Catalog.Load().Documents))
	case storepb.Query_CHECKPOINT:
		err = m.replicas[q.Partition].Checkpoint()
	case storepb.Query_SETTLE:
		err = m.settleHere(r)
	default:
		err = m.answerView(q, r)
	}
	if err != nil && m.engine.Store.Err() != nil { // The fault is this node's alone.
		err = fault.Unavailable.Errorf("%s has failed", m.Name)
	}
	r.Failure = fault.Store(err)
	return r
}

// followDocuments fetches the documents whenever another node has newer ones.
func (m *Member) followDocuments() {
	for wait := time.Duration(0); jetlog.Sleep(m.ctx, wait); {
		m.takeDeferred()
		if wait = 20 * time.Millisecond; m.roster.sawRevision(0) <= m.revision() {
			continue
		}
		for name, h := range m.roster.survey().up {
			if h.Revision > m.revision() {
				if r, err := m.query(m.ctx, name, &storepb.Query{Kind: storepb.Query_DOCUMENTS}, time.Second); err == nil {
					m.engine.Learn(r.Documents...)
				}
			}
		}
		wait = time.Millisecond
	}
}

// Spread implements engine.Fabric.
func (m *Member) Spread(ctx context.Context) error {
	revision := m.roster.sawRevision(m.revision())
	bounded, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	err := m.until(bounded, func() bool {
		s := m.roster.survey()
		return m.revision() >= revision && !slices.ContainsFunc(s.staying(), func(name string) bool { return s.up[name].Revision < revision })
	})
	if err != nil {
		return fault.UnknownOutcome.Errorf("the change may be stored, but not every node has confirmed it: %w", err)
	}
	return nil
}

func (m *Member) settleHere(r *storepb.Reply) error {
	err := m.engine.SettleHere(m.ctx)
	r.Busy = m.unanswered() > 0 || m.revision() < m.roster.sawRevision(0)
	for _, p := range m.Local() {
		r.Turns, r.Busy = r.Turns+p.Turns(), r.Busy || p.Owed()
	}
	return err
}

// Settle implements engine.Fabric. The cluster has settled when every partition has an owner, and two rounds
// in a row find every node idle, with no turn between them.
func (m *Member) Settle(ctx context.Context) error {
	var before uint64
	quiet := false
	return m.until(ctx, func() bool {
		s, turns, idle := m.roster.survey(), uint64(0), true
		for _, l := range m.lanes {
			route, _ := l.current()
			turns, idle = turns+route.epoch<<40, idle && route.started
		}
		for _, name := range s.staying() {
			r, err := m.query(ctx, name, &storepb.Query{Kind: storepb.Query_SETTLE}, time.Minute)
			turns, idle = turns+r.GetTurns(), idle && err == nil && !r.Busy
		}
		settled := quiet && idle && turns == before
		before, quiet = turns, idle
		return settled
	})
}
