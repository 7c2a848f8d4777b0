package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

// frozen does the work, and never answers.
func frozen(_ http.ResponseWriter, r *http.Request, node http.Handler) {
	node.ServeHTTP(httptest.NewRecorder(), r)
	<-r.Context().Done()
}

func frozenMidway(w http.ResponseWriter, r *http.Request, node http.Handler) {
	if r.Method == http.MethodPost {
		_, _ = w.Write([]byte("{"))
		_ = http.NewResponseController(w).Flush()
	}
	frozen(w, r, node)
}

func refusing(code string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "60")
		http.Error(w, `{"status":503,"code":"`+code+`"}`, http.StatusServiceUnavailable)
	}
}

// several returns a client of one real node behind several URLs, each with its fault, and their counts of POSTs.
func several(t *testing.T, faults ...fault) (*client.Client, []atomic.Int64) {
	node, err := openShop()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	handler, err := httpapi.New(node, httpapi.Options{})
	require.NoError(t, err)
	var urls []string
	posts := make([]atomic.Int64, len(faults))
	for i, f := range faults {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				posts[i].Add(1)
			}
			f(w, r, handler)
		}))
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	c, err := client.New(strings.Join(urls, ", "), client.Options{Attempts: 1, Patience: 500 * time.Millisecond})
	require.NoError(t, err)
	return c, posts
}

func TestACommandMovesPastABadNodeAndTakesEffectOnce(t *testing.T) {
	for name, bad := range map[string]fault{"killed": lost, "frozen": frozen, "frozen midway": frozenMidway, "stopping": refusing("try_again.closed")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, posts := several(t, bad, pass, pass)
			for i := range 9 {
				receipt, err := c.Send(t.Context(), "c", counter.Add{By: 1})
				require.NoError(t, err)
				require.EqualValues(t, i+1, receipt.Seq)
			}
			require.EqualValues(t, 1, posts[0].Load(), "it is not shunned")
			require.Greater(t, min(posts[1].Load(), posts[2].Load()), int64(2), "the others do not share the load")
		})
	}
}

func TestASlowAnswerFromALiveNodeIsWaitedFor(t *testing.T) {
	t.Parallel()
	probes := make(chan struct{}, 100)
	c, posts := several(t, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.URL.Path == "/healthz" {
			probes <- struct{}{}
		} else {
			<-probes
			<-probes
		}
		pass(w, r, node)
	}, pass)
	_, err := c.Send(t.Context(), "c", counter.Add{By: 1})
	require.NoError(t, err)
	require.Zero(t, posts[1].Load())
}

func TestANodeWithoutAQuorumIsShunned(t *testing.T) {
	c, _ := several(t, refusing("try_again.unavailable"), pass)
	require.ErrorIs(t, c.Ready(t.Context()), runtime.ErrUnavailable)
	for range 4 {
		require.NoError(t, c.Ready(t.Context()))
	}
}

func TestAnOperationThatMayHaveHappenedDoesNotMove(t *testing.T) {
	c, posts := several(t, lost, pass)
	_, err := c.Terminate(t.Context(), "payment", "o")
	require.ErrorIs(t, err, runtime.ErrUnknownOutcome)
	require.Zero(t, posts[1].Load())
}

func TestALostAnswerStaysUnknownWhenTheOtherNodesRefuse(t *testing.T) {
	c, _ := several(t, lost, refusing("try_again.closed"))
	_, err := c.Send(t.Context(), "c", counter.Add{By: 1})
	require.ErrorIs(t, err, runtime.ErrUnknownOutcome)
	require.NotErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, runtime.ErrTryAgain)
}
