package takeovertest

import (
	"context"
	"fmt"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

// These two functions are the code in docs/takeover.md.

func startCanary(ctx context.Context, node *runtime.Node) (*runtime.Rollout, error) {
	if err := node.Promote(ctx, orderV2); err != nil {
		return nil, err
	}
	summary, err := takeover.Summarize(node.Preview(ctx, v1ToV2, takeover.Options{}))
	if err != nil {
		return nil, err
	}
	if summary.Stays > 0 {
		return nil, fmt.Errorf("%d orders would stay: %v", summary.Stays, summary.Reasons)
	}
	return node.Rollout(ctx, v1ToV2, takeover.Options{Percent: 5})
}

func moveTheRest(ctx context.Context, rollout *runtime.Rollout) (runtime.Progress, error) {
	if err := rollout.Widen(ctx, takeover.Options{Percent: 100}); err != nil {
		return runtime.Progress{}, err
	}
	return rollout.Wait(ctx)
}

func (both) TestTheGuidesDeployOrderUnderTraffic(t suite.T) {
	w := newWorld(t, 0)
	w.deploy(orderV1)
	ids := numbered("o", 300)
	publishEach(w, ids, placed)
	w.deploy(orderV1, orderV2, v1ToV2)

	r, err := startCanary(w.ctx, w.node)
	w.NoError(err)
	var payments []runtime.Input
	for _, id := range ids[:150] {
		payments = append(payments, runtime.Event(outside, paid(id)))
	}
	traffic := make(chan error, 1)
	go func() {
		_, err := w.node.Submit(w.ctx, payments...)
		traffic <- err
	}()
	_, err = moveTheRest(w.ctx, r)
	w.NoError(<-traffic)
	w.NoError(err)
	w.settle()
	w.Empty(w.info(orderV1).Needed)

	w.deploy(orderV2)
	publishEach(w, ids[150:], paid)
	for _, id := range ids {
		w.Equal([]string{"ship home"}, w.handled(id))
	}
}
