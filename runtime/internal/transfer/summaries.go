package transfer

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime/internal/app"
)

const (
	anchorRemedy      = "close its books, and give the transform a repair.MapState"
	initializedRemedy = "give the transform a repair.MapState"
)

// summaries guards the states that stand for events: an Initialized, and a truncation's snapshot. Nothing records
// which types those events had in one stream, so any that the entity applies may be among them.
type summaries struct {
	// changed has, by the names of entities, one of their events that the transform has a rule for.
	changed map[string]string
}

func (o Options) summaries(a *app.App) summaries {
	s := summaries{changed: map[string]string{}}
	if o.Transform == nil {
		return s
	}
	for _, t := range o.Transform.Types() {
		for name, def := range a.Entities {
			if !o.AcceptLoss && !repair.IsStandard(t.Name) && def.Events[a.Context.Latest(t.Name)] != nil {
				s.changed[name] = t.Name
			}
		}
	}
	return s
}

// check returns an error if a stream's summary may hold events that the transform would have changed.
func (s summaries) check(stream journal.Stream, remedy string) error {
	event, changed := s.changed[stream.Name]
	if !changed {
		return nil
	}
	return refusal{fault.Truncated.Errorf("a state stands for the first events of %q, so the transform's rule for %s would miss them: %s, or accept the loss",
		stream, event, remedy)}
}
