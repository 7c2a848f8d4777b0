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
	seen := map[string]bool{}
	follow := func(v journal.View, s journal.Stream, from journal.Seq) {
		for r := range journal.Records(v, s, from, journal.Ascending) {
			if r.CorrelationID != correlationID || seen[r.ID] || len(found) > MaxCorrelated {
				return
			}
			found, seen[r.ID] = append(found, n.engine.App.Shown(r)), true
		}
	}
	root, seq, ownID := journal.ParseMessageID(correlationID)
	err := n.readAll(ctx, func(v journal.View) {
		if ownID && n.engine.Store.PartitionOf(root) == v.Partition() {
			follow(v, root, seq)
		}
		marks := v.Partition().Correlations(correlationID)
		for key := range v.Scan(marks, journal.Ascending) {
			fields := marks.Rest(key)
			if follow(v, fields.Stream(), journal.Seq(fields.Number())); len(found) > MaxCorrelated {
				return
			}
		}
	})
	if err == nil && len(found) > MaxCorrelated {
		err = fault.TooLarge.Errorf("more than %d records share this correlation ID: read their streams one by one", MaxCorrelated)
	}
	if err != nil {
		return nil, err
	}
	return causalOrder(found), nil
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
