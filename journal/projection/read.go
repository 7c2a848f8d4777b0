package projection

import (
	"context"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

var (
	// ErrNotFound means that there is no such row, projection or version, or that the version is retired.
	ErrNotFound error = fault.NotFound
	// ErrBuilding means that the version has not caught up with history yet. Try again.
	ErrBuilding error = fault.Building
	// ErrStopped means that a fold has failed, so the rows will not catch up until an operator resumes the version.
	ErrStopped error = fault.Stopped
)

// Source has the rows of projections. runtime.Node is one. Version zero is the one that the name points to.
type Source interface {
	// Row returns a row, once the version has folded the events of the receipts.
	Row(ctx context.Context, name string, version int, key string, after ...journal.Receipt) (Stored, error)
	// Rows yields rows in the order of their keys. An iterator ends after it yields an error.
	Rows(ctx context.Context, name string, version int, q Query, after ...journal.Receipt) iter.Seq2[Stored, error]
}

// Stored is a row in its stored form, which messages.Decode reads.
type Stored struct {
	Key     string
	Version int
	messages.Encoded
}

// Query chooses rows by their keys. The zero value chooses all.
type Query struct {
	Prefix string
	// After leaves out this key and those before it, to go on from an earlier page.
	After string
}

// Row is a row with its key.
type Row[R any] struct {
	Key   string
	Value R
}

// Get returns a row of this version, or ErrNotFound. Rows follow commits by a moment: to read your own writes,
// pass their receipts.
func (v *View[R]) Get(ctx context.Context, from Source, key string, after ...journal.Receipt) (row R, err error) {
	stored, err := from.Row(ctx, v.Name(), v.Version(), key, after...)
	if err != nil {
		return row, err
	}
	return messages.Decode[R](stored.Encoded)
}

// Scan yields rows of this version in the order of their keys' bytes. It holds nothing open while the loop runs,
// so later rows may show later events.
func (v *View[R]) Scan(ctx context.Context, from Source, q Query, after ...journal.Receipt) iter.Seq2[Row[R], error] {
	return func(yield func(Row[R], error) bool) {
		for stored, err := range from.Rows(ctx, v.Name(), v.Version(), q, after...) {
			row := Row[R]{Key: stored.Key}
			if err == nil {
				row.Value, err = messages.Decode[R](stored.Encoded)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}
