// Package client calls a Baton node, or the nodes of a cluster, over HTTP.
//
// It retries with backoff wherever a repeat is harmless. Commands, events and new rollouts go under an idempotency
// key, which is random unless the caller gives one. Errors match the runtime's, and rejections, with errors.Is.
// The package does not link the engine.
package client

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// Options are a client's settings. A zero field takes its default.
type Options struct {
	// Token is the node's full or read-only token.
	Token string
	// HTTP makes the requests. Set it to trust a private certificate. Its Timeout, if any, also cuts waits and backups.
	HTTP *http.Client
	// Attempts bounds the tries of one request: 6, over about 3 seconds. 1 never retries.
	// With several nodes, each try goes on to the next while they are down, frozen or stopping.
	Attempts int
	// Patience is how long one of several nodes may take to answer a probe before it counts as frozen: 1 second.
	// The probe is sent when a request has waited half as long.
	Patience time.Duration
}

// Client calls a node or a cluster. Its methods are safe to call from many goroutines.
type Client struct {
	nodes    []*node
	turn     atomic.Uint64
	token    string
	http     *http.Client
	attempts uint
	patience time.Duration
}

// New returns a client of the node at a URL, such as http://127.0.0.1:8080. It makes no request.
//
// Several URLs, separated by commas, must be nodes of one cluster. The client spreads its requests over them,
// and moves a request to another, under the same idempotency key, when one is down, frozen or stopping.
func New(urls string, o Options) (*Client, error) {
	nodes, err := parseNodes(urls)
	switch {
	case err != nil:
		return nil, err
	case o.Attempts < 0 || o.Patience < 0:
		return nil, fault.Invalid.Errorf("the number of attempts or the patience is negative: zero takes the default")
	}
	if o.HTTP == nil {
		o.HTTP = &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 1024, IdleConnTimeout: 30 * time.Second},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	return &Client{nodes: nodes, token: o.Token, http: o.HTTP, attempts: uint(cmp.Or(o.Attempts, 6)), patience: cmp.Or(o.Patience, time.Second)}, nil
}

// Close closes the connections that are idle. The client stays usable.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Ready returns nil if a node takes requests.
func (c *Client) Ready(ctx context.Context) error {
	_, err := fetch[api.Probe](ctx, c, get("readyz"))
	return err
}

// Health returns what needs an operator.
func (c *Client) Health(ctx context.Context) (api.Health, error) {
	return fetch[api.Health](ctx, c, get("v1", "health"))
}

// App returns what the node's build defines.
func (c *Client) App(ctx context.Context) (api.App, error) {
	return fetch[api.App](ctx, c, get("v1", "app"))
}

// Backup writes a backup of the node's store. After an error, discard what was written.
func (c *Client) Backup(ctx context.Context, w io.Writer) error { return c.download(ctx, "backup", w) }

func (c *Client) download(ctx context.Context, what string, w io.Writer) error {
	body, err := c.open(ctx, get("v1", what))
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.Copy(w, body); err != nil {
		return fault.TryAgain.Errorf("the %s is not complete: %w", what, err)
	}
	return nil
}
