package sim

import (
	"context"
	"time"

	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// chore is something that an operator does. It may not fit the builds, or what is going on, and then must be refused.
type chore struct {
	name string
	do   func(context.Context, *runtime.Node) error
}

func (w *world) operator() {
	chores := []chore{
		{"promotions", func(ctx context.Context, n *runtime.Node) error {
			return n.Promote(ctx, pick[process.Definition](w, v1, v2))
		}},
		{"rollouts", w.rollOut}, {"rollouts", w.rollOut},
		{"rollbacks", w.onLastRollout(func(ctx context.Context, r *runtime.Rollout) error { _, err := r.Rollback(ctx); return err })},
		{"rollouts stopped", w.onLastRollout(func(ctx context.Context, r *runtime.Rollout) error { return r.Stop(ctx) })},
		{"repairs", w.repair}, {"erasures", w.erase},
		{"sweeps of the keys", func(ctx context.Context, n *runtime.Node) error {
			return n.SweepKeys(ctx, repair.Operator{Who: "the simulator", Why: "erasures"})
		}},
		{"rebuilds", func(ctx context.Context, n *runtime.Node) error {
			return n.RebuildProjection(ctx, "totals", 1+w.IntN(2))
		}},
		{"switches", func(ctx context.Context, n *runtime.Node) error {
			return n.SwitchProjection(ctx, "totals", 1+w.IntN(2))
		}},
	}
	for !w.calm {
		w.sleep(400 * time.Millisecond)
		c := pick(w, chores...)
		node, err := w.on(c.do)
		w.tell("OPERATOR on %s: %s: %v", node, c.name, err)
		if w.passing(c.name, err, runtime.ErrConflict, runtime.ErrNotFound); err == nil {
			w.count(c.name)
		}
	}
}

func (w *world) rollOut(ctx context.Context, n *runtime.Node) error {
	options := pick(w, takeover.Options{}, takeover.Options{Percent: 50}, takeover.Options{PerSecond: 20}, takeover.Options{Lazy: true})
	_, err := n.Rollout(ctx, pick[takeover.Definition](w, v1ToV2, v2ToV1), options)
	return err
}

func (w *world) onLastRollout(do func(context.Context, *runtime.Rollout) error) func(context.Context, *runtime.Node) error {
	return func(ctx context.Context, n *runtime.Node) error {
		all, err := n.Rollouts(ctx)
		if err != nil {
			return err
		} else if len(all) == 0 {
			return runtime.ErrNotFound
		}
		return do(ctx, all[len(all)-1])
	}
}
