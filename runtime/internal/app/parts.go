package app

import (
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal/keys"
)

// Parts lists what the members of a cluster must all have before any of them may use it, sorted.
func (a *App) Parts() []string {
	var parts []string
	for name, f := range a.Families {
		for _, v := range f.Versions {
			if name == f.Name && !v.Retired() {
				parts = append(parts, VersionPart(v.Version))
			}
		}
	}
	for ends := range a.Plans {
		parts = append(parts, PlanPart(ends[0], ends[1]))
	}
	for name := range a.Projections {
		parts = append(parts, name.Part())
	}
	for command := range a.Owners {
		parts = append(parts, CommandPart(command))
	}
	for name := range a.Types {
		parts = append(parts, MessagePart(name))
	}
	for _, step := range a.Upcasts() {
		parts = append(parts, "the "+step.Describe())
	}
	return slices.Compact(slices.Sorted(slices.Values(append(parts, a.EntityParts()...))))
}

// EntityParts lists the parts that belong to entities. Unlike a version, an entity is never done with.
func (a *App) EntityParts() (parts []string) {
	for name, e := range a.Entities {
		for command := range e.Commands {
			for _, form := range a.forms(command) {
				parts = append(parts, CommandPart(form))
			}
		}
		for event := range e.Events {
			for _, form := range a.forms(event) {
				parts = append(parts, EventPart(name, form))
			}
		}
	}
	return parts
}

// VersionPart names the rules of a version.
func VersionPart(v keys.Version) string { return "process " + machine.Label(v) }

// PlanPart names a plan.
func PlanPart(from, to keys.Version) string {
	return "the plan from " + machine.Label(from) + " to " + machine.Label(to)
}

// CommandPart names a command's rule.
func CommandPart(command string) string { return "command " + command }

// EventPart names the rule by which an entity applies an event.
func EventPart(entity, event string) string { return "event " + event + " of entity " + entity }

// Among returns the route as it is among the versions that are active.
func (r Route) Among(active func(part string) bool, event string) Route {
	f := Family{Versions: slices.DeleteFunc(slices.Clone(r.Family.Versions), func(v *machine.Version) bool { return !active(VersionPart(v.Version)) })}
	return Route{r.Family, f.Rule(machine.StartOnEvent, event), f.Rule(machine.OnEvent, event)}
}
