package member

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/partition"
)

var errNotHere = fault.Unavailable.Errorf("the partition has moved")

// Read implements engine.Fabric. Reading is written once, against a view, wherever the owner is.
func (m *Member) Read(ctx context.Context, p keys.Partition, read func(journal.View) error) error {
	var result error
	err := m.atOwner(ctx, p, func(opening context.Context, owner route) error {
		if owner.local != nil {
			began, err := m.readHere(opening, p, read)
			if began {
				result, err = err, nil
			}
			return err
		}
		v, err := m.openView(ctx, opening, owner.node, p)
		if err == nil {
			defer v.close()
			if result = read(v); v.err != nil {
				result = v.err
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return result
}

// atOwner runs try with a partition's owner until it succeeds. Its context ends when the request's time is up.
func (m *Member) atOwner(ctx context.Context, p keys.Partition, try func(context.Context, route) error) error {
	bounded, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	for {
		owner, rerouted := m.lanes[p].current()
		if owner.node != "" && try(bounded, owner) == nil {
			return nil
		}
		select {
		case <-rerouted:
		case <-time.After(beat / 2):
		case <-bounded.Done():
		}
		if err := errors.Join(ctx.Err(), m.engine.Err()); err != nil {
			return err
		} else if bounded.Err() != nil {
			return m.unserved(p, false)
		}
	}
}

// readHere reads a partition that this node owns, after a commit that began after the call. A deposed owner
// cannot make one, and so cannot answer from stale rows. It reports whether read has run.
func (m *Member) readHere(ctx context.Context, p keys.Partition, read func(journal.View) error) (began bool, err error) {
	owner, rerouted := m.lanes[p].current()
	if owner.local == nil {
		return false, errNotHere
	}
	barrier := make(chan *storepb.Answer, 1)
	owner.local.Submit(&partition.Call{Request: &storepb.Request{}, Reply: func(a *storepb.Answer) { barrier <- a }})
	select {
	case a := <-barrier:
		if a.Failure != nil {
			return false, errNotHere
		}
	case <-rerouted:
		return false, errNotHere
	case <-ctx.Done():
		return false, ctx.Err()
	}
	err = m.engine.Store.Read(ctx, p, func(v journal.View) error {
		if began = journal.PositionOf(v).Epoch >= owner.epoch; !began { // The copy has been dropped meanwhile.
			return errNotHere
		}
		return read(v)
	})
	return began, err
}

// ReadAll implements engine.Fabric. While the views are opened no node carries a parcel or an acknowledgement,
// so whatever one view has taken, another has sent, and whatever one has had acknowledged, another has taken.
func (m *Member) ReadAll(ctx context.Context, read func([]journal.View) error) error {
	var views []*remoteView
	defer func() {
		for _, v := range views {
			v.close()
		}
	}()
	holds := map[string]uint64{}
	var err error
	for name := range m.roster.survey().up {
		r, failure := m.query(ctx, name, &storepb.Query{Kind: storepb.Query_HOLD}, queryTime)
		holds[name], err = r.GetView(), errors.Join(err, failure)
	}
	// The home partition comes last, so that it has every rollout that the others name.
	for _, p := range slices.Backward(m.engine.Store.AllPartitions()) {
		if err == nil {
			err = m.atOwner(ctx, p, func(opening context.Context, owner route) error {
				v, err := m.openView(ctx, opening, owner.node, p)
				if err == nil {
					views = slices.Insert(views, 0, v)
				}
				return err
			})
		}
	}
	for name, hold := range holds {
		_, failure := m.query(context.WithoutCancel(ctx), name, &storepb.Query{Kind: storepb.Query_RELEASE, View: hold}, queryTime)
		err = errors.Join(err, failure)
	}
	if err == nil && slices.ContainsFunc(views, func(v *remoteView) bool { return holds[v.node] == 0 }) {
		err = fault.Unavailable.Errorf("a node joined while the partitions were being read: try again")
	}
	if err != nil {
		return err
	}
	return m.readViews(ctx, views, read)
}

func (m *Member) readViews(ctx context.Context, views []*remoteView, read func([]journal.View) error) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	m.spawn(func() { // Those that wait their turn must not expire.
		for jetlog.Sleep(reading, viewIdle/4) {
			for _, v := range views {
				_, _ = m.query(reading, v.node, &storepb.Query{Kind: storepb.Query_SCAN, View: v.id}, queryTime)
			}
		}
	})
	all := make([]journal.View, len(views))
	for i, v := range views {
		all[i] = v
	}
	err := read(all)
	for _, v := range views {
		if v.err != nil {
			return v.err
		}
	}
	return err
}

// remoteView is a view that a node holds open.
type remoteView struct {
	m    *Member
	ctx  context.Context
	node string
	id   uint64
	p    keys.Partition
	err  error
}

func (m *Member) openView(ctx, opening context.Context, node string, p keys.Partition) (*remoteView, error) {
	r, err := m.query(opening, node, &storepb.Query{Kind: storepb.Query_OPEN_VIEW, Partition: uint32(p)}, queryTime)
	return &remoteView{m: m, ctx: ctx, node: node, id: r.GetView(), p: p}, err
}

func (v *remoteView) close() {
	q := &storepb.Query{Kind: storepb.Query_CLOSE_VIEW, View: v.id}
	if v.node == v.m.Name {
		v.m.answerQuery(q)
	} else {
		v.m.link.Send(v.node, &storepb.Frame{Query: q})
	}
}

func (v *remoteView) Partition() keys.Partition { return v.p }
func (v *remoteView) Err() error                { return v.err }

func (v *remoteView) Fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *remoteView) Get(key string) ([]byte, bool) {
	for _, value := range v.Scan(keys.Range{Lo: key, Hi: key + "\x00"}, journal.Ascending) {
		return value, true
	}
	return nil, false
}

func (v *remoteView) Scan(span keys.Range, order journal.Order) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		rest := span
		for rows, more := uint32(16), true; more && v.err == nil; rows = min(8*rows, 8192) {
			r, err := v.m.query(v.ctx, v.node, &storepb.Query{
				Kind: storepb.Query_SCAN, View: v.id, Lo: []byte(rest.Lo), Hi: []byte(rest.Hi), Descending: order == journal.Descending, Rows: rows,
			}, v.m.Timeout)
			if v.Fail(err); err != nil {
				return
			}
			for i, key := range r.Keys {
				if rest = order.Past(rest, string(key)); !yield(string(key), r.Values[i]) {
					return
				}
			}
			more = r.More
		}
	}
}
