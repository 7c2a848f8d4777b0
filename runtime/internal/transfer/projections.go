package transfer

import (
	"cmp"
	"context"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/repairer"
)

// A projection's cursors and marks are positions in the old feeds. So under a new feed its rows can be kept only if
// they have every event, and the events have not changed. Otherwise it is built again, which must lose nothing.

// foldTime bounds how long a paused store waits for its projections.
const foldTime = 5 * time.Second

// projections says what becomes of them under a new feed.
type projections struct {
	// whole has the generations whose rows have every event, and are kept. It is nil if no rows are copied.
	whole      map[uint64]bool
	acceptLoss bool
	app        *app.App
}

// awaitProjections returns when the rows that serve have every event that the old store has now.
// It leaves out those that have stopped.
func (c *copier) awaitProjections(ctx context.Context) (whole map[uint64]bool, _ error) {
	whole = map[uint64]bool{}
	for g := range catalog.Generations(c.Catalog.Load().Catalog()) {
		if g.Building() || g.Stoppage != nil {
			continue
		}
		err := c.ask(ctx, c.Store.AllPartitions(), func(keys.Partition) *storepb.Request {
			return &storepb.Request{Projecting: &storepb.Projecting{Kind: storepb.Projecting_AWAIT, Generation: g.Number}}
		})
		if err != nil {
			return nil, fault.Unavailable.Errorf("%s has not caught up: %w", g.Name, err)
		}
		whole[g.Number] = true
	}
	return whole, nil
}

// checkLoss returns an error if a projection that will be built again has folded events that are gone.
func (p projections) checkLoss(c *storepb.Catalog, losses map[string]*storepb.Loss) error {
	for g := range catalog.Generations(c) {
		for name, loss := range losses {
			if !p.acceptLoss && !p.whole[g.Number] && repairer.Lacks(p.app, g, name, loss) {
				return refusal{fault.Truncated.Errorf("the new store would build %s again, without the events of type %s that have been truncated or archived: "+
					"accept the loss, or retire the projection", g.Name, name)}
			}
		}
	}
	return nil
}

// lossesIn adds up the old partitions' marks of events that are gone.
func lossesIn(rows []row, losses map[string]*storepb.Loss) error {
	return each(rows, func(key string, loss *storepb.Loss) {
		name := keys.Partition(key[0]).Losses().Rest(key).Text()
		losses[name] = &storepb.Loss{Truncated: max(loss.Truncated, losses[name].GetTruncated()), Closed: max(loss.Closed, losses[name].GetClosed())}
	})
}

// foresee returns the error that checkLoss would give only at the end of a copy.
func (o Options) foresee(e *engine.Engine, views []journal.View) error {
	if o.Transform == nil {
		return nil
	}
	known, losses := e.Catalog.Load().Catalog(), map[string]*storepb.Loss{}
	if o.Archive != "" {
		losses = lossByClosing(e.App, known)
	}
	return cmp.Or(lossesIn(gather(views)['R'], losses), projections{acceptLoss: o.AcceptLoss, app: e.App}.checkLoss(known, losses))
}

// finishProjections sets the kept generations' cursors to the ends of the new feeds, and has the others replaced.
func (b *builder) finishProjections(c *storepb.Catalog, old gathered) error {
	losses := map[string]*storepb.Loss{}
	if err := cmp.Or(lossesIn(old['R'], losses), b.checkLoss(c, losses)); err != nil {
		return err
	}
	home, kept := b.parts[keys.Home], map[uint64]bool{}
	for name, loss := range losses {
		loss.Closed = max(loss.Closed, journal.Load[storepb.Loss](home, keys.Home.Loss(name)).GetClosed())
		home.Put(keys.Home.Loss(name), loss)
	}
	for _, p := range c.Projections {
		for _, v := range p.Versions {
			keep := b.whole[v.Serving.GetNumber()]
			if v.Building != nil || v.Serving != nil && !keep {
				catalog.Rebuild(c, v)
			}
			if kept[v.Serving.GetNumber()] = keep; !keep {
				v.Serving = nil
			}
		}
	}
	generations := map[uint64]bool{}
	for _, r := range old['v'] {
		generations[keys.LastNumber(r.key)] = true
	}
	for g := range b.whole {
		generations[g] = true
	}
	for g := range generations {
		for _, w := range b.parts {
			if kept[g] {
				w.Put(w.Partition().Cursor(g), &storepb.Cursor{Position: w.Position()})
			} else if b.whole != nil { // A node deletes the rows that have been copied.
				w.Put(w.Partition().Cursor(g), &storepb.Cursor{Dropping: true})
			}
		}
	}
	return nil
}

// stranded names the projections whose later rebuild would miss the events that closing the books archives.
func stranded(a *app.App, c *storepb.Catalog) (names []string) {
	for name, loss := range lossByClosing(a, c) {
		for g := range catalog.Generations(c) {
			if repairer.Lacks(a, g, name, loss) {
				names = mend.Union(names, g.Name.String())
			}
		}
	}
	return names
}
