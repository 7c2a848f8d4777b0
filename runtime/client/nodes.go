package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/fault"
)

// shunFor is how long a node that has failed comes last. Then one request tries it again.
const shunFor = 10 * time.Second

var errFrozen = errors.New("it has stopped answering")

// node is one of the URLs that a client knows.
type node struct {
	base string
	// shunned is nil while the node is in good standing, and otherwise the time of its next chance.
	shunned atomic.Pointer[time.Time]

	// probing makes the requests that wait share one probe.
	probing sync.Mutex
	probed  time.Time
	alive   bool
}

func parseNodes(urls string) (nodes []*node, _ error) {
	for text := range strings.SplitSeq(urls, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil {
			return nil, fault.Invalid.Errorf("the node's URL must look like http://127.0.0.1:8080, with no user, query or fragment")
		}
		nodes = append(nodes, &node{base: strings.TrimSuffix(u.String(), "/")})
	}
	return nodes, nil
}

// order returns the nodes as one request should try them. They take turns to be first, and the shunned come last.
func (c *Client) order() []*node {
	if len(c.nodes) == 1 {
		return c.nodes
	}
	var shunned []*node
	good, start := make([]*node, 0, len(c.nodes)), c.turn.Add(1)-1
	for i := range uint64(len(c.nodes)) {
		if n := c.nodes[(start+i)%uint64(len(c.nodes))]; n.shunned.Load() == nil || len(good) == 0 && n.takeChance() {
			good = append(good, n)
		} else {
			shunned = append(shunned, n)
		}
	}
	return append(good, shunned...)
}

func (n *node) takeChance() bool {
	until := n.shunned.Load()
	return until == nil || time.Now().After(*until) && n.shunned.CompareAndSwap(until, new(time.Now().Add(shunFor)))
}

// judge notes how an attempt on the node ended.
func (n *node) judge(err error) {
	if gone(err) || errors.Is(err, fault.Unavailable) || errors.Is(err, fault.UnknownOutcome) {
		n.shunned.Store(new(time.Now().Add(shunFor)))
	} else if n.shunned.Load() != nil {
		n.shunned.Store(nil)
	}
}

// silence marks an error that did not come from a node.
type silence struct{ error }

func (s silence) Unwrap() error { return s.error }

// gone reports whether an error says that the node is down, frozen or stopping.
func gone(err error) bool {
	_, silent := errors.AsType[silence](err)
	return silent || errors.Is(err, fault.Closed)
}

// watch returns a context that ends when the node is found frozen, and a function that ends the watch.
// A slow answer proves nothing, since a request may be waiting for an instance: only a probe that gets none does.
func (c *Client) watch(ctx context.Context, n *node) (context.Context, func()) {
	if len(c.nodes) == 1 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(c.patience/2, func() {
		for ctx.Err() == nil && c.answers(n) {
			select {
			case <-ctx.Done():
			case <-time.After(c.patience / 2):
			}
		}
		cancel(errFrozen)
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// answers reports whether a node is not frozen. One that refuses the connection may be finishing its last requests.
func (c *Client) answers(n *node) bool {
	n.probing.Lock()
	defer n.probing.Unlock()
	if time.Since(n.probed) < c.patience/2 {
		return n.alive
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.patience)
	defer cancel()
	probe, _ := http.NewRequestWithContext(ctx, http.MethodGet, n.base+"/healthz", nil) // The URL has been parsed.
	if response, err := c.http.Do(probe); err == nil {
		_, _ = io.CopyN(io.Discard, response.Body, 1<<10) // So that the connection is kept.
		_ = response.Body.Close()
	}
	n.probed, n.alive = time.Now(), ctx.Err() == nil
	return n.alive
}

// watched is an answer's body, whose node is watched until it is closed.
type watched struct {
	io.ReadCloser
	stop func()
}

func (w watched) Close() error {
	defer w.stop()
	return w.ReadCloser.Close()
}
