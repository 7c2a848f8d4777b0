package runtime

import (
	"cmp"
	"context"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/repairer"
)

// repairPoll is the longest pause of a caller that waits for a repair.
const repairPoll = 100 * time.Millisecond

// startRepairer gives an embedded node's archives a place beside its store. A member's own disk is no safe place.
func (n *Node) startRepairer(c Config) {
	archives := repairer.Archives{FS: cmp.Or(c.FS, vfs.Default), Dir: c.ArchiveDir}
	own := archives.FS.PathJoin(c.Dir, journal.ArchivesDir)
	if archives.Dir == "" && c.Cluster == nil {
		archives.Dir = own
	}
	archives.InStore = archives.FS.PathJoin(archives.Dir) == own
	n.repairer.Start(repairer.Config{Engine: n.engine, Archives: archives, Rebuild: n.rebuildFolding, Lent: c.Wiring.Dispatcher != nil})
}

// Repair is a durable job of changes to history. It goes on after a restart, and in a cluster, on another node.
type Repair struct {
	ID     string
	node   *Node
	number uint64
}

// Repair starts to correct streams, to replace them, or to close their books. It returns once the job is durable.
// Each change is made whole or refused, whatever comes of the others. Then the projections that are affected rebuild.
func (n *Node) Repair(ctx context.Context, request repair.Request, changes repair.Changes) (*Repair, error) {
	stored, err := n.repairer.Begin(ctx, request, changes)
	if err != nil {
		return nil, err
	}
	return &Repair{mend.Name(stored.Number), n, stored.Number}, nil
}

// PreviewRepair yields what each change would do now, and changes nothing. Of the request it reads only AcceptLoss.
func (n *Node) PreviewRepair(ctx context.Context, request repair.Request, changes repair.Changes) iter.Seq2[repair.Preview, error] {
	return n.repairer.Preview(ctx, request.AcceptLoss, changes)
}

// FindTransform returns the app's transform with a name.
func (n *Node) FindTransform(name string) (*repair.Transform, error) {
	if t := n.engine.App.Transforms[name]; t != nil {
		return t, nil
	}
	return nil, fault.NotFound.Errorf("this build has no transform %.200q", name)
}

// FindRepair returns the repair with an ID.
func (n *Node) FindRepair(ctx context.Context, id string) (*Repair, error) {
	number, _ := strconv.ParseUint(strings.TrimPrefix(id, "repair-"), 10, 64)
	if id != mend.Name(number) {
		return nil, fault.NotFound.Errorf("%.60q is not the ID of a repair", id)
	}
	r := &Repair{id, n, number}
	_, err := r.stored(ctx)
	return r, err
}

// Repairs yields every repair of the store, oldest first.
func (n *Node) Repairs(ctx context.Context) iter.Seq2[repair.Progress, error] {
	return homeRows(ctx, n, keys.Repairs(), repairer.ProgressOf)
}

func homeRows[T, Shown any, P journal.Row[T]](ctx context.Context, n *Node, all keys.Range, show func(*T) Shown) iter.Seq2[Shown, error] {
	return func(yield func(Shown, error) bool) {
		rest := all
		paged(ctx, n, keys.Home, func(v journal.View, add func(Shown, int) bool) {
			for key, row := range journal.Rows[T, P](v, rest, journal.Ascending) {
				if rest = rest.After(key); !add(show(row), 0) {
					return
				}
			}
		})(yield)
	}
}

func (r *Repair) stored(ctx context.Context) (*storepb.Repair, error) {
	return homeRow[storepb.Repair](ctx, r.node, keys.Repair(r.number), "there is no "+r.ID)
}

func homeRow[T any, P journal.Row[T]](ctx context.Context, n *Node, key, missing string) (row *T, err error) {
	err = n.engine.Read(ctx, keys.Home, func(v journal.View) error {
		row = journal.Load[T, P](v, key)
		return nil
	})
	if err == nil && row == nil {
		err = fault.NotFound.Errorf("%s", missing)
	}
	return row, err
}

// Progress returns how far the repair has come.
func (r *Repair) Progress(ctx context.Context) (repair.Progress, error) {
	stored, err := r.stored(ctx)
	if err != nil {
		return repair.Progress{}, err
	}
	return repairer.ProgressOf(stored), nil
}

// Wait returns when the repair is done and its projections are rebuilt. If it has refused a change, the error is
// that of the first. If it is held up by something that needs an operator, the error is ErrHalted.
func (r *Repair) Wait(ctx context.Context) (repair.Progress, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, repairPoll) {
		if r.node.repairer.Lent {
			if err := r.node.Settle(ctx); err != nil {
				return repair.Progress{}, err
			}
		}
		p, err := r.Progress(ctx)
		if over, outcome := p.Outcome(); over || err != nil {
			return p, cmp.Or(err, outcome)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return p, ctx.Err()
		}
	}
}

// Results yields how far each change has come.
func (r *Repair) Results(ctx context.Context) iter.Seq2[repair.Result, error] {
	return homeRows(ctx, r.node, keys.Changes(r.number), repairer.ResultOf)
}

// Stop has the repair refuse the changes that it has not taken up. Those that it has made stay, and their projections rebuild.
func (r *Repair) Stop(ctx context.Context, by repair.Operator) error {
	stored, err := r.stored(ctx)
	if err = cmp.Or(by.Check(), err); err != nil || stored.Status > storepb.Repair_CHANGING {
		return err
	}
	if err := r.node.Audit(ctx, repairer.Audited(stored, by, "asked to stop")); err != nil {
		return err
	}
	_, err = r.node.repairer.Home(ctx, &storepb.Step{Kind: storepb.Step_STOP, Number: r.number})
	return err
}

// OpenArchive opens the file in which the repair has put a stream's events. repair.ReadArchive reads it.
func (r *Repair) OpenArchive(ctx context.Context, s journal.Stream) (io.ReadCloser, error) {
	missing := r.ID + " has made no archive of " + strconv.Quote(s.String())
	c, err := homeRow[storepb.Change](ctx, r.node, keys.Change(r.number, s), missing)
	if err != nil {
		return nil, err
	} else if name := repairer.ResultOf(c).Archive; name != "" {
		return r.node.repairer.Archives.Open(name)
	}
	return nil, fault.NotFound.Errorf("%s", missing)
}

// Replaced implements journal.RewriteReader.
func (n *Node) Replaced(ctx context.Context, s journal.Stream) (last journal.Seq, err error) {
	err = n.engine.Read(ctx, n.engine.Store.PartitionOf(s), func(v journal.View) error {
		if r := journal.Rewriting(v, s); r.GetSwitched() {
			last = journal.Seq(r.Marker - 1)
		}
		return nil
	})
	return last, err
}

// watchRepairs returns a function that fails if a repair has changed streams since. A cluster opens its partitions' views
// one after another, so they could show the two sides of a replacement at different points.
func (n *Node) watchRepairs(ctx context.Context) (checkStill func() error, _ error) {
	if member, _ := n.engine.Fabric.Builds(); member == "" {
		return n.Err, n.Err()
	}
	const busy = "a repair is changing streams, and a cluster cannot be copied meanwhile: try again when it is done"
	past := func() (count int, _ error) {
		for p, err := range n.Repairs(ctx) {
			if err != nil || p.Status == repair.Changing {
				return 0, cmp.Or(err, fault.TryAgain.Errorf(busy))
			} else if p.Status == repair.Rebuilding || p.Status == repair.Done {
				count++
			}
		}
		return count, nil
	}
	before, err := past()
	return func() error {
		if now, err := past(); err != nil || now == before {
			return err
		}
		return fault.TryAgain.Errorf(busy)
	}, err
}
