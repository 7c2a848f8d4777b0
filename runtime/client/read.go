package client

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/baton/baton/runtime/api"
)

// Entity returns an entity's state. One with no events gets runtime.ErrNotFound.
func (c *Client) Entity(ctx context.Context, s api.Stream) (api.Entity, error) {
	return fetch[api.Entity](ctx, c, get("v1", "entities", s.Name, s.ID))
}

// Inspect returns an instance. It returns runtime.ErrNotFound if nothing has come for it.
func (c *Client) Inspect(ctx context.Context, s api.Stream) (api.Instance, error) {
	return fetch[api.Instance](ctx, c, inspect(s))
}

func inspect(s api.Stream) *request {
	return get("v1", "instances", s.Name, s.ID).with("unstarted", "true")
}

// Wait returns an instance once it has ended. If it has not started, it waits for that too.
// The rejection given to Fail is the instance's Failure, and no error.
func (c *Client) Wait(ctx context.Context, s api.Stream) (api.Instance, error) {
	for {
		if in, err := fetch[api.Instance](ctx, c, inspect(s).with("wait", longPoll)); err != nil || in.Status == "ended" {
			return in, err
		}
	}
}

// Forward yields a stream's records after a sequence, oldest first. Zero reads them all.
func (c *Client) Forward(ctx context.Context, s api.Stream, after uint64) iter.Seq2[api.Record, error] {
	return c.records(ctx, after, "", "v1", "streams", s.Name, s.ID)
}

// Backward yields a stream's records before a sequence, newest first. Zero reads them all.
func (c *Client) Backward(ctx context.Context, s api.Stream, before uint64) iter.Seq2[api.Record, error] {
	return c.records(ctx, before, "desc", "v1", "streams", s.Name, s.ID)
}

// Feed yields the records of all streams in one partition after a position, in the order of their commit.
func (c *Client) Feed(ctx context.Context, partition int, after uint64) iter.Seq2[api.Record, error] {
	return c.records(ctx, after, "", "v1", "feed", strconv.Itoa(partition))
}

func (c *Client) records(ctx context.Context, after uint64, order string, segments ...string) iter.Seq2[api.Record, error] {
	first := func() *request {
		return get(segments...).with("after", number(after)).with("order", order).with("limit", number(api.MaxBatch))
	}
	return paged(ctx, c, first, func(p api.Records) ([]api.Record, string) { return p.Records, p.Next })
}

// Correlated yields everything that happened under one correlation ID, each record after its cause.
func (c *Client) Correlated(ctx context.Context, correlationID string) iter.Seq2[api.Record, error] {
	return streamed[api.Record](ctx, c, get("v1", "correlations", correlationID))
}

// Query chooses instances. A zero field does not narrow the choice. See runtime.Query.
type Query struct {
	Process string
	Version int
	// Status is running, parked or ended.
	Status                      string
	StartedAfter, StartedBefore time.Time

	// NewestFirst reverses the order. Limit is the size of a page, and After is the Next of the page before. Count ignores these.
	NewestFirst bool
	Limit       int
	After       string
}

func (q Query) filter(segments ...string) *request {
	r := get(segments...).with("process", q.Process).with("version", strconv.Itoa(q.Version)).with("status", q.Status)
	for name, t := range map[string]time.Time{"started_after": q.StartedAfter, "started_before": q.StartedBefore} {
		if !t.IsZero() {
			r.with(name, t.Format(time.RFC3339Nano))
		}
	}
	return r
}

func (q Query) page() *request {
	r := q.filter("v1", "instances").with("limit", strconv.Itoa(q.Limit)).with("after", q.After)
	if q.NewestFirst {
		r.with("order", "desc")
	}
	return r
}

// List returns a page of the instances that a query chooses.
func (c *Client) List(ctx context.Context, q Query) (api.Instances, error) {
	return fetch[api.Instances](ctx, c, q.page())
}

// Instances yields every instance that a query chooses, page after page.
func (c *Client) Instances(ctx context.Context, q Query) iter.Seq2[api.Summary, error] {
	if q.Limit == 0 {
		q.Limit = api.MaxBatch
	}
	return paged(ctx, c, q.page, func(p api.Instances) ([]api.Summary, string) { return p.Instances, p.Next })
}

// Count returns how many instances a query chooses.
func (c *Client) Count(ctx context.Context, q Query) (int, error) {
	out, err := fetch[api.Count](ctx, c, q.filter("v1", "instances", "count"))
	return out.Count, err
}
