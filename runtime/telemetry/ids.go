package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"go.opentelemetry.io/otel/trace"
)

// TraceID returns the ID of the trace that follows a correlation, unless its first message had a traceparent.
func TraceID(correlationID string) trace.TraceID {
	sum := sha256.Sum256([]byte("trace\x00" + correlationID))
	return trace.TraceID(sum[:16])
}

// SpanID returns the ID of a record's span.
func SpanID(messageID string) trace.SpanID {
	sum := sha256.Sum256([]byte("span\x00" + messageID))
	return trace.SpanID(sum[:8])
}

// chosenIDs is a context's choice of IDs for the span that starts from it. A zero ID is drawn at random.
type chosenIDs struct {
	trace trace.TraceID
	span  trace.SpanID
}

type chosenKey struct{}

// idGenerator gives a span the IDs that its context has chosen.
type idGenerator struct{}

func (g idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	ids, _ := ctx.Value(chosenKey{}).(chosenIDs)
	if !ids.trace.IsValid() {
		rand.Read(ids.trace[:])
	}
	return ids.trace, g.NewSpanID(ctx, ids.trace)
}

func (idGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	ids, _ := ctx.Value(chosenKey{}).(chosenIDs)
	if !ids.span.IsValid() {
		rand.Read(ids.span[:])
	}
	return ids.span
}
