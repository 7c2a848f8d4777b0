package transfer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/mend"
)

// control tells the old store's partitions about a copy.
//
// The home partition always hears first, and decides. Only while it is paused can it go on to REPLACED, and no
// other partition takes writes again before it has. So the old store and the new never both take them.
type control struct{ *engine.Engine }

// states returns each partition's row about a copy, or nil.
func (c control) states(ctx context.Context) (states []*storepb.Copy, _ error) {
	for _, p := range c.Store.AllPartitions() {
		err := c.Read(ctx, p, func(v journal.View) error {
			states = append(states, stateOf(v))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}

func stateOf(v journal.View) *storepb.Copy {
	return journal.Load[storepb.Copy](v, v.Partition().Copy())
}

// tell makes a request of the home partition, and then of the others at once.
func (c control) tell(ctx context.Context, request func(keys.Partition) *storepb.Copying) error {
	all := c.Store.AllPartitions()
	if err := c.tellSome(ctx, all[:1], request); err != nil {
		return err
	}
	return c.tellSome(ctx, all[1:], request)
}

func (c control) tellSome(ctx context.Context, some []keys.Partition, request func(keys.Partition) *storepb.Copying) error {
	return c.ask(ctx, some, func(p keys.Partition) *storepb.Request { return &storepb.Request{Copying: request(p)} })
}

// ask makes a request of some partitions at once, and of each again for as long as it has more to do.
func (c control) ask(ctx context.Context, some []keys.Partition, request func(keys.Partition) *storepb.Request) (err error) {
	for len(some) > 0 && err == nil {
		var tickets []*engine.Ticket
		for _, p := range some {
			ticket, refusal := c.Start(ctx, p, request(p))
			if err = refusal; err != nil {
				break
			}
			tickets = append(tickets, ticket)
		}
		var again []keys.Partition
		for i, ticket := range tickets {
			a, failure := ticket.Wait(ctx, nil)
			if err = cmp.Or(err, failure); a.GetMore() {
				again = append(again, some[i])
			}
		}
		some = again
	}
	return err
}

func same(kind storepb.Copying_Kind, state *storepb.Copy) func(keys.Partition) *storepb.Copying {
	state = state.CloneVT()
	return func(keys.Partition) *storepb.Copying { return &storepb.Copying{Kind: kind, Copy: state} }
}

// end has every partition forget the copy that it knows of, and delete its log.
func (c control) end(ctx context.Context, states []*storepb.Copy) error {
	return c.tell(ctx, func(p keys.Partition) *storepb.Copying {
		return &storepb.Copying{Kind: storepb.Copying_END, Copy: cmp.Or(states[p], &storepb.Copy{}), Before: math.MaxUint64}
	})
}

func (c control) audit(ctx context.Context, record repair.Audited) error {
	r, err := mend.AuditRequest(&c.App.Host, record)
	if err == nil {
		_, err = c.Do(ctx, keys.PartitionOf(repair.AuditID, c.Partitions), r)
	}
	return err
}

func audited(state *storepb.Copy, outcome string) repair.Audited {
	return repair.Audited{Operator: repair.Operator{Who: state.By, Why: state.Reason}, Operation: "copy", ID: state.Id, Target: state.To, Outcome: outcome}
}

// Cancel ends the copy that is under way, so that the store takes writes and logs nothing.
func Cancel(ctx context.Context, e *engine.Engine, by repair.Operator) error {
	if err := by.Check(); err != nil {
		return err
	}
	c := control{e}
	states, err := c.states(ctx)
	if err != nil {
		return err
	} else if err := c.end(ctx, states); err != nil {
		return err
	}
	i := slices.IndexFunc(states, func(s *storepb.Copy) bool { return s != nil })
	if i < 0 {
		return fault.NotFound.Errorf("no copy of the store is under way")
	}
	record := audited(states[i], "cancelled")
	record.Operator = by
	return c.audit(ctx, record)
}

// Status returns the home partition's row about a copy, or nil. If the copy has been cancelled only there,
// it returns another partition's.
func Status(ctx context.Context, e *engine.Engine) (*storepb.Copy, error) {
	states, err := control{e}.states(ctx)
	return cmp.Or(states...), err
}
