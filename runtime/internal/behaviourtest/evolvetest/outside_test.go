package evolvetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/runtime/subscription"
)

// served is a node behind HTTP, on a store that outlasts it.
type served struct {
	*testing.T
	*client.Client
	node *runtime.Node
	url  string
}

func serve(t *testing.T, store vfs.FS, app runtime.App) served {
	node, err := runtime.Open(t.Context(), app, runtime.Config{Dir: "store", FS: store})
	require.NoError(t, err)
	t.Cleanup(func() { _ = node.Close() })
	handler, err := httpapi.New(node, httpapi.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL, client.Options{})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return served{t, c, node, server.URL}
}

func (s served) do(method, path, body string, status int) string {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s, err)
	r.Header.Set("Content-Type", "application/json")
	answer, err := http.DefaultClient.Do(r)
	require.NoError(s, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(s, err)
	require.Equal(s, status, answer.StatusCode, string(text))
	return string(text)
}

func toKilos(e weighedGrams) weighedKilos {
	if e.Grams%1000 != 0 {
		panic("no whole kilos")
	}
	return weighedKilos{e.ID, e.Grams / 1000}
}

func TestAnOldConsumerIsSentTheOlderFormBesideTheNew(t *testing.T) {
	store, ctx := vfs.NewMem(), t.Context()
	s := serve(t, store, runtime.App{kilos().scale()})
	s.do("POST", "/v1/entities/scale/a/scale.Weigh", `{"Kilos":1}`, 200)
	require.NoError(t, s.node.Close())

	s = serve(t, store, later(grams().scale(), messages.Downcast(toKilos)))
	var receipt api.Receipt
	require.NoError(t, json.Unmarshal([]byte(s.do("POST", "/v1/entities/scale/a/scale.Weigh", `{"Kilos":2}`, 200)), &receipt))
	older, err := client.Decode[weighedKilos](receipt.Events[0].Message)
	require.NoError(t, err)
	require.Equal(t, weighedKilos{"a", 2}, older)
	require.JSONEq(t, `{"next":"","events":[
		{"seq":1,"type":"scale.Weighed3","data":{"ID":"a","Grams":1000},"older":[{"type":"scale.Weighed","data":{"Of":"a","Kilos":1}}]},
		{"seq":2,"type":"scale.Weighed3","data":{"ID":"a","Grams":2000},"older":[{"type":"scale.Weighed","data":{"Of":"a","Kilos":2}}]}
	]}`, s.do("GET", "/v1/entities/scale/a/events", "", 200))
	require.Equal(t, []string{"scale.Weighed", "scale.Weighed3"}, typesIn(t, s.node.Stored().Forward(ctx, grams().scale().Stream("a"), 0)))
	require.JSONEq(t, `{"next":"1","events":[{"seq":1,"type":"scale.Weighed","data":{"Of":"a","Kilos":1}}]}`,
		s.do("GET", "/v1/entities/scale/a/events?stored=true&limit=1", "", 200))

	older, err = client.Ask[weighedKilos](ctx, s.Client, "a", weighKilos{3})
	require.NoError(t, err)
	require.Equal(t, weighedKilos{"a", 3}, older)

	_, err = client.Ask[weighedKilos](ctx, s.Client, "a", weighGrams{1})
	require.ErrorContains(t, err, "a scale.Weighed3 cannot be read as a scale.Weighed")
	for r, err := range s.Forward(ctx, api.Stream{Name: "scale", ID: "a"}, 3) {
		require.NoError(t, err)
		_, err = client.Decode[weighedKilos](r.Message)
		require.ErrorContains(t, err, "no whole kilos")
	}
}

func TestASubscriberToTheOlderFormIsSentIt(t *testing.T) {
	for name, app := range map[string]runtime.App{
		"a form that was once stored": later(grams().scale(), messages.Downcast(toKilos)),
		"a form that never was":       {grams().scale(), messages.Downcast(toKilos)},
	} {
		s := serve(t, vfs.NewMem(), app)
		s.do("POST", "/v1/entities/scale/a/scale.Weigh2", `{"Grams":2000}`, 200)
		var events []api.Delivery
		for batch, err := range s.Subscribe(t.Context(), subscription.Options{Filter: subscription.Filter{Types: []string{"scale.Weighed"}}}) {
			require.NoError(t, err)
			if events = append(events, batch.Events...); batch.CaughtUp {
				break
			}
		}
		require.Len(t, events, 1, name)
		require.Equal(t, "scale.Weighed3", events[0].Type)
		older, err := client.Decode[weighedKilos](events[0].Message)
		require.NoError(t, err)
		require.Equal(t, weighedKilos{"a", 2}, older)
	}
}

type (
	signed struct {
		Name messages.Personal[string] `baton:"required"`
	}
	signedBy struct {
		Signer messages.Personal[string] `baton:"required"`
	}
)

func (signed) MessageName() string   { return "dock.Signed" }
func (signedBy) MessageName() string { return "dock.Signed2" }

func TestAnErasureReachesEveryForm(t *testing.T) {
	s := serve(t, vfs.NewMem(), runtime.App{
		messages.Upcast(func(e signed) signedBy { return signedBy{e.Name} }), messages.Downcast(func(e signedBy) signed { return signed{e.Signer} }),
	})
	s.do("POST", "/v1/streams/dock/d/dock.Signed", `{"Name":"Ada"}`, 200)
	require.Equal(t, 2, strings.Count(s.do("GET", "/v1/streams/dock/d", "", 200), `"Ada"`))
	require.NoError(t, s.node.Erase(t.Context(), "d"))
	require.Equal(t, 2, strings.Count(s.do("GET", "/v1/streams/dock/d?personal=mask", "", 200), `"[erased]"`))
}

func TestARenamedEventIsTakenUnderItsOldName(t *testing.T) {
	s := serve(t, vfs.NewMem(), later(grams().scale()))
	s.do("POST", "/v1/streams/dock/d/scale.Tared", `{}`, 200)
	require.Equal(t, []string{"scale.Zeroed"}, typesIn(t, s.node.Forward(t.Context(), outside(), 0)))
	_, err := client.Await[tared](t.Context(), s.Client, api.Stream(outside()), 0)
	require.NoError(t, err)
}

// weighedAt is weighedKilos with one field removed, one added and one required.
type weighedAt struct {
	Kilos int64  `baton:"required"`
	Dock  string `baton:"default=north"`
}

func (weighedAt) MessageName() string { return "scale.Weighed" }

func TestHTTPShowsDefaultsAndRefusesAMissingField(t *testing.T) {
	store := vfs.NewMem()
	s := serve(t, store, runtime.App{kilos().scale()})
	s.do("POST", "/v1/entities/scale/a/scale.Weigh", `{"Kilos":1}`, 200)
	s.do("POST", "/v1/entities/scale/b/scale.Weigh", `{"Kilos":0}`, 200)
	require.NoError(t, s.node.Close())

	s = serve(t, store, runtime.App{actors.Define("scale", actors.Apply(func(dock *string, e weighedAt) { *dock = e.Dock }))})
	require.JSONEq(t, `{"seq":1,"state":"north"}`, s.do("GET", "/v1/entities/scale/a", "", 200))
	require.Contains(t, s.do("GET", "/v1/entities/scale/a/events", "", 200), `"data":{"Kilos":1,"Dock":"north"}`)
	require.Contains(t, s.do("GET", "/v1/entities/scale/b", "", 500), "lacks its required field Kilos")
	require.Contains(t, s.do("POST", "/v1/streams/dock/d/scale.Weighed", `{"Dock":"south"}`, 400), "scale.Weighed lacks its required field Kilos")
	require.Contains(t, s.do("GET", "/openapi.json", "", 200), `"required":["Kilos"]`)
}
