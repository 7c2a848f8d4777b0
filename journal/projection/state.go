package projection

import (
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal/repair"
)

// OnState folds the state of an entity whose books are closed, which a rebuild gets in place of the archived events.
// It is a rule for repair.Initialized that passes over those of other entities.
func OnState[R, S any](entity string, row func(S, At) string, fold func(*R, S, At)) Rule[R] {
	ofEntity := func(_ repair.Initialized, at At) string {
		if at.Stream.Name != entity {
			return ""
		}
		return at.Stream.ID
	}
	return rule[R](ofEntity, row == nil || fold == nil, func(rows machine.Rows, _ string, e repair.Initialized, at At) error {
		state, err := repair.StateOf[S](e)
		if err != nil {
			return err
		}
		key := row(state, at)
		if key == "" {
			return nil
		}
		r, err := rows.Row(key)
		if r != nil {
			fold(r.(*R), state, at)
		}
		return err
	})
}
