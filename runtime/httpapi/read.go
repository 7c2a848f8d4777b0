package httpapi

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strconv"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

// pageBytes ends a page early if its messages are large.
const pageBytes = 2 << 20

// page returns the first records of a listing. If more follow, next is the place of its last one.
func page(q *request, records iter.Seq2[journal.Record, error], place func(journal.Record) uint64) (first []journal.Record, next string, _ error) {
	limit, err := q.pageSize()
	if err != nil {
		return nil, "", err
	}
	size := 0
	for r, err := range records {
		if err != nil {
			return nil, "", err
		} else if len(first) == limit || size >= pageBytes {
			return first, strconv.FormatUint(place(first[len(first)-1]), 10), nil
		}
		first, size = append(first, r), size+len(r.Data)
	}
	return first, "", nil
}

func (q *request) descending() (bool, error) {
	order := q.query.Get("order")
	if order != "" && order != "asc" && order != "desc" {
		return false, fault.Invalid.Errorf("order is %.60q, and must be asc or desc", order)
	}
	return order == "desc", nil
}

// recordReader is a node, or its records as they are stored.
type recordReader interface {
	journal.Reader
	Feed(ctx context.Context, after journal.Position) iter.Seq2[journal.Record, error]
}

func (h *Handler) reader(q *request) (recordReader, error) {
	stored, err := parseParam(q, "stored", "true or false", strconv.ParseBool)
	if stored {
		return h.node.Stored(), err
	}
	return h.node, err
}

func (h *Handler) streamPage(q *request) ([]journal.Record, string, error) {
	after, err := q.position("after")
	if err != nil {
		return nil, "", err
	}
	from, err := h.reader(q)
	if err != nil {
		return nil, "", err
	}
	read := from.Forward
	if descending, err := q.descending(); err != nil {
		return nil, "", err
	} else if descending {
		read = from.Backward
	}
	return page(q, read(q.ctx, q.stream(), journal.Seq(after)), func(r journal.Record) uint64 { return uint64(r.Seq) })
}

func (h *Handler) streamRecords(q *request) (api.Records, error) {
	records, next, err := h.streamPage(q)
	return api.Records{Records: each(records, wire.Record), Next: next}, err
}

func (h *Handler) history(q *request) (api.Records, error) {
	if _, err := h.names.process(q.arg(0)); err != nil {
		return api.Records{}, err
	}
	out, err := h.streamRecords(q)
	if err == nil && len(out.Records) == 0 {
		_, err = h.node.Inspect(q.ctx, q.stream())
	}
	return out, err
}

func (h *Handler) entity(q *request) (api.Entity, error) {
	state, seq, err := h.entityState(q)
	if err == nil {
		q.tag(seq)
	}
	return api.Entity{Seq: uint64(seq), State: state}, err
}

func (h *Handler) entityEvents(q *request) (api.Events, error) {
	if _, err := h.names.entity(q.arg(0)); err != nil {
		return api.Events{}, err
	}
	records, next, err := h.streamPage(q)
	return api.Events{Events: each(records, eventOf), Next: next}, err
}

func (h *Handler) feed(q *request) (api.Records, error) {
	partition, err := strconv.Atoi(q.arg(0))
	if err != nil {
		return api.Records{}, fault.Invalid.Errorf("the partition is %.60q, and must be a number", q.arg(0))
	}
	after, err := q.position("after")
	if err != nil {
		return api.Records{}, err
	}
	from, err := h.reader(q)
	if err != nil {
		return api.Records{}, err
	}
	feed := from.Feed(q.ctx, journal.Position{Partition: partition, Number: after})
	records, next, err := page(q, feed, func(r journal.Record) uint64 { return r.Position.Number })
	return api.Records{Records: each(records, wire.Record), Next: next}, err
}

func (h *Handler) correlated(q *request) error {
	return listing[journal.Record, api.Record]{member: "records", show: wire.Record, items: func(ctx context.Context) iter.Seq2[journal.Record, error] {
		return func(yield func(journal.Record, error) bool) {
			records, err := h.correlation(ctx, q)
			if err != nil {
				yield(journal.Record{}, err)
			}
			for _, r := range records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}}.write(q)
}

// correlation reads no more than a small ?limit needs, which is one more record, to show that it cut the list.
func (h *Handler) correlation(ctx context.Context, q *request) ([]journal.Record, error) {
	if limit, _ := q.integer("limit"); limit > 0 && limit < runtime.MaxListed { // The listing has checked it.
		return h.node.SomeCorrelated(ctx, q.arg(0), limit+1)
	}
	return h.node.Correlated(ctx, q.arg(0))
}

func (h *Handler) await(q *request) (api.Awaited, error) {
	name := q.query.Get("type")
	after, err := q.position("after")
	if name == "" || q.wait == 0 {
		err = fault.Invalid.Errorf("say what to wait for and how long, as ?type=shop.Shipped&wait=30s")
	}
	if err := cmp.Or(err, messages.CheckName(name)); err != nil {
		return api.Awaited{}, err
	}
	waiting, stop := q.waiting()
	defer stop()
	event, err := h.node.AwaitEvent(waiting, q.stream(), journal.Seq(after), name)
	if wire.RanOut(err) {
		return api.Awaited{}, nil
	}
	return api.Awaited{Answer: new(wire.Message(event))}, err
}

func (h *Handler) waitForEnd(q *request) error {
	waiting, stop := q.waiting()
	defer stop()
	if err := h.node.Wait(waiting, q.stream()); !wire.RanOut(err) && !errors.Is(err, messages.ErrRejected) {
		return err
	}
	return nil
}

func (h *Handler) inspect(q *request) (api.Instance, error) {
	unstarted, err := parseParam(q, "unstarted", "true or false", strconv.ParseBool)
	if err != nil {
		return api.Instance{}, err
	}
	in, err := h.node.Inspect(q.ctx, q.stream())
	if q.wait > 0 && errors.Is(err, runtime.ErrNotFound) { // The wait has shown that the process exists.
		in.Summary, err = runtime.Summary{Stream: q.stream(), Process: q.arg(0), Status: runtime.NotStarted}, nil
	}
	if err != nil {
		return api.Instance{}, err
	} else if in.Status == runtime.NotStarted && !unstarted {
		return api.Instance{}, fault.NotFound.Errorf("instance %q has not started: ?unstarted=true shows the events held for it", q.stream())
	}
	q.tag(in.Seq)
	return instanceOf(in), nil
}

func (q *request) filter() (runtime.Query, error) {
	f := runtime.Query{Process: q.query.Get("process"), Status: runtime.Status(q.query.Get("status")), After: q.query.Get("after")}
	var errs [5]error
	f.Version, errs[0] = q.integer("version")
	f.Limit, errs[1] = q.pageSize()
	f.StartedAfter, errs[2] = q.time("started_after")
	f.StartedBefore, errs[3] = q.time("started_before")
	f.NewestFirst, errs[4] = q.descending()
	return f, cmp.Or(errs[:]...)
}

func (h *Handler) instances(q *request) (api.Instances, error) {
	filter, err := q.filter()
	if err != nil {
		return api.Instances{}, err
	}
	p, err := h.node.List(q.ctx, filter)
	return api.Instances{Instances: each(p.Instances, summaryOf), Next: p.Next}, err
}

func (h *Handler) count(q *request) (api.Count, error) {
	filter, err := q.filter()
	if err != nil {
		return api.Count{}, err
	}
	n, err := h.node.Count(q.ctx, filter)
	return api.Count{Count: n}, err
}
