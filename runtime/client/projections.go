package client

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// RowQuery chooses a projection's rows. The zero value chooses all, of the version that the name points to.
type RowQuery struct {
	Version int
	// Prefix is what the keys start with. After leaves out this key and those before it.
	Prefix, After string
}

func readRows(version int, written []api.Receipt, segments ...string) *request {
	r := get(append([]string{"v1", "projections"}, segments...)...).with("version", strconv.Itoa(version))
	for _, w := range written {
		if w.Seq > 0 {
			r.query.Add("written", url.PathEscape(w.Stream.Name)+"/"+w.Stream.ID+"/"+number(w.Seq))
		}
	}
	return r
}

// Row returns a projection's row, once that has the events of the receipts. Version zero is the one that the name points to.
func (c *Client) Row(ctx context.Context, name string, version int, key string, written ...api.Receipt) (api.Row, error) {
	return fetch[api.Row](ctx, c, readRows(version, written, name, key))
}

// Rows is Row for a scan, in the order of the keys. All its rows are of one version, even if the name is switched meanwhile.
func (c *Client) Rows(ctx context.Context, name string, q RowQuery, written ...api.Receipt) iter.Seq2[api.Row, error] {
	return func(yield func(api.Row, error) bool) {
		r := readRows(q.Version, written, name).with("prefix", q.Prefix).with("after", q.After).with("limit", number(api.MaxBatch))
		paged(ctx, c, func() *request { return r }, func(p api.Rows) ([]api.Row, string) {
			if len(p.Rows) > 0 {
				r.with("version", strconv.Itoa(p.Rows[0].Version))
			}
			return p.Rows, p.Next
		})(yield)
	}
}

// Projections lists the store's projections, by name.
func (c *Client) Projections(ctx context.Context) ([]api.Projection, error) {
	out, err := fetch[api.Projections](ctx, c, get("v1", "projections"))
	return out.Projections, err
}

func onVersion[T any](name string, version int, action string, body T) *request {
	return post(body, "v1", "projections", name, "versions", strconv.Itoa(version), action)
}

// SwitchProjection points a name to one of its live versions, at once.
func (c *Client) SwitchProjection(ctx context.Context, name string, version int) (api.Projection, error) {
	return fetch[api.Projection](ctx, c, onVersion(name, version, "switch", struct{}{}))
}

// RebuildProjection begins to fold a version's rows afresh. Those that it has serve until then.
func (c *Client) RebuildProjection(ctx context.Context, name string, version int, r api.Rebuild) (api.Projection, error) {
	return fetch[api.Projection](ctx, c, onVersion(name, version, "rebuild", r))
}

// ResumeProjection has a stopped version try its event again or, given that event's ID as skip, pass over it.
func (c *Client) ResumeProjection(ctx context.Context, name string, version int, skip string) (api.Projection, error) {
	return fetch[api.Projection](ctx, c, onVersion(name, version, "resume", api.Resumption{Skip: skip}))
}

// RetireProjection stops a version and frees its rows.
func (c *Client) RetireProjection(ctx context.Context, name string, version int) (api.Projection, error) {
	return fetch[api.Projection](ctx, c, onVersion(name, version, "retire", struct{}{}))
}

// AwaitProjection returns when a version has no build under way, or with projection.ErrStopped if it stops first.
func (c *Client) AwaitProjection(ctx context.Context, name string, version int) (api.Projection, error) {
	for {
		p, err := fetch[api.Projection](ctx, c, get("v1", "projections", name, "versions", strconv.Itoa(version)).with("wait", longPoll))
		i := slices.IndexFunc(p.Versions, func(v api.ProjectionVersion) bool { return v.Version == version })
		if err != nil || i < 0 {
			return p, err
		} else if s := p.Versions[i].Stoppage; s != nil {
			return p, fault.Stopped.Errorf("projection %s %d has stopped at the event %s: %s", name, version, s.Event, s.Reason)
		} else if p.Versions[i].Build == nil {
			return p, nil
		}
	}
}
