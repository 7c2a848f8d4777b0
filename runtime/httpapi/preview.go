package httpapi

import (
	"context"
	"encoding/base64"
	"iter"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
	"github.com/baton/baton/takeover"
)

const previewPrefix = "preview-"

// previewCounts is spelled out in a preview's ID, so that any node can read it back though nothing is stored.
type previewCounts struct {
	api.Plan
	Created int64 `json:"at"`
	Moved   int   `json:"moved"`
	Stayed  int   `json:"stayed"`
}

func (c previewCounts) id() string {
	text, _ := wire.Marshal(c) // It holds only strings and numbers.
	return previewPrefix + base64.RawURLEncoding.EncodeToString(text)
}

func findPreview(id string) (_ api.Rollout, found bool) {
	var c previewCounts
	encoded, isPreview := strings.CutPrefix(id, previewPrefix)
	if text, err := base64.RawURLEncoding.DecodeString(encoded); !isPreview || err != nil || json.Unmarshal(text, &c) != nil || c.Process == "" {
		return api.Rollout{}, false
	}
	return api.Rollout{
		ID: id, Plan: c.Plan, Status: string(runtime.RolloutDone), Created: time.Unix(c.Created, 0).UTC(), Preview: true, Moved: c.Moved, Stayed: c.Stayed,
	}, true
}

func (h *Handler) preview(q *request, plan takeover.Definition, in api.NewRollout) error {
	var sum takeover.Summary
	return listing[takeover.Result, api.Handoff]{
		member: "results", show: handoffOf, see: sum.Add,
		items: func(ctx context.Context) iter.Seq2[takeover.Result, error] {
			return h.node.Preview(ctx, plan, optionsOf(in.Scope))
		},
		rest: func(tail api.Tail) any {
			summary := api.PreviewSummary{Moved: sum.Moves, Stayed: sum.Stays, Reasons: sum.Reasons}
			if tail.Error == nil {
				summary.ID = previewCounts{in.Plan, h.node.Now().Unix(), sum.Moves, sum.Stays}.id()
			}
			return struct {
				api.PreviewSummary
				api.Tail
			}{summary, tail}
		},
	}.write(q)
}
