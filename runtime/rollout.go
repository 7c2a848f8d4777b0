package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/takeover"
)

// MaxRolloutIDs bounds the IDs that one rollout lists.
const MaxRolloutIDs = 100_000

// Rollout is a durable job that offers instances a handoff. It survives restarts.
type Rollout struct {
	// ID finds it again, with Node.FindRollout.
	ID   string
	node *Node
}

// Rollout starts to move the live instances of a plan's first version to its last. It returns once the job is durable.
//
// It does not change where new instances start: Promote does. An instance that stays is offered the handoff again after
// each of its steps, until Stop. Rollouts of the same process that lead the other way are stopped first.
func (n *Node) Rollout(ctx context.Context, plan takeover.Definition, o takeover.Options) (*Rollout, error) {
	r, err := n.newRollout(plan, o)
	if err != nil {
		return nil, err
	}
	return n.launch(ctx, r)
}

func (n *Node) newRollout(plan takeover.Definition, o takeover.Options) (*storepb.Rollout, error) {
	if plan == nil {
		return nil, fault.Invalid.Errorf("the plan is nil")
	}
	from, to := plan.Machine().From.Version, plan.Machine().To.Version
	if n.engine.App.Plans[[2]keys.Version{from, to}] == nil {
		return nil, fault.NotFound.Errorf("the %s is not in the app", plan.Describe())
	}
	r := &storepb.Rollout{
		Family: n.engine.App.Families[from.Process].Name, From: catalog.Stored(from), To: catalog.Stored(to),
		Lazy: o.Lazy, MaxParked: takeover.DefaultMaxParked, IdempotencyKey: o.IdempotencyKey,
	}
	if err := n.engine.App.CheckID("idempotency key", o.IdempotencyKey); o.IdempotencyKey != "" && err != nil {
		return nil, err
	}
	return r, n.widen(r, o)
}

// widen adds what options cover to a rollout, and takes their pace and threshold where they are set.
func (n *Node) widen(r *storepb.Rollout, o takeover.Options) error {
	switch {
	case o.Percent < 0 || o.Percent > 100:
		return fault.Invalid.Errorf("a share is 1 to 100 percent, not %d", o.Percent)
	case o.PerSecond < 0 || math.IsNaN(o.PerSecond):
		return fault.Invalid.Errorf("the pace is %v handoffs a second, and must be positive", o.PerSecond)
	case o.IDs != nil && len(o.IDs) == 0 && o.Percent == 0:
		return fault.Invalid.Errorf("the list of IDs is empty: leave it nil to cover every instance")
	case len(r.Ids)+len(o.IDs) > MaxRolloutIDs:
		return fault.TooLarge.Errorf("a rollout lists up to %d IDs: use a percentage, or several rollouts", MaxRolloutIDs)
	}
	for _, id := range o.IDs {
		if err := n.engine.App.CheckID("ID", id); err != nil {
			return err
		}
	}
	if isNew := r.Id == ""; o.IDs == nil && o.Percent == 0 && (isNew || o.PerSecond == 0 && o.MaxParked == 0) {
		o.Percent = 100
	}
	r.Ids = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Ids, o.IDs))))
	r.Percent, r.PerSecond, r.MaxParked = max(r.Percent, uint32(o.Percent)), cmp.Or(o.PerSecond, r.PerSecond), cmp.Or(int64(o.MaxParked), r.MaxParked)
	return nil
}

// earlier returns the ID of the rollout that r would repeat, or "".
func earlier(s *catalog.State, r *storepb.Rollout) (string, error) {
	for _, other := range s.Rollouts() {
		switch {
		case r.Undoes != "" && other.Undoes == r.Undoes && other.Status != storepb.Rollout_STOPPED:
			return other.Id, nil
		case r.IdempotencyKey == "" || other.IdempotencyKey != r.IdempotencyKey:
		case catalog.Version(other.From) == catalog.Version(r.From) && catalog.Version(other.To) == catalog.Version(r.To):
			return other.Id, nil
		default:
			return "", fault.KeyReused.Errorf("the idempotency key %q was used for %s, which has another plan", r.IdempotencyKey, other.Id)
		}
	}
	return "", nil
}

// launch stores a new rollout, unless it repeats one. Its ID counts those before it, so its write
// fails if one has been stored that the check for opposed ones did not see.
func (n *Node) launch(ctx context.Context, r *storepb.Rollout) (*Rollout, error) {
	r.Created, r.Pass = nanos.Of(n.Now()), 1
	for {
		var repeated string
		var opposed []*Rollout
		err := n.engine.Update(ctx, func(s *catalog.State) (_ *storepb.Document, err error) {
			if repeated, err = earlier(s, r); repeated != "" || err != nil {
				return nil, err
			} else if err := n.active(r); err != nil {
				return nil, err
			} else if opposed, err = n.opposed(s, r); len(opposed) > 0 || err != nil {
				return nil, err
			}
			r = r.CloneVT()
			r.Id = fmt.Sprint("rollout-", len(s.Rollouts())+1)
			return &storepb.Document{Rollout: r}, nil
		})
		switch {
		case err != nil:
			return nil, err
		case repeated != "":
			return &Rollout{repeated, n}, nil
		case len(opposed) == 0:
			n.engine.Log.Info("a rollout has started", "rollout", r.Id, "from", machine.Label(catalog.Version(r.From)), "to", machine.Label(catalog.Version(r.To)))
			return &Rollout{r.Id, n}, nil
		}
		for _, other := range opposed {
			if err := other.stop(ctx, "a rollout in the other direction was started"); err != nil {
				return nil, err
			}
		}
	}
}

// opposed returns the rollouts that must stop before r starts: two that lead opposite ways could pass an instance
// back and forth for ever. A rollback is refused if one of them is newer than the rollout that it undoes.
func (n *Node) opposed(s *catalog.State, r *storepb.Rollout) (all []*Rollout, _ error) {
	newer := false
	for _, other := range s.Rollouts() {
		if other.Family == r.Family && other.Status != storepb.Rollout_STOPPED && n.upward(other) != n.upward(r) {
			if newer {
				return nil, fault.Conflict.Errorf("rolling back %s would stop %s, which is newer: stop that or roll it back first", r.Undoes, other.Id)
			}
			all = append(all, &Rollout{other.Id, n})
		}
		newer = newer || other.Id == r.Undoes
	}
	return all, nil
}

// active returns an error unless every node has what a rollout needs.
func (n *Node) active(r *storepb.Rollout) error {
	state, from, to := n.engine.Catalog.Load(), catalog.Version(r.From), catalog.Version(r.To)
	if err := state.Require(app.VersionPart(to)); err != nil || n.engine.App.Plans[[2]keys.Version{from, to}] == nil {
		return err
	}
	return state.Require(app.PlanPart(from, to))
}

func (n *Node) upward(r *storepb.Rollout) bool {
	f := n.engine.App.Families[r.Family]
	return f.Rank(catalog.Version(r.To)) > f.Rank(catalog.Version(r.From))
}

// Rollouts returns every rollout of the store, oldest first.
func (n *Node) Rollouts(ctx context.Context) ([]*Rollout, error) {
	var all []*Rollout
	for _, r := range n.engine.Catalog.Load().Rollouts() {
		all = append(all, &Rollout{r.Id, n})
	}
	return all, cmp.Or(n.Err(), ctx.Err())
}

// FindRollout returns the rollout with an ID.
func (n *Node) FindRollout(ctx context.Context, id string) (*Rollout, error) {
	if n.engine.Catalog.Load().Rollout(id) == nil {
		return nil, fault.NotFound.Errorf("there is no rollout %.60q", id)
	}
	return &Rollout{id, n}, cmp.Or(n.Err(), ctx.Err())
}

// change stores the rollout as edit leaves it. A stopped one cannot be changed.
func (r *Rollout) change(ctx context.Context, edit func(*storepb.Rollout) error) error {
	return r.node.engine.Update(ctx, func(s *catalog.State) (*storepb.Document, error) {
		stored := s.Rollout(r.ID).CloneVT()
		if stored.Status == storepb.Rollout_STOPPED {
			return nil, fault.Halted.Errorf("%s is stopped for good: start another", r.ID)
		}
		return &storepb.Document{Rollout: stored}, edit(stored)
	})
}

// Pause makes no more offers until Resume. Those that a partition has begun still finish.
func (r *Rollout) Pause(ctx context.Context) error {
	err := r.change(ctx, func(stored *storepb.Rollout) error {
		stored.Status, stored.Reason = storepb.Rollout_PAUSED, "an operator paused it"
		return nil
	})
	return cmp.Or(err, r.quiesce(ctx))
}

// Resume goes on after a pause. Instances that have parked so far no longer count toward the threshold.
func (r *Rollout) Resume(ctx context.Context) error {
	progress, err := r.Progress(ctx)
	if err != nil {
		return err
	}
	if err := r.node.active(r.node.engine.Catalog.Load().Rollout(r.ID)); err != nil {
		return err
	}
	return r.change(ctx, func(stored *storepb.Rollout) error {
		if stored.Status == storepb.Rollout_PAUSED {
			stored.Status, stored.Reason, stored.Pass, stored.ParkedAccepted = storepb.Rollout_RUNNING, "", stored.Pass+1, int64(progress.Parked)
		}
		return nil
	})
}

// Widen adds the options' IDs, raises the percentage, and takes the pace and the threshold, each where it is set.
// With none of them set it covers all. A lazy rollout stays lazy, one that was done runs again, and a paused one stays paused.
func (r *Rollout) Widen(ctx context.Context, o takeover.Options) error {
	return r.change(ctx, func(stored *storepb.Rollout) error {
		if stored.Undoes != "" {
			return fault.Conflict.Errorf("%s is a rollback, which covers what %s moved and no more", r.ID, stored.Undoes)
		}
		if o.Lazy && !stored.Lazy {
			return fault.Conflict.Errorf("%s is not lazy, and cannot become so: start another", r.ID)
		}
		if stored.Pass++; stored.Status == storepb.Rollout_DONE {
			stored.Status = storepb.Rollout_RUNNING
		}
		return r.node.widen(stored, o)
	})
}

// Stop ends the rollout for good, with its further offers to instances that stayed. Those that moved stay moved.
func (r *Rollout) Stop(ctx context.Context) error { return r.stop(ctx, "an operator stopped it") }

func (r *Rollout) stop(ctx context.Context, reason string) error {
	err := r.change(ctx, func(stored *storepb.Rollout) error {
		stored.Status, stored.Reason = storepb.Rollout_STOPPED, reason
		return nil
	})
	if err != nil && !errors.Is(err, ErrHalted) {
		return err
	}
	return r.quiesce(ctx)
}

// quiesce returns when the handoffs that partitions had begun are durable, so that Progress no longer changes.
func (r *Rollout) quiesce(ctx context.Context) error {
	return each(ctx, r.node.engine.Store.AllPartitions(), func(p keys.Partition) (s sent) {
		s.ticket, s.err = r.node.engine.Start(ctx, p, &storepb.Request{})
		return s
	})
}

// Rollback stops the rollout, and starts one that moves back every instance that is where it left it.
//
// An instance that has taken no step since, and whose adopt had no outputs, gets its old state back exactly.
// Any other needs a plan in the app that leads back. One that can do neither stays whole where it is, and Stayed lists it.
// It does not change the promoted version. Asked twice, it returns the first rollback, unless that has been stopped.
// It returns ErrConflict, and changes nothing, while a newer rollout that leads the same way is not stopped.
func (r *Rollout) Rollback(ctx context.Context) (*Rollout, error) {
	n := r.node
	old := n.engine.Catalog.Load().Rollout(r.ID)
	if v := n.engine.App.Version(catalog.Version(old.From)); v == nil || v.Retired() {
		return nil, fault.Conflict.Errorf("this build lacks the rules of %s, so nothing can move back to it", machine.Label(catalog.Version(old.From)))
	}
	back := &storepb.Rollout{Family: old.Family, From: old.To, To: old.From, MaxParked: old.MaxParked, Undoes: r.ID}
	if _, err := n.opposed(n.engine.Catalog.Load(), back); err != nil {
		return nil, err
	}
	if err := r.stop(ctx, "it was rolled back"); err != nil {
		return nil, err
	}
	return n.launch(ctx, back)
}
