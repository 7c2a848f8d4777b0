package member

import (
	"bytes"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

const (
	// viewIdle is how long a view stays open unused, and holdTime how long parcels are held at most.
	viewIdle = time.Minute
	holdTime = 5 * time.Second
	// pageBytes is the size at which a scan's reply takes no more rows.
	pageBytes = 512 << 10
)

// views is what this node holds open for readers.
type views struct {
	mu    sync.Mutex
	open  map[uint64]*openView
	holds sync.Map // The IDs of the holds in force.
	held  atomic.Int32
}

type openView struct {
	// uses hands the view to one function at a time, on the goroutine that has it open. Nil closes it.
	uses   chan func(journal.View)
	closed chan struct{}
}

func (vs *views) holding() bool { return vs.held.Load() > 0 }

func (vs *views) count() int {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return len(vs.open)
}

func (m *Member) answerView(q *storepb.Query, r *storepb.Reply) (err error) {
	vs := &m.views
	switch q.Kind {
	case storepb.Query_OPEN_VIEW:
		r.View, err = m.holdView(keys.Partition(q.Partition))
	case storepb.Query_SCAN:
		scanned := make(chan struct{})
		if vs.use(q.View, func(v journal.View) { defer close(scanned); err = scan(v, q, r) }) {
			<-scanned
			return err
		}
		return fault.Unavailable.Errorf("the node %s no longer has the partition open for reading: try again", m.Name)
	case storepb.Query_CLOSE_VIEW:
		vs.use(q.View, nil)
	case storepb.Query_HOLD:
		id := rand.Uint64() | 1
		vs.held.Add(1)
		vs.holds.Store(id, struct{}{})
		time.AfterFunc(holdTime, func() { vs.release(id) })
		r.View = id
	case storepb.Query_RELEASE:
		if !vs.release(q.View) {
			return fault.Unavailable.Errorf("reading the partitions at one moment took too long: try again")
		}
		for _, p := range m.Local() {
			p.Resend(m.engine.Store.AllPartitions())
		}
	}
	return err
}

func (vs *views) release(hold uint64) bool {
	_, held := vs.holds.LoadAndDelete(hold)
	if held {
		vs.held.Add(-1)
	}
	return held
}

func (vs *views) use(id uint64, use func(journal.View)) bool {
	vs.mu.Lock()
	v := vs.open[id]
	vs.mu.Unlock()
	if v == nil {
		return false
	}
	select {
	case v.uses <- use:
		return true
	case <-v.closed:
		return false
	}
}

// holdView opens a view, and keeps it open until it is closed or lies unused.
func (m *Member) holdView(p keys.Partition) (uint64, error) {
	id, v, opened := rand.Uint64(), &openView{make(chan func(journal.View)), make(chan struct{})}, make(chan error, 1)
	m.spawn(func() {
		defer close(v.closed)
		opening, cancel := context.WithTimeout(m.ctx, queryTime)
		defer cancel()
		began, err := m.readHere(opening, p, func(view journal.View) error {
			m.views.set(id, v)
			defer m.views.set(id, nil)
			opened <- nil
			v.serve(m.ctx, view)
			return nil
		})
		if !began {
			opened <- err
		}
	})
	select {
	case err := <-opened:
		return id, err
	case <-m.ctx.Done():
		return 0, fault.Closed
	}
}

func (vs *views) set(id uint64, v *openView) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.open[id] = v; v == nil {
		delete(vs.open, id)
	}
}

func (v *openView) serve(ctx context.Context, view journal.View) {
	for {
		select {
		case use := <-v.uses:
			if use == nil {
				return
			}
			use(view)
		case <-time.After(viewIdle):
			return
		case <-ctx.Done():
			return
		}
	}
}

func scan(v journal.View, q *storepb.Query, r *storepb.Reply) error {
	span := keys.Range{Lo: string(q.Lo), Hi: string(q.Hi)}
	if span.Hi == span.Lo+"\x00" { // One key, which a bloom filter can rule out.
		if value, found := v.Get(span.Lo); found {
			r.Keys, r.Values = [][]byte{q.Lo}, [][]byte{value}
		}
		return v.Err()
	}
	size := 0
	for key, value := range v.Scan(span, journal.Order(q.Descending)) {
		if r.More = len(r.Keys) >= int(q.Rows) || size >= pageBytes; r.More {
			break
		}
		r.Keys, r.Values, size = append(r.Keys, []byte(key)), append(r.Values, bytes.Clone(value)), size+len(key)+len(value)
	}
	return v.Err()
}
