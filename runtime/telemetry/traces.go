package telemetry

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
)

// traces makes a span of each record and each attempt. A span's parent is its cause. The IDs are hashes of
// what the journal stores, so nothing is kept between steps, and a trace holds across restarts.
type traces struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

func newTraces(exporter sdktrace.SpanExporter) *traces {
	// OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES win. Merge fails only on two schemas, and neither side has one.
	service, _ := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "baton")), resource.Environment())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithIDGenerator(idGenerator{}), sdktrace.WithResource(service))
	return &traces{provider, provider.Tracer("github.com/baton/baton")}
}

// place returns the context from which a span starts, with its IDs and its parent.
func place(correlation, causation string, metadata map[string]string, span trace.SpanID) context.Context {
	ctx := context.WithValue(context.Background(), chosenKey{}, chosenIDs{TraceID(correlation), span})
	parent := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(metadata)))
	if _, _, isRecord := journal.ParseMessageID(causation); isRecord {
		// With no traceparent this parent has no trace ID, so the sampler decides as it does for the root.
		parent = parent.WithSpanID(SpanID(causation))
	}
	return trace.ContextWithSpanContext(ctx, parent)
}

func (t *traces) committed(turns []journal.Turn, took time.Duration) {
	end := time.Now()
	for _, turn := range turns {
		for i := range turn.Records {
			r := turn.Record(i)
			_, span := t.tracer.Start(place(r.CorrelationID, r.CausationID, r.Metadata, SpanID(r.ID)), spanName(r), trace.WithTimestamp(end.Add(-took)))
			if span.IsRecording() {
				describe(span, r)
				finish(span, r.Err, end)
			}
		}
	}
}

func spanName(r journal.Record) string {
	if r.Kind == journal.Event || r.Kind == journal.Takeover {
		return r.Type
	}
	if subject := cmp.Or(r.Name, r.Type); subject != "baton."+r.Kind.String() {
		return r.Kind.String() + " " + subject
	}
	return r.Kind.String()
}

func describe(span trace.Span, r journal.Record) {
	span.SetAttributes(attribute.String("baton.stream", r.Stream.String()), attribute.Int64("baton.seq", int64(r.Seq)),
		attribute.String("baton.correlation_id", r.CorrelationID))
	if r.Version != 0 {
		span.SetAttributes(attribute.String("baton.process", r.Process), attribute.Int("baton.version", r.Version))
	}
	if r.Late {
		span.SetAttributes(attribute.Bool("baton.late", true))
	}
}

func (t *traces) attempting(ctx context.Context, call string, a process.Attempt) (context.Context, func(error)) {
	_, span := t.tracer.Start(place(a.CorrelationID, a.CausationID, a.Metadata, trace.SpanID{}), "Attempt "+call,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			attribute.String("baton.stream", a.Instance.String()), attribute.String("baton.correlation_id", a.CorrelationID), attribute.Int("baton.attempt", a.Number)))
	return trace.ContextWithSpan(ctx, span), func(err error) { finish(span, err, time.Now()) }
}

// finish records only an error's code, since its text may quote a payload. A rejection is an answer, not a fault.
func finish(span trace.Span, err error, at time.Time) {
	switch failure := fault.Store(err); {
	case failure == nil:
	case failure.Rejection:
		span.SetAttributes(attribute.String("baton.rejection", failure.Code))
	default:
		span.SetStatus(codes.Error, failure.Code)
	}
	span.End(trace.WithTimestamp(at))
}
