package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

const (
	maxBatch = 4096
	// forever is longer than any log, so that no held row expires and no housekeeping cuts a batch short.
	forever = 250 * 365 * 24 * time.Hour
)

// replay is a log on its way through a node.
type replay struct {
	node     *runtime.Node
	clock    *runtime.ManualClock
	progress io.Writer
	done     int
	total    int
}

// run takes rows through a new store in their own time, and reads the totals back.
// The takeover comes before the first row at or after takeoverAt. If that is nil, there is none.
func run(ctx context.Context, config runtime.Config, rows []row, takeoverAt *time.Time, progress io.Writer) (_ totals, err error) {
	r := replay{clock: runtime.NewManualClock(time.Unix(0, 0)), progress: progress, total: len(rows)}
	config.Clock, config.HoldFor, config.PassivateAfter = r.clock, forever, forever
	if r.node, err = runtime.Open(ctx, app, config); err != nil {
		return totals{}, err
	}
	defer func() { err = errors.Join(err, r.node.Close()) }()

	if err := r.node.Promote(ctx, v1); err != nil { // A process that is new to a store would start on version 2.
		return totals{}, err
	}
	cut := len(rows)
	if takeoverAt != nil {
		cut = countBefore(rows, *takeoverAt)
	}
	if err := r.publish(ctx, rows[:cut]); err != nil {
		return totals{}, err
	}
	if cut < len(rows) {
		if err := r.takeOver(ctx, *takeoverAt); err != nil {
			return totals{}, err
		}
	}
	if err := r.publish(ctx, rows[cut:]); err != nil {
		return totals{}, err
	}
	return readTotals(ctx, r.node)
}

func countBefore(rows []row, t time.Time) int {
	return sort.Search(len(rows), func(i int) bool { return !rows[i].Time.Before(t) })
}

// publish returns when the rows have taken effect. A timer that is due at a row's time fires before that row.
func (r *replay) publish(ctx context.Context, rows []row) error {
	for len(rows) > 0 {
		if err := r.clock.RunUntil(ctx, r.node, rows[0].Time); err != nil {
			return err
		}
		batch := r.batch(rows)
		inputs := make([]runtime.Input, len(batch))
		for i, row := range batch {
			inputs[i] = runtime.Event(journal.Stream{Name: "application", ID: row.Case}, row)
		}
		if _, err := r.node.Submit(ctx, inputs...); err != nil {
			return err
		}
		r.report(batch)
		rows = rows[len(batch):]
	}
	return r.node.Settle(ctx)
}

// batch returns the first rows, up to where a timer could fall due: one that is set, or one that these rows set.
func (r *replay) batch(rows []row) []row {
	end := rows[0].Time.Add(patience)
	if next, ok := r.clock.Next(); ok && next.Before(end) {
		end = next
	}
	return rows[:min(max(countBefore(rows, end), 1), maxBatch)]
}

// report writes a line for each tenth of the log, which suits a terminal and a file alike.
func (r *replay) report(batch []row) {
	before := r.done
	if r.done += len(batch); 10*r.done/r.total > 10*before/r.total {
		day := batch[len(batch)-1].Time.Format(time.DateOnly)
		fmt.Fprintf(r.progress, "%s  %3d%%  %d of %d rows\n", day, 100*r.done/r.total, r.done, r.total)
	}
}

func (r *replay) takeOver(ctx context.Context, at time.Time) error {
	if err := r.clock.RunUntil(ctx, r.node, at); err != nil {
		return err
	}
	if err := r.node.Promote(ctx, v2); err != nil {
		return err
	}
	rollout, err := r.node.Rollout(ctx, v1ToV2, takeover.Options{})
	if err != nil {
		return err
	}
	p, err := rollout.Wait(ctx)
	if err != nil {
		return err
	} else if p.Left > 0 {
		return fmt.Errorf("the takeover left %d open cases on version 1", p.Left)
	}
	fmt.Fprintf(r.progress, "%s  version 2 has taken over %d open cases\n", at.UTC().Format(time.DateOnly), p.Moved)
	return nil
}
