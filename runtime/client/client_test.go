package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

// fault stands between the client and the node for one request.
type fault func(w http.ResponseWriter, r *http.Request, node http.Handler)

func lost(_ http.ResponseWriter, r *http.Request, node http.Handler) {
	node.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func halved(w http.ResponseWriter, r *http.Request, node http.Handler) {
	whole := httptest.NewRecorder()
	node.ServeHTTP(whole, r)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func badGateway(w http.ResponseWriter, r *http.Request, node http.Handler) {
	node.ServeHTTP(httptest.NewRecorder(), r)
	http.Error(w, "upstream closed", http.StatusBadGateway)
}

func busy(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusTooManyRequests)
	_, _ = io.WriteString(w, `{"status":429,"code":"try_again.busy","detail":"busy"}`)
}

func pass(w http.ResponseWriter, r *http.Request, node http.Handler) { node.ServeHTTP(w, r) }

// through returns a client of a real node, whose first requests meet these faults, and the count of its requests.
func through(t *testing.T, attempts int, faults ...fault) (*client.Client, *atomic.Int64) {
	node, err := openShop()
	require.NoError(t, err)
	handler, err := httpapi.New(node, httpapi.Options{MaxWait: time.Nanosecond})
	require.NoError(t, err)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i := int(requests.Add(1)) - 1; i < len(faults) {
			faults[i](w, r, handler)
		} else {
			pass(w, r, handler)
		}
	}))
	t.Cleanup(func() {
		server.Close()
		require.NoError(t, node.Close())
	})
	c, err := client.New(server.URL, client.Options{Attempts: attempts})
	require.NoError(t, err)
	return c, &requests
}

func TestACommandTakesEffectOnceHoweverItsAnswersAreLost(t *testing.T) {
	c, requests := through(t, 0, lost, halved, badGateway)
	receipt, err := c.Send(t.Context(), "c", counter.Add{By: 1})
	require.NoError(t, err)
	require.EqualValues(t, 4, requests.Load())
	entity, err := c.Entity(t.Context(), receipt.Stream)
	require.NoError(t, err)
	require.JSONEq(t, `{"total":1}`, string(entity.State))
}

func TestALaterRefusalLeavesTheOutcomeUnknown(t *testing.T) {
	c, _ := through(t, 2, lost, busy)
	_, err := c.Send(t.Context(), "c", counter.Add{By: 1}, client.IdempotencyKey("the-key"))
	require.ErrorIs(t, err, runtime.ErrUnknownOutcome)
	require.NotErrorIs(t, err, runtime.ErrTryAgain)
	require.ErrorContains(t, err, "the-key")
}

func TestOnlyRefusalsMeanThatNothingWasDone(t *testing.T) {
	c, _ := through(t, 2, busy, busy)
	_, err := c.Send(t.Context(), "c", counter.Add{By: 1})
	require.ErrorIs(t, err, runtime.ErrBusy)
	require.NotErrorIs(t, err, runtime.ErrUnknownOutcome)
}

func TestANodeThatIsDownDidNothing(t *testing.T) {
	refusing := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("refused") }}
	c, err := client.New("http://localhost", client.Options{HTTP: &http.Client{Transport: refusing}, Attempts: 1})
	require.NoError(t, err)
	_, err = c.Send(t.Context(), "c", counter.Add{By: 1})
	require.ErrorIs(t, err, runtime.ErrTryAgain)
}

func TestAnOperationIsRepeatedOnlyIfNothingWasDone(t *testing.T) {
	c, requests := through(t, 0, busy, lost)
	_, err := c.Terminate(t.Context(), "payment", "o")
	require.ErrorIs(t, err, runtime.ErrUnknownOutcome)
	require.EqualValues(t, 2, requests.Load())
}

func TestALongWaitIsManyRequests(t *testing.T) {
	c, _ := through(t, 0)
	receipt, err := c.Send(t.Context(), "c", checkout.Place{Payload: "p"}, client.UntilEnded())
	require.NoError(t, err)
	require.Equal(t, "ended", receipt.Status)

	ctx, cancel := context.WithCancel(t.Context())
	c, _ = through(t, 0, pass, pass, func(http.ResponseWriter, *http.Request, http.Handler) {
		cancel()
		panic(http.ErrAbortHandler)
	})
	_, err = c.Wait(ctx, api.Stream{Name: "payment", ID: "never"})
	require.ErrorIs(t, err, context.Canceled)
}

func TestACutStreamIsAnError(t *testing.T) {
	c, _ := through(t, 0, halved, halved)
	require.ErrorIs(t, c.Backup(t.Context(), io.Discard), runtime.ErrTryAgain)
	_, err := c.Preview(t.Context(), api.Plan{Process: "payment", From: 1, To: 2}, api.Scope{}, nil)
	require.ErrorIs(t, err, runtime.ErrTryAgain)
}

func TestBadInputMakesNoRequest(t *testing.T) {
	for _, url := range []string{"", "localhost:8080", "ftp://host", "http://user:secret@host", "http://host?a=1"} {
		_, err := client.New(url, client.Options{})
		require.ErrorIs(t, err, runtime.ErrInvalid, url)
	}
	c, requests := through(t, 0)
	for _, key := range []string{"", " k", "k\r\nOther: 1"} {
		_, err := c.Send(t.Context(), "c", counter.Add{}, client.IdempotencyKey(key))
		require.ErrorIs(t, err, runtime.ErrInvalid)
	}
	_, err := c.Send(t.Context(), "", counter.Add{})
	require.ErrorIs(t, err, runtime.ErrInvalid)
	_, err = c.Send(t.Context(), "c", 7)
	require.ErrorIs(t, err, runtime.ErrUnknownType)
	require.Zero(t, requests.Load())
}
