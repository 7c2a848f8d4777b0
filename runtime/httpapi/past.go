package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"strings"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

func (h *Handler) pastRoutes() []*route {
	return []*route{
		list[api.FoundStreams]("/v1/streams", "Search history for the streams that have certain events", h.findStreams,
			param{"query", "type", "string", "Only events of this type."},
			param{"query", "name", "string", "Only streams with this name."},
			param{"query", "since", "string", "Only events from this RFC 3339 time on."},
			param{"query", "until", "string", "Only events before this RFC 3339 time."},
			param{"query", "where", "array", "Only events with this value in a field, as address.country=NL."},
			cutParam()),
		post("/v1/streams/{name}/{id}/actions/truncate", "Remove a stream's events before a sequence, for good", 0, h.truncate).
			with(func(r *route) { r.unhurried = true }),
	}
}

func pointParams() []param {
	return []param{
		{"query", "seq", "integer", "The state after the event with this sequence."},
		{"query", "time", "string", "The state at this RFC 3339 time."},
	}
}

// entityState returns the state at the point that the query names, or the latest.
func (h *Handler) entityState(q *request) (json.RawMessage, journal.Seq, error) {
	seq, seqErr := q.position("seq")
	at, timeErr := q.time("time")
	switch err := cmp.Or(seqErr, timeErr); {
	case err != nil:
		return nil, 0, err
	case !q.query.Has("seq") && !q.query.Has("time"):
		return h.node.EntityState(q.ctx, q.stream())
	case seq > 0 && !q.query.Has("time"):
		return h.node.EntityStateAt(q.ctx, q.stream(), actors.AtSeq(journal.Seq(seq)))
	case q.query.Get("time") != "" && !q.query.Has("seq"):
		return h.node.EntityStateAt(q.ctx, q.stream(), actors.AtTime(at))
	}
	return nil, 0, fault.Invalid.Errorf("a past state needs either a seq from 1 up or a time")
}

func (q *request) historySearch() (runtime.EventSearch, error) {
	s := runtime.EventSearch{Type: q.query.Get("type"), Name: q.query.Get("name"), Where: map[string]string{}}
	for _, condition := range q.query["where"] {
		path, value, ok := strings.Cut(condition, "=")
		if _, twice := s.Where[path]; !ok || path == "" || twice {
			return s, fault.Invalid.Errorf("where is %.60q, and must be FIELD=VALUE, once for a field", condition)
		}
		s.Where[path] = value
	}
	var sinceErr, untilErr error
	s.Since, sinceErr = q.time("since")
	s.Until, untilErr = q.time("until")
	return s, cmp.Or(sinceErr, untilErr)
}

func (h *Handler) findStreams(q *request) error {
	search, err := q.historySearch()
	if err != nil {
		return err
	}
	return listing[runtime.Match, api.FoundStream]{
		member: "streams",
		items:  func(ctx context.Context) iter.Seq2[runtime.Match, error] { return h.node.FindStreams(ctx, search) },
		show: func(m runtime.Match) api.FoundStream {
			return api.FoundStream{Stream: api.Stream(m.Stream), Events: m.Events, First: uint64(m.First), Last: uint64(m.Last)}
		},
	}.write(q)
}

func (h *Handler) truncate(q *request, in api.Truncation) (api.Result, error) {
	if in.Before == 0 {
		return api.Result{}, fault.Invalid.Errorf(`a truncation needs "before", the sequence of the first event to keep`)
	}
	return q.done(h.node.Truncate(q.ctx, q.stream(), journal.Seq(in.Before)))
}
