package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/runtime/natsapi"
	"github.com/baton/baton/runtime/telemetry"
)

const (
	// gcPercent lets the heap triple between collections. A node's live heap is small and bounded, and its garbage is not.
	gcPercent = 200
	// flushTimeout bounds the export of the last spans.
	flushTimeout = 5 * time.Second
)

func (s *session) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Args: cobra.NoArgs,
		Short: "Run a node, with its HTTP API and console",
		Long: `Run a node, with its HTTP API and console, until SIGTERM or SIGINT. Logs go to standard error.

An address other than loopback needs a token, and either a certificate or --behind-proxy.
A node of a cluster opens its HTTP port once it has joined.
Traces are sent if OTEL_EXPORTER_OTLP_ENDPOINT is set.`,
		Example: `baton serve --data ./data
baton serve --data /var/lib/baton --http :8443 --token-file token --tls-cert cert.pem --tls-key key.pem
baton serve --data ./n1 --name n1 --cluster 127.0.0.1:6221 --peers 127.0.0.1:6221,127.0.0.1:6222,127.0.0.1:6223`,
	}
	set := s.serveFlags(cmd)
	return action(cmd, func(ctx context.Context, _ []string) error {
		if err := set.complete(); err != nil {
			return err
		}
		if s.ownsProcess && s.Getenv("GOGC") == "" && s.Getenv("GOMEMLIMIT") == "" {
			debug.SetGCPercent(gcPercent)
		}
		return s.observe(ctx, set)
	})
}

// observe runs a node with its metrics and traces.
func (s *session) observe(ctx context.Context, set *settings) error {
	log := set.node.Logger
	t, err := telemetry.New(ctx, telemetry.Options{Logger: log})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := t.Shutdown(ctx); err != nil {
			log.Warn("the last spans could not be sent", "error", err)
		}
	}()
	set.node.Calls, set.node.Observer, set.server.Metrics, set.server.Wrap = s.Calls, t, t.Handler(), t.Instrument
	set.server.Console = console.Handler()
	if !set.join.servesNATS() {
		return run(ctx, s.App, set, t, nil)
	}
	services, err := newServices(set)
	if err != nil {
		return err
	}
	return run(ctx, s.App, set, t, services)
}

// newServices returns the NATS API, which shares the HTTP API's limits.
func newServices(set *settings) (*natsapi.Server, error) {
	o := set.server
	return natsapi.New(natsapi.Options{
		Logger:      set.node.Logger,
		MaxRequests: o.MaxRequests, MaxWaits: o.MaxWaits, MaxRequestBytes: o.MaxBodyTotal, Timeout: o.Timeout, MaxWait: o.MaxWait,
	})
}

// run opens the node and serves it. services is nil if the NATS API is off.
func run(ctx context.Context, app runtime.App, set *settings, t *telemetry.Telemetry, services *natsapi.Server) error {
	log := set.node.Logger
	node, err := runtime.Open(ctx, app, set.node)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		log.Info("stopped before it had started", "while", err)
		return nil
	} else if err != nil {
		return err
	}
	if err = t.Watch(node); err == nil && services != nil {
		err = services.Start(node, set.cluster)
	}
	if err == nil {
		err = listen(ctx, node, set.server, log.With("data", set.node.Dir))
	}
	if services != nil {
		services.Close()
	}
	// If the node has failed, Close knows why.
	if err = cmp.Or(node.Close(), err); err == nil {
		log.Info("stopped")
	}
	return err
}

func listen(ctx context.Context, node *runtime.Node, options httpapi.ServerOptions, log *slog.Logger) error {
	server, err := httpapi.Listen(node, options)
	if err != nil {
		return err
	}
	log.Info("serving", "url", server.URL(), "version", readVersion().Baton)
	defer context.AfterFunc(ctx, func() { log.Info("stopping") })()
	return errors.Join(server.Serve(ctx), node.Err())
}
