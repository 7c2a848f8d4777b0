package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/turn"
)

// facts reads the store for a deployment.
type facts struct {
	ctx        context.Context
	partitions int
	read       Reader
	err        error
}

func (f *facts) each(read func(journal.View)) {
	for p := range keys.Partition(f.partitions) {
		if f.err == nil {
			f.err = f.read(f.ctx, p, func(v journal.View) error {
				read(v)
				return nil
			})
		}
	}
}

func (f *facts) Live(version keys.Version) (live int64) {
	f.each(func(v journal.View) {
		counts := journal.Load[storepb.Counts](v, v.Partition().Counts(version))
		live += counts.GetRunning() + counts.GetParked()
	})
	return live
}

func (f *facts) Waiting(family string, version keys.Version, on machine.Trigger) (id string) {
	f.each(func(v journal.View) {
		index := v.Partition().Index(version, keys.Live)
		for key := range v.Scan(index, journal.Ascending) {
			if id != "" {
				return
			}
			stored, _ := instance.Read(v, journal.Stream{Name: family, ID: keys.ListedID(index, key)})
			for _, item := range stored.Set().Items() {
				if trigger, needed := item.Trigger(); needed && trigger == on {
					id = stored.Stream.ID
				}
			}
		}
	})
	return id
}

func (f *facts) HasStreams(name string) (found bool) {
	f.each(func(v journal.View) {
		for range v.Scan(v.Partition().Heads(name), journal.Ascending) {
			found = true
			break
		}
	})
	return found
}

func (f *facts) Empty() bool {
	empty := true
	f.each(func(v journal.View) { empty = empty && journal.FeedEnd(v) == 0 })
	return empty
}

// start checks that this build can serve the store, makes its definitions active, and only then lets
// the partitions take up their work.
func (e *Engine) start(ctx context.Context) error {
	if err := e.Fabric.Connect(); err != nil {
		return err
	}
	var revived []keys.Version
	err := e.persist(ctx, func() (err error) {
		revived, err = e.deploy(ctx)
		return err
	})
	if self, _ := e.Fabric.Builds(); self != "" && errors.Is(err, fault.Incompatible) {
		return fmt.Errorf("%w\nThe node is a member of the cluster as %s: start it with a right build, or remove it", err, self)
	} else if err != nil {
		return err
	}
	e.Fabric.Start()
	// A store that is paused for a cut-over opens all the same, so that the copy can be finished or cancelled.
	if err := e.persist(ctx, func() error { return e.rouse(ctx, revived) }); !errors.Is(err, fault.Moved) {
		return err
	}
	return nil
}

// persist repeats a step, within its context, for as long as a cluster cannot serve it.
func (e *Engine) persist(ctx context.Context, step func() error) error {
	for {
		err := step()
		if passing := errors.Is(err, fault.Unavailable) || errors.Is(err, fault.UnknownOutcome); !passing || ctx.Err() != nil || e.Err() != nil {
			return err
		}
		e.Log.Info("waiting for the cluster", "error", err)
	}
}

func (e *Engine) deploy(ctx context.Context) (revived []keys.Version, err error) {
	err = e.Read(ctx, keys.Home, func(v journal.View) error {
		e.Learn(catalog.Read(v)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = e.UpdateCatalog(ctx, func(c *storepb.Catalog) (err error) {
		f := &facts{ctx: ctx, partitions: e.Partitions, read: e.Read}
		self, members := e.Fabric.Builds()
		revived, err = catalog.Deploy(c, e.App, f)
		catalog.Enter(c, e.App, self, members)
		catalog.Repoint(c, e.App)
		return cmp.Or(f.err, err)
	})
	if err != nil {
		return nil, err
	}
	return revived, e.pauseUnplanned(ctx)
}

// rouse tells the schedules of their definitions, and the instances of revived versions of their rules.
func (e *Engine) rouse(ctx context.Context, revived []keys.Version) error {
	for _, name := range slices.Sorted(maps.Keys(e.App.Schedules)) {
		if err := e.nudge(ctx, journal.Stream{Name: turn.ScheduleStream, ID: name}); err != nil {
			return err
		}
	}
	for _, v := range revived {
		if err := e.revive(ctx, e.App.Families[v.Process].Name, v); err != nil {
			return err
		}
	}
	return e.UpdateCatalog(ctx, func(c *storepb.Catalog) error {
		catalog.Revived(c, revived)
		return nil
	})
}

// UpdateCatalog stores the catalog as edit leaves it, unless that is as it was.
func (e *Engine) UpdateCatalog(ctx context.Context, edit func(*storepb.Catalog) error) error {
	return e.Update(ctx, func(s *catalog.State) (*storepb.Document, error) {
		old := cmp.Or(s.Catalog(), &storepb.Catalog{})
		c := old.CloneVT()
		if err := edit(c); err != nil || proto.Equal(old, c) {
			return nil, err
		}
		return &storepb.Document{Catalog: c}, nil
	})
}

// pauseUnplanned pauses the rollouts whose plan this build lacks, so that they do not pass over every instance.
func (e *Engine) pauseUnplanned(ctx context.Context) error {
	for _, r := range e.Catalog.Load().Running() {
		from, to := catalog.Version(r.From), catalog.Version(r.To)
		if r.Undoes != "" || e.App.Plans[[2]keys.Version{from, to}] != nil {
			continue
		}
		err := e.Update(ctx, func(s *catalog.State) (*storepb.Document, error) {
			if r = s.Rollout(r.Id).CloneVT(); r.Status != storepb.Rollout_RUNNING {
				return nil, nil
			}
			r.Status, r.Reason = storepb.Rollout_PAUSED, fmt.Sprintf("a build had no plan from %s to %s", machine.Label(from), machine.Label(to))
			e.Log.Warn("a rollout is paused", "rollout", r.Id, "reason", r.Reason)
			return &storepb.Document{Rollout: r}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) nudge(ctx context.Context, s journal.Stream) error {
	_, err := e.Do(ctx, e.Store.PartitionOf(s), &storepb.Request{Message: &storepb.Message{Kind: storepb.Message_NUDGE, To: turn.Address(s)}})
	return err
}

// revive has the instances of a version that was retired take the inputs that they held meanwhile.
func (e *Engine) revive(ctx context.Context, family string, version keys.Version) error {
	for _, p := range e.Store.AllPartitions() {
		err := e.Read(ctx, p, func(v journal.View) error {
			index := p.Index(version, keys.Live)
			for key := range v.Scan(index, journal.Ascending) {
				s := journal.Stream{Name: family, ID: keys.ListedID(index, key)}
				if journal.Load[storepb.Head](v, p.Head(s)).GetInboxCursor() == 0 {
					continue
				}
				if err := e.nudge(ctx, s); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
