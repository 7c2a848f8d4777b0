package httpapi

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

const (
	mediaCloudEvent  = "application/cloudevents+json"
	mediaCloudEvents = "application/cloudevents-batch+json"
)

// cloudEvent is the attributes that Baton reads. It ignores the others, as the specification allows.
type cloudEvent struct {
	SpecVersion   string             `json:"specversion"`
	ID            string             `json:"id"`
	Source        string             `json:"source"`
	Subject       string             `json:"subject"`
	Type          string             `json:"type"`
	ContentType   string             `json:"datacontenttype,omitzero"`
	Data          stdjson.RawMessage `json:"data,omitzero"`
	Binary        []byte             `json:"data_base64,omitzero"`
	CorrelationID string             `json:"correlationid,omitzero"`
	CausationID   string             `json:"causationid,omitzero"`
	TraceParent   string             `json:"traceparent,omitzero"`
	TraceState    string             `json:"tracestate,omitzero"`
}

func mediaType(contentType string) string {
	media, _, _ := mime.ParseMediaType(contentType)
	return media
}

func (h *Handler) publishCloudEvents(q *request) error {
	var event cloudEvent
	var err error
	switch media := mediaType(q.r.Header.Get("Content-Type")); {
	case media == mediaCloudEvents:
		return h.publishCloudBatch(q)
	case media == mediaCloudEvent:
		err = decodeCloud(q.body, &event)
	case strings.HasPrefix(media, "application/cloudevents"):
		err = refuse(api.CodeMediaType, "CloudEvents are taken in JSON, not as %.100q", media)
	default:
		event, err = q.binaryEvent()
	}
	shared, headerErr := envelopeOf(q.r.Header)
	if err := cmp.Or(err, headerErr); err != nil {
		return err
	}
	input, err := h.cloudInput(event, shared)
	if err != nil {
		return err
	}
	done, _ := h.node.Submit(q.ctx, input)
	if done[0].Err != nil {
		return done[0].Err
	}
	return q.send(q.receiptOf(done[0].Receipt))
}

// publishCloudBatch fails if any event does, since senders of CloudEvents look only at the status.
// The batch can be sent again: events that were taken are deduplicated.
func (h *Handler) publishCloudBatch(q *request) error {
	var events []cloudEvent
	shared, err := batchEnvelope(q.r.Header)
	if err := cmp.Or(err, decodeCloud(q.body, &events)); err != nil {
		return err
	}
	inputs := make([]runtime.Input, len(events))
	for i, event := range events {
		if inputs[i], err = h.cloudInput(event, shared); err != nil {
			return fmt.Errorf("event %d of %d: %w", i+1, len(events), err)
		}
	}
	done, err := h.node.Submit(q.ctx, inputs...)
	if err != nil {
		return err
	}
	return q.send(resultsOf(each(done, func(r runtime.Result) api.Result { return api.Result{ID: r.Stream.ID, Seq: uint64(r.Seq)} })))
}

func decodeCloud[T any](body []byte, into *T) error {
	text, err := wire.Clean(body)
	if err := cmp.Or(err, wire.CheckLists(text, 1, api.MaxBatch)); err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fault.Invalid.Errorf("the body is not valid CloudEvents JSON: %w", err)
	}
	return nil
}

func (q *request) binaryEvent() (e cloudEvent, err error) {
	if q.r.Header.Get("Ce-Specversion") == "" {
		return e, fault.Invalid.Errorf("the request is no CloudEvent: send the header ce-specversion, or the Content-Type %s or %s", mediaCloudEvent, mediaCloudEvents)
	}
	attribute := func(name string) string {
		value, bad := url.PathUnescape(q.r.Header.Get("ce-" + name))
		if bad != nil {
			err = errors.Join(err, fault.Invalid.Errorf("the header ce-%s must be percent-encoded: %w", name, bad))
		}
		return value
	}
	e = cloudEvent{
		SpecVersion: attribute("specversion"), ID: attribute("id"), Source: attribute("source"), Subject: attribute("subject"), Type: attribute("type"),
		CorrelationID: attribute("correlationid"), CausationID: attribute("causationid"),
		TraceParent: attribute("traceparent"), TraceState: attribute("tracestate"),
		ContentType: q.r.Header.Get("Content-Type"), Binary: q.body,
	}
	return e, err
}

func (c cloudEvent) check() error {
	if c.SpecVersion != "1.0" {
		return fault.Invalid.Errorf(`the CloudEvent's specversion is %.20q, and must be "1.0"`, c.SpecVersion)
	}
	for _, attribute := range [][2]string{{"id", c.ID}, {"source", c.Source}, {"subject", c.Subject}, {"type", c.Type}} {
		if attribute[1] == "" {
			return fault.Invalid.Errorf("the CloudEvent has no %s: it needs id, type, and source and subject, which name its stream", attribute[0])
		}
	}
	if c.Data != nil && c.Binary != nil {
		return fault.Invalid.Errorf("the CloudEvent has both data and data_base64")
	}
	return nil
}

func (h *Handler) cloudInput(c cloudEvent, e envelope) (runtime.Input, error) {
	if err := c.check(); err != nil {
		return runtime.Input{}, err
	}
	t, err := h.eventType(c.Type)
	if err != nil {
		return runtime.Input{}, err
	}
	event, err := h.cloudData(t, c)
	e.key, e.correlation, e.causation = c.ID, cmp.Or(c.CorrelationID, e.correlation), cmp.Or(c.CausationID, e.causation)
	e.trace(c.TraceParent, c.TraceState)
	return runtime.Event(journal.Stream{Name: c.Source, ID: c.Subject}, event, e.options()...), err
}

func (h *Handler) cloudData(t *messages.Type, c cloudEvent) (any, error) {
	switch media := mediaType(c.ContentType); {
	case c.Data != nil:
		return h.parse(t, c.Data, c.Subject)
	case media != "application/protobuf" && media != "application/x-protobuf":
		return h.parse(t, c.Binary, c.Subject)
	case int64(len(c.Binary)) > h.options.maxMessage():
		return nil, fault.TooLarge.Errorf("the %s has more than %d bytes", t.Name, h.options.maxMessage())
	}
	event, err := t.Decode(messages.Encoded{Type: t.Name, Codec: messages.Protobuf, Data: c.Binary})
	if err != nil {
		return nil, fault.Invalid.Errorf("not a valid %s: %w", t.Name, err)
	}
	return event, nil
}
