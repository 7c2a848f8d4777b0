package httpapi

import (
	"context"
	"net/http"
	"path/filepath"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

const (
	mediaLines = "application/jsonl"
	// archiveSuffix follows a copy's name in that of its archive.
	archiveSuffix = ".archive.jsonl"
)

func (h *Handler) copyRoutes() []*route {
	long := func(r *route) { r.access, r.unhurried = writers, true }
	return []*route{
		post("/v1/copy", "Copy the store and cut over to the copy, or go on with that", 0, h.copy).with(long),
		post("/v1/copy/preview", "Say what a copy would do", 0, h.previewCopy).with(long),
		post("/v1/copy/cancel", "End the copy that is under way", 0, h.cancelCopy).with(long),
		read("/v1/copy", "Read where a copy of the store stands", h.copyStatus),
		newRoute(http.MethodGet, "/v1/export", "Download the store as JSON Lines", h.export, nil).with(long).with(func(r *route) { r.media = mediaLines }),
	}
}

// untilDrained returns the context of work that a shutdown must not wait for.
func (q *request) untilDrained() (context.Context, func()) {
	ctx, cancel := context.WithCancel(q.ctx)
	stop := context.AfterFunc(q.h.serving, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (h *Handler) copyOptions(plan api.CopyPlan, dir string) (o runtime.CopyOptions, err error) {
	o = runtime.CopyOptions{Dir: dir, Partitions: plan.Partitions, AcceptLoss: plan.AcceptLoss}
	if plan.CloseBooks {
		o.Archive = dir + archiveSuffix
	}
	if plan.Transform != "" {
		o.Transform, err = h.node.FindTransform(plan.Transform)
	}
	return o, err
}

// copy takes a name and not a path, so that a client cannot have the node write just anywhere.
func (h *Handler) copy(q *request, in api.NewCopy) (none api.Copy, _ error) {
	if h.options.Copies == "" {
		return none, refuse(api.CodeForbidden, "this node has no directory for copies: set one in its HTTP options")
	} else if err := messages.CheckName(in.Name); err != nil {
		return none, err
	}
	o, err := h.copyOptions(in.CopyPlan, filepath.Join(h.options.Copies, in.Name))
	if err != nil {
		return none, err
	}
	ctx, done := q.untilDrained()
	defer done()
	o.Operator, o.NoCutOver = repair.Operator{Who: in.Who, Why: in.Why}, in.NoCutOver
	progress, err := h.node.Copy(ctx, o)
	if wire.RanOut(err) {
		return none, fault.UnknownOutcome.Errorf("the copy was interrupted (%s): run it again", err.Error())
	} else if err != nil {
		return none, err
	}
	status, err := h.copyStatus(q)
	status.Progress = new(copyProgressOf(progress))
	return status, err
}

func (h *Handler) previewCopy(q *request, in api.CopyPlan) (out api.CopyPreview, _ error) {
	o, err := h.copyOptions(in, "")
	if err != nil {
		return out, err
	}
	ctx, done := q.untilDrained()
	defer done()
	preview, err := h.node.PreviewCopy(ctx, o)
	out.CopyProgress, out.Strands = copyProgressOf(preview.Progress), preview.Strands
	for _, s := range preview.Samples {
		out.Samples = append(out.Samples, api.CopySample{Event: wire.Record(s.Event), Copies: each(s.Copies, wire.Record)})
	}
	return out, err
}

func (h *Handler) cancelCopy(q *request, in api.CancelCopy) (api.Copy, error) {
	if err := h.node.CancelCopy(q.ctx, repair.Operator(in)); err != nil {
		return api.Copy{}, err
	}
	return h.copyStatus(q)
}

func (h *Handler) copyStatus(q *request) (api.Copy, error) {
	s, err := h.node.CopyStatus(q.ctx)
	out := api.Copy{Phase: string(s.Phase), Dir: s.Dir, Who: s.Who, Why: s.Why, Began: s.Began}
	if s.Progress != nil {
		out.Progress = new(copyProgressOf(*s.Progress))
	}
	return out, err
}

func copyProgressOf(p runtime.CopyProgress) api.CopyProgress {
	return api.CopyProgress{
		Stage: string(p.Stage), Total: p.Total, Read: p.Read, Written: p.Written, Changed: p.Changed, Dropped: p.Dropped, Moved: p.Moved,
		BooksClosed: p.BooksClosed, PauseMS: p.Pause.Milliseconds(),
	}
}

func (h *Handler) export(q *request) error { return h.download(q, mediaLines, h.node.Export) }
