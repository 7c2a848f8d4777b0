package transfer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
)

const (
	// A copy has caught up when a pass takes less time, or fewer changes, than this. The last pass is about as long.
	shortPass  = 100 * time.Millisecond
	fewChanges = 2000
	// quietPasses bounds the passes that the new store takes with no compaction.
	quietPasses = 8
	// unpauseTime bounds the wait for the old store to take writes again, after a cut-over has failed.
	unpauseTime = 15 * time.Second
)

// follow catches up, and cuts over.
func (c *copier) follow() error {
	if err := c.pass(nil); err != nil {
		return err
	} else if err := c.closeBooks(); err != nil {
		return err
	} else if err := c.takeArchives(); err != nil {
		return err
	}
	if c.whole != nil || c.verbatim && c.Archive != "" { // The pause must not wait long for them, nor the new store lack their events.
		if _, err := c.awaitProjections(c.ctx); err != nil {
			return err
		}
	}
	for c.doing = StageFollowing; ; {
		if near, err := c.approach(); err != nil || near && c.NoCutOver {
			return err
		} else if !near {
			continue
		}
		resume, err := c.store.Quiesce()
		near := false
		for n := 0; n < quietPasses && !near && err == nil; n++ {
			near, err = c.approach()
		}
		if err != nil {
			return err
		} else if near {
			return c.cutOver()
		}
		resume()
	}
}

// approach makes a pass, has the old store delete what that took from its log, and reports whether it was short.
func (c *copier) approach() (near bool, _ error) {
	began, before := time.Now(), c.changes
	if err := c.pass(nil); err != nil {
		return false, err
	}
	err := c.tellSome(c.ctx, c.Store.AllPartitions(), func(p keys.Partition) *storepb.Copying {
		return &storepb.Copying{Kind: storepb.Copying_TRIM, Copy: c.job.Copy, Before: c.job.Sources[p].RowsLogged}
	})
	return time.Since(began) < shortPass || c.changes-before < fewChanges, err
}

// pass brings the new store to the old one's present state, and then runs last, if it is set, on the same views.
func (c *copier) pass(last func([]journal.View) error) error {
	return c.Fabric.ReadAll(c.ctx, func(views []journal.View) error {
		c.total = 0
		for _, v := range views {
			if s := stateOf(v); s.GetId() != c.state.Id || s.GetPhase() != c.state.Phase {
				return cmp.Or(v.Err(), c.cancelled())
			}
			c.total += int64(journal.FeedEnd(v))
		}
		if !begun(c.job) {
			if err := c.checkStart(views); err != nil {
				return err
			}
		}
		if err := c.catchUp(views); err != nil || last == nil {
			return err
		}
		return last(views)
	})
}

// loadKeys comes after the old store's last erasure, so no unfinished copy has a key that a sweep would miss.
func (c *copier) loadKeys() error {
	if local, ok := c.Keys.Store.(*journal.LocalKeys); ok {
		return local.CloneInto(c.store.Keys())
	}
	err := c.Keys.Store.Each(c.ctx, func(row *storepb.SubjectKeys) error { return journal.LoadKeys(c.ctx, c.store.Keys(), row) })
	return cmp.Or(err, c.store.Keys().Sync(c.ctx))
}

// takeArchives brings along those of earlier closings that are in the old store's directory.
func (c *copier) takeArchives() error {
	if !c.Archives.InStore {
		return nil
	}
	return journal.CloneFiles(c.Archives.FS, c.Archives.Dir, c.FS, c.FS.PathJoin(c.Dir, journal.ArchivesDir))
}

// cutOver pauses the old store, takes its last changes, and makes the pause final. Until then, an error ends the pause.
func (c *copier) cutOver() error {
	began := time.Now()
	err := c.change(c.ctx, storepb.Copy_PAUSED)
	if err == nil && c.whole != nil {
		ctx, cancel := context.WithTimeout(c.ctx, foldTime)
		c.whole, err = c.awaitProjections(ctx)
		cancel()
	}
	if err == nil {
		err = c.pass(c.complete)
	}
	if err == nil {
		c.state.Phase, c.state.Step = storepb.Copy_REPLACED, c.state.Step+1
		err = c.tellSome(c.ctx, []keys.Partition{keys.Home}, same(storepb.Copying_CHANGE, c.state))
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), unpauseTime)
		defer cancel()
		if stuck := c.change(ctx, storepb.Copy_FOLLOWED); stuck != nil && !errors.Is(err, fault.Conflict) {
			return errors.Join(err, errors.New("the old store may refuse writes until the copy is run again, or cancelled"))
		}
		return err
	}
	err = c.conclude()
	c.pause = time.Since(began)
	return err
}

func (c *copier) complete(views []journal.View) error {
	if c.verbatim {
		return nil
	}
	rows := gather(views)
	if err := cmp.Or(viewError(views), c.finish(rows)); err != nil {
		return err
	}
	return c.sync()
}

// conclude puts the new store in its place, once the old one is replaced. Nobody can call that off any more.
func (c *copier) conclude() error {
	if c.ctx = context.WithoutCancel(c.ctx); !c.job.Done {
		now := nanos.Of(c.Clock.Now())
		if err := cmp.Or(c.loadKeys(), c.takeArchives(), c.invalidateMoved(now)); err != nil {
			return err
		} else if err := c.seal(&c.App.Host, audited(c.job.Copy, "done"), now); err != nil {
			return err
		}
	}
	if err := c.store.Close(); err != nil {
		return err
	} else if err := c.site.Publish(); err != nil {
		return err
	}
	c.doing = StageDone
	return nil
}

// seal deletes the job's working rows, and ends the new store's audit trail with a record.
func (t *target) seal(host *machine.Host, record repair.Audited, now int64) error {
	r, err := mend.AuditRequest(host, record)
	if err != nil {
		return err
	} else if err := cmp.Or(t.sync(), t.store.DeleteRange(keys.Under(workPrefix))); err != nil {
		return err
	}
	s := journal.Stream{Name: repair.AuditStream, ID: repair.AuditID}
	p := t.store.PartitionOf(s)
	t.parts[p] = t.store.Writer(p) // A feed that was copied as rows has gone on without the writer.
	t.parts[p].Append(journal.TailOf(t.parts[p], s), &storepb.Turn{Records: []*storepb.Record{r.Message.Record}, Time: now})
	t.job.Done = true
	return t.sync()
}
