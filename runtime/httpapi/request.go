package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/api"
)

// request is one request on its way through the handler.
type request struct {
	h   *Handler
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context

	route    *route
	segments []string
	query    url.Values
	wait     time.Duration

	body []byte
	// unread is set while the connection holds some of the body. reserved is the body's share of MaxBodyTotal.
	unread   bool
	reserved int64

	// status is that of a successful answer, if not 200. begun is set once any of it is written.
	status int
	begun  bool
}

// access returns who may learn what the request's route answers, or that there is none.
func (q *request) access() access {
	if q.route == nil {
		return readers
	}
	return q.route.access
}

// arg returns the path's i-th variable segment.
func (q *request) arg(i int) string { return q.segments[3+i] }

// stream returns the stream that the path's first two variables name.
func (q *request) stream() journal.Stream { return journal.Stream{Name: q.arg(0), ID: q.arg(1)} }

// parseQuery refuses a parameter that the route lacks, since a misspelt one would silently change the meaning.
func (q *request) parseQuery() (err error) {
	if q.r.URL.RawQuery == "" {
		return nil
	}
	if q.query, err = url.ParseQuery(q.r.URL.RawQuery); err != nil {
		return fault.Invalid.Errorf("the query is not valid: %w", err)
	}
	if err := q.placeDots(); err != nil {
		return err
	}
	for name, values := range q.query {
		if i := slices.IndexFunc(q.route.params, func(p param) bool { return p.in == "query" && p.name == name }); i < 0 {
			return fault.Invalid.Errorf("the route has no parameter %.60q", name)
		} else if len(values) > 1 && q.route.params[i].kind != "array" {
			return fault.Invalid.Errorf("the parameter %s is given twice", name)
		}
	}
	if err := q.checkPersonal(); err != nil || !q.query.Has("wait") {
		return err
	}
	if q.wait, err = time.ParseDuration(q.query.Get("wait")); err != nil || q.wait < 0 {
		return fault.Invalid.Errorf("wait is %.60q, and must be a duration such as 30s", q.query.Get("wait"))
	}
	q.wait = min(q.wait, q.h.options.MaxWait)
	return nil
}

// parseParam returns a query parameter, which is zero if absent. Want says what it should look like.
func parseParam[T any](q *request, name, want string, parse func(string) (T, error)) (value T, err error) {
	if text := q.query.Get(name); text != "" {
		if value, err = parse(text); err != nil {
			err = fault.Invalid.Errorf("%s is %.60q, and must be %s", name, text, want)
		}
	}
	return value, err
}

func (q *request) position(name string) (uint64, error) {
	return parseParam(q, name, "a whole number", func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 63) })
}

func (q *request) integer(name string) (int, error) {
	n, err := parseParam(q, name, "a whole number", func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 31) })
	return int(n), err
}

func (q *request) time(name string) (time.Time, error) {
	return parseParam(q, name, "a time such as 2026-01-31T09:00:00Z", func(s string) (time.Time, error) { return time.Parse(time.RFC3339, s) })
}

func (q *request) pageSize() (int, error) {
	limit, err := q.integer("limit")
	switch {
	case limit > api.MaxBatch:
		return 0, fault.Invalid.Errorf("a page has 1 to %d items, not %d", api.MaxBatch, limit)
	case limit == 0:
		return 100, err
	}
	return limit, err
}

// waiting returns a context that ends when the request's wait runs out, or the handler drains.
func (q *request) waiting() (context.Context, func()) {
	ctx, cancel := context.WithTimeout(q.ctx, q.wait)
	stop := context.AfterFunc(q.h.serving, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// queue takes a place among the reads, which the caller releases.
func (q *request) queue() error {
	if q.h.reads.TryAcquire(1) {
		return nil
	}
	ctx, cancel := context.WithTimeout(q.ctx, q.h.options.Timeout/4)
	defer cancel()
	if q.h.reads.Acquire(ctx, 1) != nil {
		return fault.Busy
	}
	return nil
}
