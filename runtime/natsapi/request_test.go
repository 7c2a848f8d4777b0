package natsapi_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/natsapi"
)

func TestAnyNodeTakesACommandOnceUnderItsKey(t *testing.T) {
	in := add(newID(), math.MaxInt64)
	in.IdempotencyKey, in.Expect = "first", new(uint64(0))
	for _, m := range all() {
		receipt := m.connect(t).send(in)
		require.Equal(t, api.Stream{Name: "counter", ID: in.ID}, receipt.Stream)
		require.Equal(t, []api.Event{{Seq: 1, Message: api.Message{Type: "counter.Added", Data: in.Data}}}, receipt.Events)
	}
	s := three[0].connect(t)
	refused := func(want error) {
		t.Helper()
		_, err := request[natsapi.Receipt](s.Conn, "send", in)
		require.ErrorIs(t, err, want)
	}
	in.Data = []byte(`{"by":1}`)
	refused(runtime.ErrKeyReused)
	in.IdempotencyKey = ""
	refused(runtime.ErrWrongSeq)
	in.Expect = nil
	refused(counter.ErrOverflow)
}

func TestHeadersCountAsOverHTTPAndAreNotPassedOn(t *testing.T) {
	s, id := three[1].connect(t), newID()
	events := s.listen("baton.events.counter."+id+".>", all()...)
	for range 2 {
		reply, err := s.RequestMsg(&nats.Msg{
			Subject: "baton.api.send",
			Data:    []byte(`{"id":"` + id + `","type":"counter.Add","data":{"by":1},"causation_id":"body\r\n","metadata":{"a":"body&"}}`),
			Header: nats.Header{
				"idempotency-key": {"k"}, "Correlation-Id": {"header"}, "Causation-Id": {"header"}, "Baton-Metadata": {"a=header&b=header"},
				"Nats-Expected-Last-Msg-Id": {"x"}, "Origin": {"elsewhere"},
			},
		}, patience)
		require.NoError(t, err)
		require.Empty(t, reply.Header)
	}
	e, m := next[natsapi.Event](s, events)
	require.Empty(t, m.Header)
	require.Equal(t, [2]string{"header", "body\r\n"}, [2]string{e.CorrelationID, e.CausationID})
	require.Equal(t, map[string]string{"a": "body&", "b": "header"}, e.Metadata)
	require.Len(t, must[natsapi.Page](s, "read", natsapi.Read{Stream: "counter", ID: id}).Records, 1)
}

func TestWaitingForAnAnswer(t *testing.T) {
	s, id := three[2].connect(t), newID()
	ask := natsapi.Send{Input: api.Input{ID: id, Type: "job.Begin", IdempotencyKey: "k"}, Ask: "job.Finished", Wait: "1ms"}
	require.True(t, must[natsapi.Receipt](s, "send", ask).Waiting)

	require.EqualValues(t, 1, must[natsapi.Receipt](s, "publish", approve(id)).Seq)
	ask.Wait = "30s"
	want := &api.Message{Type: "job.Finished", Data: []byte(`{"Job":"` + id + `"}`)}
	require.Equal(t, want, must[natsapi.Receipt](s, "send", ask).Answer)
	require.Equal(t, want, must[api.Awaited](s, "await", natsapi.Await{Stream: "job", ID: id, Type: "job.Finished", Wait: "30s"}).Answer)
}

func TestABatchKeepsItsOrderAndAPageContinues(t *testing.T) {
	s, id := three[0].connect(t), newID()
	results := must[api.Results](s, "batch", api.Batch{Inputs: []api.Input{add(id, 1), {ID: id, Type: "no.Such"}, add(id, 2), add(id, 3)}})
	require.Equal(t, 1, results.Failed)
	require.ErrorIs(t, results.Err(), runtime.ErrUnknownType)

	page := must[natsapi.Page](s, "read", natsapi.Read{Stream: "counter", ID: id, After: 1, Limit: 1})
	require.Len(t, page.Records, 1)
	require.JSONEq(t, `{"by":2}`, string(page.Records[0].Data))
	require.Equal(t, "2", page.Next)
}

func TestARequestWithNoReplySubjectIsCarriedOut(t *testing.T) {
	s, id := three[0].connect(t), newID()
	body, err := json.Marshal(approve(id))
	require.NoError(t, err)
	require.NoError(t, s.Publish("baton.api.publish", body))
	require.NotNil(t, must[api.Awaited](s, "await", natsapi.Await{Stream: "desk", ID: id, Type: "job.Approved", Wait: "30s"}).Answer)
}

func TestBadRequestsGetTheirCodeAndCause(t *testing.T) {
	s := three[1].connect(t)
	for _, c := range []struct{ operation, body, code, cause string }{
		{"backup", ``, api.CodeNoRoute, "backup"},
		{"send." + strings.Repeat("x", 4000), ``, api.CodeNoRoute, "send.x"},
		{"send", ``, api.CodeInvalid, "JSON object"},
		{"send", `{"id":"a","type":"counter.Add","data":{"by":1},"key":"k"}`, api.CodeInvalid, "key"},
		{"send", `{"type":"counter.Add","data":{"by":1}}`, api.CodeInvalid, `"id"`},
		{"send", `{"id":"a","type":"counter.Add"}`, api.CodeInvalid, "missing"},
		{"send", `{"id":"a","type":"../../backup"}`, api.CodeUnknownType, "../../backup"},
		{"send", `{"id":"a","type":"job.Begin","wait":"soon"}`, api.CodeInvalid, "soon"},
		{"send", `{"stream":"job","id":"a","type":"job.Begin"}`, api.CodeInvalid, "no stream"},
		{"send", `{"id":"` + strings.Repeat("x", 513) + `","type":"job.Begin"}`, api.CodeTooLarge, "ID"},
		{"publish", `{"id":"a","type":"job.Approved","data":{}}`, api.CodeInvalid, `"stream"`},
		{"publish", `{"stream":"counter","id":"a","type":"counter.Added","data":{"by":1}}`, api.CodeInvalid, "entity"},
		{"await", `{"stream":"job","id":"a","type":"job.Finished"}`, api.CodeInvalid, `"wait"`},
		{"read", `{"stream":"counter","id":"a","limit":1001}`, api.CodeInvalid, "1001"},
		{"next", `{"limit":1001}`, api.CodeInvalid, "1 to 1000"},
	} {
		reply, err := s.Request("baton.api."+c.operation, []byte(c.body), patience)
		require.NoError(t, err)
		var e api.Error
		require.NoError(t, json.Unmarshal(reply.Data, &e))
		require.Equal(t, c.code, e.Code, c.body)
		require.Contains(t, e.Detail, c.cause)
		require.Equal(t, strconv.Itoa(e.Status), reply.Header.Get(natsapi.HeaderErrorCode))
	}
}

func TestUnreadableHeadersAreRefused(t *testing.T) {
	s := three[0].connect(t)
	replies := s.listen(s.NewInbox(), all()...)
	raw, err := net.Dial("tcp", three[0].address)
	require.NoError(t, err)
	const header, body = "Idempotency-Key: k\r\n\r\n", `{"id":"a","type":"counter.Add","data":{"by":1}}`
	_, err = fmt.Fprintf(raw, "CONNECT {\"user\":%q,\"pass\":%q,\"headers\":true}\r\nHPUB baton.api.send %s %d %d\r\n%s\r\n",
		cluster.ServiceUser, token, replies.Subject, len(header), len(header+body), header+body)
	require.NoError(t, err)
	e, _ := next[api.Error](s, replies)
	require.ErrorIs(t, &e, runtime.ErrInvalid)
	require.NoError(t, raw.Close())
}
