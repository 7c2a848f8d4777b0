package erasure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/partition"
)

// grace is how long an erasure or a sweep is left to the node that was asked for it, and the pause after a failure.
const grace = 2 * time.Second

// Sweep returns when the key store has been rewritten without the keys of all erasures that were done before.
func (r *Eraser) Sweep(ctx context.Context, by repair.Operator) error {
	return r.hold(ctx, r.sweeping, func(ctx context.Context) error {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		needed := r.engine.Catalog.Load().Erasures().GetDone()
		for {
			var sweep *storepb.KeySweep
			err := r.update(ctx, func(e *storepb.Erasures) bool {
				fresh := e.Sweep == nil
				if fresh {
					e.Sweep = &storepb.KeySweep{Time: r.now(), Who: by.Who, Why: by.Why, Covers: e.Done}
				}
				sweep = e.Sweep
				return fresh
			})
			if err != nil {
				return err
			} else if err := r.finishSweep(ctx, sweep); err != nil || sweep.Covers >= needed {
				return underWay("sweep", err)
			}
		}
	})
}

func (r *Eraser) finishSweep(ctx context.Context, sweep *storepb.KeySweep) error {
	defer r.copied.Store(0)
	if err := r.engine.Keys.Store.Sweep(ctx, func(rows int) { r.copied.Store(int64(rows)) }); err != nil {
		return err
	}
	record := repair.Audited{Operation: "sweep-keys", ID: nanos.Time(sweep.Time).Format(time.RFC3339Nano), Target: fmt.Sprint("erasures up to ", sweep.Covers), Outcome: "done"}
	if err := r.audit(ctx, sweep.Who, sweep.Why, record); err != nil {
		return err
	}
	return r.update(ctx, func(e *storepb.Erasures) bool {
		if e.Sweep == nil || e.Sweep.Time != sweep.Time || e.Sweep.Covers != sweep.Covers {
			return false
		}
		e.Sweep, e.Swept, e.SweptAt, e.UnsweptSince = nil, sweep.Covers, r.now(), sweep.Time
		return true
	})
}

// Copied counts the rows that a sweep on this node has copied so far.
func (r *Eraser) Copied() int { return int(r.copied.Load()) }

// resume finishes the erasures that are under way.
func (r *Eraser) resume(ctx context.Context) error {
	return r.hold(ctx, r.erasing, func(ctx context.Context) error {
		for _, open := range r.engine.Catalog.Load().Erasures().GetOpen() {
			if err := r.finish(ctx, open); err != nil {
				return err
			}
		}
		return nil
	})
}

// sweepIfDue finishes a sweep that is under way, or makes one if an erasure has waited long enough.
func (r *Eraser) sweepIfDue(ctx context.Context) error {
	if e := r.engine.Catalog.Load().Erasures(); e.GetSweep() == nil && Due(e, r.SweepAfter) > r.now() {
		return nil
	}
	return r.Sweep(ctx, repair.Operator{Who: "baton", Why: "an erasure has waited " + r.SweepAfter.String()})
}

// Due returns when the next sweep is due, or nanos.Never.
func Due(e *storepb.Erasures, after time.Duration) int64 {
	if e.GetDone() == e.GetSwept() {
		return nanos.Never
	}
	return nanos.Add(e.UnsweptSince, after)
}

// Start takes up what the last run has left. A node that is alone finishes its erasures at once.
// One without a background, as in the test kit, sweeps only now and when it is asked.
func (r *Eraser) Start(ctx context.Context, alone, background bool) error {
	if alone {
		if err := r.resume(ctx); err != nil {
			return err
		}
	}
	if !background {
		return r.sweepIfDue(ctx)
	}
	r.tending.Go(func() { _ = r.engine.While(context.Background(), r.tend) })
	return nil
}

// Wait returns when the background work has, after the engine has stopped.
func (r *Eraser) Wait() { r.tending.Wait() }

// tend finishes what has been cut short, and sweeps when that is due, until the node stops.
// In a cluster that is the job of whichever node owns the home partition.
func (r *Eraser) tend(ctx context.Context) error {
	for r.awaitWork(ctx) {
		select {
		case <-time.After(grace):
		case <-ctx.Done():
			return nil
		}
		if !slices.ContainsFunc(r.engine.Fabric.Local(), func(p *partition.Partition) bool { return p.Number() == keys.Home }) {
			continue
		}
		err := r.resume(ctx)
		if err == nil && len(r.sweeping) == 0 {
			err = r.sweepIfDue(ctx)
		}
		if err != nil && ctx.Err() == nil {
			r.engine.Log.Warn("an erasure or a sweep of the keys is not finished yet", "error", err)
		}
	}
	return nil
}

// awaitWork reports false if the node stops first.
func (r *Eraser) awaitWork(ctx context.Context) bool {
	for ctx.Err() == nil {
		state := r.engine.Catalog.Load()
		e, rung, stop := state.Erasures(), make(chan struct{}), func() {}
		if due := Due(e, r.SweepAfter); len(e.GetOpen()) > 0 || e.GetSweep() != nil || due <= r.now() {
			return true
		} else if due != nanos.Never {
			stop = r.engine.Clock.At(nanos.Time(due), func() { close(rung) })
		}
		select {
		case <-state.Superseded:
		case <-rung:
		case <-ctx.Done():
		}
		stop()
	}
	return false
}
