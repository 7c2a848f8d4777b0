// Package httpapi serves a node over HTTP.
//
// New returns a handler to mount in a server of your own, and Listen a whole server with safe defaults.
// The package only translates: each operation is the Node's.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
)

// Options are a handler's settings. A zero field takes its default.
type Options struct {
	// Token is what clients send as "Authorization: Bearer TOKEN". Without one, only loopback connections are served.
	Token string
	// ReadToken allows GET requests, except for backups.
	ReadToken string
	// Hosts lists the names that the Host header may hold, beside localhost and loopback addresses.
	// With a Token, any IP address is served too.
	Hosts []string
	// Metrics serves /metrics. Nil leaves the route out.
	Metrics http.Handler
	// Console is served at "/": console.Handler returns it. Nil leaves it out, and out of the program.
	Console http.Handler
	// Copies is the directory in which clients may have the node make copies of its store. Empty refuses that.
	Copies string
	// Logger gets the failures of the node's own. It never gets a payload, an ID or a token. Nil discards them.
	Logger *slog.Logger

	// MaxRequests bounds the requests in flight: 2,048. MaxWaits bounds those with ?wait, which count apart: 4,096.
	MaxRequests, MaxWaits int
	// MaxBody bounds a request's body: 8 MiB. One message's JSON may take a quarter of it.
	MaxBody int64
	// MaxBodyTotal bounds the bodies in flight, beyond the first 4 KiB of each: 64 MiB, or MaxBody if that is more.
	MaxBodyTotal int64
	// Timeout bounds each of reading a body, the node's work, and one write of the answer: 30 seconds.
	Timeout time.Duration
	// MaxWait shortens a longer ?wait: 5 minutes.
	MaxWait time.Duration
}

func (o Options) check() error {
	unfit := func(r rune) bool { return r <= ' ' || r > '~' }
	switch {
	case min(o.MaxRequests, o.MaxWaits) < 0 || min(o.MaxBody, o.MaxBodyTotal) < 0 || min(o.Timeout, o.MaxWait) < 0:
		return fault.Invalid.Errorf("a limit or a duration in the HTTP options is negative: zero takes the default")
	case strings.ContainsFunc(o.Token+o.ReadToken, unfit):
		return fault.Invalid.Errorf("a token may hold only printable ASCII, with no space or line break")
	case o.ReadToken != "" && o.Token == "":
		return fault.Invalid.Errorf("a read-only token needs a full token beside it, or anyone could write")
	case o.ReadToken != "" && o.Token == o.ReadToken:
		return fault.Invalid.Errorf("the read-only token is the same as the full token")
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.MaxRequests, o.MaxWaits = cmp.Or(o.MaxRequests, 2048), cmp.Or(o.MaxWaits, 4096)
	o.MaxBody = cmp.Or(o.MaxBody, 8<<20)
	o.MaxBodyTotal = max(cmp.Or(o.MaxBodyTotal, 64<<20), o.MaxBody)
	o.Timeout, o.MaxWait = cmp.Or(o.Timeout, 30*time.Second), cmp.Or(o.MaxWait, 5*time.Minute)
	return o
}

// maxReads bounds the reads of the store that run at once, each of which may hold a page in memory. The others queue.
const maxReads = 32

// Handler is the HTTP API of one node. To mount it under a prefix, use http.StripPrefix.
type Handler struct {
	node    *runtime.Node
	options Options
	guard   guard
	names   names
	routes  []*route
	openAPI func() ([]byte, error)

	requests, waits, reads, backups, bodyBytes *semaphore.Weighted

	// serving ends at Drain.
	serving context.Context
	drain   context.CancelFunc
}

// New returns the API of a node. It opens no port and starts no goroutine.
func New(node *runtime.Node, o Options) (*Handler, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	known, err := namesOf(node)
	if err != nil {
		return nil, err
	}
	o = o.withDefaults()
	h := &Handler{
		node: node, options: o, guard: newGuard(o), names: known,
		requests: semaphore.NewWeighted(int64(o.MaxRequests)), waits: semaphore.NewWeighted(int64(o.MaxWaits)),
		reads: semaphore.NewWeighted(maxReads), backups: semaphore.NewWeighted(1), bodyBytes: semaphore.NewWeighted(o.MaxBodyTotal),
	}
	h.serving, h.drain = context.WithCancel(context.Background())
	h.routes, h.openAPI = h.table(), sync.OnceValues(h.describe)
	return h, nil
}

// Drain begins a shutdown. Waits end as if their time had run out, commands in flight finish,
// and /readyz and new requests get 503.
func (h *Handler) Drain() { h.drain() }

// ServeHTTP implements http.Handler. It sets r.Pattern to the route that matched.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q := &request{h: h, w: w, r: r, ctx: r.Context()}
	header := w.Header()
	header["X-Content-Type-Options"], header["Cache-Control"] = []string{"nosniff"}, []string{"no-store"}
	header["Cross-Origin-Resource-Policy"] = []string{"same-origin"}
	if r.ContentLength != 0 {
		// net/http lifts this deadline at the body's end. A writer that has no deadlines leaves them to its server.
		q.unread = true
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(h.options.Timeout))
	}
	if err := h.serve(q); err != nil {
		q.fail(err)
	}
}

func (h *Handler) serve(q *request) error {
	unrouted := q.match(h.routes)
	if err := h.guard.checkOrigin(q.r, unrouted == nil && q.route.linkable); err != nil {
		return err
	}
	if unrouted == nil && q.route.access == anyone {
		return q.route.serve(q)
	}
	if err := cmp.Or(h.guard.authorize(q.r, q.access()), unrouted); err != nil {
		return err
	}
	if err := cmp.Or(h.ready(), q.parseQuery()); err != nil {
		return err
	}
	lane := h.requests
	if q.wait > 0 || q.route.endless {
		lane = h.waits
	}
	if !lane.TryAcquire(1) {
		return fault.Busy
	}
	defer lane.Release(1)
	defer func() { h.bodyBytes.Release(q.reserved) }()
	if err := q.readBody(); err != nil {
		return err
	}
	if !q.route.unhurried {
		var cancel context.CancelFunc
		q.ctx, cancel = context.WithTimeout(q.ctx, h.options.Timeout+q.wait)
		defer cancel()
	}
	return q.route.serve(q)
}

func (h *Handler) ready() error {
	if h.serving.Err() != nil {
		return fault.Closed.Errorf("the node is shutting down")
	}
	return h.alive()
}

// alive hides why the node stopped, since probes are open to anyone.
func (h *Handler) alive() error {
	if h.node.Err() != nil {
		return fault.Closed
	}
	return nil
}
