package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/baton/baton/internal/fault"
)

// exporterFromEnv returns nil unless the standard variables name an endpoint. The exporter's own default,
// a collector on this machine, is never used unasked.
func exporterFromEnv(ctx context.Context) (sdktrace.SpanExporter, error) {
	endpoint, protocol := otlpSetting("ENDPOINT"), otlpSetting("PROTOCOL")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fault.Invalid.Errorf("OTEL_EXPORTER_OTLP_ENDPOINT or OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is not a URL such as http://localhost:4318")
	}
	if protocol != "" && protocol != "http/protobuf" {
		return nil, fault.Invalid.Errorf("traces are sent as http/protobuf, not %q: change OTEL_EXPORTER_OTLP_PROTOCOL, and use the collector's HTTP port", protocol)
	}
	return otlptracehttp.New(ctx)
}

func otlpSetting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// loggedExporter keeps a failed export from OpenTelemetry's global handler, which prints.
type loggedExporter struct {
	sdktrace.SpanExporter
	log *slog.Logger
}

func (e loggedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.log.Warn("spans could not be sent", "spans", len(spans), "error", err)
	}
	return nil
}
