package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/subscription"
)

// resubscribeAfter is the pause once a subscription's request has used up its attempts.
const resubscribeAfter = 250 * time.Millisecond

// Subscribe yields the events after a position, and then each new one once it is durable. See runtime.Node.Subscribe.
// Once it has reached a node, it outlasts restarts and failovers, and ends only with the context or a refusal.
func (c *Client) Subscribe(ctx context.Context, o subscription.Options) iter.Seq2[api.Deliveries, error] {
	return listing(func(each func(api.Deliveries) error) error {
		for last := (api.Progress{}); ; {
			r := get("v1", "events").with("subscription", o.Name).with("after", string(cmp.Or(last.Position, o.After))).with("limit", strconv.Itoa(o.Limit))
			if r.query["type"], r.query["stream"] = o.Types, o.Streams; last.CaughtUp {
				r.with("wait", longPoll)
			}
			b, err := fetch[api.Deliveries](ctx, c, r)
			b.CaughtUp = b.CaughtUp || last.CaughtUp
			switch {
			case errors.Is(err, fault.TryAgain) && last.Position != "":
				err = pause(ctx, resubscribeAfter)
			case err == nil && b.Progress != last:
				last, err = b.Progress, each(b)
			}
			if err != nil {
				return err
			}
		}
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// CreateSubscription stores a named subscription. If it exists with the same filter, it stays where it is.
func (c *Client) CreateSubscription(ctx context.Context, name string, filter subscription.Filter, after subscription.Position) error {
	return c.do(ctx, post(api.NewSubscription{Filter: filter, After: after}, "v1", "subscriptions", name))
}

// Acknowledge durably stores that a named subscription's consumer has handled all up to a position.
func (c *Client) Acknowledge(ctx context.Context, name string, position subscription.Position) error {
	return c.do(ctx, post(api.Acknowledgement{Position: position}, "v1", "subscriptions", name, "ack"))
}

// ResetSubscription moves a named subscription to any position, and voids those that it has handed out.
func (c *Client) ResetSubscription(ctx context.Context, name string, after subscription.Position) error {
	r := post(api.Reset{To: cmp.Or(after, api.ResetToStart)}, "v1", "subscriptions", name, "reset")
	r.once = true
	return c.do(ctx, r)
}

// DeleteSubscription forgets a named subscription.
func (c *Client) DeleteSubscription(ctx context.Context, name string) error {
	r := post(struct{}{}, "v1", "subscriptions", name, "delete")
	r.once = true
	return c.do(ctx, r)
}

// Subscription returns a named subscription.
func (c *Client) Subscription(ctx context.Context, name string) (api.Subscription, error) {
	return fetch[api.Subscription](ctx, c, get("v1", "subscriptions", name))
}

// Subscriptions returns the named subscriptions, sorted by name.
func (c *Client) Subscriptions(ctx context.Context) ([]api.Subscription, error) {
	out, err := fetch[api.Subscriptions](ctx, c, get("v1", "subscriptions"))
	return out.Subscriptions, err
}
