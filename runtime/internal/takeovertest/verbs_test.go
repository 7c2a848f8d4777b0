package takeovertest

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

var (
	outside  = journal.Stream{Name: "outside", ID: "world"}
	everyone = takeover.Options{}
)

func only(ids ...string) takeover.Options { return takeover.Options{IDs: ids} }

func stream(id string) journal.Stream { return journal.Stream{Name: "order", ID: id} }

func collect[T any](w *world, items iter.Seq2[T, error]) (all []T) {
	w.t.Helper()
	for item, err := range items {
		w.NoError(err)
		all = append(all, item)
	}
	return all
}

// publish publishes events in order, and waits for all that follows.
func (w *world) publish(events ...any) {
	w.t.Helper()
	var inputs []runtime.Input
	for _, event := range events {
		inputs = append(inputs, runtime.Event(outside, event))
	}
	_, err := w.node.Submit(w.ctx, inputs...)
	w.NoError(err)
	w.settle()
}

// publishEach publishes an event for each ID.
func publishEach[E any](w *world, ids []string, event func(id string) E) {
	w.t.Helper()
	var events []any
	for _, id := range ids {
		events = append(events, event(id))
	}
	w.publish(events...)
}

func numbered(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%s-%03d", prefix, i))
	}
	return ids
}

// begin starts n scripted instances, and returns their IDs.
func (w *world) begin(prefix string, n int) []string {
	w.t.Helper()
	ids := numbered(prefix, n)
	publishEach(w, ids, func(id string) Begin { return Begin{ID: id} })
	return ids
}

func (w *world) promote(v process.Definition, options ...runtime.PromoteOption) {
	w.t.Helper()
	w.NoError(w.node.Promote(w.ctx, v, options...))
}

// rollout starts a rollout, and lets it do what it can at the present time.
func (w *world) rollout(plan takeover.Definition, o takeover.Options) *runtime.Rollout {
	w.t.Helper()
	r, err := w.node.Rollout(w.ctx, plan, o)
	w.NoError(err)
	w.settle()
	return r
}

// found returns a rollout's handle on the present node.
func (w *world) found(r *runtime.Rollout) *runtime.Rollout {
	w.t.Helper()
	r, err := w.node.FindRollout(w.ctx, r.ID)
	w.NoError(err)
	return r
}

func (w *world) rollback(r *runtime.Rollout) *runtime.Rollout {
	w.t.Helper()
	back, err := w.found(r).Rollback(w.ctx)
	w.NoError(err)
	w.settle()
	return back
}

func (w *world) progress(r *runtime.Rollout) runtime.Progress {
	w.t.Helper()
	w.settle()
	p, err := w.found(r).Progress(w.ctx)
	w.NoError(err)
	return p
}

// done requires a rollout to be done, with these counts.
func (w *world) done(r *runtime.Rollout, moved, stayed int) {
	w.t.Helper()
	p := w.progress(r)
	w.Equal([]any{runtime.RolloutDone, moved, stayed}, []any{p.Status, p.Moved, p.Stayed}, "status, moved, stayed; reasons: %v", w.stayed(r))
}

// stayed returns the reasons by ID.
func (w *world) stayed(r *runtime.Rollout) map[string]string {
	w.t.Helper()
	reasons := map[string]string{}
	for _, s := range collect(w, w.found(r).Stayed(w.ctx)) {
		reasons[s.ID] = s.Reason
	}
	return reasons
}

func (w *world) preview(plan takeover.Definition, o takeover.Options) map[string]takeover.Result {
	w.t.Helper()
	results := map[string]takeover.Result{}
	for _, r := range collect(w, w.node.Preview(w.ctx, plan, o)) {
		w.NotContains(results, r.ID)
		results[r.ID] = r
	}
	return results
}

func (w *world) inspect(id string) runtime.Instance {
	w.t.Helper()
	in, err := w.node.Inspect(w.ctx, stream(id))
	w.NoError(err)
	return in
}

// on requires an instance to be on a version, with a status.
func (w *world) on(id string, version int, status runtime.Status) {
	w.t.Helper()
	in := w.inspect(id)
	w.Equal([]any{version, status}, []any{in.Version, in.Status}, "%s: parking %q, stayed %q", id, in.Parking, in.Stayed)
}

// live returns the IDs that the index has running on a version.
func (w *world) live(version int) (ids []string) {
	w.t.Helper()
	for _, in := range collect(w, w.node.Instances(w.ctx, runtime.Query{Process: "order", Version: version, Status: runtime.Running})) {
		ids = append(ids, in.Stream.ID)
	}
	return ids
}

// seen returns the diary of a scripted instance.
func (w *world) seen(id string) []string {
	w.t.Helper()
	var d diary
	w.NoError(json.Unmarshal(w.inspect(id).State, &d))
	return d.Seen
}

// timers returns an instance's deadlines, from the epoch, by "name/tag".
func (w *world) timers(id string) map[string]time.Duration {
	w.t.Helper()
	due := map[string]time.Duration{}
	for _, t := range w.inspect(id).Timers {
		due[t.Name+"/"+t.Tag] = t.Due.Sub(epoch)
	}
	return due
}

func (w *world) records(s journal.Stream, kind journal.Kind) (records []journal.Record) {
	w.t.Helper()
	for _, r := range collect(w, w.node.Forward(w.ctx, s, 0)) {
		if r.Kind == kind {
			records = append(records, r)
		}
	}
	return records
}

// handled returns what the warehouse has done for an order.
func (w *world) handled(id string) []string {
	w.t.Helper()
	d, _, err := warehouse.Load(w.ctx, w.node, id)
	w.NoError(err)
	return d.Seen
}

// feed returns every record of the store.
func (w *world) feed() (all []journal.Record) {
	w.t.Helper()
	for p := range w.node.Partitions() {
		all = append(all, collect(w, w.node.Feed(w.ctx, journal.Position{Partition: p}))...)
	}
	return all
}

func (w *world) problems() []runtime.Problem { return collect(w, w.node.Problems(w.ctx)) }

func (w *world) health() []string {
	w.t.Helper()
	warnings, err := w.node.Health(w.ctx)
	w.NoError(err)
	return warnings
}

func (w *world) info(v process.Definition) runtime.VersionInfo {
	w.t.Helper()
	p, err := w.node.Process(w.ctx, v.Machine().Process)
	w.NoError(err)
	for _, info := range p.Versions {
		if info.Process == v.Machine().Process && info.Number == int(v.Machine().Number) {
			return info
		}
	}
	w.FailNow("the store does not know " + v.Describe())
	return runtime.VersionInfo{}
}
