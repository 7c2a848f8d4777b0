package httpapi

import (
	"context"
	"net/http"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

func (h *Handler) personalRoutes() []*route {
	return []*route{
		post("/v1/erasures", "Erase a subject's personal data, or preview that", 0, h.erase),
		list[api.Erasures]("/v1/erasures", "List the keys that have been destroyed", h.erasures, cutParam()),
		get("/v1/keys", "Read where erasures and sweeps stand", h.keyStatus),
		post("/v1/keys/sweep", "Remove the bytes of destroyed keys from the disks", 0, h.sweepKeys).with(func(r *route) { r.unhurried = true }),
	}
}

// personalParam is taken by every route of the API.
func personalParam() param {
	return param{"query", "personal", "string", `With "mask", each personal value reads "[personal]" or "[erased]". Otherwise it is plain, or null once erased.`}
}

func (q *request) checkPersonal() error {
	if value := q.query.Get("personal"); q.query.Has("personal") && value != "mask" && value != "plain" {
		return fault.Invalid.Errorf("personal is %.60q, and must be mask or plain", value)
	}
	return nil
}

// marshal encodes an answer, or an item of one, and opens or masks the personal values in it.
func (q *request) marshal(out any) ([]byte, error) {
	text, err := wire.Marshal(out)
	if err != nil {
		// Not Failed, which would say that a command's turn was discarded.
		return nil, fault.UnknownOutcome.Errorf("cannot encode the answer: %w", err)
	}
	show := q.h.node.Reveal
	if q.query.Get("personal") == "mask" {
		show = q.h.node.Mask
	}
	if text, err = show(q.ctx, text); err != nil && q.r.Method == http.MethodPost { // Its own code would say that nothing was done.
		return nil, fault.UnknownOutcome.Errorf("cannot show the answer (%s): retry under the same idempotency key", err.Error())
	}
	return text, err
}

func (h *Handler) erase(q *request, in api.NewErasure) (api.Erasure, error) {
	key, err := idempotencyKey(q.r.Header)
	if err != nil {
		return api.Erasure{}, err
	}
	done, err := h.node.EraseWith(q.ctx, runtime.EraseRequest{
		Subject: in.Subject, Operator: repair.Operator{Who: in.Who, Why: in.Why}, IdempotencyKey: key, Preview: in.Preview,
	})
	return api.Erasure(done), err
}

func (h *Handler) erasures(q *request) error {
	return listing[runtime.Erasure, api.Erasure]{
		member: "erasures", show: func(e runtime.Erasure) api.Erasure { return api.Erasure(e) },
		items: h.node.Erasures,
	}.write(q)
}

func (h *Handler) keyStatus(*request) (api.KeyStatus, error) {
	return api.KeyStatus(h.node.KeyStatus()), h.node.Err()
}

// sweepKeys stops waiting if the handler drains. The sweep is finished later.
func (h *Handler) sweepKeys(q *request, in api.NewSweep) (api.KeyStatus, error) {
	ctx, cancel := context.WithCancel(q.ctx)
	defer cancel()
	defer context.AfterFunc(h.serving, cancel)()
	if err := h.node.SweepKeys(ctx, repair.Operator(in)); err != nil {
		return api.KeyStatus{}, err
	}
	return h.keyStatus(q)
}
