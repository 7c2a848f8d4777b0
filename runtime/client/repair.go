package client

import (
	"context"
	"io"
	"iter"

	"github.com/baton/baton/runtime/api"
)

// StartRepair starts to correct streams, to replace them, or to close their books. It returns once the job is durable.
// A lost answer to one with a search is not retried, since the search may find other streams by then.
func (c *Client) StartRepair(ctx context.Context, repair api.NewRepair, options ...Option) (api.Repair, error) {
	r := post(repair, "v1", "repairs").under(options)
	r.once = repair.Search != nil
	return fetch[api.Repair](ctx, c, r)
}

// PreviewRepair yields what each change would do now, and changes nothing.
func (c *Client) PreviewRepair(ctx context.Context, repair api.NewRepair) iter.Seq2[api.ChangePreview, error] {
	return streamed[api.ChangePreview](ctx, c, post(repair, "v1", "repairs", "preview"))
}

// Repairs yields every repair of the store, oldest first.
func (c *Client) Repairs(ctx context.Context) iter.Seq2[api.Repair, error] {
	return streamed[api.Repair](ctx, c, get("v1", "repairs"))
}

// Repair returns how far a repair has come.
func (c *Client) Repair(ctx context.Context, id string) (api.Repair, error) {
	return fetch[api.Repair](ctx, c, get("v1", "repairs", id))
}

// WaitRepair returns when a repair is done, or needs an operator. See runtime.Repair.Wait.
func (c *Client) WaitRepair(ctx context.Context, id string) (api.Repair, error) {
	for {
		if r, err := fetch[api.Repair](ctx, c, get("v1", "repairs", id).with("wait", longPoll)); err != nil {
			return r, err
		} else if r.Over {
			return r, r.Failure.Err()
		}
	}
}

// RepairResults yields how far each change of a repair has come.
func (c *Client) RepairResults(ctx context.Context, id string) iter.Seq2[api.ChangeResult, error] {
	return streamed[api.ChangeResult](ctx, c, get("v1", "repairs", id, "changes"))
}

// StopRepair has a repair refuse the changes that it has not taken up.
func (c *Client) StopRepair(ctx context.Context, id string, by api.Operator) (api.Repair, error) {
	return fetch[api.Repair](ctx, c, post(by, "v1", "repairs", id, "stop"))
}

// OpenArchive downloads the file in which a repair has put a stream's events. repair.ReadArchive reads and checks it.
func (c *Client) OpenArchive(ctx context.Context, id string, s api.Stream) (io.ReadCloser, error) {
	return c.open(ctx, get("v1", "repairs", id, "archives", s.Name, s.ID))
}

// AuditTrail yields the audit records after a sequence, oldest first. Zero reads them all.
func (c *Client) AuditTrail(ctx context.Context, after uint64) iter.Seq2[api.AuditEntry, error] {
	return streamed[api.AuditEntry](ctx, c, get("v1", "audit").with("after", number(after)))
}
