package httpapi_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/httpapi"
)

const blocked = "/v1/entities/gate/g/gate.Block"

func padded(size int) string { return `{"by":1}` + strings.Repeat(" ", size-len(`{"by":1}`)) }

func TestOversizedBodies(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{MaxBody: 80_000}})
	f.post(add, padded(20_000)).ok()
	f.answerOn(f.begin(add, 20_001, "")).problem(413, api.CodeTooLarge) // Before any of it is sent.
	f.answerOn(f.begin("/v1/batch", 1<<30, "")).problem(413, api.CodeTooLarge)
	for size, status := range map[int]int{8: 200, 20_000: 200, 20_001: 413} {
		response, err := f.web.Post(f.url+add, "", io.MultiReader(strings.NewReader(padded(size)))) // With no length.
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, status, response.StatusCode, size)
	}
	f.answerOn(f.begin(add, 16<<20, padded(16<<20))).problem(413, api.CodeTooLarge) // To a client that sends it all first.

	response, err := f.web.Get(f.url + "/" + strings.Repeat("x", 24<<10))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, response.StatusCode)
}

func TestSlowClientsAreCutOffButWaitsAreNot(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{Timeout: time.Second}})
	waiting := f.later("POST", "/v1/instances/job/a/job.Begin?wait=1m", "{}")
	f.until(func() bool { return f.get("/v1/instances/job/a").status == 200 })

	silent := must(net.Dial("tcp", strings.TrimPrefix(f.url, "http://")))
	f.answerOn(f.begin(add, 8, `{"by"`)).problem(408, api.CodeSlowBody)
	require.Empty(t, must(io.ReadAll(silent)))
	require.NoError(t, silent.Close())

	f.post("/v1/instances/job/a/job.Finish", "{}").ok()
	(<-waiting).ok(`"status":"ended"`)
}

func TestLoadIsShed(t *testing.T) {
	const capacity = 4
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{MaxRequests: capacity}})
	answers := make(chan answer, 10*capacity)
	for range cap(answers) {
		go func() { answers <- <-f.later("POST", blocked, "") }()
	}
	for range cap(answers) - capacity {
		require.Equal(t, "1", (<-answers).problem(429, api.CodeBusy).header.Get("Retry-After"))
	}
	f.get("/readyz").ok()
	close(f.released)
	for range capacity {
		(<-answers).ok()
	}
	require.Len(t, f.entered, capacity, "a refused command must not run")
}

func TestWaitsDoNotCrowdOutCommands(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{MaxRequests: 2, MaxWaits: 2}})
	answers := make(chan answer, 3)
	for range cap(answers) {
		go func() { answers <- <-f.later("GET", "/v1/instances/job/a?wait=1m", "") }()
	}
	(<-answers).problem(429, api.CodeBusy)
	f.post("/v1/instances/job/a/job.Begin", "").ok()
	f.post("/v1/instances/job/a/job.Finish", "{}").ok()
	(<-answers).ok("ended")
	(<-answers).ok("ended")
}

func TestBodiesInFlightAreBounded(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{MaxBody: 100_000, MaxBodyTotal: 100_000}})
	large := `{"inputs":[]}` + strings.Repeat(" ", 60_000)
	declared := f.begin("/v1/batch", 100_000, "{")
	f.post("/v1/batch", large).ok() // A length that is only declared holds no room.
	require.NoError(t, declared.Close())

	holding := f.later("POST", "/v1/batch", `{"inputs":[{"id":"g","type":"gate.Block"}]}`+strings.Repeat(" ", 90_000))
	<-f.entered
	f.answerOn(f.begin("/v1/batch", len(large), large[:20_000])).problem(429, api.CodeBusy)
	f.post("/v1/batch", `{"inputs":[]}`).ok()
	close(f.released)
	(<-holding).ok()
	f.post("/v1/batch", large).ok()
}

func TestManyClientsAreAllServed(t *testing.T) {
	for clients, o := range map[int]httpapi.ServerOptions{1024: {}, 80: {MaxConnections: 8}} {
		f := start(t, o)
		var g errgroup.Group
		for _, id := range numbered("c", clients) {
			g.Go(func() error {
				receipt, err := f.client.Send(t.Context(), id, counter.Add{By: 1})
				if err == nil {
					_, err = f.client.Entity(t.Context(), receipt.Stream)
				}
				return err
			})
		}
		require.NoError(t, g.Wait())
	}
}

func TestShutdownEndsWaitsAndFinishesCommands(t *testing.T) {
	f := start(t, httpapi.ServerOptions{ShutdownTimeout: time.Minute})
	waiting := f.later("POST", "/v1/instances/job/a/job.Begin?wait=5m", "")
	f.until(func() bool { return f.get("/v1/instances/job/a").status == 200 })
	command := f.later("POST", blocked, "")
	<-f.entered

	stopped := make(chan error, 1)
	go func() { stopped <- f.stop() }()
	(<-waiting).is(202, `"waiting":true`)
	require.Empty(t, stopped)
	close(f.released)
	(<-command).ok()
	require.NoError(t, <-stopped)
}

func TestProbesFollowTheNode(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	require.NoError(t, f.client.Ready(t.Context()))
	handler := must(httpapi.New(f.node, httpapi.Options{}))
	status := func(path string) int {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("GET", "http://localhost"+path, nil))
		return w.Code
	}
	handler.Drain()
	require.Equal(t, []int{200, 503, 503}, []int{status("/healthz"), status("/readyz"), status("/v1/processes")})
	require.NoError(t, f.node.Close())
	require.Equal(t, 503, status("/healthz"))
	require.ErrorIs(t, f.stop(), runtime.ErrClosed)
}
