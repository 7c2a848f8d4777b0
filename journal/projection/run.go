package projection

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
)

// History yields stored events of some types, or of all, in order within each stream. runtime.Node is one.
type History interface {
	Events(ctx context.Context, types ...string) iter.Seq2[journal.Record, error]
}

// Run folds all history once, and returns the rows by key. It stores nothing, and the view need not be in the app.
// The rows are in memory, so have the rules pass over or Remove those that do not matter.
func (v *View[R]) Run(ctx context.Context, from History) (map[string]*R, error) {
	if err := errors.Join(v.machine.Faults...); err != nil {
		return nil, fault.Definition.Errorf("%s: %w", v.Describe(), err)
	}
	rows := inMemory[R]{}
	for r, err := range from.Events(ctx, v.machine.Events()...) {
		if err != nil {
			return nil, err
		}
		if err := v.machine.Fold(r.Encoded, At{Stream: r.Stream, Seq: r.Seq, Time: r.Time}, rows); err != nil {
			return nil, fmt.Errorf("folding %s: %w", r.ID, err)
		}
	}
	return rows, nil
}

type inMemory[R any] map[string]*R

func (m inMemory[R]) Row(key string) (any, error) {
	if m[key] == nil {
		m[key] = new(R)
	}
	return m[key], nil
}

func (m inMemory[R]) Remove(key string) error {
	delete(m, key)
	return nil
}
