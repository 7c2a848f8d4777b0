package repairer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// previewer works out changes with the code that makes them, and writes nothing.
type previewer struct {
	*Repairer
	read       readFunc
	guarded    map[string]string
	acceptLoss bool
	// taken has the streams that earlier replacements would fill or invalidate, each with that change's first stream.
	taken map[journal.Stream]journal.Stream
}

// Preview yields what each change would do. Of two that need the same stream, the later is shown as refused.
func (r *Repairer) Preview(ctx context.Context, acceptLoss bool, changes repair.Changes) iter.Seq2[repair.Preview, error] {
	return func(yield func(repair.Preview, error) bool) {
		p := previewer{Repairer: r, read: func(p keys.Partition, read func(journal.View) error) error { return r.Engine.Read(ctx, p, read) }}
		p.acceptLoss, p.taken = acceptLoss, map[journal.Stream]journal.Stream{}
		var err error
		if p.guarded, err = r.guarded(acceptLoss, p.read); err != nil {
			yield(repair.Preview{}, err)
			return
		}
		for change, err := range changes {
			var preview repair.Preview
			if err == nil {
				preview, err = p.preview(change)
			}
			if err = cmp.Or(err, ctx.Err()); !yield(preview, err) || err != nil {
				return
			}
		}
	}
}

func (p previewer) preview(change repair.Change) (out repair.Preview, _ error) {
	c, kind, err := Store(p.Engine, change)
	if err != nil {
		return out, err
	}
	s := turn.Stream(c.Streams[0])
	var types []string
	switch out.Stream = s; kind {
	case storepb.Repair_CORRECT:
		types, err = p.correction(&out, s, c)
	case storepb.Repair_REPLACE:
		types, err = p.replacement(&out, c)
	case storepb.Repair_CLOSE:
		err = p.closing(&out, s)
	}
	if err = cmp.Or(err, mend.CheckLoss(p.Engine.App, p.guarded, types)); errors.Is(err, fault.TryAgain) {
		return out, err
	} else if err != nil {
		return repair.Preview{Stream: out.Stream, Refusal: err}, nil //nolint:nilerr // A refusal is what the preview has found.
	}
	if kind == storepb.Repair_REPLACE {
		if err := p.take(c, out); err != nil {
			return repair.Preview{Stream: out.Stream, Refusal: err}, nil //nolint:nilerr // As above.
		}
	}
	for g := range affected(p.Engine.App, p.Engine.Catalog.Load(), types) {
		out.Rebuilds = mend.Union(out.Rebuilds, g.Name.String())
	}
	return out, nil
}

// take notes the streams that a replacement leaves unfit for another, unless an earlier one has taken any that it needs.
func (p previewer) take(c *storepb.Change, out repair.Preview) error {
	for _, e := range out.Effects {
		if other, taken := p.taken[e.Stream]; taken {
			return fault.Conflict.Errorf("the change of %q needs stream %q too, so only one of the two would be made: %s", other, e.Stream, mend.MergeAdvice)
		}
	}
	for i, e := range out.Effects {
		if e.Invalidated || i >= len(c.Streams) { // The sources come first.
			p.taken[e.Stream] = out.Stream
		}
	}
	return nil
}

func (p previewer) subject(s journal.Stream, use func(mend.Subject) error) error {
	return p.read(p.Engine.Store.PartitionOf(s), func(v journal.View) error { return use(mend.SubjectOf(p.Engine.App, v, s)) })
}

// before shows an entity's state, unless it cannot be loaded, which may be why it is being repaired.
func (p previewer) before(s mend.Subject) json.RawMessage {
	if s.Def == nil {
		return nil
	}
	l, err := s.Load()
	if err != nil {
		return nil
	}
	return p.show(s.Def, l)
}

func (p previewer) show(def *machine.Entity, l *machine.Loaded) (text json.RawMessage) {
	if def == nil {
		return nil
	}
	if e, err := def.State.Marshal(p.Engine.App.Context, l.State); err == nil {
		text, _ = def.State.JSON(e)
	}
	return text
}

func (p previewer) correction(out *repair.Preview, stream journal.Stream, c *storepb.Change) (types []string, _ error) {
	err := p.subject(stream, func(s mend.Subject) error {
		plan, err := s.PlanCorrection(c)
		if types = plan.Types; err == nil {
			out.Effects = []repair.Effect{{Stream: out.Stream, Appended: int64(len(plan.Records)), Before: p.before(s), After: p.show(s.Def, plan.After)}}
		}
		return err
	})
	return types, err
}

func (p previewer) closing(out *repair.Preview, stream journal.Stream) error {
	var types []string
	err := p.subject(stream, func(s mend.Subject) error {
		plan, err := s.PlanClosing()
		if err != nil {
			return err
		}
		state := p.show(s.Def, plan.After)
		out.Effects = []repair.Effect{{Stream: out.Stream, Appended: 1, Removed: int64(uint64(s.Seq) - s.Head.Base), Before: state, After: state}}
		for r := range journal.Records(s.View, stream, 0, journal.Ascending) {
			types = mend.Union(types, r.Type)
		}
		return nil
	})
	for g := range affected(p.Engine.App, p.Engine.Catalog.Load(), types) {
		if !folds(p.Engine.App, g, repair.InitializedType) {
			out.Strands = mend.Union(out.Strands, g.Name.String())
		}
	}
	return err
}

func (p previewer) replacement(out *repair.Preview, c *storepb.Change) ([]string, error) {
	k, err := newCopier(p.Engine, c, p.acceptLoss, p.read)
	if err != nil {
		return nil, err
	}
	k.open, k.stage = func(s journal.Stream) error { return p.subject(s, mend.Subject.CheckTarget) }, func(*target) error { return nil }
	for _, source := range k.sources {
		err := p.subject(source.stream, func(s mend.Subject) error {
			source.end = s.Seq
			out.Effects = append(out.Effects, repair.Effect{Stream: s.Stream, Removed: int64(uint64(s.Seq) - s.Head.Base), Before: p.before(s)})
			return s.CheckSource()
		})
		if err != nil {
			return nil, err
		}
	}
	if err := k.copy(true, 0); err != nil {
		return nil, err
	}
	for _, t := range k.targets {
		if !k.isSource(t.stream) {
			out.Effects = append(out.Effects, repair.Effect{Stream: t.stream})
		}
	}
	for i := range out.Effects {
		e := &out.Effects[i]
		if t := k.byStream[e.Stream]; t != nil {
			e.Appended, e.After = int64(t.events), p.show(t.def, &t.state)
		} else {
			e.Removed, e.Invalidated = 0, true
		}
	}
	return k.types(), nil
}
