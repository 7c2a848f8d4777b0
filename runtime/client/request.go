package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// longPoll is how long one request waits. A longer wait is several.
const longPoll = "25s"

// request is one call of the API, however many attempts it takes.
type request struct {
	method   string
	segments []string
	query    url.Values
	header   http.Header
	body     []byte
	// once is set if a repeat would not get the first answer, so that it is retried only when nothing was done.
	once bool
	// pastConflict is set if another node may do what one refuses as a conflict.
	pastConflict bool
	// stopAtInvalid goes into the body of a batch.
	stopAtInvalid bool
	// err is why the request cannot be made.
	err error
}

func get(segments ...string) *request {
	return &request{method: http.MethodGet, segments: segments, query: url.Values{}, header: http.Header{}}
}

func post[T any](body T, segments ...string) *request {
	r := get(segments...)
	r.method = http.MethodPost
	r.header.Set("Content-Type", "application/json")
	if r.body, r.err = json.Marshal(body); r.err != nil {
		r.err = fault.Invalid.Errorf("cannot encode the request: %w", r.err)
	}
	return r
}

// with sets a parameter, unless its value is empty.
func (r *request) with(name, value string) *request {
	if value != "" {
		r.query.Set(name, value)
	}
	return r
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

func (r *request) target() string {
	var b strings.Builder
	for _, s := range r.segments {
		if s = url.PathEscape(s); s == "." || s == ".." { // Proxies would resolve these.
			s = strings.ReplaceAll(s, ".", "%2E")
		}
		b.WriteString("/" + s)
	}
	if len(r.query) > 0 {
		b.WriteString("?" + r.query.Encode())
	}
	return b.String()
}

// fetch makes a request and decodes its answer. An answer that is cut short counts as a failed attempt.
func fetch[T any](ctx context.Context, c *Client, r *request) (T, error) {
	return retry(ctx, c, r, func(body io.ReadCloser) (out T, err error) {
		defer body.Close()
		err = json.UnmarshalRead(body, &out)
		return out, err
	})
}

// open makes a request and returns the body of its answer.
func (c *Client) open(ctx context.Context, r *request) (io.ReadCloser, error) {
	return retry(ctx, c, r, func(body io.ReadCloser) (io.ReadCloser, error) { return body, nil })
}

func retry[T any](ctx context.Context, c *Client, r *request, read func(io.ReadCloser) (T, error)) (out T, err error) {
	header, err := c.prepare(ctx, r)
	if err != nil {
		return out, err
	}
	var last error
	unknown := false // Whether any attempt may have taken effect.
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	out, err = backoff.Retry(ctx, func() (out T, _ error) {
		var pause time.Duration
		for _, n := range c.order() {
			var body io.ReadCloser
			if body, pause, last = c.attempt(ctx, n, r, header); last == nil {
				if out, last = read(body); last != nil {
					last = r.lost(last)
				}
			}
			if unknown = unknown || errors.Is(last, fault.UnknownOutcome); ctx.Err() != nil {
				break
			}
			if n.judge(last); !r.movesOn(last) {
				break
			}
		}
		switch {
		case last == nil:
			return out, nil
		case !r.retries(last):
			return out, backoff.Permanent(last)
		case pause > 0:
			return out, &backoff.RetryAfterError{Duration: pause + pauses.NextBackOff()}
		}
		return out, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(c.attempts), backoff.WithMaxElapsedTime(0))
	if err != nil {
		err = r.conclude(ctx, last, unknown)
	}
	return out, err
}

// prepare checks a request, and returns the headers of every attempt.
func (c *Client) prepare(ctx context.Context, r *request) (http.Header, error) {
	switch {
	case r.err != nil:
		return nil, r.err
	case slices.Contains(r.segments, ""):
		return nil, fault.Invalid.Errorf("a name or an ID is empty")
	case ctx.Err() != nil:
		return nil, fault.TryAgain.Errorf("nothing was done: %w", ctx.Err())
	}
	header := r.header.Clone()
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	return header, checkHeaders(header)
}

// attempt returns the body of a successful answer, or an error with the pause that the node asks for.
func (c *Client) attempt(ctx context.Context, n *node, r *request, header http.Header) (_ io.ReadCloser, _ time.Duration, err error) {
	ctx, stop := c.watch(ctx, n)
	defer func() {
		if err != nil {
			stop()
		}
	}()
	var tried, connected atomic.Bool // A transport that reports neither may have sent the request.
	trace := &httptrace.ClientTrace{GetConn: func(string) { tried.Store(true) }, GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	fresh, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), r.method, n.base+r.target(), bytes.NewReader(r.body))
	if err != nil {
		return nil, 0, fault.Invalid.Errorf("%w", err)
	}
	fresh.Header = header
	response, err := c.http.Do(fresh)
	if err != nil && tried.Load() && !connected.Load() {
		return nil, 0, silence{fault.TryAgain.Errorf("cannot reach the node: %w", err)}
	} else if err != nil {
		return nil, 0, r.lost(err)
	}
	if response.StatusCode/100 == 2 {
		return watched{response.Body, stop}, 0, nil
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return nil, time.Duration(min(seconds, 60)) * time.Second, r.problem(response)
}

func (r *request) problem(response *http.Response) error {
	var e api.Error
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &e) == nil && e.Code != "" && e.Status == response.StatusCode {
		return &e
	}
	const foreign = "the answer %q does not come from a Baton node"
	if response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests {
		return r.lost(fault.Failed.Errorf(foreign, response.Status))
	}
	return fault.Invalid.Errorf(foreign+": check the URL", response.Status)
}

// lost returns the error for an attempt whose answer did not arrive.
func (r *request) lost(cause error) error {
	if r.method == http.MethodGet {
		return silence{fault.TryAgain.Errorf("no answer from the node: %w", cause)}
	}
	return silence{fault.UnknownOutcome.Errorf("no answer from the node: %w", cause)}
}

// movesOn reports whether the next node is asked at once.
func (r *request) movesOn(err error) bool {
	return gone(err) && r.retries(err) || r.pastConflict && errors.Is(err, fault.Conflict)
}

func (r *request) retries(err error) bool {
	if errors.Is(err, fault.UnknownOutcome) {
		return !r.once
	}
	return errors.Is(err, fault.TryAgain) && !errors.Is(err, fault.Parked)
}

// conclude returns the error of a request that is given up. Once an attempt may have taken effect,
// a later "nothing was done" speaks only for itself, and the outcome stays unknown.
func (r *request) conclude(ctx context.Context, last error, unknown bool) error {
	unsettled := errors.Is(last, fault.TryAgain) || errors.Is(last, fault.UnknownOutcome)
	switch {
	case !unsettled:
		return last
	case unknown:
		advice := "check the state before trying again"
		if key := r.header.Get(api.HeaderIdempotencyKey); key != "" {
			advice = "retry under the idempotency key " + key
		}
		if ctx.Err() != nil {
			return fault.UnknownOutcome.Errorf("the outcome is unknown (%w): %s", ctx.Err(), advice)
		}
		return fault.UnknownOutcome.Errorf("the outcome is unknown (%s): %s", last.Error(), advice)
	case ctx.Err() != nil && !errors.Is(last, ctx.Err()):
		return errors.Join(last, ctx.Err())
	}
	return last
}
