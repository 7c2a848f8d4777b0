package httpapi_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/takeover"
)

type (
	begin  struct{}
	finish struct {
		Fail bool `json:"fail"`
	}
	jam      struct{ Job string }
	finished struct{ Job string }
	block    struct{}
	explode  struct{ Secret string }
)

func (begin) MessageName() string    { return "job.Begin" }
func (finish) MessageName() string   { return "job.Finish" }
func (jam) MessageName() string      { return "job.Jam" }
func (finished) MessageName() string { return "job.Finished" }
func (block) MessageName() string    { return "gate.Block" }
func (explode) MessageName() string  { return "gate.Explode" }

var errSpoilt = messages.Reject("job.spoilt", "the job is spoilt")

// job runs until it is told to finish, and parks on a jam.
func job(version int) *process.Version[struct{}] {
	const overdue process.Timer = "overdue"
	return process.Define("job", version,
		process.StartOnCommand(func(_ *struct{}, step *process.Step, _ begin) error {
			overdue.Start(step, 24*time.Hour)
			return nil
		}),
		process.OnCommand(func(_ *struct{}, step *process.Step, c finish) error {
			if c.Fail {
				step.Fail(errSpoilt)
			} else {
				step.Emit(finished{step.ID()})
				step.End()
			}
			return nil
		}),
		process.On(func(e jam) string { return e.Job }, func(_ *struct{}, step *process.Step, _ jam) { step.Park(errors.New("jammed")) }),
		process.OnTimer(overdue, func(_ *struct{}, step *process.Step) { step.End() }),
	)
}

// fixture is a server on a real node, which runs the shop, two versions of job, and the entity gate.
type fixture struct {
	*testing.T
	node   *runtime.Node
	clock  *runtime.ManualClock
	url    string
	web    *http.Client
	client *client.Client
	// A gate.Block sends on entered, and stays in its turn until released is closed.
	entered, released chan struct{}
	// stop shuts the server down, and returns what Serve did.
	stop func() error
}

func start(t *testing.T, o httpapi.ServerOptions) *fixture {
	f := &fixture{T: t, clock: runtime.NewManualClock(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)), entered: make(chan struct{}, 100), released: make(chan struct{})}
	var err error
	f.node, err = runtime.Open(t.Context(), f.app(), runtime.Config{Dir: "store", FS: vfs.NewMem(), Calls: shop.Calls(), Clock: f.clock, Partitions: 4})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.node.Close()) })

	o.Addr = "127.0.0.1:0"
	server, err := httpapi.Listen(f.node, o)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	f.url, f.web = server.URL(), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	f.stop = sync.OnceValue(func() error {
		f.web.CloseIdleConnections()
		cancel()
		return <-served
	})
	t.Cleanup(func() { _ = f.stop() })
	f.client, err = client.New(f.url, client.Options{Token: o.Token, HTTP: f.web, Attempts: 1})
	require.NoError(t, err)
	return f
}

func (f *fixture) app() runtime.App {
	gate := actors.Define("gate",
		actors.Decide(func(struct{}, *actors.Decision, block) error {
			f.entered <- struct{}{}
			select {
			case <-f.released:
			case <-f.Context().Done():
			}
			return nil
		}),
		actors.Decide(func(_ struct{}, _ *actors.Decision, c explode) error { return errors.New(c.Secret) }),
	)
	v1, v2 := job(1), job(2)
	plan := takeover.Define(v1, v2, func(h *takeover.Handoff, s struct{}) (struct{}, error) {
		if strings.HasPrefix(h.ID(), "stay") {
			return s, takeover.ErrStay
		}
		return s, nil
	})
	return slices.Concat(shop.App, runtime.App{gate, v1, v2, plan})
}

// answer is a response with its body read.
type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// try makes a request. Headers are written as "Name: value".
func (f *fixture) try(method, path, body string, headers ...string) (answer, error) {
	r, err := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	for _, h := range headers {
		if name, value, _ := strings.Cut(h, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	response, err := f.web.Do(r)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{f.T, response.StatusCode, response.Header, string(text)}, err
}

func (f *fixture) do(method, path, body string, headers ...string) answer {
	f.Helper()
	return must(f.try(method, path, body, headers...))
}

func (f *fixture) get(path string, headers ...string) answer {
	return f.do(http.MethodGet, path, "", headers...)
}

func (f *fixture) post(path, body string, headers ...string) answer {
	return f.do(http.MethodPost, path, body, headers...)
}

// later makes a request in the background. One that fails has the status 0.
func (f *fixture) later(method, path, body string) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		a, err := f.try(method, path, body)
		if err != nil {
			a = answer{t: f.T, body: err.Error()}
		}
		done <- a
	}()
	return done
}

// begin writes the start of a request, whose rest the caller writes, or does not.
func (f *fixture) begin(path string, length int, body string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(f.url, "http://")))
	f.Cleanup(func() { _ = conn.Close() })
	must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", path, length, body))
	return conn
}

func (f *fixture) answerOn(conn net.Conn) answer {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(f, err)
	defer response.Body.Close()
	return answer{f.T, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (f *fixture) settle() { require.NoError(f, f.node.Settle(f.Context())) }

func (f *fixture) until(condition func() bool) {
	f.Helper()
	require.Eventually(f, condition, time.Minute, time.Millisecond)
}

// ok demands a 200 whose body holds each part.
func (a answer) ok(parts ...string) answer {
	a.t.Helper()
	return a.is(http.StatusOK, parts...)
}

func (a answer) is(status int, parts ...string) answer {
	a.t.Helper()
	require.Equal(a.t, status, a.status, a.body)
	for _, part := range parts {
		require.Contains(a.t, a.body, part)
	}
	return a
}

// problem demands an error with this status and code, whose body holds each part.
func (a answer) problem(status int, code string, parts ...string) answer {
	a.t.Helper()
	a.is(status, parts...)
	require.Equal(a.t, "application/problem+json", a.header.Get("Content-Type"))
	require.Equal(a.t, code, as[api.Error](a).Code)
	return a
}

func as[T any](a answer) (out T) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.body), &out), a.body)
	return out
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func collect[T any](items iter.Seq2[T, error]) (all []T) {
	for item, err := range items {
		all = append(all, must(item, err))
	}
	return all
}
