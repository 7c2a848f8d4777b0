package client

import (
	"context"
	"iter"

	"github.com/baton/baton/runtime/api"
)

// Erase destroys a subject's key, and returns once no read can return the subject's personal data. See runtime.Node.Erase.
func (c *Client) Erase(ctx context.Context, e api.NewErasure, options ...Option) (api.Erasure, error) {
	return fetch[api.Erasure](ctx, c, post(e, "v1", "erasures").under(options))
}

// Erasures yields every key that has been destroyed.
func (c *Client) Erasures(ctx context.Context) iter.Seq2[api.Erasure, error] {
	return streamed[api.Erasure](ctx, c, get("v1", "erasures"))
}

// KeyStatus returns where erasures and sweeps stand.
func (c *Client) KeyStatus(ctx context.Context) (api.KeyStatus, error) {
	return fetch[api.KeyStatus](ctx, c, get("v1", "keys"))
}

// SweepKeys returns once the key store has been rewritten without the keys that were destroyed before. Only ctx bounds the wait.
func (c *Client) SweepKeys(ctx context.Context, s api.NewSweep) (api.KeyStatus, error) {
	return fetch[api.KeyStatus](ctx, c, post(s, "v1", "keys", "sweep"))
}
