package httpapi

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"sync"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/takeover"
)

// keptPreviews is how many previews' counts can be read again by ID.
const keptPreviews = 100

// previews remembers the counts of the latest previews, in memory only.
type previews struct {
	mu     sync.Mutex
	latest []api.Rollout
}

func (p *previews) add(r api.Rollout) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = append(p.latest[max(0, len(p.latest)+1-keptPreviews):], r)
}

func (p *previews) find(id string) (api.Rollout, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.latest, func(r api.Rollout) bool { return r.ID == id }); i >= 0 {
		return p.latest[i], true
	}
	return api.Rollout{}, false
}

func (h *Handler) preview(q *request, plan takeover.Definition, in api.NewRollout) error {
	var sum takeover.Summary
	return listing[takeover.Result, api.Handoff]{
		member: "results", show: handoffOf, see: sum.Add,
		items: func(ctx context.Context) iter.Seq2[takeover.Result, error] {
			return h.node.Preview(ctx, plan, optionsOf(in.Scope))
		},
		rest: func(tail api.Tail) any {
			id := "preview-" + rand.Text()
			if tail.Error == nil {
				h.previews.add(api.Rollout{
					ID: id, Plan: in.Plan, Status: string(runtime.RolloutDone), Created: h.node.Now(), Preview: true, Moved: sum.Moves, Stayed: sum.Stays,
				})
			}
			return struct {
				api.PreviewSummary
				api.Tail
			}{api.PreviewSummary{ID: id, Moved: sum.Moves, Stayed: sum.Stays, Reasons: sum.Reasons}, tail}
		},
	}.write(q)
}
