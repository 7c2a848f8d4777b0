package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/fraud"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/telemetry"
	"github.com/baton/baton/takeover"
)

// collector keeps its spans over a shutdown.
type collector struct{ *tracetest.InMemoryExporter }

func (collector) Shutdown(context.Context) error { return nil }

type observed struct {
	*runtime.Node
	*telemetry.Telemetry
	t *testing.T
}

func observe(t *testing.T, files vfs.FS, spans sdktrace.SpanExporter, calls []process.Binding) observed {
	t.Helper()
	tel, err := telemetry.New(t.Context(), telemetry.Options{Spans: spans})
	require.NoError(t, err)
	node, err := runtime.Open(t.Context(), shop.App, runtime.Config{Dir: "data", FS: files, Calls: calls, Observer: tel})
	require.NoError(t, err)
	require.NoError(t, tel.Watch(node))
	o := observed{node, tel, t}
	t.Cleanup(o.stop)
	return o
}

func (o observed) stop() {
	require.NoError(o.t, o.Close())
	require.NoError(o.t, o.Shutdown(context.Background()))
}

func (o observed) publish(event any, options ...runtime.Option) {
	_, err := o.Publish(o.t.Context(), journal.Stream{Name: "private-stream", ID: "private-id"}, event, options...)
	require.NoError(o.t, err)
	require.NoError(o.t, o.Settle(o.t.Context()))
}

func (o observed) takeOver() {
	_, err := o.Rollout(o.t.Context(), payment.V1ToV2, takeover.Options{})
	require.NoError(o.t, err)
	require.NoError(o.t, o.Settle(o.t.Context()))
}

func (o observed) scrape() string {
	w := httptest.NewRecorder()
	o.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(o.t, http.StatusOK, w.Code)
	return w.Body.String()
}

// withCheck returns the shop's calls, with the fraud check of payments replaced.
func withCheck(check func(context.Context) error) (calls []process.Binding) {
	replacement := fraud.CheckOrder.Bind(func(ctx context.Context, _ process.Attempt, _ string) (fraud.Clearance, error) {
		return fraud.Clearance{}, check(ctx)
	})
	for _, b := range shop.Calls() {
		if b.Machine().Call.Name != replacement.Machine().Call.Name {
			calls = append(calls, b)
		}
	}
	return append(calls, replacement)
}

type unknown struct{}

func (unknown) MessageName() string { return "private.Type" }

func TestMetricsCountTheWorkUnderBoundedLabels(t *testing.T) {
	o := observe(t, vfs.NewMem(), nil, shop.Calls())
	require.NoError(t, o.Promote(t.Context(), payment.V1))
	o.publish(payment.Placed{Order: "private-order", WithinMS: 3_600_000})
	o.publish(unknown{})
	o.takeOver()
	_, err := o.Send(t.Context(), "private-checkout", checkout.Place{Payload: "private"}, runtime.UntilEnded())
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /things/{id}", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	for _, path := range []string{"/things/private", "/private"} {
		o.Instrument(mux).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
	}

	metrics := o.scrape()
	for _, line := range []string{
		`baton_up 1`, `baton_problems 0`,
		`baton_records_total{kind="Takeover"} 3`,
		`baton_process_turns_total{process="checkout",version="1"} 4`,
		`baton_instances{process="payment",status="running",version="2"} 1`,
		`baton_instances{process="checkout",status="ended",version="1"} 1`,
		`baton_new_instances_ratio{process="payment",version="1"} 1`,
		`baton_rollouts{from="1",process="payment",status="done",to="2"} 1`,
		`baton_rollout_instances{from="1",process="payment",result="moved",to="2"} 1`,
		`baton_call_attempt_duration_seconds_count{call="checkout.ship",outcome="ok"} 1`,
		`baton_call_attempts_in_flight{call="checkout.ship"} 0`,
		`baton_http_request_duration_seconds_count{code="418",route="GET /things/{id}"} 1`,
		`baton_http_request_duration_seconds_count{code="404",route="none"} 1`,
	} {
		require.Contains(t, metrics, "\n"+line+"\n")
	}
	require.NotContains(t, metrics, "private")
	o.stop()
	require.Contains(t, o.scrape(), "\nbaton_up 0\n")
}

// ancestry returns the names from the last span with a name up to its root, which must all be in one trace.
func ancestry(t *testing.T, spans tracetest.SpanStubs, name string) (names []string, root tracetest.SpanStub) {
	t.Helper()
	byID := map[trace.SpanID]tracetest.SpanStub{}
	for _, s := range spans {
		if byID[s.SpanContext.SpanID()] = s; s.Name == name {
			root = s
		}
	}
	for {
		names = append(names, root.Name)
		parent, found := byID[root.Parent.SpanID()]
		if !found {
			return names, root
		}
		require.Equal(t, root.SpanContext.TraceID(), parent.SpanContext.TraceID())
		root = parent
	}
}

func TestATraceHoldsAcrossARestart(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	for name, metadata := range map[string]map[string]string{"derived": nil, "traceparent": {"traceparent": parent}} {
		t.Run(name, func(t *testing.T) {
			files, spans, called := vfs.NewMem(), collector{tracetest.NewInMemoryExporter()}, make(chan trace.SpanContext, 2)
			o := observe(t, files, spans, withCheck(func(ctx context.Context) error {
				called <- trace.SpanContextFromContext(ctx)
				<-ctx.Done()
				return errors.New("secret")
			}))
			_, err := o.Publish(t.Context(), journal.Stream{Name: "web", ID: "w"}, payment.Placed{Order: "o", WithinMS: 987_654_321}, runtime.Metadata(metadata))
			require.NoError(t, err)
			attempt := <-called
			o.stop()
			o = observe(t, files, spans, shop.Calls())
			require.NoError(t, o.Settle(t.Context()))
			o.stop()

			call := fraud.CheckOrder.Bind(nil).Machine().Call.Name
			causes := []string{"CallStarted " + call, "EventReceived payment.Placed", "payment.Placed"}
			for _, last := range []string{"CallAnswered " + call, "Attempt " + call} {
				names, root := ancestry(t, spans.GetSpans(), last)
				require.Equal(t, append([]string{last}, causes...), names)
				require.Equal(t, attempt.TraceID(), root.SpanContext.TraceID())
				if metadata == nil {
					require.Equal(t, telemetry.TraceID("web/w/1"), attempt.TraceID())
				} else {
					require.Equal(t, parent, fmt.Sprintf("00-%s-%s-01", attempt.TraceID(), root.Parent.SpanID()))
				}
			}
			for _, s := range spans.GetSpans() {
				require.NotRegexp(t, "secret|987654321", fmt.Sprint(s.Name, s.Attributes, s.Status, s.Events))
			}
		})
	}
}

func TestATraceFollowsAHandoff(t *testing.T) {
	spans := collector{tracetest.NewInMemoryExporter()}
	o := observe(t, vfs.NewMem(), spans, shop.Calls())
	require.NoError(t, o.Promote(t.Context(), payment.V1))
	o.publish(payment.Placed{Order: "o", WithinMS: 3_600_000})
	o.takeOver()
	require.NoError(t, o.MoveTimer(t.Context(), journal.Stream{Name: "payment", ID: "o"}, "deadline", o.Now()))
	require.NoError(t, o.Settle(t.Context()))
	o.stop()

	call := fraud.CheckOrder.Bind(nil).Machine().Call.Name
	names, _ := ancestry(t, spans.GetSpans(), "Attempt "+call)
	require.Equal(t, []string{"Attempt " + call, "CallStarted " + call, "baton.TakeoverCompleted", "baton.TakeoverRequested", "baton.EndYourselfDueToTakeover"}, names)
	names, _ = ancestry(t, spans.GetSpans(), "counter.Added")
	require.Equal(t, []string{"counter.Added", "CommandSent counter.Add", "TimerFired deadline", "TimerStarted deadline", "EventReceived payment.Placed", "payment.Placed"}, names)
}

func TestSamplingKeepsOrDropsWholeTraces(t *testing.T) {
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	t.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
	spans := collector{tracetest.NewInMemoryExporter()}
	o := observe(t, vfs.NewMem(), spans, shop.Calls())
	for i := range 20 {
		_, err := o.Send(t.Context(), fmt.Sprint(i), checkout.Place{}, runtime.UntilEnded())
		require.NoError(t, err)
	}
	o.stop()
	sizes := map[trace.TraceID]int{}
	for _, s := range spans.GetSpans() {
		sizes[s.SpanContext.TraceID()]++
	}
	require.InDelta(t, 10, len(sizes), 6)
	for _, n := range sizes {
		require.Equal(t, 8+3, n, "records and attempts")
	}
}

func TestTracesAreSentOnlyToAConfiguredEndpoint(t *testing.T) {
	var (
		mu       sync.Mutex
		received string
	)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		received += r.URL.Path + string(body)
	}))
	defer server.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
	t.Setenv("OTEL_SERVICE_NAME", "my-shop")
	for _, c := range []struct{ endpoint, disabled string }{{"", ""}, {server.URL, "true"}, {server.URL, ""}} {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.endpoint)
		t.Setenv("OTEL_SDK_DISABLED", c.disabled)
		traced := false
		o := observe(t, vfs.NewMem(), nil, withCheck(func(ctx context.Context) error {
			traced = trace.SpanContextFromContext(ctx).IsValid()
			return nil
		}))
		o.publish(payment.Placed{Order: "o", WithinMS: 3_600_000})
		o.stop()
		require.Equal(t, c.endpoint != "" && c.disabled == "", traced)
	}
	mu.Lock()
	defer mu.Unlock()
	for _, part := range []string{"/v1/traces", "my-shop", "payment.Placed"} {
		require.Contains(t, received, part)
	}

	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	_, err := telemetry.New(t.Context(), telemetry.Options{})
	require.ErrorIs(t, err, runtime.ErrInvalid)
}
