package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/repairer"
)

// maxTries bounds the runs of a copy that a cluster's failovers cut short.
const maxTries = 10

// Options say what copy to make. Package runtime documents them.
type Options struct {
	repair.Operator
	Dir        string
	FS         vfs.FS
	Partitions int
	Transform  *repair.Transform
	Archive    string
	AcceptLoss bool
	NoCutOver  bool
	Progress   func(Progress)
	// Archives is the old store's.
	Archives repairer.Archives
}

func (o Options) recipe() string {
	transform := "no transform"
	if o.Transform != nil {
		transform = o.Transform.Describe()
	}
	if o.Archive != "" {
		transform += ", closing the books into " + o.Archive
	}
	return fmt.Sprintf("%d partitions, %s", o.Partitions, transform)
}

// Check fills in the defaults, and returns an error unless the options can be used.
func (o *Options) Check(e *engine.Engine) error {
	o.FS, o.Partitions = cmp.Or(o.FS, vfs.Default), cmp.Or(o.Partitions, e.Partitions)
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	if o.Partitions < 1 || o.Partitions > keys.MaxPartitions {
		return fault.Invalid.Errorf("a store has 1 to %d partitions, not %d", keys.MaxPartitions, o.Partitions)
	} else if o.Transform != nil && o.Transform.Err() != nil {
		return fault.Definition.Errorf("%s: %w", o.Transform.Describe(), o.Transform.Err())
	}
	return nil
}

// copier is one run of a copy.
type copier struct {
	control
	Options
	*follower
	site *journal.Site
	// state is the last that the partitions have been told.
	state *storepb.Copy
	// refused is set if the copy has failed, and no partition knows of it.
	refused bool
	total   int64
	pause   time.Duration
}

// Copy makes a copy of a live store and cuts over to it, or goes on with the one that an earlier run has left.
func Copy(ctx context.Context, e *engine.Engine, o Options) (result Progress, err error) {
	if err := cmp.Or(o.Operator.Check(), o.Check(e)); err != nil {
		return result, err
	}
	for try := 1; ; try++ {
		c := &copier{control: control{e}, Options: o}
		result, err = c.run(ctx, try == 1)
		passing := errors.Is(err, fault.Unavailable) || errors.Is(err, fault.UnknownOutcome)
		if !passing || try == maxTries || ctx.Err() != nil || e.Err() != nil {
			return result, err
		}
		e.Log.Warn("the copy of the store goes on after an error", "error", err)
	}
}

func (c *copier) run(ctx context.Context, first bool) (_ Progress, err error) {
	states, err := c.states(ctx)
	if err != nil {
		return Progress{}, err
	}
	if home := states[keys.Home]; home.GetPhase() == storepb.Copy_REPLACED && home.To == c.Dir && journal.HasStore(c.Dir, c.FS) {
		return Progress{Stage: StageDone}, nil
	}
	if c.site, err = journal.ClaimSite(c.Dir, c.FS); err != nil {
		return Progress{}, err
	}
	defer func() { err = errors.Join(err, c.site.Release()) }()
	store, job, err := c.open(ctx, states, first)
	if err != nil {
		return Progress{}, err
	}
	c.assemble(ctx, store, job)
	defer func() {
		_ = c.wait() // Close has the error.
		if err = cmp.Or(err, store.Close()); err != nil && c.refused {
			err = errors.Join(err, c.site.Clear())
		}
	}()
	if states[keys.Home].GetPhase() == storepb.Copy_REPLACED {
		err = c.conclude()
	} else if err = c.begin(states); err == nil {
		err = c.follow()
	}
	if _, final := errors.AsType[refusal](err); final && !c.refused && !errors.Is(err, fault.TryAgain) {
		err = c.abandon(err)
	}
	return c.progress(), err
}

func (c *copier) assemble(ctx context.Context, store *journal.Store, job *storepb.CopyJob) {
	t := newTarget(ctx, store, job, c.CopyBytes(), func() { c.Progress(c.progress()) })
	var transformed *scope
	if c.Transform != nil {
		transformed = &scope{}
	}
	b := newBuilder(t, transformed, c.RememberFor)
	c.follower, b.acceptLoss, b.app = &follower{builder: b, doing: StageHistory}, c.AcceptLoss, c.App
	if c.Transform != nil {
		c.rewriter = &rewriter{transform: c.Transform, host: &c.App.Host, scope: transformed, counts: job, emit: b.stage, summaries: c.summaries(c.App)}
		b.summaries = c.rewriter.summaries
	} else if !b.verbatim {
		b.whole = map[uint64]bool{}
	}
	if c.Archive != "" {
		b.books = c.App.Entities
	}
}

// open returns the unfinished store in the site if its copy is still under way, and otherwise a new one.
func (c *copier) open(ctx context.Context, states []*storepb.Copy, first bool) (*journal.Store, *storepb.CopyJob, error) {
	options := journal.Options{FS: c.FS, Logger: c.Log, MustExist: true}
	var job *storepb.CopyJob
	store, err := journal.Open(c.site.Path(), options)
	if err == nil {
		var live bool
		if job, live, err = c.resumable(ctx, store, states); live && err == nil {
			return store, job, nil
		}
		err = cmp.Or(err, store.Close())
	} else if errors.Is(err, fault.NotFound) {
		err = c.checkOthers(states, "")
	}
	switch {
	case err != nil:
		return nil, nil, err
	case job != nil && !first:
		return nil, nil, c.cancelled()
	case job != nil: // Some partitions may not have heard of its end.
		if err := c.end(ctx, states); err != nil {
			return nil, nil, err
		}
		clear(states)
	}
	if err := c.checkArchive(); err != nil {
		return nil, nil, err
	}
	options.MustExist, options.Partitions, options.ID = false, c.Options.Partitions, c.Store.ID() // So calls keep their keys.
	if err = c.site.Clear(); err == nil {
		store, err = journal.Open(c.site.Path(), options)
	}
	return store, c.newJob(), err
}

// refusal is an error that the same copy would meet again.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// abandon ends a copy that can never finish, so that the old store logs nothing more.
func (c *copier) abandon(cause error) error {
	if err := c.end(c.ctx, slices.Repeat([]*storepb.Copy{c.state}, c.Store.Partitions())); err != nil {
		return errors.Join(cause, fmt.Errorf("the store still logs its changes, so cancel the copy: %w", err))
	}
	c.refused = true
	return errors.Join(cause, c.audit(c.ctx, audited(c.state, "refused")))
}

func (c *copier) cancelled() error {
	return fault.Conflict.Errorf("the copy to %s has been cancelled, or another run of it has come between", c.Dir)
}

func (c *copier) newJob() *storepb.CopyJob {
	job := &storepb.CopyJob{
		Copy:   &storepb.Copy{Id: uuid.NewString(), To: c.Dir, By: c.Who, Reason: c.Why, Began: nanos.Of(c.Clock.Now())},
		Recipe: c.recipe(),
	}
	for range c.Store.Partitions() {
		job.Sources = append(job.Sources, &storepb.CopyJob_Source{})
	}
	return job
}

// resumable reads the job of an unfinished store, and reports whether the old store's log still has all that it lacks.
func (c *copier) resumable(ctx context.Context, store *journal.Store, states []*storepb.Copy) (job *storepb.CopyJob, live bool, err error) {
	err = store.Read(ctx, keys.Home, func(v journal.View) error {
		job = journal.Load[storepb.CopyJob](v, jobKey)
		return nil
	})
	if err = cmp.Or(err, c.checkOthers(states, job.GetCopy().GetId())); err != nil || job.GetCopy() == nil || !begun(job) && cmp.Or(states...) == nil {
		return nil, false, err
	}
	live = !begun(job) || !slices.Contains(states, nil)
	switch {
	case store.ID() != c.Store.ID() || job.Done && !live:
		return nil, false, fault.Conflict.Errorf("%s holds an unfinished copy of another store: finish that one, or choose another directory", c.Dir)
	case live && job.Recipe != c.recipe():
		return nil, false, fault.Conflict.Errorf("the copy to %s was begun with %s, not %s: run it as it was begun, or cancel it", c.Dir, job.Recipe, c.recipe())
	}
	return job, live, nil
}

// checkOthers returns an error if a partition knows of a copy other than the one with this ID.
func (c *copier) checkOthers(states []*storepb.Copy, id string) error {
	for _, s := range states {
		if s.GetPhase() == storepb.Copy_REPLACED && s.Id != id {
			return fault.Conflict.Errorf("the store has been replaced by its copy in %s: if that is lost, export this store and import it", s.To)
		} else if s != nil && s.Id != id {
			return fault.Conflict.Errorf("a copy to %s is under way: finish it on the node that began it, or cancel it", s.To)
		}
	}
	return nil
}

// begin has every partition log its changes and take writes.
func (c *copier) begin(states []*storepb.Copy) error {
	c.state = c.job.Copy.CloneVT()
	c.state.Folding = c.whole != nil
	for _, s := range states {
		c.state.Step = max(c.state.Step, s.GetStep())
	}
	if begun(c.job) {
		return c.change(c.ctx, storepb.Copy_FOLLOWED)
	} else if err := c.Fabric.ReadAll(c.ctx, c.checkStart); err != nil {
		c.refused = cmp.Or(states...) == nil
		return err
	} else if err := c.sync(); err != nil {
		return err
	} else if err := c.tell(c.ctx, same(storepb.Copying_BEGIN, c.state)); err != nil {
		return err
	}
	return c.audit(c.ctx, audited(c.state, ""))
}

// checkStart returns an error if the copy could only fail.
func (c *copier) checkStart(views []journal.View) error {
	if c.rewrites() {
		if err := checkNoRepair(views[keys.Home]); err != nil {
			return err
		}
	}
	return c.foresee(c.Engine, views)
}

func (c *copier) change(ctx context.Context, to storepb.Copy_Phase) error {
	c.state.Phase, c.state.Step = to, c.state.Step+1
	return c.tell(ctx, same(storepb.Copying_CHANGE, c.state))
}
