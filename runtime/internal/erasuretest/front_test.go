package erasuretest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/getkin/kin-openapi/openapi3"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/runtime/runtimetest"
)

func (f fixture) post(path, body string, status int) string {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(f.ctx, http.MethodPost, "http://localhost"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	must(httpapi.New(f.Node, httpapi.Options{})).ServeHTTP(w, r)
	f.Equal(status, w.Code, "%s: %s", path, w.Body)
	return w.Body.String()
}

func TestOverHTTPAPersonalFieldIsAPlainValue(t *testing.T) {
	f := open(t, runtime.Open, config("data", vfs.NewMem()))
	const path = "/v1/entities/customer/c%2F1"
	f.Contains(f.post(path+"/customer.Register", `{"email":"ada@example.org"}`, http.StatusOK), `"data":{"email":"ada@example.org"}`)
	f.Contains(f.post(path+"/customer.Register?personal=mask", `{"email":"ada@example.org"}`, http.StatusOK), `"data":{"email":"[personal]"}`)
	f.Contains(f.post("/v1/batch", `{"inputs":[{"id":"c-2","type":"customer.Register","data":{"email":"bob@example.org"}}]}`, http.StatusOK), `"failed":0`)
	f.Equal("c-2", f.email("c-2").Subject())
	f.JSONEq(`{"seq":2,"state":{"email":"ada@example.org"}}`, f.get(path))
	f.Len(collect(f.FindStreams(f.ctx, runtime.EventSearch{Where: map[string]string{"email": "ada@example.org"}})), 1)

	f.post(path+"/customer.Register", `{"email":7}`, http.StatusBadRequest)
	f.post(path+"/customer.Register?personal=hide", `{"email":"a@b"}`, http.StatusBadRequest)
	f.post("/v1/erasures", `{}`, http.StatusBadRequest)
	f.Contains(f.post("/v1/erasures", `{"subject":"c/1"}`, http.StatusOK), `"key"`)
	f.JSONEq(`{"seq":2,"state":{"email":null}}`, f.get(path))
	f.JSONEq(`{"seq":2,"state":{"email":"[erased]"}}`, f.get(path+"?personal=mask"))

	d := must(openapi3.NewLoader().LoadFromData([]byte(f.get("/openapi.json"))))
	f.NoError(d.Validate(f.ctx))
	body := d.Paths.Value("/v1/entities/customer/{id}/customer.Register").Post.RequestBody.Value.Content["application/json"].Schema.Value
	f.True(body.Properties["email"].Value.AnyOf[0].Value.Type.Is("string"))
}

func TestTheClientSendsErasesAndSweeps(t *testing.T) {
	f := open(t, runtime.Open, config("data", vfs.NewMem()))
	server := httptest.NewServer(must(httpapi.New(f.Node, httpapi.Options{})))
	defer server.Close()
	c := must(client.New(server.URL, client.Options{}))
	defer c.Close()
	address, _ := must(client.Ask[customer.Registered](f.ctx, c, "ada", register("ada"))).Email.Get()
	f.Equal(addressOf("ada"), address)
	_, err := c.Send(f.ctx, "bob", register("ada"))
	f.ErrorIs(err, customer.ErrOtherSubject, "the subject travels with the value")

	erased := must(c.Erase(f.ctx, api.NewErasure{Subject: "ada", Who: "support", Why: "request 7"}))
	f.Equal(erased.Key, collect(c.Erasures(f.ctx))[0].Key)
	f.Equal(support(), f.audited("erase")[0].Operator)
	f.Equal(1, must(c.KeyStatus(f.ctx)).Unswept)
	f.Zero(must(c.SweepKeys(f.ctx, api.NewSweep{})).Unswept)
	_, ok := must(client.Await[customer.Registered](f.ctx, c, api.Stream{Name: "customer", ID: "ada"}, 0)).Email.Get()
	f.False(ok)
}

func TestTheTestKitComparesPersonalValuesAndErases(t *testing.T) {
	s := runtimetest.New(t, runtime.App{customer.Entity, shelter})
	s.When("ada", register("ada"))
	s.Then(customer.Registered(register("ada")))
	s.When("a", adopt{"ada"})
	s.Crash()
	s.When("a", peek{})
	s.Then(adopted{messages.NewPersonal("ada", addressOf("ada"))}, peeked{true})
	if err := s.Node().Erase(t.Context(), "ada"); err != nil {
		t.Fatal(err)
	}
	s.When("a", peek{})
	s.Then(peeked{false})
}
