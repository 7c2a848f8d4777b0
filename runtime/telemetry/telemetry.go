// Package telemetry gives a node Prometheus metrics and OpenTelemetry traces. Neither holds a payload.
//
// Pass a Telemetry as runtime.Config.Observer, then have it Watch the node.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// Options are a Telemetry's settings. The zero value is right for most uses.
type Options struct {
	// Spans gets the traces. Nil sends them by OTLP over HTTP if the standard OTEL_* variables name an endpoint,
	// and otherwise makes none.
	Spans sdktrace.SpanExporter
	// Logger is told when an export or a scrape fails. Nil discards that.
	Logger *slog.Logger
}

// Telemetry observes one node. It uses no global registry or provider.
type Telemetry struct {
	registry *prometheus.Registry
	log      *slog.Logger
	work     *work
	requests *requests
	// traces is nil if they are off.
	traces *traces
}

// New returns a Telemetry. Call Shutdown once its node is closed.
func New(ctx context.Context, o Options) (*Telemetry, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	t := &Telemetry{registry: registry, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), work: newWork(registry), requests: newRequests(registry)}
	if o.Spans == nil {
		var err error
		if o.Spans, err = exporterFromEnv(ctx); err != nil {
			return nil, err
		}
	}
	if o.Spans != nil {
		t.traces = newTraces(loggedExporter{o.Spans, t.log})
	}
	return t, nil
}

// Watch adds the metrics that are read from the node at each scrape. It fails if it is called twice.
func (t *Telemetry) Watch(node *runtime.Node) error { return t.registry.Register(newState(node)) }

// Registry holds the metrics. A program can add its own, or gather these into another.
func (t *Telemetry) Registry() *prometheus.Registry { return t.registry }

// Handler serves the metrics to Prometheus. If some cannot be read, it serves the rest.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(t.log.Handler(), slog.LevelWarn), MaxRequestsInFlight: 4,
	})
}

// Committed implements runtime.Observer.
func (t *Telemetry) Committed(turns []journal.Turn, bytes int, took time.Duration) {
	t.work.committed(turns, bytes, took)
	if t.traces != nil {
		t.traces.committed(turns, took)
	}
}

// Attempting implements runtime.Observer.
func (t *Telemetry) Attempting(ctx context.Context, call string, attempt process.Attempt) (context.Context, func(error)) {
	counted := t.work.attempting(call)
	if t.traces == nil {
		return ctx, counted
	}
	ctx, traced := t.traces.attempting(ctx, call, attempt)
	return ctx, func(err error) {
		counted(err)
		traced(err)
	}
}

// Shutdown sends the spans that are still waiting.
func (t *Telemetry) Shutdown(ctx context.Context) error {
	if t.traces == nil {
		return nil
	}
	return t.traces.provider.Shutdown(ctx)
}
