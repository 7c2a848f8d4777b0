package httpapi

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

func (h *Handler) projectionRoutes() []*route {
	const version = "/v1/projections/{name}/versions/{version}"
	reading := func(more ...param) []param {
		return append(more,
			param{"query", "version", "integer", "The version to read. Without it, the one that the name points to."},
			param{"query", "written", "array", "First waits until the rows have this write: a receipt, as NAME/ID/SEQ."})
	}
	change := func(action, summary string, do func(*runtime.Node, context.Context, string, int) error) *route {
		return act(version+action, summary, func(q *request) (api.Projection, error) {
			return h.onVersion(q, func(name string, version int) error { return do(h.node, q.ctx, name, version) })
		})
	}
	return []*route{
		read("/v1/projections/{name}/{key}", "Read a projection's row", h.row, reading()...),
		read("/v1/projections/{name}", "List a projection's rows, in the order of their keys", h.rows,
			reading(pageParams(param{"query", "prefix", "string", "Only rows whose keys start with this."})...)...),
		read("/v1/projections", "List projections, with their lag and progress", h.projections),
		get(version, "Read a projection, and wait for a version's build", h.awaitProjection, waitParam("the version has no build under way, or has stopped")),
		change("/switch", "Point a projection's name to this version", (*runtime.Node).SwitchProjection),
		post(version+"/rebuild", "Fold a version's rows afresh", 0, h.rebuildProjection),
		post(version+"/resume", "Have a stopped version try its event again, or skip it", 0, h.resumeProjection),
		change("/retire", "Stop a version, and free its rows", (*runtime.Node).RetireProjection),
	}
}

func (h *Handler) rebuildProjection(q *request, in api.Rebuild) (api.Projection, error) {
	var options []runtime.RebuildOption
	if in.AcceptLoss {
		options = append(options, runtime.AcceptLoss())
	}
	return h.onVersion(q, func(name string, version int) error {
		return h.node.RebuildProjection(q.ctx, name, version, options...)
	})
}

// rowOptions returns the version to read, and the writes that it must have.
func (q *request) rowOptions() (version int, written []journal.Receipt, err error) {
	for _, id := range q.query["written"] {
		stream, seq, ok := journal.ParseMessageID(id)
		if !ok {
			return 0, nil, fault.Invalid.Errorf("written is %.60q, and must be a receipt's stream and sequence, such as household/h-1/3", id)
		}
		written = append(written, journal.Receipt{Stream: stream, Seq: seq})
	}
	version, err = q.integer("version")
	return version, written, err
}

func (h *Handler) rowOf(name string, row projection.Stored) (api.Row, error) {
	text, err := h.node.RowJSON(name, row)
	return api.Row{Key: row.Key, Version: row.Version, Row: text}, err
}

func (h *Handler) row(q *request) (api.Row, error) {
	version, written, err := q.rowOptions()
	if err != nil {
		return api.Row{}, err
	}
	row, err := h.node.Row(q.ctx, q.arg(0), version, q.arg(1), written...)
	if err != nil {
		return api.Row{}, err
	}
	return h.rowOf(q.arg(0), row)
}

func (h *Handler) rows(q *request) (api.Rows, error) {
	version, written, err := q.rowOptions()
	limit, limitErr := q.pageSize()
	if err = cmp.Or(err, limitErr); err != nil {
		return api.Rows{}, err
	}
	out, size := api.Rows{Rows: []api.Row{}}, 0
	for stored, err := range h.node.Rows(q.ctx, q.arg(0), version, projection.Query{Prefix: q.query.Get("prefix"), After: q.query.Get("after")}, written...) {
		if err != nil {
			return out, err
		} else if len(out.Rows) == limit || size >= pageBytes {
			out.Next = out.Rows[len(out.Rows)-1].Key
			break
		}
		row, err := h.rowOf(q.arg(0), stored)
		if err != nil {
			return out, err
		}
		out.Rows, size = append(out.Rows, row), size+len(row.Row)
	}
	return out, nil
}

func projectionOf(p runtime.Projection) api.Projection {
	return api.Projection{Name: p.Name, Current: p.Current, Versions: each(p.Versions, func(v runtime.ProjectionVersion) api.ProjectionVersion {
		return api.ProjectionVersion{
			Version: v.Version, Status: string(v.Status), Lag: v.Lag, Skipped: v.Skipped,
			Build: (*api.ProjectionBuild)(v.Build), Stoppage: (*api.Stoppage)(v.Stoppage),
		}
	})}
}

func (h *Handler) projections(q *request) (api.Projections, error) {
	all, err := h.node.Projections(q.ctx)
	return api.Projections{Projections: each(all, projectionOf)}, err
}

// onVersion does something to the version in the path, and returns its projection as it then stands.
func (h *Handler) onVersion(q *request, do func(name string, version int) error) (api.Projection, error) {
	version, err := strconv.ParseUint(q.arg(2), 10, 31)
	if err != nil || version == 0 {
		return api.Projection{}, fault.Invalid.Errorf("the version is %.60q, and must be a number from 1 up", q.arg(2))
	} else if err := do(q.arg(0), int(version)); err != nil {
		return api.Projection{}, err
	}
	all, err := h.node.Projections(q.ctx)
	for _, p := range all {
		if p.Name == q.arg(0) {
			return projectionOf(p), nil
		}
	}
	return api.Projection{}, cmp.Or(err, fault.NotFound.Errorf("there is no projection %.200q", q.arg(0)))
}

func (h *Handler) awaitProjection(q *request) (api.Projection, error) {
	return h.onVersion(q, func(name string, version int) error {
		waiting, stop := q.waiting()
		defer stop()
		if err := h.node.AwaitProjection(waiting, name, version); !wire.RanOut(err) && !errors.Is(err, projection.ErrStopped) {
			return err
		}
		return nil
	})
}

func (h *Handler) resumeProjection(q *request, in api.Resumption) (api.Projection, error) {
	return h.onVersion(q, func(name string, version int) error { return h.node.ResumeProjection(q.ctx, name, version, in.Skip) })
}
