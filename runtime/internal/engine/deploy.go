package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/turn"
)

// facts reads a store that has not started yet.
type facts struct {
	ctx   context.Context
	store *journal.Store
	err   error
}

func (f *facts) each(read func(journal.View)) {
	for _, p := range f.store.AllPartitions() {
		f.err = errors.Join(f.err, f.store.Read(f.ctx, p, func(v journal.View) error {
			read(v)
			return nil
		}))
	}
}

func (f *facts) Live(version keys.Version) (live int64) {
	f.each(func(v journal.View) {
		counts := journal.Load[storepb.Counts](v, v.Partition().Counts(version))
		live += counts.GetRunning() + counts.GetParked()
	})
	return live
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

// plan checks that this build can serve the store, and returns the catalog that says so. It writes nothing.
func (e *Engine) plan(ctx context.Context) (*storepb.Catalog, error) {
	err := e.Store.Read(ctx, keys.Home, func(v journal.View) error {
		e.Catalog.Store(catalog.Read(v))
		return nil
	})
	if err != nil {
		return nil, err
	}
	f := &facts{ctx: ctx, store: e.Store}
	deployed, err := catalog.Deploy(e.Catalog.Load().Catalog(), e.App, f)
	if f.err != nil {
		return nil, f.err
	}
	return deployed, err
}

// deploy makes the build's definitions active, and only then lets the partitions take up their work.
func (e *Engine) deploy(ctx context.Context, deployed *storepb.Catalog) error {
	// A version that has its rules back counts as retired until its instances have been told, in case of a crash.
	interim, revived := deployed.CloneVT(), []keys.Version(nil)
	for _, f := range interim.Families {
		for _, d := range f.Versions {
			if v := catalog.Version(d.Version); !d.Retired && e.Catalog.Load().Deployed(f.Name, v).GetRetired() {
				d.Retired, revived = true, append(revived, v)
			}
		}
	}
	if err := cmp.Or(e.writeCatalog(ctx, interim), e.pauseUnplanned(ctx)); err != nil {
		return err
	}
	for _, p := range e.partitions {
		p.Start()
	}
	e.driver.Start()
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
	return e.writeCatalog(ctx, deployed)
}

func (e *Engine) writeCatalog(ctx context.Context, c *storepb.Catalog) error {
	return e.Update(ctx, func(s *catalog.State) (*storepb.Document, error) {
		if proto.Equal(s.Catalog(), c) {
			return nil, nil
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
		r = r.CloneVT()
		r.Status, r.Reason = storepb.Rollout_PAUSED, fmt.Sprintf("a build had no plan from %s to %s", machine.Label(from), machine.Label(to))
		e.Log.Warn("a rollout is paused", "rollout", r.Id, "reason", r.Reason)
		if err := e.Update(ctx, func(*catalog.State) (*storepb.Document, error) { return &storepb.Document{Rollout: r}, nil }); err != nil {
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
