package turn

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// tallies is the rows that many turns of a batch change. They are kept in memory, and written once a batch.
type tallies struct {
	counts   map[keys.Version]*tally[storepb.Counts]
	progress map[string]*tally[storepb.Progress]
	changed  []changedRow
}

type tally[T any] struct {
	row T
	changedRow
}

type changedRow struct {
	key     string
	value   journal.Value
	pending *bool
}

type storedRow[T any] interface {
	journal.Row[T]
	journal.Value
}

func loadTally[T any, P storedRow[T]](v journal.View, key string) *tally[T] {
	t := &tally[T]{}
	if value, found := v.Get(key); found {
		v.Fail(P(&t.row).UnmarshalVT(value))
	}
	t.changedRow = changedRow{key, P(&t.row), new(bool)}
	return t
}

func (t *tallies) change(row changedRow) {
	if !*row.pending {
		*row.pending = true
		t.changed = append(t.changed, row)
	}
}

// Counts returns a version's counts, to be changed.
func (e *Env) Counts(v keys.Version) *storepb.Counts {
	t := e.tallies.counts[v]
	if t == nil {
		if e.tallies.counts == nil {
			e.tallies.counts = map[keys.Version]*tally[storepb.Counts]{}
		}
		t = loadTally[storepb.Counts](e.W, e.W.Partition().Counts(v))
		e.tallies.counts[v] = t
	}
	e.tallies.change(t.changedRow)
	return &t.row
}

// Progress returns the partition's progress in a rollout. It is stored only if the caller says that it will change.
func (e *Env) Progress(rollout string, change bool) *storepb.Progress {
	t := e.tallies.progress[rollout]
	if t == nil {
		if e.tallies.progress == nil {
			e.tallies.progress = map[string]*tally[storepb.Progress]{}
		}
		t = loadTally[storepb.Progress](e.W, e.W.Partition().Progress(rollout))
		e.tallies.progress[rollout] = t
	}
	if change {
		e.tallies.change(t.changedRow)
	}
	return &t.row
}

// Announce tells the rollout driver, once the open batch is durable, to look at this partition again.
func (e *Env) Announce(rollout string) {
	p := e.W.Partition()
	e.Then(func() { e.Progressed(rollout, p) })
}

// Seal writes the tallies that have changed.
func (e *Env) Seal() {
	for _, row := range e.tallies.changed {
		e.W.Put(row.key, row.value)
		*row.pending = false
	}
	e.tallies.changed = e.tallies.changed[:0]
}

// List records a problem. The message is what a retry delivers.
func (e *Env) List(kind storepb.Problem_Kind, s journal.Stream, reason string, m *storepb.Message) {
	p := e.W.Partition()
	n := journal.Load[storepb.Counter](e.W, p.LastProblem()).GetValue() + 1
	e.W.Put(p.LastProblem(), &storepb.Counter{Value: n})
	e.W.Insert(p.Problem(n), &storepb.Problem{Kind: kind, Stream: Address(s), Reason: reason, Time: e.Now, Message: m})
	e.Log.Warn("a problem is listed", "kind", kind.String(), "stream", s.String(), "reason", reason)
}
