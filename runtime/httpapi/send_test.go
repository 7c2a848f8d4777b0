package httpapi_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

const add = "/v1/entities/counter/c/counter.Add"

func TestEntityCommand(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	f.get("/v1/entities/counter/c").problem(404, api.CodeNotFound)
	first := f.post(add, "\ufeff{\"by\":9007199254740993}\r\n", "Idempotency-Key: k").
		ok(`"seq":1`, `"events":[{"seq":1,"type":"counter.Added","data":{"by":9007199254740993}}]`)
	require.Equal(t, first.body, f.post(add, `{"by":9007199254740993}`, "Idempotency-Key: k").body)
	f.post(add, `{"by":2}`, "Idempotency-Key: k").problem(409, api.CodeKeyReused)
	f.post(add, `{"by":2}`, `If-Match: "0"`).problem(412, api.CodeWrongSeq)
	f.post(add, `{"by":2}`, "If-Match: "+first.header.Get("ETag")).ok(`"seq":2`)
	require.JSONEq(t, `{"seq":2,"state":{"total":9007199254740995}}`, f.get("/v1/entities/counter/c").ok("9007199254740995").body)

	f.post("/v1/entities/household/h/household.Release", `{"order":"o"}`).ok(`"events":[]`)
	f.post("/v1/entities/household/h/household.Reserve", `{"order":"o","bags":4}`).problem(422, "household.over_limit", `"rejected":true`)
	_, err := f.client.Send(t.Context(), "h", household.Reserve{Bags: 4})
	require.ErrorIs(t, err, household.ErrOverLimit)
	require.ErrorIs(t, err, messages.ErrRejected)
	_, err = f.client.Send(t.Context(), "c", counter.Add{By: 1}, client.Expect(1))
	require.ErrorIs(t, err, runtime.ErrWrongSeq)
	require.ErrorIs(t, err, runtime.ErrConflict)
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	for body, cause := range map[string]string{
		`{"by":1,"extra":2}`: "extra", `{"by":1,"by":2}`: "duplicate", `{"by":1,"BY":2}`: "duplicate", `{"by":1.5}`: "by", `{"by":"1"}`: "by",
		`{"by":9223372036854775808}`: "range", `{"by":1}{}`: "after top-level", `{"by":`: "EOF", ``: "missing", `null`: "missing", `[]`: "array",
		"\xff\xfe{\x00}\x00": "UTF-16", "{\"\xff\":1}": "UTF-8", strings.Repeat("[", 100_000): "array",
	} {
		f.post(add, body).problem(400, api.CodeInvalid, cause)
	}
	for _, header := range []string{"If-Match: *", "Idempotency-Key: ", "Baton-Metadata: %zz"} {
		f.post(add, `{"by":1}`, header).problem(400, api.CodeInvalid, strings.Split(header, ":")[0])
	}
	for _, query := range []string{"wait=soon", "wait=-1s", "wiat=1s", "wait=1s&wait=2s", "wait=1s", "ask=%20"} {
		f.post(add+"?"+query, `{"by":1}`).problem(400, api.CodeInvalid)
	}
	for _, path := range []string{
		"/v1/instances?limit=1001", "/v1/instances?after=!", "/v1/instances?status=odd", "/v1/instances?started_after=today", "/v1/feed/99", "/v1/feed/x",
		"/v1/streams/a/b?order=up", "/v1/streams/a/b?after=-1", "/v1/streams/a/b/await", "/v1/entities/counter/%FF", "/v1/problems?limit=x",
	} {
		f.get(path).problem(400, api.CodeInvalid)
	}
	f.post(add, `{"by":1}`, "Content-Encoding: gzip").problem(415, api.CodeMediaType)
	f.post("/v1/entities/household/c/counter.Add", `{"by":1}`).problem(400, api.CodeUnknownType, "not to household")
	f.post("/v1/entities/counter/c/counter.Added", `{"by":1}`).problem(400, api.CodeUnknownType)
	f.post("/v1/entities/counter/c/counter.Nothing", `{}`).problem(400, api.CodeUnknownType)
	f.post("/v1/instances/counter/c/counter.Add", `{"by":1}`).problem(404, api.CodeNotFound)
	f.post("/v1/streams/counter/c/counter.Added", `{"by":1}`).problem(400, api.CodeInvalid, "is an entity")
	f.post("/v1/streams/till/c/counter.Add", `{"by":1}`).problem(400, api.CodeInvalid, "is a command")
	f.post("/v1/entities/counter/"+strings.Repeat("x", 513)+"/counter.Add", `{"by":1}`).problem(413, api.CodeTooLarge)
	f.post("/v1/entities/counter//counter.Add", `{"by":1}`).problem(404, api.CodeNoRoute)
	f.get("/metrics").problem(404, api.CodeNoRoute)
	require.Equal(t, "POST", f.do(http.MethodDelete, add, "").problem(405, api.CodeMethod).header.Get("Allow"))
	f.get("/v1/entities/counter/c").problem(404, api.CodeNotFound)
}

func TestAnyIDHasItsOwnStream(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	for i, id := range []string{"a", "a/b", "a%2Fb", "/", "//", ".", "..", "../a", "100%", "a b+c", "?#&", "{id}", "events", "注文/١٢٣/😀", "a\x00\n"} {
		receipt := must(f.client.Send(t.Context(), id, counter.Add{By: int64(i + 1)}))
		require.Equal(t, api.Stream{Name: "counter", ID: id}, receipt.Stream)
		require.JSONEq(t, fmt.Sprintf(`{"total":%d}`, i+1), string(must(f.client.Entity(t.Context(), receipt.Stream)).State), id)
	}
}

func TestProtobufTakesItsJSONForm(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	const place = "/v1/entities/order/o/shop.PlaceOrder"
	f.post(place, `{"colour":"red"}`).problem(400, api.CodeInvalid, "colour")
	f.post(place, `{"householdId":"h","bags":1,"cents":"9007199254740993"}`).ok(`"type":"shop.OrderPlaced"`, `"cents":"9007199254740993"`)
	placed := must(client.Ask[*shoppb.OrderPlaced](t.Context(), f.client, "p", &shoppb.PlaceOrder{HouseholdId: "h", Bags: 1, Cents: 1<<62 + 1}))
	require.EqualValues(t, 1<<62+1, placed.GetCents())

	confirmed := must(messages.Encode(&shoppb.OrderConfirmed{OrderId: "binary"}))
	f.post("/v1/events", `{"specversion":"1.0","id":"1","source":"s","subject":"o","type":"shop.OrderConfirmed","datacontenttype":"application/protobuf",
		"data_base64":"`+base64.StdEncoding.EncodeToString(confirmed.Data)+`"}`, structured).ok()
	f.get("/v1/streams/s/o").ok(`"orderId":"binary"`)
}

func TestWaitingForAnInstance(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	f.post("/v1/instances/checkout/c/checkout.Place?wait=30s", `{"payload":"p"}`).ok(`"status":"ended"`)
	f.post("/v1/instances/checkout/c/checkout.Place", `{"payload":"p"}`).problem(422, "baton.ended")

	// However short the wait, the command itself is never cut off.
	f.post("/v1/instances/job/a/job.Begin?wait=1ns", "").is(202, `"status":"running"`, `"waiting":true`)
	f.get("/v1/instances/job/a?wait=1ms").ok(`"status":"running"`, `"timers":[{"name":"overdue"`)
	f.get("/v1/streams/job/a/await?type=job.Finished&wait=1ms").ok("{}")
	f.get("/v1/instances/job/never?wait=1ms").problem(404, api.CodeNotFound)
	f.get("/v1/instances/nothing/a?wait=1m").problem(404, api.CodeNotFound)

	ended, event := f.later("GET", "/v1/instances/job/a?wait=1m", ""), f.later("GET", "/v1/streams/job/a/await?type=job.Finished&wait=1m", "")
	require.Equal(t, finished{"a"}, must(client.Ask[finished](t.Context(), f.client, "a", finish{})))
	(<-ended).ok(`"status":"ended"`)
	(<-event).ok(`"data":{"Job":"a"}`)
	require.Equal(t, finished{"a"}, must(client.Await[finished](t.Context(), f.client, api.Stream{Name: "job", ID: "a"}, 0)))

	_, err := client.Ask[finished](t.Context(), f.client, "c", counter.Add{By: 1})
	require.ErrorIs(t, err, process.ErrNoAnswer)
}

func TestAFailedInstanceStillGivesItsReceipt(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	s := must(f.client.Send(t.Context(), "a", begin{})).Stream
	receipt, err := f.client.Send(t.Context(), "a", finish{Fail: true}, client.UntilEnded())
	require.ErrorIs(t, err, errSpoilt)
	require.Equal(t, "ended", receipt.Status)
	require.ErrorIs(t, must(f.client.Wait(t.Context(), s)).Failure.Err(), errSpoilt)
	_, err = client.Await[finished](t.Context(), f.client, s, 0)
	require.ErrorIs(t, err, errSpoilt)
}

func TestTheEnvelopeIsStored(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	const parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	f.post(add, `{"by":1}`, "traceparent: "+parent, "tracestate: a=1", "Correlation-Id: a/b", "Causation-Id: why").ok()
	f.post(add, `{"by":1}`, "traceparent: nonsense", "tracestate: a=1").ok()
	must(f.client.Send(t.Context(), "c", counter.Add{By: 1}, client.CorrelationID("a/b"), client.CausationID("x"), client.Metadata(map[string]string{"who": "é&=\n"})))

	records := collect(f.client.Forward(t.Context(), api.Stream{Name: "counter", ID: "c"}, 0))
	require.Equal(t, map[string]string{"traceparent": parent, "tracestate": "a=1"}, records[0].Metadata)
	require.Equal(t, "why", records[0].CausationID)
	require.Empty(t, records[1].Metadata)
	require.Equal(t, map[string]string{"who": "é&=\n"}, records[2].Metadata)
	require.Equal(t, []api.Record{records[0], records[2]}, collect(f.client.Correlated(t.Context(), "a/b")))
}

func TestBatch(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	inputs := []api.Input{
		{ID: "c", Type: "counter.Add", Data: []byte(`{"by":1}`)},
		{ID: "c", Type: "counter.Add", Data: []byte(`{"bye":1}`)},
		{ID: "c", Type: "counter.Add", Data: []byte(`{"by":1}`), Expect: new(uint64(1))},
		{ID: "h", Type: "household.Reserve", Data: []byte(`{"bags":9}`)},
		{Stream: "till", ID: "o", Type: "payment.Paid", Data: []byte(`{"order":"o"}`), IdempotencyKey: "own"},
	}
	got := must(f.client.Submit(t.Context(), inputs, client.IdempotencyKey("file")))
	require.Equal(t, 2, got.Failed)
	require.Equal(t, []uint64{1, 2, 1}, []uint64{got.Results[0].Seq, got.Results[2].Seq, got.Results[4].Seq})
	require.ErrorIs(t, got.Results[1].Error, runtime.ErrInvalid)
	require.ErrorIs(t, got.Err(), household.ErrOverLimit)
	require.Equal(t, got, must(f.client.Submit(t.Context(), inputs, client.IdempotencyKey("file"))))
	f.post("/v1/streams/till/o/payment.Paid", `{"order":"o"}`, "Idempotency-Key: own").ok(`"seq":1`)

	require.Len(t, must(f.client.Submit(t.Context(), []api.Input{inputs[0], inputs[1], inputs[0]}, client.StopAtInvalid())).Results, 2)
	f.get("/v1/entities/counter/c").ok(`"total":3`)

	f.post("/v1/batch", `{"inputs":[`+strings.Repeat("{},", api.MaxBatch)+`{}]}`).problem(413, api.CodeTooLarge)
	f.post("/v1/batch", `{"inputs":[`+strings.Repeat("{},", api.MaxBatch-1)+`{}]}`).ok(`"failed":1000`)
	f.post("/v1/batch", `{"input":[]}`).problem(400, api.CodeInvalid, "input")
}

const (
	structured = "Content-Type: application/cloudevents+json; charset=utf-8"
	batched    = "Content-Type: application/cloudevents-batch+json"
)

func item(id string, n int) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"/shop/till","subject":"ö 1","type":"payment.ItemAdded","other":1,"data":{"order":"o","item":%d}}`, id, n)
}

func TestCloudEvents(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	binary := func(id, kind, data string) answer {
		return f.post("/v1/events", data, "ce-specversion: 1.0", "ce-id: "+id, "ce-source: /shop/till", "ce-subject: %C3%B6%201", "ce-type: "+kind)
	}
	f.post("/v1/events", item("1", 1), structured).ok(`"seq":1`)
	f.get("/v1/instances/payment/o").problem(404, api.CodeNotFound)
	binary("1", "payment.ItemAdded", `{"order":"o","item":1}`).ok(`"seq":1`)
	f.settle()
	require.Len(t, must(f.client.Inspect(t.Context(), api.Stream{Name: "payment", ID: "o"})).Held, 1)
	binary("placed", "payment.Placed", `{"order":"o","within_ms":60000}`).ok(`"seq":2`)
	f.post("/v1/events", "\ufeff["+item("1", 1)+","+item("2", 2)+","+item("2", 2)+","+item("3", 3)+"]", batched).ok(`"failed":0`)

	f.post("/v1/events", item("1", 9), structured).problem(409, api.CodeKeyReused)
	f.post("/v1/events", "["+item("3", 3)+","+item("1", 9)+"]", batched).problem(409, api.CodeKeyReused, "2 of 2")
	f.post("/v1/events", "["+item("4", 4)+","+item("", 5)+"]", batched).problem(400, api.CodeInvalid, "2 of 2", "no id")
	f.post("/v1/events", strings.Replace(item("4", 4), "1.0", "0.3", 1), structured).problem(400, api.CodeInvalid, "specversion")
	f.post("/v1/events", item("4", 4)).problem(400, api.CodeInvalid, "ce-specversion")
	f.post("/v1/events", "<e/>", "Content-Type: application/cloudevents+xml").problem(415, api.CodeMediaType)
	binary("100%", "payment.Paid", `{"order":"o"}`).problem(400, api.CodeInvalid, "ce-id")
	binary("4", "payment.Unheard", `{}`).problem(400, api.CodeUnknownType)
	f.settle()
	f.get("/v1/instances/payment/o").ok(`"items":[1,2,3]`)
}
