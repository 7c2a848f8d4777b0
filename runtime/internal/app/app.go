// Package app checks an app's definitions, and indexes them for the engine.
package app

import (
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

// App is the definitions of one build. It does not change while a node runs.
type App struct {
	machine.Host
	Entities map[string]*machine.Entity
	// Families has each family under every process name in it.
	Families    map[string]*Family
	Plans       map[[2]keys.Version]*machine.Plan
	Schedules   map[string]*machine.Schedule
	Calls       map[string]*machine.Call
	Projections map[ProjectionName]*machine.Projection
	// Projected has the event types that some projection folds.
	Projected map[string]bool
	// Types has every message type that a definition names.
	Types map[string]*messages.Type
	// Shapes has a hash of the fields of each type in Types.
	Shapes map[string]uint64
	// Conversions has the upcasts, renames and downcasts.
	Conversions []*messages.Conversion
	Transforms  map[string]*repair.Transform
	// Routes has the families that listen to each event type.
	Routes map[string][]Route
}

// Family is the versions that share a stream name: those of a process, and of the processes that replace it.
type Family struct {
	Name string
	// Versions is sorted, lowest first.
	Versions []*machine.Version
}

// Route is how a family finds the instance for an event. Each rule is that of the highest version with one.
type Route struct {
	Family          *Family
	Start, Continue *machine.Rule
}

// Version returns a version of the family, or nil if this build lacks it.
func (f *Family) Version(v keys.Version) *machine.Version {
	if i := f.Rank(v); i >= 0 {
		return f.Versions[i]
	}
	return nil
}

// Rank returns a version's place in the family, or -1.
func (f *Family) Rank(v keys.Version) int {
	return slices.IndexFunc(f.Versions, func(m *machine.Version) bool { return m.Version == v })
}

// Rule returns the rule of the highest version that has one for a trigger, or nil.
func (f *Family) Rule(on machine.On, name string) *machine.Rule {
	for _, v := range slices.Backward(f.Versions) {
		if rule := v.Rule(on, name); rule != nil {
			return rule
		}
	}
	return nil
}

// Version returns a version of any family, or nil.
func (a *App) Version(v keys.Version) *machine.Version {
	if f := a.Families[v.Process]; f != nil {
		return f.Version(v)
	}
	return nil
}

// Remember gives a process name from the store's past a family, so that its streams can still be found,
// and what is still addressed to them is recorded.
func (a *App) Remember(name, family string) {
	if a.Families[family] == nil {
		a.Families[family] = &Family{Name: family}
	}
	a.Families[name] = a.Families[family]
}
