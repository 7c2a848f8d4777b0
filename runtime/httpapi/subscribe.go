package httpapi

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
	"github.com/baton/baton/runtime/subscription"
)

const (
	mediaEventStream  = "text/event-stream"
	headerLastEventID = "Last-Event-ID"
)

func (h *Handler) subscriptionRoutes() []*route {
	const named = "/v1/subscriptions/{name}"
	following := func(last param) []param {
		return []param{
			{"query", "subscription", "string", "A named subscription, which has its own filter and position."},
			{"query", "type", "array", "Only events of these types."},
			{"query", "stream", "array", "Only events of the entities, processes and publishers with these names."},
			{"query", "after", "string", `A position, or "now". Without it, from the start.`},
			{"query", "limit", "integer", "The most events in a batch: 1,000 by default, and at most."},
			last,
		}
	}
	return []*route{
		get("/v1/events", "Read the next events after a position", h.nextEvents, following(waitParam("there is an event"))...),
		newRoute(http.MethodGet, "/v1/events/live", "Follow events, as server-sent events", h.liveEvents,
			following(param{"header", headerLastEventID, "string", `Takes the place of "after".`})).
			with(func(r *route) { r.media, r.unhurried, r.endless = mediaEventStream, true, true }),
		read("/v1/subscriptions", "List the named subscriptions", h.subscriptions),
		read(named, "Read a named subscription", h.subscription),
		post(named, "Create a named subscription, unless it exists", subscription.MaxFilter, h.createSubscription),
		post(named+"/ack", "Store a named subscription's position", 0, h.acknowledge),
		post(named+"/reset", "Move a named subscription to any position", 0, h.resetSubscription),
		act(named+"/delete", "Forget a named subscription", h.deleteSubscription),
	}
}

func (q *request) following() (subscription.Options, error) {
	limit, err := q.integer("limit")
	return subscription.Options{
		Name: q.query.Get("subscription"), Filter: subscription.Filter{Types: q.query["type"], Streams: q.query["stream"]},
		After: subscription.Position(q.query.Get("after")), Limit: limit,
	}, err
}

// nextEvents answers with the first batch that has events or, once the wait has run out, with the latest position.
func (h *Handler) nextEvents(q *request) (out api.Deliveries, _ error) {
	o, err := q.following()
	if err != nil {
		return out, err
	}
	waiting, stop := q.waiting()
	defer stop()
	ctx, cancel := context.WithCancel(q.ctx)
	defer cancel()
	for b, err := range h.node.Subscribe(ctx, o) {
		if err != nil && (out.Position == "" || !wire.RanOut(err)) {
			return out, err
		} else if err != nil {
			break
		} else if out.Position == "" { // Only now is there something to answer with.
			context.AfterFunc(waiting, cancel)
		}
		out = api.Deliveries{Events: each(b.Events, wire.Delivery), Progress: api.Progress{Position: b.Position, CaughtUp: b.CaughtUp}}
		if len(b.Events) > 0 || q.wait == 0 {
			break
		}
	}
	return out, nil
}

// liveEvents subscribes anew at intervals. That gives an idle connection something to carry, and notices a reset.
func (h *Handler) liveEvents(q *request) error {
	o, err := q.following()
	if err != nil {
		return err
	}
	o.After = cmp.Or(subscription.Position(q.r.Header.Get(headerLastEventID)), o.After)
	q.w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	return q.streamAs(mediaEventStream, func() error {
		s := &eventStream{q: q, out: bufio.NewWriter(q), options: o}
		for {
			err := s.spell()
			switch {
			case !q.begun:
				return err
			case err == nil || q.ctx.Err() != nil:
				return nil //nolint:nilerr // The client has gone, or reconnects after a shutdown.
			case wire.RanOut(err):
				fmt.Fprint(s.out, ":\n\n")
			default:
				return cmp.Or(sendEvent(s, "failure", s.options.After, wire.Problem(err)), s.flush())
			}
			if err := s.flush(); err != nil {
				return err
			}
		}
	})
}

// eventStream writes a subscription as server-sent events.
type eventStream struct {
	q *request
	// out keeps its first error for flush.
	out      *bufio.Writer
	options  subscription.Options
	caughtUp bool
}

// spell follows the subscription for a while. It returns nil only for a HEAD request.
func (s *eventStream) spell() error {
	ctx, cancel := context.WithTimeout(s.q.ctx, s.q.h.options.Timeout/2)
	defer cancel()
	for b, err := range s.q.h.node.Subscribe(ctx, s.options) {
		if err == nil {
			err = s.send(b)
		}
		if err != nil || s.q.r.Method == http.MethodHead {
			return err
		}
	}
	return nil
}

func (s *eventStream) send(b runtime.Batch) error {
	for _, e := range b.Events {
		if err := sendEvent(s, "message", e.After, wire.Delivery(e)); err != nil {
			return err
		}
		s.options.After = e.After
	}
	s.options.After, s.caughtUp = b.Position, s.caughtUp || b.CaughtUp
	return cmp.Or(sendEvent(s, "position", b.Position, api.Progress{Position: b.Position, CaughtUp: s.caughtUp}), s.flush())
}

// sendEvent relies on compact JSON having no line break.
func sendEvent[T any](s *eventStream, name string, id subscription.Position, data T) error {
	text, err := s.q.marshal(data)
	if err == nil {
		fmt.Fprintf(s.out, "event: %s\nid: %s\ndata: %s\n\n", name, id, text)
	}
	return err
}

func (s *eventStream) flush() error {
	if err := s.out.Flush(); err != nil {
		return err
	}
	s.q.limitWrite(time.Now().Add(s.q.h.options.Timeout))
	defer s.q.limitWrite(time.Time{})
	return http.NewResponseController(s.q.w).Flush()
}

func subscriptionOf(s runtime.Subscription) api.Subscription { return api.Subscription(s) }

func (h *Handler) subscriptions(q *request) (api.Subscriptions, error) {
	all, err := h.node.Subscriptions(q.ctx)
	return api.Subscriptions{Subscriptions: each(all, subscriptionOf)}, err
}

func (h *Handler) subscription(q *request) (api.Subscription, error) {
	s, err := h.node.Subscription(q.ctx, q.arg(0))
	return subscriptionOf(s), err
}

func (h *Handler) createSubscription(q *request, in api.NewSubscription) (api.Result, error) {
	if in.After == api.ResetToStart {
		in.After = subscription.Start
	}
	return api.Result{ID: q.arg(0)}, h.node.CreateSubscription(q.ctx, q.arg(0), in.Filter, in.After)
}

func (h *Handler) acknowledge(q *request, in api.Acknowledgement) (api.Result, error) {
	return api.Result{ID: q.arg(0)}, h.node.Acknowledge(q.ctx, q.arg(0), in.Position)
}

func (h *Handler) resetSubscription(q *request, in api.Reset) (api.Result, error) {
	switch in.To {
	case "":
		return api.Result{}, fault.Invalid.Errorf(`a reset needs "to": a position, "start" or "now"`)
	case api.ResetToStart:
		in.To = subscription.Start
	}
	return api.Result{ID: q.arg(0)}, h.node.ResetSubscription(q.ctx, q.arg(0), in.To)
}

func (h *Handler) deleteSubscription(q *request) (api.Result, error) {
	return api.Result{ID: q.arg(0)}, h.node.DeleteSubscription(q.ctx, q.arg(0))
}
