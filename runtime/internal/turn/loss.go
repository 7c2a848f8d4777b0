package turn

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// Losing returns the function to tell of records that are removed for good, so that a repair knows which projections
// a rebuild would leave short. closed says that an Initialized stands in for them.
func (e *Env) Losing(closed bool) func(...*storepb.Record) {
	var noted map[string]bool
	return func(records ...*storepb.Record) {
		for _, r := range records {
			name := e.App.Context.Latest(r.GetType())
			if r.GetKind() != storepb.Record_EVENT || !e.App.Projected[name] || noted[name] {
				continue
			}
			if noted == nil {
				noted = map[string]bool{}
			}
			noted[name] = true
			e.noteLoss(name, closed)
		}
	}
}

func (e *Env) noteLoss(eventType string, closed bool) {
	key, loss := e.W.Partition().Loss(eventType), &storepb.Loss{}
	if stored := journal.Load[storepb.Loss](e.W, key); stored != nil {
		loss = stored
	}
	field := &loss.Truncated
	if closed {
		field = &loss.Closed
	}
	if generation := e.Catalog.Load().Catalog().GetLastGeneration(); *field < generation {
		*field = generation
		e.W.Put(key, loss)
	}
}
