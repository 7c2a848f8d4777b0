package httpapi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

// withSums serves two versions of a projection, whose rows are counters' totals times the version. The second fails on 13.
func withSums(t *testing.T) (*runtime.Node, *client.Client) {
	type sum struct{ Sum int64 }
	app := runtime.App{counter.Entity}
	for _, version := range []int{1, 2} {
		app = append(app, projection.Define("sums", version, projection.OnAt(projection.ByStream[counter.Added], func(s *sum, e counter.Added, _ projection.At) {
			if s.Sum += e.By * int64(version); version == 2 && e.By == 13 {
				panic("unlucky")
			}
		})))
	}
	node := must(runtime.Open(t.Context(), app, runtime.Config{Dir: "store", FS: vfs.NewMem(), Partitions: 4}))
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	server := httptest.NewServer(must(httpapi.New(node, httpapi.Options{})))
	t.Cleanup(server.Close)
	c := must(client.New(server.URL, client.Options{Attempts: 1}))
	must(c.AwaitProjection(t.Context(), "sums", 1))
	must(c.AwaitProjection(t.Context(), "sums", 2))
	must(c.SwitchProjection(t.Context(), "sums", 1))
	return node, c
}

func TestTheShopsProjectionReadsYourWrites(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	f.get("/v1/projections/bags-by-day/versions/1?wait=1m").ok(`"status":"live"`)
	f.post("/v1/entities/household/h%2F1/household.Reserve", `{"order":"o","bags":2}`).ok()
	f.get("/v1/projections/bags-by-day/2030-01-01?written=household/h/1/2").ok(`"version":1`, `"row":{"bags":2}`)
	f.get("/v1/projections/bags-by-day?prefix=2030-02").ok(`{"rows":[],"next":""}`)
	f.get("/v1/projections").ok(`"name":"bags-by-day","current":1`)
	for _, path := range []string{"bags-by-day/2031-01-01", "bags-by-day/2030-01-01?version=9", "nothing/k", "nothing", "bags-by-day/versions/9"} {
		f.get("/v1/projections/"+path).problem(http.StatusNotFound, api.CodeNotFound)
	}
	for _, path := range []string{"k?version=x", "k?written=7", "versions/0"} {
		f.get("/v1/projections/bags-by-day/"+path).problem(http.StatusBadRequest, api.CodeInvalid)
	}
}

func TestAScanKeepsItsVersionAcrossPagesAndASwitch(t *testing.T) {
	const rows = api.MaxBatch + 50
	ctx := t.Context()
	node, c := withSums(t)
	inputs := []runtime.Input{runtime.Command("other", counter.Add{By: 1})}
	for i := range rows {
		inputs = append(inputs, runtime.Command(fmt.Sprintf("c/%04d", i), counter.Add{By: 1}))
	}
	var written []api.Receipt
	for _, r := range must(node.Submit(ctx, inputs...)) {
		written = append(written, api.Receipt{Stream: api.Stream(r.Stream), Seq: uint64(r.Seq)})
	}
	n := 0
	for row, err := range c.Rows(ctx, "sums", client.RowQuery{Prefix: "c/"}, written[:100]...) {
		require.Equal(t, api.Row{Key: fmt.Sprintf("c/%04d", n), Version: 1, Row: []byte(`{"Sum":1}`)}, must(row, err))
		if n++; n == 1 {
			require.Equal(t, 2, must(c.SwitchProjection(ctx, "sums", 2)).Current)
		}
	}
	require.Equal(t, rows, n)
	require.JSONEq(t, `{"Sum":2}`, string(must(c.Row(ctx, "sums", 0, "other", written[0])).Row))

	_, err := c.RetireProjection(ctx, "sums", 2)
	require.ErrorIs(t, err, runtime.ErrConflict)
	require.Equal(t, "retired", must(c.RetireProjection(ctx, "sums", 1)).Versions[0].Status)
	_, err = c.Row(ctx, "sums", 1, "other")
	require.ErrorIs(t, err, projection.ErrNotFound)
	must(c.RebuildProjection(ctx, "sums", 1, api.Rebuild{}))
	must(c.AwaitProjection(ctx, "sums", 1))
	require.JSONEq(t, `{"Sum":1}`, string(must(c.Row(ctx, "sums", 1, "other")).Row))
}

func TestASkipNamesItsEventSoThatARepeatDropsNoOther(t *testing.T) {
	ctx := t.Context()
	_, c := withSums(t)
	var last api.Receipt
	for _, by := range []int64{13, 13, 5} {
		last = must(c.Send(ctx, "c", counter.Add{By: by}))
	}
	requireStoppedAt := func(event string) {
		t.Helper()
		_, err := c.Row(ctx, "sums", 2, "c", last)
		require.ErrorIs(t, err, projection.ErrStopped)
		p, err := c.AwaitProjection(ctx, "sums", 2)
		require.ErrorIs(t, err, projection.ErrStopped)
		require.Equal(t, event, p.Versions[1].Stoppage.Event)
	}
	requireStoppedAt("counter/c/1")
	_, err := c.ResumeProjection(ctx, "sums", 2, "counter/c/3")
	require.ErrorIs(t, err, runtime.ErrConflict)
	for range 2 {
		must(c.ResumeProjection(ctx, "sums", 2, "counter/c/1"))
		requireStoppedAt("counter/c/2")
	}
	must(c.ResumeProjection(ctx, "sums", 2, "counter/c/2"))
	require.JSONEq(t, `{"Sum":10}`, string(must(c.Row(ctx, "sums", 2, "c", last)).Row))
}

func TestPastStatesSearchesAndTruncation(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	ctx, c, stream, began := t.Context(), f.client, api.Stream{Name: "counter", ID: "a/b"}, f.clock.Now()
	for _, by := range []int64{1, 7, 7, 100} {
		must(c.Send(ctx, stream.ID, counter.Add{By: by}))
		f.clock.Advance(time.Hour)
	}
	f.addTo("other")
	require.Equal(t, api.Entity{Seq: 2, State: []byte(`{"total":8}`)}, must(c.EntityAtSeq(ctx, stream, 2)))
	require.EqualValues(t, 3, must(c.EntityAtTime(ctx, stream, began.Add(150*time.Minute).In(time.FixedZone("", 3600)))).Seq)
	for _, query := range []string{"seq=0", "seq=", "time=", "time=noon", "seq=1&time=2030-01-01T00:00:00Z"} {
		f.get("/v1/entities/counter/other?"+query).problem(http.StatusBadRequest, api.CodeInvalid)
	}

	sevens := client.EventSearch{Type: "counter.Added", Name: "counter", Where: map[string]string{"by": "7"}}
	require.Equal(t, []api.FoundStream{{Stream: stream, Events: 2, First: 2, Last: 3}}, collect(c.FindStreams(ctx, sevens)))
	window := client.EventSearch{Since: began.Add(time.Hour), Until: began.Add(2 * time.Hour)}
	require.Equal(t, []api.FoundStream{{Stream: stream, Events: 1, First: 2, Last: 2}}, collect(c.FindStreams(ctx, window)))
	f.get("/v1/streams?where=by").problem(http.StatusBadRequest, api.CodeInvalid, "FIELD=VALUE")

	require.ErrorIs(t, c.Truncate(ctx, stream, 0), runtime.ErrInvalid)
	require.NoError(t, c.Truncate(ctx, stream, 4))
	require.Len(t, collect(c.Forward(ctx, stream, 0)), 1)
	require.JSONEq(t, `{"total":115}`, string(must(c.Entity(ctx, stream)).State))
	_, err := c.EntityAtSeq(ctx, stream, 2)
	require.ErrorIs(t, err, journal.ErrTruncated)
}
