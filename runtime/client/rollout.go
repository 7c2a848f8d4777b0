package client

import (
	"context"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// Processes returns every process that has run on the store.
func (c *Client) Processes(ctx context.Context) ([]api.Process, error) {
	out, err := fetch[api.Processes](ctx, c, get("v1", "processes"))
	return out.Processes, err
}

// Process returns one process, under any of its names.
func (c *Client) Process(ctx context.Context, name string) (api.Process, error) {
	return fetch[api.Process](ctx, c, get("v1", "processes", name))
}

// Promote makes new instances, or a share of them, start on a version.
func (c *Client) Promote(ctx context.Context, process string, p api.Promotion) (api.Process, error) {
	return fetch[api.Process](ctx, c, post(p, "v1", "processes", process, "promote"))
}

// Preview counts what a rollout would do, and changes nothing. each, which may be nil, sees every instance's result.
func (c *Client) Preview(ctx context.Context, plan api.Plan, scope api.Scope, each func(api.Handoff) error) (summary api.PreviewSummary, err error) {
	r := post(api.NewRollout{Plan: plan, Scope: scope, Preview: true}, "v1", "rollouts")
	if each == nil {
		r.with("limit", "1")
		each = func(api.Handoff) error { return nil }
	}
	err = readList(ctx, c, r, each, &summary)
	return summary, err
}

// StartRollout starts to move live instances from one version to another. It returns once the job is durable.
func (c *Client) StartRollout(ctx context.Context, plan api.Plan, scope api.Scope, options ...Option) (api.Rollout, error) {
	return fetch[api.Rollout](ctx, c, post(api.NewRollout{Plan: plan, Scope: scope}, "v1", "rollouts").under(options))
}

// Rollouts returns every rollout of the store, oldest first.
func (c *Client) Rollouts(ctx context.Context) ([]api.Rollout, error) {
	out, err := fetch[api.Rollouts](ctx, c, get("v1", "rollouts"))
	return out.Rollouts, err
}

// Rollout returns how far a rollout has come.
func (c *Client) Rollout(ctx context.Context, id string) (api.Rollout, error) {
	return fetch[api.Rollout](ctx, c, get("v1", "rollouts", id))
}

// WaitRollout returns when each instance has had one offer. If the rollout is paused or stopped first,
// it returns its progress with runtime.ErrHalted.
func (c *Client) WaitRollout(ctx context.Context, id string) (api.Rollout, error) {
	for {
		switch r, err := fetch[api.Rollout](ctx, c, get("v1", "rollouts", id).with("wait", longPoll)); {
		case err != nil || r.Status == "done":
			return r, err
		case r.Status != "running":
			return r, fault.Halted.Errorf("%s is %s: %s", id, r.Status, r.Reason)
		}
	}
}

// PauseRollout makes no more offers until ResumeRollout.
func (c *Client) PauseRollout(ctx context.Context, id string) (api.Rollout, error) {
	return fetch[api.Rollout](ctx, c, post(struct{}{}, "v1", "rollouts", id, "pause"))
}

// ResumeRollout goes on after a pause. A lost answer is not retried, since the rollout may have paused itself again.
func (c *Client) ResumeRollout(ctx context.Context, id string) (api.Rollout, error) {
	r := post(struct{}{}, "v1", "rollouts", id, "resume")
	r.once = true
	return fetch[api.Rollout](ctx, c, r)
}

// WidenRollout adds IDs, raises the percentage, or with neither covers all.
func (c *Client) WidenRollout(ctx context.Context, id string, scope api.Scope) (api.Rollout, error) {
	return fetch[api.Rollout](ctx, c, post(scope, "v1", "rollouts", id, "widen"))
}

// StopRollout ends a rollout for good. Instances that moved stay moved.
func (c *Client) StopRollout(ctx context.Context, id string) (api.Rollout, error) {
	return fetch[api.Rollout](ctx, c, post(struct{}{}, "v1", "rollouts", id, "stop"))
}

// Rollback stops a rollout, and returns the one that moves its instances back.
func (c *Client) Rollback(ctx context.Context, id string) (api.Rollout, error) {
	return fetch[api.Rollout](ctx, c, post(struct{}{}, "v1", "rollouts", id, "rollback"))
}

// Stayed yields the instances that did not move at their latest offer.
func (c *Client) Stayed(ctx context.Context, id string) iter.Seq2[api.Stay, error] {
	return streamed[api.Stay](ctx, c, get("v1", "rollouts", id, "stayed"))
}
