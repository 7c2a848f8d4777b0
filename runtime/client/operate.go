package client

import (
	"context"
	"iter"

	"github.com/baton/baton/runtime/api"
)

// operate makes a request whose repeat may get another answer. If the answer is lost, it returns
// runtime.ErrUnknownOutcome and leaves the choice to the caller.
func (c *Client) operate(ctx context.Context, r *request) (api.Results, error) {
	r.once = true
	return fetch[api.Results](ctx, c, r)
}

// Resume offers parked instances their input again.
// Like the other operations, it takes up to api.MaxBatch IDs, and the results say which failed.
func (c *Client) Resume(ctx context.Context, process string, ids ...string) (api.Results, error) {
	return c.operate(ctx, post(api.IDs{IDs: ids}, "v1", "processes", process, "resume"))
}

// Skip drops the input that parked instances stopped at, if they are still at the sequence that Inspect showed.
func (c *Client) Skip(ctx context.Context, process string, at ...api.InstanceAt) (api.Results, error) {
	return c.operate(ctx, post(api.Skips{Instances: at}, "v1", "processes", process, "skip"))
}

// Terminate ends instances at once. No rule runs, so nothing is compensated.
func (c *Client) Terminate(ctx context.Context, process string, ids ...string) (api.Results, error) {
	return c.operate(ctx, post(api.IDs{IDs: ids}, "v1", "processes", process, "terminate"))
}

// MoveTimer gives one timer of each instance a new deadline.
func (c *Client) MoveTimer(ctx context.Context, process string, timer api.Timer, ids ...string) (api.Results, error) {
	return c.operate(ctx, post(api.MoveTimers{IDs: ids, Timer: timer}, "v1", "processes", process, "move-timer"))
}

// Problems yields the parked instances, and then the other problems.
func (c *Client) Problems(ctx context.Context) iter.Seq2[api.Problem, error] {
	return streamed[api.Problem](ctx, c, get("v1", "problems"))
}

// Retry tries problems again.
func (c *Client) Retry(ctx context.Context, ids ...string) (api.Results, error) {
	return c.operate(ctx, post(api.IDs{IDs: ids}, "v1", "problems", "retry"))
}

// Dismiss deletes problems, and the messages in them, for good. It refuses a parked instance: use Skip.
func (c *Client) Dismiss(ctx context.Context, ids ...string) (api.Results, error) {
	return c.operate(ctx, post(api.IDs{IDs: ids}, "v1", "problems", "dismiss"))
}
