package httpapi

import (
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

// route is one operation. Both the router and the API description are made from these.
type route struct {
	method, path, summary string
	// params is every query parameter that the route takes, and the headers to describe.
	params []param
	// in and out are the types of the bodies. Nil is none, or what media says.
	in, out reflect.Type
	media   string
	access  access
	// oneMessage is set if the body is one command or event. unhurried lifts the time-out on the node's work.
	// endless counts a request among the waits.
	oneMessage, unhurried, endless bool
	// linkable lets another site lead to it.
	linkable bool
	serve    func(*request) error

	pattern  string
	segments []string
}

// param is a query parameter or a header.
type param struct{ in, name, kind, about string }

func newRoute(method, path, summary string, serve func(*request) error, params []param) *route {
	r := &route{method: method, path: path, summary: summary, params: params, serve: serve, pattern: method + " " + path, segments: strings.Split(path, "/")}
	if method == http.MethodGet {
		r.access = readers
	} else {
		r.params = append(slices.Clip(params), param{"header", api.HeaderIdempotencyKey, "string", "Makes a repeat of a command, an event or a new rollout harmless."})
	}
	if strings.HasPrefix(path, "/v1/") {
		r.params = append(slices.Clip(r.params), personalParam())
	}
	return r
}

func answering[Out any](method, path, summary string, answer func(*request) (Out, error), params []param) *route {
	r := newRoute(method, path, summary, func(q *request) error {
		out, err := answer(q)
		if err == nil {
			err = q.send(out)
		}
		return err
	}, params)
	r.out = reflect.TypeFor[Out]()
	return r
}

// get returns a route that does not read the store.
func get[Out any](path, summary string, answer func(*request) (Out, error), params ...param) *route {
	return answering(http.MethodGet, path, summary, answer, params)
}

// read returns a route that reads the store.
func read[Out any](path, summary string, answer func(*request) (Out, error), params ...param) *route {
	r := get(path, summary, answer, params...)
	r.serve = queued(r.serve)
	return r
}

// list returns a route whose answer, of type Out, is written as it is read.
func list[Out any](path, summary string, write func(*request) error, params ...param) *route {
	r := newRoute(http.MethodGet, path, summary, queued(write), params)
	r.out, r.unhurried = reflect.TypeFor[Out](), true
	return r
}

// act returns a POST route that needs no body.
func act[Out any](path, summary string, answer func(*request) (Out, error)) *route {
	return answering(http.MethodPost, path, summary, func(q *request) (out Out, err error) {
		if len(q.body) > 0 {
			if _, err := wire.Decode[struct{}](q.body, 0); err != nil {
				return out, err
			}
		}
		return answer(q)
	}, nil)
}

// post returns a POST route whose body is an In, with lists of up to maxItems.
func post[In, Out any](path, summary string, maxItems int, answer func(*request, In) (Out, error), params ...param) *route {
	r := answering(http.MethodPost, path, summary, func(q *request) (out Out, err error) {
		in, err := wire.Decode[In](q.body, maxItems)
		if err != nil {
			return out, err
		}
		return answer(q, in)
	}, params)
	r.in = reflect.TypeFor[In]()
	return r
}

// queued makes serve wait for its place among the reads.
func queued(serve func(*request) error) func(*request) error {
	return func(q *request) error {
		if err := q.queue(); err != nil {
			return err
		}
		defer q.h.reads.Release(1)
		return serve(q)
	}
}

func (r *route) with(change func(*route)) *route {
	change(r)
	return r
}

// after makes a route first wait, if the request has ?wait, and then answer whether or not the wait ran out.
func (r *route) after(wait func(*request) error) *route {
	serve := r.serve
	r.serve = func(q *request) error {
		if q.wait > 0 {
			if err := wait(q); err != nil {
				return err
			}
		}
		return serve(q)
	}
	return r
}

func (r *route) matches(segments []string) bool {
	return slices.EqualFunc(r.segments, segments, func(want, got string) bool {
		return want == got || got != "" && strings.HasPrefix(want, "{")
	})
}

// match finds the request's route. http.ServeMux would redirect some paths, fail on the ID "/", and answer in plain text.
func (q *request) match(routes []*route) error {
	q.segments = strings.SplitN(q.r.URL.EscapedPath(), "/", 9)
	for i, s := range q.segments {
		var err error
		if q.segments[i], err = url.PathUnescape(s); err != nil {
			return fault.Invalid.Errorf("the path is not valid: %w", err)
		}
	}
	var allowed []string
	for _, r := range routes {
		if !r.matches(q.segments) {
			continue
		}
		if r.method == q.r.Method || r.method == http.MethodGet && q.r.Method == http.MethodHead {
			q.route, q.r.Pattern = r, r.pattern
			return nil
		}
		allowed = append(allowed, r.method)
	}
	if allowed == nil {
		return refuse(api.CodeNoRoute, "there is no route %.200q: percent-encode IDs, and see /openapi.json", q.r.URL.EscapedPath())
	}
	methods := strings.Join(allowed, ", ")
	q.w.Header().Set("Allow", methods)
	return refuse(api.CodeMethod, "the route takes %s, not %.20q", methods, q.r.Method)
}
