package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
)

// DefaultAddr is where a server listens unless it is told otherwise.
const DefaultAddr = "127.0.0.1:8080"

// ServerOptions are a server's settings. A zero field takes its default.
type ServerOptions struct {
	Options
	// Addr is HOST:PORT. Any host but loopback needs a Token, and either a certificate or BehindProxy.
	Addr string
	// CertFile and KeyFile are a PEM certificate and its key. The certificate's names are added to Hosts.
	CertFile, KeyFile string
	// BehindProxy states that a proxy provides TLS. It needs a Token.
	BehindProxy bool
	// MaxConnections bounds the open connections: 12,288. Further ones wait to be accepted.
	MaxConnections int
	// ShutdownTimeout is how long requests in flight get to finish: 10 seconds.
	ShutdownTimeout time.Duration
	// Wrap, if set, is middleware around the API. A ResponseWriter of its own must have an Unwrap method,
	// or the handler cannot set deadlines.
	Wrap func(http.Handler) http.Handler
}

// Check returns an error if the options are wrong or unsafe. It opens no port.
func (o ServerOptions) Check() error {
	_, err := o.check()
	return err
}

func (o ServerOptions) check() (*tls.Config, error) {
	addr := cmp.Or(o.Addr, DefaultAddr)
	host, _, err := net.SplitHostPort(addr)
	ip, _ := netip.ParseAddr(host)
	switch local := host == "localhost" || ip.IsLoopback(); {
	case err != nil:
		return nil, fault.Invalid.Errorf("the HTTP address must be HOST:PORT: %w", err)
	case o.MaxConnections < 0 || o.ShutdownTimeout < 0:
		return nil, fault.Invalid.Errorf("a limit or a duration in the HTTP options is negative: zero takes the default")
	case (o.CertFile == "") != (o.KeyFile == ""):
		return nil, fault.Invalid.Errorf("TLS needs both a certificate and its key")
	case !local && o.Token == "":
		return nil, fault.Invalid.Errorf("%s is open to other machines, so it needs a token: set one, or listen on 127.0.0.1", addr)
	case o.BehindProxy && o.Token == "":
		return nil, fault.Invalid.Errorf("a proxy opens the node to other machines, so it needs a token")
	case !local && o.CertFile == "" && !o.BehindProxy:
		return nil, fault.Invalid.Errorf("%s is open to other machines, so it needs TLS: give a certificate and key, or state that a proxy provides TLS", addr)
	}
	if err := o.Options.check(); err != nil || o.CertFile == "" {
		return nil, err
	}
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot load the TLS certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// Server serves a node on a port. It speaks HTTP/1.1, so that a bound on connections is one on requests too.
type Server struct {
	handler  *Handler
	http     *http.Server
	listener net.Listener
	url      string
	grace    time.Duration
}

// Listen checks the options and opens the port. Call Serve next, which also closes it.
func Listen(node *runtime.Node, o ServerOptions) (*Server, error) {
	secure, err := o.check()
	if err != nil {
		return nil, err
	}
	addr := cmp.Or(o.Addr, DefaultAddr)
	if name := hostName(addr); name != "" {
		o.Hosts = slices.Concat(o.Hosts, []string{name})
	}
	if secure != nil {
		o.Hosts = slices.Concat(o.Hosts, secure.Certificates[0].Leaf.DNSNames)
	}
	handler, err := New(node, o.Options)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w", err)
	}
	most := cmp.Or(o.MaxConnections, 12288)
	s := &Server{
		handler: handler, http: newHTTPServer(handler, o.Wrap, most), listener: netutil.LimitListener(listener, most),
		url: "http://" + listener.Addr().String(), grace: cmp.Or(o.ShutdownTimeout, 10*time.Second),
	}
	if secure != nil {
		s.listener, s.url = tls.NewListener(s.listener, secure), "https://"+listener.Addr().String()
	}
	return s, nil
}

func newHTTPServer(h *Handler, wrap func(http.Handler) http.Handler, maxConnections int) *http.Server {
	var inner http.Handler = h
	if wrap != nil {
		inner = wrap(h)
	}
	var open atomic.Int64
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if open.Load() > int64(maxConnections-maxConnections/8-1) { // Clients that keep their connections must not lock others out.
				w.Header().Set("Connection", "close")
			}
			inner.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed, http.StateHijacked:
				open.Add(-1)
			}
		},
		ReadHeaderTimeout: h.options.Timeout / 3, ReadTimeout: h.options.Timeout, IdleTimeout: 2 * h.options.Timeout, MaxHeaderBytes: 16 << 10,
		DisableGeneralOptionsHandler: true, ErrorLog: slog.NewLogLogger(h.options.Logger.Handler(), slog.LevelWarn),
	}
}

// URL returns where the server listens.
func (s *Server) URL() string { return s.url }

// Serve answers requests until ctx ends or the node stops. Then it ends waits, lets commands in flight finish,
// and closes the port. It does not close the node, and returns the node's error if that stopped first.
func (s *Server) Serve(ctx context.Context) error {
	served := make(chan error, 1)
	go func() { served <- s.http.Serve(s.listener) }()
	select {
	case err := <-served:
		return errors.Join(err, s.shutDown())
	case <-s.handler.node.Done():
	case <-ctx.Done():
	}
	stopped := s.handler.node.Err()
	err := s.shutDown()
	if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
		err = errors.Join(err, serveErr)
	}
	return errors.Join(stopped, err)
}

func (s *Server) shutDown() error {
	s.handler.Drain()
	ctx, cancel := context.WithTimeout(context.Background(), s.grace)
	defer cancel()
	if err := s.http.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	s.handler.options.Logger.Warn("requests were still open at the end of the shutdown, and are cut off", "after", s.grace)
	return s.http.Close()
}
