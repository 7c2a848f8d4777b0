package machine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Projection is one version of a projection. A row is passed as a pointer to the row's type.
type Projection struct {
	Name   string
	Number uint32
	Row    *State
	// Rules has the rules for each event type, in the order of their definition.
	Rules  map[string][]*Folder
	Faults []error
}

// Folder is a rule of a projection.
type Folder struct {
	Type *messages.Type
	Fold func(event messages.Encoded, at At, rows Rows) error
}

// At says where an event stands.
type At struct {
	Stream journal.Stream
	Seq    journal.Seq
	Time   time.Time
}

// Rows is what a fold changes.
type Rows interface {
	// Row returns the row to change, which is zero if it is new. It returns nil for a row that is kept elsewhere.
	Row(key string) (any, error)
	Remove(key string) error
}

func (p *Projection) String() string { return fmt.Sprint(p.Name, " ", p.Number) }

// Events lists the types that it folds, sorted.
func (p *Projection) Events() []string { return slices.Sorted(maps.Keys(p.Rules)) }

// Fold runs the rules for an event, which must be in its newest form. After an error, rows may be half changed.
func (p *Projection) Fold(event messages.Encoded, at At, rows Rows) (err error) {
	defer fault.Recover(&err)
	for _, rule := range p.Rules[event.Type] {
		if err := rule.Fold(event, at, rows); err != nil {
			return err
		}
	}
	return nil
}
