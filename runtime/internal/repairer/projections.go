package repairer

import (
	"iter"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/engine"
)

// readFunc reads a partition. It may run its function more than once.
type readFunc func(keys.Partition, func(journal.View) error) error

// affected yields the generations of the projections that fold any of some event types.
func affected(a *app.App, state *catalog.State, types []string) iter.Seq[catalog.Fed] {
	return func(yield func(catalog.Fed) bool) {
		for g := range catalog.Generations(state.Catalog()) {
			if slices.ContainsFunc(types, func(t string) bool { return folds(a, g, t) }) && !yield(g) {
				return
			}
		}
	}
}

func folds(a *app.App, g catalog.Fed, eventType string) bool {
	return slices.ContainsFunc(g.Version.Events, func(e string) bool { return a.Context.Latest(e) == a.Context.Latest(eventType) })
}

// guarded returns the event types of each projection whose rows have events that a rebuild would not find, with its name.
func (r *Repairer) guarded(acceptLoss bool, read readFunc) (map[string]string, error) {
	if acceptLoss {
		return nil, nil
	}
	guarded := map[string]string{}
	all, err := Irreplaceable(r.Engine, read)
	for _, g := range all {
		for _, event := range g.Version.Events {
			guarded[r.Engine.App.Context.Latest(event)] = g.Name.String()
		}
	}
	return guarded, err
}

// Irreplaceable returns the generations whose rows have events that a rebuild would not find. One may come twice.
func Irreplaceable(e *engine.Engine, read func(keys.Partition, func(journal.View) error) error) (all []catalog.Fed, err error) {
	state := e.Catalog.Load()
	if len(state.Catalog().GetProjections()) == 0 {
		return nil, nil
	}
	for _, p := range e.Store.AllPartitions() {
		err := read(p, func(v journal.View) error {
			for key, loss := range journal.Rows[storepb.Loss](v, p.Losses(), journal.Ascending) {
				for g := range catalog.Generations(state.Catalog()) {
					if Lacks(e.App, g, p.Losses().Rest(key).Text(), loss) {
						all = append(all, g)
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Lacks reports whether a rebuild would miss events of a type that a generation has folded, after a loss of some.
func Lacks(a *app.App, g catalog.Fed, eventType string, loss *storepb.Loss) bool {
	return !g.Building() && folds(a, g, eventType) &&
		(g.Number <= loss.Truncated || g.Number <= loss.Closed && !folds(a, g, repair.InitializedType))
}
