package httpapi

import (
	"net/http"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
)

// frontRoutes returns what is served at "/": the console with its files, or else an index.
//
// The console's files hold no data, and a browser cannot send a token for a page, so they need none.
// Its page may be reached by a link from another site, since opening it changes nothing.
func (h *Handler) frontRoutes() []*route {
	if h.options.Console == nil {
		return []*route{get("/", "Say what this is", index)}
	}
	serve := func(q *request) error {
		q.limitWrite(time.Now().Add(h.options.Timeout))
		h.options.Console.ServeHTTP(q.w, q.r)
		return nil
	}
	return []*route{
		newRoute(http.MethodGet, "/", "Open the console", serve, nil).with(func(r *route) { r.access, r.media, r.linkable = anyone, "text/html", true }),
		newRoute(http.MethodGet, "/console/{build}/{folder}/{file}", "Read a file of the console", serve, nil).with(func(r *route) { r.access, r.media = anyone, "text/*" }),
	}
}

// dotsParam stands in for the IDs "." and "..", which a browser removes from a path even when they are percent-encoded.
const dotsParam = "dots"

// placeDots puts the value of ?dots in place of the path's ID or key, which must be "-".
func (q *request) placeDots() error {
	if !q.query.Has(dotsParam) {
		return nil
	}
	at := slices.IndexFunc(q.route.segments, func(s string) bool { return s == "{id}" || s == "{key}" })
	if dots := q.query[dotsParam]; at < 0 || q.segments[at] != "-" || len(dots) > 1 || dots[0] != "." && dots[0] != ".." {
		return fault.Invalid.Errorf(`the parameter dots is "." or "..", and stands in for an ID that the path gives as "-"`)
	}
	q.segments[at] = q.query.Get(dotsParam)
	q.query.Del(dotsParam)
	return nil
}
