// Package verify checks that a store's rows agree with each other. It needs no definitions, and writes nothing.
//
// Each link between two tables is checked from both ends, by a lookup or by a count, so memory does not grow
// with the store.
package verify

import (
	"context"
	"fmt"
	"iter"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// maxDamage bounds the damage that a report lists.
const maxDamage = 100

// The checks that Damage names.
const (
	Rows        = "rows"
	Sequences   = "sequences"
	Heads       = "heads"
	Feed        = "feed"
	Indexes     = "indexes"
	Counts      = "counts"
	Pending     = "pending"
	Inbox       = "inbox"
	Outbox      = "outbox"
	Rollouts    = "rollouts"
	Problems    = "problems"
	Snapshots   = "snapshots"
	Projections = "projections"
	Repairs     = "repairs"
)

// Report is what a check of a store found.
type Report struct {
	Rows      int64 `json:"rows"`
	Streams   int64 `json:"streams"`
	Records   int64 `json:"records"`
	Instances int64 `json:"instances"`
	// Damage is the first hundred faults, and Faults counts them all.
	Damage []Damage `json:"damage"`
	Faults int64    `json:"faults"`
}

// Damage is one fault. Its text holds no payload.
type Damage struct {
	Check     string `json:"check"`
	Partition int    `json:"partition"`
	Text      string `json:"text"`
}

func (d Damage) String() string {
	return fmt.Sprintf("%s, partition %d: %s", d.Check, d.Partition, d.Text)
}

// Check checks the views of all partitions, which show one moment. progress is told when each is done.
func Check(ctx context.Context, views []journal.View, progress func(done, total int)) (Report, error) {
	report := Report{Damage: []Damage{}}
	for i, v := range views {
		c := &checker{ctx: ctx, View: v, p: v.Partition(), all: views, report: &report, filed: map[keys.Version]*storepb.Counts{}}
		for _, check := range []func(){
			c.readAll, c.heads, c.orphans, c.feed, c.correlations, c.indexes, c.counts, c.dueRows, c.outbox, c.rollouts, c.problems, c.subscriptions,
			c.snapshots, c.projections, c.repairs,
		} {
			if check(); c.stopped() {
				return report, firstError(ctx, views)
			}
		}
		progress(i+1, len(views))
	}
	return report, nil
}

func firstError(ctx context.Context, views []journal.View) error {
	for _, v := range views {
		if err := v.Err(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// checker checks one partition.
type checker struct {
	journal.View
	ctx    context.Context
	p      keys.Partition
	all    []journal.View
	report *Report

	// turns and filed are what the heads' streams add up to.
	turns int64
	filed map[keys.Version]*storepb.Counts
}

func (c *checker) stopped() bool { return c.ctx.Err() != nil || c.Err() != nil }

func (c *checker) fault(check, format string, args ...any) {
	if c.stopped() { // A scan that was cut short proves nothing.
		return
	}
	if c.report.Faults++; len(c.report.Damage) < maxDamage {
		c.report.Damage = append(c.report.Damage, Damage{check, int(c.p), fmt.Sprintf(format, args...)})
	}
}

// scan is View.Scan that ends with the context.
func (c *checker) scan(r keys.Range) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for key, value := range c.Scan(r, journal.Ascending) {
			if c.stopped() || !yield(key, value) {
				return
			}
		}
	}
}

func (c *checker) has(key string) bool {
	_, found := c.Get(key)
	return found
}

func (c *checker) count(r keys.Range) (n int64) {
	for range c.scan(r) {
		n++
	}
	return n
}

// readAll has Pebble check every block, also of the tables that no other check reads.
func (c *checker) readAll() {
	c.report.Rows += c.count(c.p.All())
	for range rows[storepb.Changes](c, c.p.Changes()) {
	}
	for range rows[storepb.Copy](c, keys.Under(c.p.Copy())) {
	}
	for range rows[storepb.Remembered](c, table(c.p.Remembered(journal.Stream{}, ""))) { // Decoding them is the check.
	}
}

// table returns all the rows of the table that a key belongs to.
func table(key string) keys.Range { return keys.Under(key[:2]) }

// rows yields the rows of a range that can be decoded, and reports the others.
func rows[T any, P journal.Row[T]](c *checker, r keys.Range) iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for key, value := range c.scan(r) {
			row := new(T)
			if err := P(row).UnmarshalVT(value); err != nil {
				c.fault(Rows, "the row %q cannot be decoded: %s", key, err)
			} else if !yield(key, row) {
				return
			}
		}
	}
}

// load returns a row, or nil if it is missing or cannot be decoded.
func load[T any, P journal.Row[T]](v journal.View, key string) *T {
	row := new(T)
	if value, found := v.Get(key); !found || P(row).UnmarshalVT(value) != nil {
		return nil
	}
	return row
}

func (c *checker) head(s journal.Stream) *storepb.Head { return load[storepb.Head](c, c.p.Head(s)) }
