package client

import (
	"context"
	"io"

	"github.com/baton/baton/runtime/api"
)

// Copy has a node copy the store to its own disk, and cut over. Only ctx bounds the wait.
// After an error, ask the same node again.
func (c *Client) Copy(ctx context.Context, in api.NewCopy) (api.Copy, error) {
	r := post(in, "v1", "copy")
	r.once = true
	return fetch[api.Copy](ctx, c, r)
}

// PreviewCopy says what a copy would do.
func (c *Client) PreviewCopy(ctx context.Context, plan api.CopyPlan) (api.CopyPreview, error) {
	return fetch[api.CopyPreview](ctx, c, post(plan, "v1", "copy", "preview"))
}

// CancelCopy ends the copy that is under way.
func (c *Client) CancelCopy(ctx context.Context, by api.CancelCopy) (api.Copy, error) {
	r := post(by, "v1", "copy", "cancel")
	r.once = true
	return fetch[api.Copy](ctx, c, r)
}

// CopyStatus says whether a copy is under way, or has replaced the store.
func (c *Client) CopyStatus(ctx context.Context) (api.Copy, error) {
	return fetch[api.Copy](ctx, c, get("v1", "copy"))
}

// Export writes the store as JSON Lines. After an error, discard what was written.
func (c *Client) Export(ctx context.Context, w io.Writer) error { return c.download(ctx, "export", w) }
