package httpapi

import (
	"context"
	"io"
	"iter"
	"net/http"
	"reflect"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

func (h *Handler) repairRoutes() []*route {
	over := waitParam("the repair is done, or needs an operator")
	return []*route{
		post("/v1/repairs", "Correct streams, replace them, or close their books", api.MaxChanges, h.newRepair, over).with(func(r *route) { r.unhurried = true }),
		newRoute(http.MethodPost, "/v1/repairs/preview", "Show what a repair would do", queued(h.previewRepair), []param{cutParam()}).with(func(r *route) {
			r.in, r.out, r.unhurried = reflect.TypeFor[api.NewRepair](), reflect.TypeFor[api.ChangePreviews](), true
		}),
		list[api.Repairs]("/v1/repairs", "List repairs", h.repairs, cutParam()),
		get("/v1/repairs/{id}", "Read a repair's progress", h.repair, over),
		list[api.ChangeResults]("/v1/repairs/{id}/changes", "List how far each change of a repair has come", h.repairResults, cutParam()),
		post("/v1/repairs/{id}/stop", "Have a repair refuse the changes that it has not taken up", 0, h.stopRepair),
		newRoute(http.MethodGet, "/v1/repairs/{id}/archives/{name}/{stream}", "Download the events that a closing has archived", queued(h.archive), nil).
			with(func(r *route) { r.media, r.unhurried = mediaBinary, true }),
		list[api.AuditTrail]("/v1/audit", "List who has repaired or erased what, and why", h.auditTrail,
			param{"query", "after", "integer", "Lists the records after this sequence."}, cutParam()),
	}
}

func (h *Handler) newRepair(q *request, in api.NewRepair) (api.Repair, error) {
	key, err := idempotencyKey(q.r.Header)
	if err != nil {
		return api.Repair{}, err
	}
	request := repair.Request{Operator: repair.Operator{Who: in.Who, Why: in.Why}, IdempotencyKey: key, AcceptLoss: in.AcceptLoss}
	r, err := h.node.Repair(q.ctx, request, h.changes(q.ctx, in))
	if err != nil {
		return api.Repair{}, err
	}
	out, err := q.progress(r)
	if err != nil {
		err = fault.UnknownOutcome.Errorf("%s has started, but its progress cannot be read: %s", r.ID, err.Error())
	}
	return out, err
}

// progress answers whether or not the request's wait runs out.
func (q *request) progress(r *runtime.Repair) (api.Repair, error) {
	if q.wait > 0 {
		waiting, stop := q.waiting()
		defer stop()
		_, _ = r.Wait(waiting) // The progress shows what came of it.
	}
	p, err := r.Progress(q.ctx)
	return repairOf(p), err
}

func (h *Handler) previewRepair(q *request) error {
	in, err := wire.Decode[api.NewRepair](q.body, api.MaxChanges)
	if err != nil {
		return err
	}
	return listing[repair.Preview, api.ChangePreview]{member: "changes", show: changePreviewOf, items: func(ctx context.Context) iter.Seq2[repair.Preview, error] {
		return h.node.PreviewRepair(ctx, repair.Request{AcceptLoss: in.AcceptLoss}, h.changes(ctx, in))
	}}.write(q)
}

func (h *Handler) repairs(q *request) error {
	return listing[repair.Progress, api.Repair]{member: "repairs", items: h.node.Repairs, show: repairOf}.write(q)
}

func (h *Handler) repair(q *request) (api.Repair, error) {
	r, err := h.node.FindRepair(q.ctx, q.arg(0))
	if err != nil {
		return api.Repair{}, err
	}
	return q.progress(r)
}

func (h *Handler) repairResults(q *request) error {
	r, err := h.node.FindRepair(q.ctx, q.arg(0))
	if err != nil {
		return err
	}
	return listing[repair.Result, api.ChangeResult]{member: "changes", items: r.Results, show: func(r repair.Result) api.ChangeResult {
		return api.ChangeResult{
			Stream: api.Stream(r.Stream), Status: string(r.Status), Refusal: wire.Failure(r.Refusal), Events: r.Events, Archive: r.Archive,
			To: each(r.To, func(s journal.Stream) api.Stream { return api.Stream(s) }),
		}
	}}.write(q)
}

func (h *Handler) stopRepair(q *request, by api.Operator) (api.Repair, error) {
	r, err := h.node.FindRepair(q.ctx, q.arg(0))
	if err == nil {
		err = r.Stop(q.ctx, repair.Operator(by))
	}
	if err != nil {
		return api.Repair{}, err
	}
	return q.progress(r)
}

// archive finds the file by what the store has recorded, so no part of the path names one.
func (h *Handler) archive(q *request) error {
	r, err := h.node.FindRepair(q.ctx, q.arg(0))
	if err != nil {
		return err
	}
	file, err := r.OpenArchive(q.ctx, journal.Stream{Name: q.arg(2), ID: q.arg(3)})
	if err != nil {
		return err
	}
	defer file.Close()
	return q.streamAs(mediaBinary, func() error {
		_, err := io.Copy(q, file)
		return err
	})
}

func (h *Handler) auditTrail(q *request) error {
	after, err := q.position("after")
	if err != nil {
		return err
	}
	return listing[repair.AuditEntry, api.AuditEntry]{
		member: "entries",
		items: func(ctx context.Context) iter.Seq2[repair.AuditEntry, error] {
			return h.node.AuditTrail(ctx, journal.Seq(after))
		},
		show: func(e repair.AuditEntry) api.AuditEntry {
			return api.AuditEntry{
				Seq: uint64(e.Seq), Time: e.Time, Operator: api.Operator(e.Operator), Operation: e.Operation, ID: e.ID, Target: e.Target, Outcome: e.Outcome,
			}
		},
	}.write(q)
}

func repairOf(p repair.Progress) api.Repair {
	over, err := p.Outcome()
	return api.Repair{
		ID: p.ID, Operation: p.Operation, Operator: api.Operator(p.Operator), Status: string(p.Status), Stopped: p.Stopped, Created: p.Created, Ended: p.Ended,
		Changes: p.Changes, Made: p.Made, Refused: p.Refused, Events: p.Events,
		FirstRefusal: wire.Failure(p.FirstRefusal), Obstacle: wire.Failure(p.Obstacle), Over: over, Failure: wire.Failure(err),
	}
}

func changePreviewOf(p repair.Preview) api.ChangePreview {
	return api.ChangePreview{
		Stream: api.Stream(p.Stream), Refusal: wire.Failure(p.Refusal), Rebuilds: p.Rebuilds, Strands: p.Strands,
		Effects: each(p.Effects, func(e repair.Effect) api.Effect {
			return api.Effect{Stream: api.Stream(e.Stream), Appended: e.Appended, Removed: e.Removed, Invalidated: e.Invalidated, Before: e.Before, After: e.After}
		}),
	}
}
