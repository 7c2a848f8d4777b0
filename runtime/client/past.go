package client

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// EntityAtSeq returns an entity's state after the event with a sequence.
func (c *Client) EntityAtSeq(ctx context.Context, s api.Stream, seq uint64) (api.Entity, error) {
	return fetch[api.Entity](ctx, c, get("v1", "entities", s.Name, s.ID).with("seq", number(seq)))
}

// EntityAtTime returns an entity's state after its last event that is not later than t.
func (c *Client) EntityAtTime(ctx context.Context, s api.Stream, t time.Time) (api.Entity, error) {
	return fetch[api.Entity](ctx, c, get("v1", "entities", s.Name, s.ID).with("time", t.Format(time.RFC3339Nano)))
}

// Truncate removes the events of an entity or a published stream before a sequence, for good. See runtime.Node.Truncate.
func (c *Client) Truncate(ctx context.Context, s api.Stream, before uint64) error {
	return c.do(ctx, post(api.Truncation{Before: before}, "v1", "streams", s.Name, s.ID, "actions", "truncate"))
}

// EventSearch chooses events in history. An empty field chooses all. See runtime.EventSearch.
type EventSearch struct {
	Type, Name   string
	Since, Until time.Time
	Where        map[string]string
}

// FindStreams reads history, and yields the streams that have events which a search chooses.
func (c *Client) FindStreams(ctx context.Context, s EventSearch) iter.Seq2[api.FoundStream, error] {
	r := get("v1", "streams").with("type", s.Type).with("name", s.Name).withTime("since", s.Since).withTime("until", s.Until)
	for path, value := range s.Where {
		if r.query.Add("where", path+"="+value); strings.Contains(path, "=") {
			r.err = fault.Invalid.Errorf("the field %q cannot be searched over HTTP, since its name has an equals sign", path)
		}
	}
	return streamed[api.FoundStream](ctx, c, r)
}

// withTime sets a parameter, unless its value is zero.
func (r *request) withTime(name string, t time.Time) *request {
	if t.IsZero() {
		return r
	}
	return r.with(name, t.Format(time.RFC3339Nano))
}

// do makes a request whose answer says only that it is done.
func (c *Client) do(ctx context.Context, r *request) error {
	_, err := fetch[api.Result](ctx, c, r)
	return err
}
