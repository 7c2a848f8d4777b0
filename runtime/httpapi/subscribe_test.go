package httpapi_test

import (
	"bufio"
	"encoding/json"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/runtime/subscription"
)

func (f *fixture) addTo(id string) { must(f.node.Send(f.Context(), id, counter.Add{By: 1})) }

// source reads server-sent events.
type source struct {
	*fixture
	lines *bufio.Scanner
	// lastID is what a browser would send when it reconnects.
	lastID string
}

func (f *fixture) listen(query, lastID string) *source {
	r := must(http.NewRequestWithContext(f.Context(), http.MethodGet, f.url+"/v1/events/live"+query, nil))
	r.Header.Set("Last-Event-ID", lastID)
	response, err := f.web.Do(r)
	require.NoError(f, err)
	f.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(f, "text/event-stream", response.Header.Get("Content-Type"))
	return &source{fixture: f, lines: bufio.NewScanner(response.Body)}
}

// next returns the data of the next event with a name.
func (s *source) next(name string) string {
	s.Helper()
	for fields := map[string]string{}; s.lines.Scan(); {
		if field, value, _ := strings.Cut(s.lines.Text(), ": "); field != "" {
			fields[field] = value
		} else if s.lastID = fields["id"]; fields["event"] == name {
			return fields["data"]
		}
	}
	require.Fail(s, "the stream has ended", s.lines.Err())
	return ""
}

func (s *source) message() (e api.Delivery) {
	require.NoError(s, json.Unmarshal([]byte(s.next("message")), &e))
	return e
}

func TestServerSentEventsResumeFromTheLastEventID(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	const id, query = "a\n\ndata: b", "?type=counter.Added&type=no.Such&after="
	f.addTo(id)
	f.addTo(id)
	first := f.listen(query, "")
	e := first.message()
	require.Equal(t, api.Stream{Name: "counter", ID: id}, e.Stream)
	require.JSONEq(t, `{"by":1}`, string(e.Data))

	second := f.listen(query+"now", first.lastID)
	require.Equal(t, subscription.Link{Previous: 1, Seq: 2}, second.message().Link())
	require.Contains(t, second.next("position"), `"caught_up":true`)
	f.addTo(id)
	require.EqualValues(t, 3, second.message().Seq)

	f.do(http.MethodHead, "/v1/events/live", "").ok()
	f.get("/v1/events/live", "Last-Event-ID: 17").problem(http.StatusBadRequest, api.CodeInvalid, "not a position")
	require.NoError(t, f.stop())
}

func TestAStreamOutlastsTheTimeoutCountsAsAWaitAndEndsAtAReset(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{Timeout: 2 * time.Second, MaxWaits: 1}})
	require.NoError(t, f.node.CreateSubscription(t.Context(), "n", subscription.Filter{}, subscription.Start))
	s := f.listen("?subscription=n", "")
	f.get("/v1/events/live").problem(http.StatusTooManyRequests, api.CodeBusy)
	for range 4 {
		s.next("position")
	}
	f.addTo("a")
	require.EqualValues(t, 1, s.message().Seq)
	require.NoError(t, f.node.ResetSubscription(t.Context(), "n", subscription.Start))
	require.Contains(t, s.next("failure"), "has been reset")
}

func TestALongPollAnswersWithAnEventOrWhenItsWaitRunsOut(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	empty := as[api.Deliveries](f.get("/v1/events?wait=1ms").ok(`"events":[]`, `"caught_up":true`))
	waiting := f.later(http.MethodGet, "/v1/events?stream=counter&wait=5m&after="+string(empty.Position), "")
	f.post("/v1/instances/job/j/job.Begin", "").ok()
	f.addTo("a")
	require.Len(t, as[api.Deliveries]((<-waiting).ok()).Events, 1)
	f.get("/v1/events?after=a&after=b").problem(http.StatusBadRequest, api.CodeInvalid, "twice")
	f.get("/v1/events?subscription=n").problem(http.StatusNotFound, api.CodeNotFound)
}

func TestTheClientManagesNamedSubscriptions(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	ctx, c, name := t.Context(), f.client, "a/b c"
	f.addTo("a")
	require.NoError(t, c.CreateSubscription(ctx, name, subscription.Filter{Streams: []string{"counter"}}, subscription.Start))
	require.EqualValues(t, 1, must(c.Subscriptions(ctx))[0].Lag)
	for b, err := range c.Subscribe(ctx, subscription.Options{Name: name}) {
		if err != nil {
			require.ErrorIs(t, err, runtime.ErrConflict)
			break
		}
		require.NoError(t, c.Acknowledge(ctx, name, b.Position))
		require.Zero(t, must(c.Subscription(ctx, name)).Lag)
		require.NoError(t, c.ResetSubscription(ctx, name, subscription.Start))
	}
	require.EqualValues(t, 1, must(c.Subscription(ctx, name)).Lag)
	f.post("/v1/subscriptions/a%2Fb%20c/reset", `{}`).problem(http.StatusBadRequest, api.CodeInvalid, "needs")
	require.NoError(t, c.DeleteSubscription(ctx, name))
	f.get("/v1/subscriptions").ok(`{"subscriptions":[]}`)
}

func TestTheClientsSubscriptionOutlastsAnOutage(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	handler := must(httpapi.New(f.node, httpapi.Options{}))
	var failures atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failures.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	next, stop := iter.Pull2(must(client.New(server.URL, client.Options{Attempts: 1})).Subscribe(t.Context(), subscription.Options{After: subscription.Now}))
	defer stop()
	b, err, _ := next()
	require.True(t, must(b, err).CaughtUp)
	failures.Store(3)
	f.addTo("a")
	b, err, _ = next()
	require.Len(t, must(b, err).Events, 1)
}

func TestServerSentEventsShowPersonalFieldsAsOtherReadsDo(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	f.post("/v1/entities/customer/c/customer.Register", "{\n\"email\":\"ada@example.com\"}").ok()
	require.JSONEq(t, `{"email":"ada@example.com"}`, string(f.listen("", "").message().Data))
	require.JSONEq(t, `{"email":"[personal]"}`, string(f.listen("?personal=mask", "").message().Data))
	require.NoError(t, f.node.Erase(t.Context(), "c"))
	require.JSONEq(t, `{"email":null}`, string(f.listen("?stream=customer", "").message().Data))
}
