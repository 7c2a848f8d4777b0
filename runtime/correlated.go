package runtime

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
)

// MaxCorrelated bounds what Correlated returns.
const MaxCorrelated = 100_000

// Correlated returns everything that happened under one correlation ID, across streams. Each record comes
// after its cause and after those before it in its stream, and otherwise by time. Beyond MaxCorrelated records
// it returns ErrTooLarge.
func (n *Node) Correlated(ctx context.Context, correlationID string) ([]journal.Record, error) {
	if err := checkMessageID(&n.engine.App.Host, "correlation ID", correlationID); err != nil {
		return nil, err
	}
	var found []journal.Record
	err := n.readAll(ctx, func(v journal.View) {
		found = append(found, n.correlatedIn(v, correlationID, MaxCorrelated+1-len(found))...)
	})
	if err == nil && len(found) > MaxCorrelated {
		err = fault.TooLarge.Errorf("more than %d records share this correlation ID: read their streams one by one", MaxCorrelated)
	}
	if err != nil {
		return nil, err
	}
	return causalOrder(found), nil
}

// SomeCorrelated is Correlated for a correlation of any size, at a cost that follows limit, which is 1 to MaxListed.
// It reads that many records in each partition, stream by stream, and returns the earliest of those.
// So if it leaves records out, the cause of one that it returns may be among them.
func (n *Node) SomeCorrelated(ctx context.Context, correlationID string, limit int) ([]journal.Record, error) {
	if err := checkMessageID(&n.engine.App.Host, "correlation ID", correlationID); err != nil {
		return nil, err
	} else if limit < 1 || limit > MaxListed {
		return nil, fault.Invalid.Errorf("the limit is 1 to %d records, not %d", MaxListed, limit)
	}
	found, err := gather(ctx, n, func(v journal.View) []journal.Record { return n.correlatedIn(v, correlationID, limit) })
	ordered := causalOrder(slices.Concat(found...))
	return ordered[:min(len(ordered), limit)], err
}

// correlatedIn returns up to most of a correlation's records in one partition.
func (n *Node) correlatedIn(v journal.View, correlationID string, most int) (found []journal.Record) {
	seen := map[string]bool{}
	follow := func(s journal.Stream, from journal.Seq) {
		for r := range journal.Records(v, s, from, journal.Ascending) {
			if r.CorrelationID != correlationID || seen[r.ID] || len(found) >= most {
				return
			}
			found, seen[r.ID] = append(found, n.engine.App.Shown(r)), true
		}
	}
	if root, seq, ownID := journal.ParseMessageID(correlationID); ownID && n.engine.Store.PartitionOf(root) == v.Partition() {
		follow(root, seq)
	}
	marks := v.Partition().Correlations(correlationID)
	for key := range v.Scan(marks, journal.Ascending) {
		fields := marks.Rest(key)
		if follow(fields.Stream(), journal.Seq(fields.Number())); len(found) >= most {
			break
		}
	}
	return found
}

func causalOrder(records []journal.Record) []journal.Record {
	slices.SortFunc(records, func(a, b journal.Record) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Position.Partition, b.Position.Partition), cmp.Compare(a.Position.Number, b.Position.Number))
	})
	byID, before, last := map[string]int{}, map[int]int{}, map[journal.Stream]int{}
	for i, r := range records {
		if previous, ok := last[r.Stream]; ok {
			before[i] = previous
		}
		byID[r.ID], last[r.Stream] = i, i
	}
	ordered, visited := make([]journal.Record, 0, len(records)), make([]bool, len(records))
	var visit func(int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i] = true
		if previous, ok := before[i]; ok {
			visit(previous)
		}
		if cause, ok := byID[records[i].CausationID]; ok {
			visit(cause)
		}
		ordered = append(ordered, records[i])
	}
	for i := range records {
		visit(i)
	}
	return ordered
}
