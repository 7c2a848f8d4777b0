package repairer

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// change makes one change of a job.
type change struct {
	job *job
	*storepb.Change
	guarded map[string]string
}

// make returns nil once the change is made or refused.
func (c *change) make() error {
	if c.Attempt == 0 && !c.job.Stopping && c.job.Engine.Catalog.Load().Mixed() {
		return fault.TryAgain.Errorf("the nodes run different builds, and not all may read what the repair writes: finish the deploy")
	}
	switch c.job.Kind {
	case storepb.Repair_REPLACE:
		return c.replace()
	case storepb.Repair_CLOSE:
		return c.close()
	}
	return c.correct()
}

func (c *change) stream() journal.Stream { return turn.Stream(c.Streams[0]) }

// take has one of the change's streams take a step.
func (c *change) take(to journal.Stream, step *storepb.Step) (*storepb.Answer, error) {
	step.Number, step.Change, step.Fence = c.job.number, c.Streams[0], c.Attempt
	return c.job.take(to, step)
}

func (c *change) save() error {
	step := &storepb.Step{Kind: storepb.Step_SAVE_CHANGE, Number: c.job.number, Fence: c.job.Epoch, Changes: []*storepb.Change{c.CloneVT()}}
	_, err := c.job.take(journal.Stream{}, step)
	return err
}

// finish saves the change as made, or if it has a failure, as refused.
func (c *change) finish() error {
	if c.Phase, c.Fixes = storepb.Change_MADE, nil; c.Failure != nil {
		c.Phase, c.Events, c.Types, c.Archive = storepb.Change_REFUSED, 0, nil, ""
	}
	return c.save()
}

// correct asks the stream even after a stop, since only that knows whether the turn was appended before a crash.
func (c *change) correct() error {
	a, err := c.take(c.stream(), &storepb.Step{Kind: storepb.Step_CORRECT, Changes: []*storepb.Change{c.CloneVT()}, Stop: c.job.Stopping, Guarded: c.guarded})
	if err != nil {
		return err
	}
	work := a.Stepped.Work
	c.Failure, c.Types, c.Events = work.Failure, work.Types, work.Events
	return c.finish()
}
