package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

// changes returns those that a request lists, or that its search finds.
func (h *Handler) changes(ctx context.Context, in api.NewRepair) repair.Changes {
	return func(yield func(repair.Change, error) bool) {
		if err := checkChoice(in); err != nil {
			yield(nil, err)
			return
		}
		for i, c := range in.Changes {
			change, err := h.change(c, nil)
			if err != nil {
				err = fmt.Errorf("change %d: %w", i+1, err)
			}
			if !yield(change, err) || err != nil {
				return
			}
		}
		if in.Search != nil {
			h.node.ForEach(ctx, runtime.EventSearch(*in.Search), func(found runtime.Found) (repair.Change, error) {
				c := *in.Each
				c.Stream, c.Expect = api.Stream(found.Stream), uint64(found.Seq)
				return h.change(c, found.Events)
			})(yield)
		}
	}
}

// checkChoice refuses a search that would choose every event of the store, which is never what is meant.
func checkChoice(in api.NewRepair) error {
	switch search := in.Search; {
	case (search == nil) != (in.Each == nil) || (search == nil) == (len(in.Changes) == 0):
		return fault.Invalid.Errorf(`a repair needs either "changes", or "search" and "each"`)
	case search == nil:
	case search.Type == "" && search.Name == "":
		return fault.Invalid.Errorf(`the "search" of a repair needs a "type" or a "name"`)
	case in.Each.Stream != api.Stream{} || in.Each.Expect != 0 || len(in.Each.With) > 0:
		return fault.Invalid.Errorf(`"each" has no "stream", "expect" or "with": the search finds those`)
	}
	return nil
}

// change translates one. found is nil unless a search has chosen the stream.
func (h *Handler) change(c api.Change, found []journal.Seq) (repair.Change, error) {
	s, corrects, replaces := journal.Stream(c.Stream), len(c.Fixes) > 0 || c.CancelFound, c.Transform != "" || len(c.With) > 0 || c.InPlace
	switch {
	case c.CancelFound && found == nil:
		return nil, fault.Invalid.Errorf(`"cancel_found" needs a search`)
	case corrects && !replaces && !c.Close:
		return h.correction(c, found)
	case c.Expect != 0 && found == nil:
		return nil, fault.Invalid.Errorf(`only a change with "fixes" takes "expect"`)
	case replaces && !corrects && !c.Close:
		transform, err := h.node.FindTransform(c.Transform)
		streams := slices.Concat([]journal.Stream{s}, each(c.With, func(s api.Stream) journal.Stream { return journal.Stream(s) }))
		return repair.Replacement{Transform: transform, Streams: streams, InPlace: c.InPlace}, err
	case c.Close && !corrects && !replaces:
		return repair.Closing{Stream: s}, nil
	}
	return nil, fault.Invalid.Errorf(`a change has one of "fixes", "transform" and "close"`)
}

func (h *Handler) correction(c api.Change, found []journal.Seq) (repair.Change, error) {
	correction := repair.Correction{Stream: journal.Stream(c.Stream), Expect: journal.Seq(c.Expect)}
	if c.CancelFound {
		correction.Fixes = each(found, repair.Cancel)
	}
	for _, given := range c.Fixes {
		fix, err := h.fix(given, c.Stream.ID)
		if err != nil {
			return nil, err
		}
		correction.Fixes = append(correction.Fixes, fix)
	}
	return correction, nil
}

func (h *Handler) fix(f api.Fix, id string) (fix repair.Fix, _ error) {
	if seq := cmp.Or(f.Cancel, f.Correct); seq != nil && *seq == 0 {
		return fix, fault.Invalid.Errorf("sequences count from 1")
	} else if seq != nil {
		fix.Seq = journal.Seq(*seq)
	}
	if f.Cancel != nil && (f.Correct != nil || f.Type != "" || f.Data != nil) || f.Cancel == nil && f.Type == "" {
		return fix, fault.Invalid.Errorf(`a fix has "cancel" alone, or a "type" and its "data", with or without "correct"`)
	} else if f.Cancel != nil {
		return fix, nil
	}
	t, err := h.eventType(f.Type)
	if err == nil {
		fix.Event, err = h.parse(t, f.Data, id)
	}
	return fix, err
}
