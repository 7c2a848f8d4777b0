package transfer

import (
	"cmp"
	"context"
	"io"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/lines"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// An export has its rows in three sections, in the order in which an import needs them.
// Within each, they are in the order of their keys.
const (
	openingSection = iota
	historySection
	rowsSection
	sections
)

func sectionOf(t *table.Table) int {
	switch {
	case t.Letter == 'D' || t.Letter == 'S':
		return openingSection
	case t.Fate == table.History:
		return historySection
	}
	return rowsSection
}

// Export writes the views of all a store's partitions, and its keys, as JSON Lines.
func Export(ctx context.Context, to io.Writer, format *storepb.Format, views []journal.View, subjects journal.Keys) error {
	w, tables := lines.NewWriter(to, format), table.NewSet()
	for section := range sections {
		for _, v := range views {
			if err := cmp.Or(exportSection(ctx, w, tables, v, section), v.Err()); err != nil {
				return err
			}
		}
	}
	// A key is durable before its use, so these are all that the rows need.
	if err := subjects.Each(ctx, w.Keys); err != nil {
		return err
	}
	return w.End()
}

func exportSection(ctx context.Context, w *lines.Writer, tables *table.Set, v journal.View, section int) error {
	wanted := func(t *table.Table) bool { return t.Fate != table.Local && sectionOf(t) == section }
	return scanTables(v, tables, v.Partition().All(), wanted, func(t *table.Table, key string, value []byte) error {
		return cmp.Or(ctx.Err(), w.Row(t, key, value))
	})
}

// scanTables hands take the rows in a range, and skips the tables that are not wanted. An unknown table is an error.
func scanTables(v journal.View, tables *table.Set, r keys.Range, wanted func(*table.Table) bool, take func(*table.Table, string, []byte) error) error {
	for more := true; more; {
		more = false
		for key, value := range v.Scan(r, journal.Ascending) {
			t, err := tables.Of(key)
			if err != nil {
				return err
			} else if !wanted(t) {
				r, more = r.From(keys.Under(key[:2]).Hi), true
				break
			} else if err := take(t, key, value); err != nil {
				return err
			}
		}
	}
	return v.Err()
}
