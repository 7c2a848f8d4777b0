package httpapi

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

// bulkWidth is how many items of one request are with the node at once, sharing fsyncs.
const bulkWidth = 32

// bulk does something for each ID, and keeps the errors apart.
func bulk(ids []string, do func(i int) error) (api.Results, error) {
	results := make([]api.Result, len(ids))
	var g errgroup.Group
	g.SetLimit(bulkWidth)
	for i, id := range ids {
		g.Go(func() error {
			results[i] = api.Result{ID: id, Error: wire.Problem(do(i))}
			return nil
		})
	}
	err := g.Wait()
	return resultsOf(results), err
}

// forInstances is bulk for instances of the process in the path.
func (h *Handler) forInstances(q *request, ids []string, do func(i int, s journal.Stream) error) (api.Results, error) {
	name, err := h.names.process(q.arg(0))
	if err != nil {
		return api.Results{}, err
	}
	return bulk(ids, func(i int) error { return do(i, journal.Stream{Name: name, ID: ids[i]}) })
}

// done answers an operation on the instance in the path.
func (q *request) done(err error) (api.Result, error) { return api.Result{ID: q.arg(1)}, err }

func (h *Handler) resumeOne(q *request) (api.Result, error) {
	return q.done(h.node.Resume(q.ctx, q.stream()))
}

func (h *Handler) resumeMany(q *request, in api.IDs) (api.Results, error) {
	return h.forInstances(q, in.IDs, func(_ int, s journal.Stream) error { return h.node.Resume(q.ctx, s) })
}

func (h *Handler) terminateOne(q *request) (api.Result, error) {
	return q.done(h.node.Terminate(q.ctx, q.stream()))
}

func (h *Handler) terminateMany(q *request, in api.IDs) (api.Results, error) {
	return h.forInstances(q, in.IDs, func(_ int, s journal.Stream) error { return h.node.Terminate(q.ctx, s) })
}

func (h *Handler) skipOne(q *request, in api.At) (api.Result, error) {
	return q.done(h.skip(q.ctx, q.stream(), in.Seq))
}

func (h *Handler) skipMany(q *request, in api.Skips) (api.Results, error) {
	ids := each(in.Instances, func(at api.InstanceAt) string { return at.ID })
	return h.forInstances(q, ids, func(i int, s journal.Stream) error { return h.skip(q.ctx, s, in.Instances[i].Seq) })
}

func (h *Handler) skip(ctx context.Context, s journal.Stream, seq uint64) error {
	if seq == 0 {
		return fault.Invalid.Errorf(`a skip needs the instance's "seq", so that a repeat cannot drop a second input`)
	}
	return h.node.SkipAt(ctx, s, journal.Seq(seq))
}

func (h *Handler) moveOneTimer(q *request, in api.Timer) (api.Result, error) {
	return q.done(h.moveTimer(q.ctx, q.stream(), in))
}

func (h *Handler) moveManyTimers(q *request, in api.MoveTimers) (api.Results, error) {
	return h.forInstances(q, in.IDs, func(_ int, s journal.Stream) error { return h.moveTimer(q.ctx, s, in.Timer) })
}

func (h *Handler) moveTimer(ctx context.Context, s journal.Stream, t api.Timer) error {
	if t.Name == "" || t.Due.IsZero() {
		return fault.Invalid.Errorf(`moving a timer needs its "name" and its new "due"`)
	}
	return h.node.MoveTimer(ctx, s, process.Timer(t.Name).For(t.Tag), t.Due)
}

func (h *Handler) problems(q *request) error {
	return listing[runtime.Problem, api.Problem]{member: "problems", items: h.node.Problems, show: listedProblemOf}.write(q)
}

func (h *Handler) retryProblems(q *request, in api.IDs) (api.Results, error) {
	// One after another, so that unmatched events reach their instance in the order given.
	return resultsOf(each(in.IDs, func(id string) api.Result {
		return api.Result{ID: id, Error: wire.Problem(h.node.Retry(q.ctx, runtime.Problem{ID: id}))}
	})), nil
}

func (h *Handler) dismissProblems(q *request, in api.IDs) (api.Results, error) {
	return bulk(in.IDs, func(i int) error {
		if strings.HasPrefix(in.IDs[i], string(runtime.ParkedInstance)+"/") {
			return fault.Invalid.Errorf("a parked instance is not dismissed, since a repeat could drop a second input: skip its input at its seq")
		}
		return h.node.Dismiss(q.ctx, runtime.Problem{ID: in.IDs[i]})
	})
}
