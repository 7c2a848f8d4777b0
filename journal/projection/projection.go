// Package projection defines read models: rows that are folded from events, and kept current as events commit.
//
// Each version of a projection has rows of its own. A new version builds from the beginning while the old one
// serves. Events reach a row in order within each stream, so a fold must not depend on the order between streams.
package projection

import (
	"errors"
	"fmt"
	"math"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// View is one version of a projection, whose rows have type R.
type View[R any] struct{ machine *machine.Projection }

// Rule is one reaction of a projection. An event may have several, each for its own row.
type Rule[R any] struct {
	folder *machine.Folder
	err    error
}

// At says where an event stands: its Stream, its Seq in that stream, and its Time.
type At = machine.At

// Define returns one version of a projection. Versions count from 1. Once a version has run, any change to its
// rules or its row needs a new number. runtime.Open reports what is wrong with a definition.
func Define[R any](name string, version int, rules ...Rule[R]) *View[R] {
	p := &machine.Projection{Name: name, Number: uint32(version), Row: machine.StateOf[R](), Rules: map[string][]*machine.Folder{}}
	if version < 1 || version > math.MaxInt32 {
		p.Faults = append(p.Faults, fmt.Errorf("versions count from 1, and this is %d", version))
	}
	for _, r := range rules {
		switch {
		case r.err != nil:
			p.Faults = append(p.Faults, r.err)
		case r.folder == nil:
			p.Faults = append(p.Faults, errors.New("a rule is the zero Rule"))
		default:
			p.Rules[r.folder.Type.Name] = append(p.Rules[r.folder.Type.Name], r.folder)
		}
	}
	return &View[R]{p}
}

// On folds the event E into the row whose key the first function gives. A new row starts at zero.
// An empty key passes over the event. Neither function may do I/O, or read a clock.
func On[R, E any](row func(E) string, fold func(*R, E)) Rule[R] {
	if row == nil || fold == nil {
		return OnAt[R, E](nil, nil)
	}
	return OnAt(func(e E, _ At) string { return row(e) }, func(r *R, e E, _ At) { fold(r, e) })
}

// OnAt is On for functions that need the event's stream, sequence or time.
func OnAt[R, E any](row func(E, At) string, fold func(*R, E, At)) Rule[R] {
	return rule[R](row, fold == nil, func(rows machine.Rows, key string, event E, at At) error {
		r, err := rows.Row(key)
		if r != nil {
			fold(r.(*R), event, at)
		}
		return err
	})
}

// Remove deletes the row whose key the function gives. A later event starts it again at zero.
func Remove[R, E any](row func(E, At) string) Rule[R] {
	return rule[R](row, false, func(rows machine.Rows, key string, _ E, _ At) error { return rows.Remove(key) })
}

// ByStream keys a row by the ID of the event's stream. Pass it to OnAt or Remove.
func ByStream[E any](_ E, at At) string { return at.Stream.ID }

func rule[R, E any](row func(E, At) string, missing bool, change func(machine.Rows, string, E, At) error) Rule[R] {
	t, err := messages.MessageType[E]()
	if err == nil && (row == nil || missing) {
		err = fmt.Errorf("the rule for %s has a nil function", t.Name)
	}
	return Rule[R]{err: err, folder: &machine.Folder{Type: t, Fold: func(stored messages.Encoded, at At, rows machine.Rows) error {
		event, err := messages.Decode[E](stored)
		if err != nil {
			return err
		}
		if key := row(event, at); key != "" {
			return change(rows, key, event, at)
		}
		return nil
	}}}
}

// Describe implements messages.Definition.
func (v *View[R]) Describe() string { return "projection " + v.machine.String() }

// Machine is what the runtime drives.
func (v *View[R]) Machine() *machine.Projection { return v.machine }

// Name returns the projection's name.
func (v *View[R]) Name() string { return v.machine.Name }

// Version returns the version's number.
func (v *View[R]) Version() int { return int(v.machine.Number) }
