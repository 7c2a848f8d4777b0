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
	a, state, guarded := r.Engine.App, r.Engine.Catalog.Load(), map[string]string{}
	if acceptLoss || len(state.Catalog().GetProjections()) == 0 {
		return nil, nil
	}
	note := func(lost string, loss *storepb.Loss) {
		for g := range affected(a, state, []string{lost}) {
			if !g.Building() && (g.Number <= loss.Truncated || g.Number <= loss.Closed && !folds(a, g, repair.InitializedType)) {
				for _, event := range g.Version.Events {
					guarded[a.Context.Latest(event)] = g.Name.String()
				}
			}
		}
	}
	for _, p := range r.Engine.Store.AllPartitions() {
		err := read(p, func(v journal.View) error {
			for key, loss := range journal.Rows[storepb.Loss](v, p.Losses(), journal.Ascending) {
				note(p.Losses().Rest(key).Text(), loss)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return guarded, nil
}
