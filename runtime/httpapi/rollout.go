package httpapi

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
	"github.com/baton/baton/takeover"
)

func (h *Handler) processes(q *request) (api.Processes, error) {
	all, err := h.node.Processes(q.ctx)
	return api.Processes{Processes: each(all, processOf)}, err
}

func (h *Handler) process(q *request) (api.Process, error) {
	p, err := h.node.Process(q.ctx, q.arg(0))
	return processOf(p), err
}

func (h *Handler) promote(q *request, in api.Promotion) (api.Process, error) {
	if in.Version <= 0 {
		return api.Process{}, fault.Invalid.Errorf(`a promotion needs a "version", from 1`)
	}
	version, err := h.node.FindVersion(runtime.VersionName{Process: q.arg(0), Number: in.Version})
	if err == nil {
		err = h.node.Promote(q.ctx, version, runtime.Percent(*cmp.Or(in.Percent, new(100))))
	}
	if err != nil {
		return api.Process{}, err
	}
	return h.process(q)
}

func (h *Handler) findPlan(p api.Plan) (takeover.Definition, error) {
	if p.Process == "" || p.From <= 0 || p.To <= 0 {
		return nil, fault.Invalid.Errorf(`a rollout needs a "process", and the versions "from" and "to"`)
	}
	return h.node.FindPlan(runtime.VersionName{Process: p.Process, Number: p.From}, runtime.VersionName{Process: cmp.Or(p.ToProcess, p.Process), Number: p.To})
}

// checkScope refuses "percent": 0 and "ids": null. To the node they mean every instance, which is not what they say.
func checkScope(q *request) error {
	var given struct {
		IDs     jsontext.Value `json:"ids"`
		Percent jsontext.Value `json:"percent"`
	}
	text, _ := wire.Clean(q.body) // It has been decoded once.
	if err := json.Unmarshal(text, &given); err != nil {
		return err
	}
	none := func(v jsontext.Value) bool { return v.Kind() == 'n' || string(v) == "0" }
	if (given.IDs != nil || given.Percent != nil) && (given.IDs == nil || none(given.IDs)) && (given.Percent == nil || none(given.Percent)) {
		return fault.Invalid.Errorf(`"ids" and "percent" choose no instance: leave both out to cover all`)
	}
	return nil
}

func (h *Handler) newRollout(q *request) error {
	in, err := wire.Decode[api.NewRollout](q.body, runtime.MaxRolloutIDs)
	if err != nil {
		return err
	}
	plan, err := h.findPlan(in.Plan)
	if err := cmp.Or(err, checkScope(q)); err != nil {
		return err
	}
	if in.Preview {
		return queued(func(q *request) error { return h.preview(q, plan, in) })(q)
	}
	ctx, cancel := context.WithTimeout(q.ctx, h.options.Timeout)
	defer cancel()
	options := optionsOf(in.Scope)
	if options.IdempotencyKey, err = idempotencyKey(q.r.Header); err != nil {
		return err
	}
	r, err := h.node.Rollout(ctx, plan, options)
	if err != nil {
		return err
	}
	out, err := progressAfterChange(ctx, r)
	if err != nil {
		return err
	}
	return q.send(out)
}

// progressAfterChange answers a change that has been made, so its error must not say that nothing was done.
func progressAfterChange(ctx context.Context, r *runtime.Rollout) (api.Rollout, error) {
	p, err := r.Progress(ctx)
	if err != nil {
		return api.Rollout{}, fault.UnknownOutcome.Errorf("%s has taken the change, but its progress cannot be read: %s", r.ID, err.Error())
	}
	return rolloutOf(p), nil
}

func (h *Handler) rollouts(q *request) (api.Rollouts, error) {
	last, err := q.integer("last")
	if err != nil {
		return api.Rollouts{}, err
	}
	all, err := h.node.Rollouts(q.ctx)
	if last > 0 && last < len(all) {
		all = all[len(all)-last:]
	}
	var out api.Rollouts
	for _, r := range all {
		p, err := r.Progress(q.ctx)
		if err != nil {
			return out, err
		}
		out.Rollouts = append(out.Rollouts, rolloutOf(p))
	}
	return out, err
}

func (h *Handler) rollout(q *request) (api.Rollout, error) {
	if preview, ok := findPreview(q.arg(0)); ok {
		return preview, nil
	}
	r, err := h.node.FindRollout(q.ctx, q.arg(0))
	if err != nil {
		return api.Rollout{}, err
	}
	p, err := r.Progress(q.ctx)
	return rolloutOf(p), err
}

// waitForRollout leaves an unknown ID to the read that follows, since it may be a preview's.
func (h *Handler) waitForRollout(q *request) error {
	waiting, stop := q.waiting()
	defer stop()
	r, err := h.node.FindRollout(q.ctx, q.arg(0))
	if err == nil {
		_, err = r.Wait(waiting)
	}
	if wire.RanOut(err) || errors.Is(err, runtime.ErrHalted) || errors.Is(err, runtime.ErrNotFound) {
		return nil
	}
	return err
}

func (h *Handler) stayed(q *request) error {
	r, err := h.node.FindRollout(q.ctx, q.arg(0))
	if err != nil {
		return err
	}
	return listing[runtime.Stay, api.Stay]{member: "stayed", items: r.Stayed, show: func(s runtime.Stay) api.Stay { return api.Stay(s) }}.write(q)
}

func (h *Handler) changeRollout(change func(*runtime.Rollout, context.Context) error) func(*request) (api.Rollout, error) {
	return func(q *request) (api.Rollout, error) {
		r, err := h.node.FindRollout(q.ctx, q.arg(0))
		if err == nil {
			err = change(r, q.ctx)
		}
		if err != nil {
			return api.Rollout{}, err
		}
		return progressAfterChange(q.ctx, r)
	}
}

func (h *Handler) widen(q *request, in api.Scope) (api.Rollout, error) {
	if err := checkScope(q); err != nil {
		return api.Rollout{}, err
	}
	return h.changeRollout(func(r *runtime.Rollout, ctx context.Context) error { return r.Widen(ctx, optionsOf(in)) })(q)
}

func (h *Handler) rollback(q *request) (api.Rollout, error) {
	r, err := h.node.FindRollout(q.ctx, q.arg(0))
	if err == nil {
		r, err = r.Rollback(q.ctx)
	}
	if err != nil {
		return api.Rollout{}, err
	}
	return progressAfterChange(q.ctx, r)
}
