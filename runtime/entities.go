package runtime

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/repairer"
	"github.com/baton/baton/runtime/internal/turn"
)

// EntityState returns an entity's state as JSON, for code that does not know its type. actors.Entity.Load
// returns it typed. An entity with no events gets ErrNotFound.
func (n *Node) EntityState(ctx context.Context, s journal.Stream) (json.RawMessage, journal.Seq, error) {
	return n.entityState(s, "", func(e *machine.Entity) (machine.Loaded, error) { return e.Load(ctx, n, s.ID, machine.Latest) })
}

// EntityStateAt is EntityState as of a sequence or a time.
func (n *Node) EntityStateAt(ctx context.Context, s journal.Stream, at actors.Point) (json.RawMessage, journal.Seq, error) {
	return n.entityState(s, " up to that point", func(e *machine.Entity) (machine.Loaded, error) { return e.LoadAt(ctx, n, s.ID, machine.Point(at)) })
}

func (n *Node) entityState(s journal.Stream, when string, load func(*machine.Entity) (machine.Loaded, error)) (json.RawMessage, journal.Seq, error) {
	e := n.engine.App.Entities[s.Name]
	if e == nil {
		return nil, 0, fault.NotFound.Errorf("there is no entity %q", s.Name)
	}
	loaded, err := load(e)
	if err != nil {
		return nil, 0, err
	} else if loaded.Seq == 0 {
		return nil, 0, fault.NotFound.Errorf("entity %q has no events%s", s, when)
	}
	encoded, err := e.State.Marshal(n.engine.App.Context, loaded.State)
	if err != nil {
		return nil, 0, err
	}
	state, err := e.State.JSON(encoded)
	return state, loaded.Seq, err
}

// Snapshots implements journal.SnapshotReader.
func (n *Node) Snapshots(ctx context.Context, s journal.Stream) (all []journal.Snapshot, err error) {
	err = n.engine.Read(ctx, n.engine.Store.PartitionOf(s), func(v journal.View) (err error) {
		all, err = n.engine.App.Reader(v).Snapshots(ctx, s)
		return err
	})
	return all, err
}

// Truncate removes the events of an entity or a published stream before a sequence, for good. The last event stays,
// and numbers never restart. If it is cut short, the stream is whole from some point on, and calling it again finishes.
//
// An entity keeps a snapshot in their place, unless the first event that stays is an origin. Should its state or its
// revision change later, loading it gets journal.ErrTruncated. Projections keep what they have folded, but one that is
// built afterwards sees only the events that are left.
func (n *Node) Truncate(ctx context.Context, s journal.Stream, before journal.Seq) error {
	state := n.engine.Catalog.Load()
	if err := repairer.CheckStream(n.engine, s); err != nil {
		return err
	} else if state.Mixed() {
		return fault.Unavailable.Errorf("the nodes run different builds, and not all may read the snapshot: finish the deploy")
	}
	p := n.engine.Store.PartitionOf(s)
	for g := range catalog.Generations(state.Catalog()) {
		if !g.Building() { // The partition refuses while one is behind, whatever comes of this wait.
			_, _, _ = n.project(ctx, storepb.Projecting_AWAIT, g.Number, []keys.Partition{p}, nil)
		}
	}
	for {
		a, err := n.post(ctx, &storepb.Request{Message: &storepb.Message{Kind: storepb.Message_TRUNCATE, To: turn.Address(s), Id: uint64(before)}}).answer(ctx)
		if err != nil || !a.More {
			return err
		}
	}
}
