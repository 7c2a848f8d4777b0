package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

func (h *Handler) sendToEntity(q *request) (api.Receipt, error) {
	return h.sendToKind(q, h.names.entity)
}

func (h *Handler) sendToInstance(q *request) (api.Receipt, error) {
	return h.sendToKind(q, h.names.process)
}

func (h *Handler) sendToKind(q *request, find func(string) (string, error)) (api.Receipt, error) {
	kind, err := find(q.arg(0))
	if err != nil {
		return api.Receipt{}, err
	}
	t, owner, err := h.commandType(q.arg(2))
	if err != nil {
		return api.Receipt{}, err
	} else if owner != kind {
		return api.Receipt{}, fault.UnknownType.Errorf("%s is a command to %s, not to %s", t.Name, owner, q.arg(0))
	}
	return h.send(q, journal.Stream{Name: owner, ID: q.arg(1)}, t)
}

func (h *Handler) sendByType(q *request) (api.Receipt, error) {
	t, owner, err := h.commandType(q.arg(1))
	if err != nil {
		return api.Receipt{}, err
	}
	return h.send(q, journal.Stream{Name: owner, ID: q.arg(0)}, t)
}

// send makes one trip to the node, whose answer brings the events or the status with it.
func (h *Handler) send(q *request, to journal.Stream, t *messages.Type) (api.Receipt, error) {
	command, options, err := h.input(q, t, to.ID)
	if err != nil {
		return api.Receipt{}, err
	}
	var got struct {
		records []journal.Record
		status  runtime.Status
		answer  messages.Encoded
	}
	entity := h.names.entities[to.Name] != ""
	if entity {
		options = append(options, runtime.WithRecords(&got.records))
	} else {
		options = append(options, runtime.WithStatus(&got.status))
	}
	if ask := q.query.Get("ask"); ask != "" || q.wait > 0 {
		until := runtime.UntilEnded()
		if ask != "" {
			until, err = runtime.UntilEvent(ask, &got.answer), messages.CheckName(ask)
		}
		if err != nil {
			return api.Receipt{}, err
		}
		waiting, stop := q.waiting()
		defer stop()
		options = append(options, until, runtime.WaitWithin(waiting))
	}
	receipt, err := h.node.Send(q.ctx, to.ID, command, options...)
	if err != nil && receipt.Stream.Name == "" {
		return api.Receipt{}, err
	}
	out := q.receiptOf(receipt)
	if out.Status = string(got.status); entity {
		out.Events = each(got.records, eventOf)
	}
	if got.answer.Type != "" {
		out.Answer = new(wire.Message(got.answer))
	}
	if wire.RanOut(err) || errors.Is(err, runtime.ErrTryAgain) || errors.Is(err, runtime.ErrUnknownOutcome) {
		q.status, out.Waiting = http.StatusAccepted, true
	} else {
		out.Failure = wire.Failure(err)
	}
	return out, nil
}

// input returns the message in a request's body, and the options in its headers.
func (h *Handler) input(q *request, t *messages.Type, to string) (any, []runtime.Option, error) {
	e, err := envelopeOf(q.r.Header)
	if err != nil {
		return nil, nil, err
	}
	message, err := h.parse(t, q.body, to)
	return message, e.options(), err
}

func (q *request) receiptOf(r journal.Receipt) api.Receipt {
	q.tag(r.Seq)
	return api.Receipt{Stream: api.Stream(r.Stream), Seq: uint64(r.Seq), Time: r.Time}
}

// tag tells the client what to send as If-Match.
func (q *request) tag(seq journal.Seq) {
	q.w.Header()["Etag"] = []string{`"` + strconv.FormatUint(uint64(seq), 10) + `"`}
}

func (h *Handler) publish(q *request) (api.Receipt, error) {
	t, err := h.eventType(q.arg(2))
	if err != nil {
		return api.Receipt{}, err
	}
	event, options, err := h.input(q, t, q.stream().ID)
	if err != nil {
		return api.Receipt{}, err
	}
	receipt, err := h.node.Publish(q.ctx, q.stream(), event, options...)
	if err != nil {
		return api.Receipt{}, err
	}
	return q.receiptOf(receipt), nil
}

// batchEnvelope returns what the headers give to every input of a batch.
func batchEnvelope(header http.Header) (envelope, error) {
	e, err := envelopeOf(header)
	if e.expect != nil {
		err = fault.Invalid.Errorf("If-Match does not fit a batch")
	}
	return e, err
}

func (h *Handler) submit(q *request, batch api.Batch) (api.Results, error) {
	shared, err := batchEnvelope(q.r.Header)
	if err != nil {
		return api.Results{}, err
	}
	results := make([]api.Result, len(batch.Inputs))
	var inputs []runtime.Input
	var places []int
	for i, in := range batch.Inputs {
		input, err := h.batchInput(in, shared, i)
		if results[i] = (api.Result{ID: in.ID, Error: wire.Problem(err)}); err == nil {
			inputs, places = append(inputs, input), append(places, i)
		} else if batch.StopAtInvalid {
			results = results[:i+1]
			break
		}
	}
	done, _ := h.node.Submit(q.ctx, inputs...) // Each result has its own error.
	for i, r := range done {
		results[places[i]].Seq, results[places[i]].Error = uint64(r.Seq), wire.Problem(r.Err)
	}
	return resultsOf(results), nil
}

func (h *Handler) batchInput(in api.Input, e envelope, place int) (runtime.Input, error) {
	if e.key != "" {
		e.key += "/" + strconv.Itoa(place)
	}
	e.key, e.expect = cmp.Or(in.IdempotencyKey, e.key), in.Expect
	e.correlation, e.causation = cmp.Or(in.CorrelationID, e.correlation), cmp.Or(in.CausationID, e.causation)
	e.attach(in.Metadata)
	if in.Stream == "" {
		t, _, err := h.commandType(in.Type)
		if err != nil {
			return runtime.Input{}, err
		}
		command, err := h.parse(t, in.Data, in.ID)
		return runtime.Command(in.ID, command, e.options()...), err
	}
	t, err := h.eventType(in.Type)
	if err != nil {
		return runtime.Input{}, err
	}
	event, err := h.parse(t, in.Data, in.ID)
	return runtime.Event(journal.Stream{Name: in.Stream, ID: in.ID}, event, e.options()...), err
}

func resultsOf(results []api.Result) api.Results {
	out := api.Results{Results: results}
	for _, r := range results {
		if r.Error != nil {
			out.Failed++
		}
	}
	return out
}
