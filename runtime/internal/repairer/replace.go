package repairer

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// replace stages the copies beside their streams, which changes nothing that anyone sees, and can be undone.
// One write then commits the change. What follows runs no code of the user's, and only goes forward.
func (c *change) replace() error {
	if c.Phase == storepb.Change_PENDING {
		err := c.prepare()
		if c.job.interrupted(err) {
			return err
		}
		if c.Phase, c.Failure = storepb.Change_COMMITTED, fault.Store(err); err != nil {
			c.Phase = storepb.Change_UNDOING
		}
		if err := c.save(); err != nil {
			return err
		}
	}
	if c.Phase == storepb.Change_COMMITTED {
		if err := c.switchOver(); err != nil {
			return err
		}
	}
	for _, part := range c.Parts {
		if _, err := c.take(turn.Stream(part.Stream), &storepb.Step{Kind: storepb.Step_RELEASE}); err != nil {
			return err
		}
	}
	return c.finish()
}

// prepare copies what the sources have while they take commands, then what came meanwhile, and locks them for the rest.
func (c *change) prepare() error {
	if c.job.Stopping {
		return mend.ErrStopped
	}
	k, err := newCopier(c.job.Engine, c.Change, c.job.AcceptLoss, c.job.read)
	if err != nil {
		return err
	}
	k.open, k.stage = c.open, func(t *target) error { return c.stage(k, t) }
	for _, s := range k.sources {
		c.part(s.stream)
	}
	c.Attempt, c.Events = c.Attempt+1, 0
	if err := c.save(); err != nil {
		return err
	}
	for _, kind := range []storepb.Step_Kind{storepb.Step_HOLD_SOURCE, storepb.Step_HOLD_SOURCE, storepb.Step_LOCK} {
		if err := c.round(k, kind); err != nil {
			return err
		}
	}
	if err := mend.CheckLoss(c.job.Engine.App, c.guarded, k.types()); err != nil {
		return err
	}
	return c.conclude(k)
}

// round asks each source where it ends, and copies up to there.
func (c *change) round(k *copier, kind storepb.Step_Kind) error {
	horizon := nanos.Never
	for _, s := range k.sources {
		a, err := c.take(s.stream, &storepb.Step{Kind: kind})
		if err != nil {
			return err
		}
		s.end, horizon = journal.Seq(a.Seq), min(horizon, a.Time)
	}
	return k.copy(kind == storepb.Step_LOCK, horizon)
}

// part returns a stream's place among the change's parts, and adds it if it is new.
func (c *change) part(s journal.Stream) int {
	i := slices.IndexFunc(c.Parts, func(p *storepb.Change_Part) bool { return turn.Stream(p.Stream) == s })
	if i < 0 {
		i, c.Parts = len(c.Parts), append(c.Parts, &storepb.Change_Part{Stream: turn.Address(s)})
	}
	return i
}

// open lists a new stream before it locks it, so that whoever ends the change will let go of it.
func (c *change) open(s journal.Stream) error {
	c.part(s)
	if err := c.save(); err != nil {
		return err
	}
	_, err := c.take(s, &storepb.Step{Kind: storepb.Step_HOLD_TARGET})
	return err
}

func (c *change) stage(k *copier, t *target) error {
	_, err := c.take(t.stream, &storepb.Step{Kind: storepb.Step_STAGE, Staged: t.staged, Turns: t.turns})
	if err == nil && k.events >= c.Events+progressEvents {
		c.Events = k.events
		err = c.save()
	}
	return err
}

// conclude stages each entity's state, which spares its first load the old history, and notes where the copies go.
func (c *change) conclude(k *copier) error {
	for _, t := range k.targets {
		if t.def == nil {
			continue
		}
		if snapshot, unfit := t.def.Snapshot(&c.job.Engine.App.Host, &t.state); unfit == nil {
			if _, err := c.take(t.stream, &storepb.Step{Kind: storepb.Step_STAGE, Snapshot: snapshot}); err != nil {
				return err
			}
		}
	}
	for _, t := range k.targets {
		i := c.part(t.stream)
		c.Parts[i].Written = true
		for _, from := range t.from {
			source := c.Parts[c.part(from)]
			source.Heirs = append(source.Heirs, uint32(i))
		}
	}
	c.Events, c.Types = k.events, k.types()
	return nil
}

// switchOver writes the new streams before it touches a source, so that no event is ever in neither.
func (c *change) switchOver() error {
	for i, part := range slices.Backward(c.Parts) {
		step := &storepb.Step{Kind: storepb.Step_WRITE}
		for _, source := range c.Parts {
			if slices.Contains(source.Heirs, uint32(i)) {
				step.Streams = append(step.Streams, source.Stream)
			}
		}
		if part.Written {
			if _, err := c.take(turn.Stream(part.Stream), step); err != nil {
				return err
			}
		}
	}
	for _, source := range c.Parts[:len(c.Streams)] {
		step := &storepb.Step{Kind: storepb.Step_INVALIDATE}
		for _, heir := range source.Heirs {
			step.Streams = append(step.Streams, c.Parts[heir].Stream)
		}
		if !source.Written {
			if _, err := c.take(turn.Stream(source.Stream), step); err != nil {
				return err
			}
		}
	}
	return nil
}
