package natsapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
	"github.com/baton/baton/runtime/subscription"
)

// call is a request in the HTTP API's terms.
type call struct {
	method, target string
	header         http.Header
	body           []byte
	// paged is set if the answer is a Page or a Batch, and needs no wait.
	paged bool
	// shrink, if set, makes a successful answer smaller, if it can to at most limit bytes.
	shrink func(body []byte, limit int) ([]byte, error)
}

// translate returns the call for a request. Only these routes of the HTTP API can be reached, and none of the operator's.
func translate(operation string, m *nats.Msg) (call, error) {
	// nats.go drops headers that it cannot parse, and an idempotency key may be among them.
	if m.Header == nil && m.Size() > len(m.Subject)+len(m.Reply)+len(m.Data) {
		return call{}, fault.Invalid.Errorf("the request's headers are not in NATS's format")
	}
	c := call{method: http.MethodGet, header: envelopeOf(m.Header)}
	var err error
	switch operation {
	case "send":
		err = decoded(m, c.send)
	case "publish":
		err = decoded(m, c.publish)
	case "batch":
		c.method, c.target, c.body, c.shrink = http.MethodPost, "/v1/batch", m.Data, shrinkResults
	case "await":
		err = decoded(m, c.await)
	case "read":
		err = decoded(m, c.read)
	case "next":
		err = decoded(m, c.next)
	case "subscribe":
		err = decoded(m, func(in Subscribe) error { return onSubscription(&c, in.NewSubscription, in.Subscription) })
	case "ack":
		err = decoded(m, func(in Ack) error { return onSubscription(&c, in.Acknowledgement, in.Subscription, "ack") })
	case "app":
		c.target = "/v1/app"
	default:
		err = &fault.Error{Code: api.CodeNoRoute, Text: fmt.Sprintf("there is no request %.60q: use send, publish, batch, await, read, next, subscribe, ack or app", operation)}
	}
	return c, err
}

func decoded[T any](m *nats.Msg, use func(T) error) error {
	in, err := wire.Decode[T](m.Data, subscription.MaxFilter)
	if err != nil {
		return err
	}
	return use(in)
}

// envelopeOf keeps the headers that describe an input over HTTP, so that none is ignored by a service that counts on it.
func envelopeOf(given nats.Header) http.Header {
	known := []string{api.HeaderIdempotencyKey, api.HeaderCorrelationID, api.HeaderCausationID, api.HeaderMetadata, "If-Match", "Traceparent", "Tracestate"}
	header := http.Header{}
	for name, values := range given {
		if name = http.CanonicalHeaderKey(name); slices.Contains(known, name) {
			header[name] = append(header[name], values...)
		}
	}
	return header
}

func (c *call) send(in Send) error {
	if in.Stream != "" {
		return fault.Invalid.Errorf("a command has no stream, since its type says where it goes: leave that out, or publish an event")
	}
	c.target = target("/v1/commands", []string{in.ID, in.Type}, map[string]string{"wait": in.Wait, "ask": in.Ask})
	return c.input(in.Input)
}

func (c *call) publish(in api.Input) error {
	c.target = target("/v1/streams", []string{in.Stream, in.ID, in.Type}, nil)
	return cmp.Or(need("stream", in.Stream), c.input(in))
}

// input lets the body's members override the headers, as in a batch.
func (c *call) input(in api.Input) error {
	c.method, c.body, c.shrink = http.MethodPost, in.Data, shrinkReceipt
	for name, value := range map[string]string{api.HeaderIdempotencyKey: in.IdempotencyKey, api.HeaderCorrelationID: in.CorrelationID, api.HeaderCausationID: in.CausationID} {
		if value != "" {
			c.header.Set(name, value)
		}
	}
	if in.Expect != nil {
		c.header.Set("If-Match", decimal(*in.Expect))
	}
	if len(in.Metadata) > 0 { // Of two entries with one name, the first counts.
		c.header[api.HeaderMetadata] = slices.Insert(c.header[api.HeaderMetadata], 0, query(in.Metadata).Encode())
	}
	return cmp.Or(need("id", in.ID), need("type", in.Type))
}

func (c *call) await(in Await) error {
	c.target = target("/v1/streams", []string{in.Stream, in.ID, "await"}, map[string]string{"type": in.Type, "after": decimal(in.After), "wait": in.Wait})
	return cmp.Or(need("stream", in.Stream), need("id", in.ID), need("type", in.Type), need("wait", in.Wait))
}

func (c *call) read(in Read) error {
	c.target = target("/v1/streams", []string{in.Stream, in.ID}, map[string]string{"after": decimal(in.After), "limit": strconv.Itoa(in.Limit)})
	c.paged, c.shrink = true, shrinkPage
	return cmp.Or(need("stream", in.Stream), need("id", in.ID))
}

func (c *call) next(in Next) error {
	c.target = target("/v1/events", nil, map[string]string{"subscription": in.Subscription, "after": string(in.After), "limit": strconv.Itoa(in.Limit), "wait": in.Wait}) +
		"&" + url.Values{"type": in.Types, "stream": in.Streams}.Encode()
	c.paged, c.shrink = in.Wait == "", shrinkBatch
	return nil
}

// onSubscription posts a body to a route of the subscription whose name starts the path.
func onSubscription[T any](c *call, body T, path ...string) (err error) {
	c.method, c.target = http.MethodPost, target("/v1/subscriptions", path, nil)
	c.body, err = wire.Marshal(body)
	return cmp.Or(need("subscription", path[0]), err)
}

// target returns a path and a query, in which each argument stays one segment. It leaves out empty parameters.
func target(route string, args []string, params map[string]string) string {
	for _, arg := range args {
		route += "/" + url.PathEscape(arg)
	}
	values := query(params)
	for name, value := range params {
		if value == "" {
			values.Del(name)
		}
	}
	return route + "?" + values.Encode()
}

func query(entries map[string]string) url.Values {
	values := url.Values{}
	for name, value := range entries {
		values.Set(name, value)
	}
	return values
}

func need(member, value string) error {
	if value == "" {
		return fault.Invalid.Errorf("the request needs the member %q", member)
	}
	return nil
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }
