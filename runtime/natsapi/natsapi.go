// Package natsapi serves a cluster to services that have only a plain NATS client: requests under NAMESPACE.api.>,
// and committed events under NAMESPACE.events.>.
//
// Every node runs a Server. Start it once the node is open, and Close it before the node closes.
//
// The package only translates: a request is answered by the HTTP API's handler, within this process and with no port,
// so its bodies, limits and error codes are the same.
package natsapi

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/httpapi"
)

// Options are a server's settings. A zero field takes its default.
type Options struct {
	// Logger gets what no service can be told. It never gets a payload or an ID. Nil discards it.
	Logger *slog.Logger

	// MaxRequests bounds the requests in flight: 2,048. MaxWaits bounds those that wait, which count apart: 4,096.
	MaxRequests, MaxWaits int
	// MaxRequestBytes bounds the requests in flight, each counted as 4 KiB more than its size: 64 MiB.
	MaxRequestBytes int64
	// Timeout bounds the node's work on a request: 30 seconds. MaxWait shortens a longer wait: 5 minutes.
	Timeout, MaxWait time.Duration
}

// flushTimeout bounds a wait for NATS to confirm what it has been sent.
const flushTimeout = 5 * time.Second

// Server is one node's part of the NATS API. Start, Drain and Close must not be called at the same time.
type Server struct {
	options Options

	// These are set by Start.
	conn      *nats.Conn
	namespace string
	handler   *httpapi.Handler
	// leave takes the server out of the queue group, and returns when it has admitted its last request.
	// stop ends its publishing.
	leave, stop func()

	requestBytes, pages *semaphore.Weighted
	inFlight            sync.WaitGroup
	closed              bool
	// seldom keeps services from flooding the log.
	seldom rate.Sometimes
}

// New returns a server. It starts no goroutine.
func New(o Options) (*Server, error) {
	if min(o.MaxRequests, o.MaxWaits) < 0 || o.MaxRequestBytes < 0 || min(o.Timeout, o.MaxWait) < 0 {
		return nil, fault.Invalid.Errorf("a limit or a duration in the NATS API's options is negative: zero takes the default")
	}
	o.Logger, o.Timeout = cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), cmp.Or(o.Timeout, 30*time.Second)
	return &Server{
		options: o, seldom: rate.Sometimes{Interval: time.Second},
		requestBytes: semaphore.NewWeighted(cmp.Or(o.MaxRequestBytes, 64<<20)), pages: semaphore.NewWeighted(maxPages),
	}, nil
}

// Start begins to answer requests and publish events. The node must have been opened with c.
func (s *Server) Start(node *runtime.Node, c *cluster.Cluster) (err error) {
	if c == nil || c.Conn() == nil {
		return fault.Invalid.Errorf("the NATS API needs a node that has joined a cluster: start it after runtime.Open")
	} else if s.conn != nil || s.closed {
		return fault.Conflict.Errorf("the NATS API has been started or closed before: make a new one for each node")
	}
	o := s.options
	s.handler, err = httpapi.New(node, httpapi.Options{Logger: o.Logger, MaxRequests: o.MaxRequests, MaxWaits: o.MaxWaits, Timeout: o.Timeout, MaxWait: o.MaxWait})
	if err != nil {
		return err
	}
	s.conn, s.namespace = c.Conn(), c.Namespace()
	if err := s.subscribe(); err != nil {
		return fmt.Errorf("cannot subscribe to the NATS API's requests: %w", err)
	}
	s.publish(&publisher{node: node, conn: s.conn, namespace: s.namespace, logger: o.Logger, seldom: rate.Sometimes{Interval: time.Minute}})
	return nil
}

func (s *Server) publish(p *publisher) {
	briefly := func(do func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		_ = do(ctx) // Whichever node leads next does it again.
	}
	briefly(p.create) // So that a new cluster publishes all that follows Start.
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { p.run(ctx) })
	s.stop = func() {
		cancel()
		running.Wait()
		briefly(p.acknowledge)
	}
}

func (s *Server) subscribe() error {
	sub, err := s.conn.QueueSubscribe(s.namespace+".api.>", "api", s.admit)
	if err != nil {
		return err
	}
	left := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(left) })
	if !sub.IsValid() { // The connection has closed, perhaps before the handler was set.
		return nats.ErrConnectionClosed
	}
	s.leave = func() {
		_ = sub.Drain() // It fails if the subscription has ended already.
		<-left
	}
	return s.conn.FlushTimeout(flushTimeout)
}

// Drain leaves new requests to the other nodes, ends waits as if their time had run out, and returns when
// every request has its answer. Events are still published.
func (s *Server) Drain() {
	if s.leave == nil {
		return
	}
	s.leave()
	s.handler.Drain()
	s.inFlight.Wait()
	_ = s.conn.FlushTimeout(flushTimeout) // Without NATS, there is nobody to tell.
}

// Close drains the server, and stops publishing. The next node to lead goes on from there.
func (s *Server) Close() {
	if s.Drain(); s.stop != nil {
		s.stop()
	}
	s.leave, s.stop, s.closed = nil, nil, true
}
