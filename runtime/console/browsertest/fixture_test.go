package browsertest

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console"
	"github.com/baton/baton/runtime/console/browsertest/browser"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/runtime/httpapi"
)

// chromium is the browser that the tests share. Each has tabs of its own.
var chromium context.Context

func TestMain(m *testing.M) {
	ctx, stop, err := browser.Start(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	chromium = ctx
	code := m.Run()
	stop()
	os.Exit(code)
}

const (
	fullToken = "full-token"
	readToken = "read-token"
	prefix    = "/ops/baton"
)

// site is a node with the sample app, whose console is mounted under a prefix.
type site struct {
	*testing.T
	app    *sample.App
	node   *runtime.Node
	clock  *runtime.ManualClock
	server *httptest.Server
	url    string
}

func start(t *testing.T, o httpapi.Options, more ...messages.Definition) *site {
	s := newSite(t)
	s.node = must(s.openNode(runtime.Config{Dir: "store", FS: vfs.NewMem()}, more...))
	return s.serve(o)
}

func newSite(t *testing.T) *site {
	return &site{T: t, app: sample.New(), clock: runtime.NewManualClock(time.Date(2030, 3, 14, 9, 26, 53, 0, time.UTC))}
}

func (s *site) openNode(c runtime.Config, more ...messages.Definition) (*runtime.Node, error) {
	c.Calls, c.Clock, c.HoldFor = s.app.Calls(), s.clock, 50*time.Minute
	node, err := runtime.Open(s.Context(), append(s.app.Definitions(), more...), c)
	if err == nil {
		s.Cleanup(func() { require.NoError(s, node.Close()) })
	}
	return node, err
}

func (s *site) serve(o httpapi.Options) *site {
	require.NoError(s, s.node.Promote(s.Context(), s.app.V1))

	o.Console = console.Handler()
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, must(httpapi.New(s.node, o))))
	s.server = httptest.NewServer(mux)
	s.Cleanup(s.server.Close)
	s.url = s.server.URL + prefix + "/"
	return s
}

func (s *site) publish(events ...messages.Named) {
	require.NoError(s, sample.Publish(s.Context(), s.node, "d-1", events...))
	s.settle()
}

func (s *site) settle() { require.NoError(s, s.node.Settle(s.Context())) }

// book starts the deliveries p-0, p-1 and so on.
func (s *site) book(n int) {
	for i := range n {
		s.publish(sample.Booked{Parcel: fmt.Sprint("p-", i), Zone: "south", Grams: 500})
	}
}

func (s *site) park(id string) { s.publish(sample.Scanned{Parcel: id, Depot: "YRK-9", Unknown: true}) }

func (s *site) delivery(id string) runtime.Instance {
	return must(s.node.Inspect(s.Context(), journal.Stream{Name: "delivery", ID: id}))
}

func (s *site) count(version int, status runtime.Status) int {
	return must(s.node.Count(s.Context(), runtime.Query{Process: "delivery", Version: version, Status: status}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
