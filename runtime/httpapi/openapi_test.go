package httpapi_test

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/httpapi"
)

func (f *fixture) description(headers ...string) *openapi3.T {
	return must(openapi3.NewLoader().LoadFromData([]byte(f.get("/openapi.json", headers...).ok().body)))
}

func manual() string { return string(must(os.ReadFile("../../docs/http.md"))) }

func TestTheDescriptionIsValidAndListsTheApp(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: secured()})
	d := f.description(full)
	require.NoError(t, d.Validate(t.Context()))
	for path, field := range map[string]string{
		"/v1/entities/counter/{id}/counter.Add": "by", "/v1/entities/order/{id}/shop.PlaceOrder": "householdId",
		"/v1/instances/checkout/{id}/checkout.Place": "payload", "/v1/streams/{name}/{id}/payment.Placed": "within_ms",
	} {
		require.Contains(t, d.Paths.Value(path).Post.RequestBody.Value.Content["application/json"].Schema.Value.Properties, field)
	}
	app := must(f.client.App(t.Context()))
	require.Contains(t, app.Messages, api.MessageType{Name: "counter.Add", Owner: "counter"})
	require.Contains(t, app.Definitions, "process job 2")

	var text string // A feature's page holds its routes.
	for _, page := range must(filepath.Glob("../../docs/*.md")) {
		text += string(must(os.ReadFile(page)))
	}
	for path, item := range d.Paths.Map() {
		for method := range item.Operations() {
			if ofOneMessage := strings.Contains(path, ".") && path != "/openapi.json"; !ofOneMessage {
				require.True(t, strings.Contains(text, "`"+method+" "+path+"`"), "the manual lacks %s %s", method, path)
			}
		}
	}
}

func TestTheManualsExamplesRunAndFitTheDescription(t *testing.T) {
	patterns := make(chan string, 100)
	f := start(t, httpapi.ServerOptions{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r)
			patterns <- r.Pattern
		})
	}})
	d := f.description()
	<-patterns
	var last answer
	for _, curl := range regexp.MustCompile(`curl "\$URL(.*?)"(?: -H '(.*?)')?(?:[\s\\]+-d '(.*)')?`).FindAllStringSubmatch(manual(), -1) {
		if path, header, body := curl[1], curl[2], curl[3]; body == "" {
			last = f.get(path).ok()
		} else {
			last = f.post(path, body, cmp.Or(header, "Content-Type: application/x-www-form-urlencoded")).ok()
		}
		method, route, _ := strings.Cut(<-patterns, " ")
		schema := d.Paths.Value(route).GetOperation(method).Responses.Status(200).Value.Content["application/json"].Schema.Value
		require.NoError(t, schema.VisitJSON(as[map[string]any](last)), curl[0])
		f.settle()
	}
	last.ok("TakeoverCompleted", `"type":"baton.Ended"`)
}
