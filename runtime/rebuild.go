package runtime

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/repairer"
)

// RebuildOption changes a RebuildProjection.
type RebuildOption struct{ acceptLoss bool }

// AcceptLoss lets a version be rebuilt although its rows have events that are no longer stored. The new rows lack them.
func AcceptLoss() RebuildOption { return RebuildOption{acceptLoss: true} }

// RebuildProjection folds a version's rows afresh from the events that are stored now, also if it was retired.
// The rows that it has serve until the new ones have caught up. AwaitProjection waits for that.
// If they have events that have since been removed, it returns ErrConflict unless it is given AcceptLoss.
func (n *Node) RebuildProjection(ctx context.Context, name string, version int, options ...RebuildOption) (err error) {
	var kept []app.ProjectionName
	if !slices.Contains(options, AcceptLoss()) {
		if kept, err = n.irreplaceable(ctx); err != nil {
			return err
		}
	}
	return n.editProjection(ctx, name, version, func(c *storepb.Catalog, id app.ProjectionName, v *storepb.ProjectionVersion) error {
		switch {
		case n.engine.App.Projections[id] == nil:
			return fault.NotFound.Errorf("this build lacks %s", id)
		case slices.Contains(kept, id):
			return fault.Conflict.Errorf("%s has folded events that have since been removed, and rebuilt rows would lack them: "+
				"to rebuild it all the same, accept the loss (--accept-loss)", id)
		}
		catalog.Rebuild(c, v)
		catalog.Repoint(c, n.engine.App)
		return nil
	})
}

// irreplaceable lists the versions whose rows a rebuild could not make again.
func (n *Node) irreplaceable(ctx context.Context) (names []app.ProjectionName, err error) {
	all, err := repairer.Irreplaceable(n.engine, func(p keys.Partition, read func(journal.View) error) error { return n.engine.Read(ctx, p, read) })
	for _, g := range all {
		names = append(names, g.Name)
	}
	return names, err
}

// rebuildFolding rebuilds every version that is not retired and folds one of some event types, or with no type, all.
func (n *Node) rebuildFolding(ctx context.Context, types ...string) error {
	latest := n.engine.App.Context.Latest
	named := func(event string) bool {
		return slices.ContainsFunc(types, func(t string) bool { return latest(t) == latest(event) })
	}
	return n.engine.UpdateCatalog(ctx, func(c *storepb.Catalog) error {
		for _, p := range c.Projections {
			for _, v := range p.Versions {
				if !catalog.Retired(v) && (len(types) == 0 || slices.ContainsFunc(v.Events, named)) {
					catalog.Rebuild(c, v)
				}
			}
		}
		return nil
	})
}
