package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
)

// Facts is what Deploy needs to know of a store's streams.
type Facts interface {
	// Live counts the running and parked instances of a version.
	Live(keys.Version) int64
	// Waiting returns the ID of a live instance of a version that has a timer or a call pending, or "".
	Waiting(family string, v keys.Version, on machine.Trigger) string
	// HasStreams reports whether any stream has this name.
	HasStreams(name string) bool
	// Empty reports whether the store has no records.
	Empty() bool
}

type deployment struct {
	app     *app.App
	facts   Facts
	faults  app.Faults
	revived []keys.Version
}

// Deploy changes the catalog to what it is once a build runs on the store, or returns an error that names
// everything in the store that the build cannot serve. It tells the app of the processes that it lacks.
//
// It returns the retired versions that have their rules back. They count as retired until their instances
// have been told and Revived is called, in case of a crash.
func Deploy(c *storepb.Catalog, a *app.App, facts Facts) (revived []keys.Version, err error) {
	d := &deployment{app: a, facts: facts}
	d.deployUpcasts(c)
	for _, f := range c.Families {
		d.checkNames(f)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Families)) {
		known := slices.ContainsFunc(c.Families, func(f *storepb.Family) bool { return f.Name == name })
		if a.Families[name].Name == name && !known {
			c.Families = append(c.Families, &storepb.Family{Name: name})
		}
		if !known && (slices.Contains(c.Entities, name) || facts.HasStreams(name)) {
			d.faults.Addf("process "+name, "the store has an entity or published streams of this name: choose another")
		}
	}
	for _, f := range c.Families {
		d.deployFamily(f)
	}
	d.deployProjections(c)
	c.Entities = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(c.Entities, maps.Keys(a.Entities)))))
	return d.revived, d.faults.Err(fault.Incompatible, "this build cannot serve the store")
}

// Revived marks versions as no longer retired.
func Revived(c *storepb.Catalog, versions []keys.Version) {
	for _, f := range c.Families {
		for _, d := range f.Versions {
			d.Retired = d.Retired && !slices.Contains(versions, Version(d.Version))
		}
	}
}

// checkNames makes sure that each process name still leads to the streams that it has led to.
func (d *deployment) checkNames(f *storepb.Family) {
	names := []string{f.Name}
	for _, v := range f.Versions {
		names = append(names, v.Version.Process)
	}
	for _, name := range names {
		switch now := d.app.Families[name]; {
		case d.app.Entities[name] != nil:
			d.faults.Addf("entity "+name, "the store has a process of this name: choose another")
		case now == nil:
			d.app.Remember(name, f.Name)
		case now.Name != f.Name && name == f.Name:
			d.faults.Addf("process "+name, "it has streams of its own, so it cannot replace %s: give the successor a new name", now.Name)
		case now.Name != f.Name:
			d.faults.Addf("process "+name, "its instances live in the streams of %s: mark it, or what replaces it, with Replaces(%q)", f.Name, f.Name)
		}
	}
}

func (d *deployment) deployFamily(f *storepb.Family) {
	family := d.app.Families[f.Name]
	if family == nil {
		return
	}
	for _, old := range f.Versions {
		v := Version(old.Version)
		if family.Version(v) != nil {
			continue
		}
		if live := d.facts.Live(v); live > 0 {
			d.faults.Addf("process "+machine.Label(v), "it has %s, and this build lacks it: "+
				"keep the version until they have ended or a rollout has moved them, or keep it retired, with a plan from it", LiveInstances(live))
		}
	}
	var highest *storepb.Version
	for _, v := range family.Versions {
		if d.deployVersion(f, v); !v.Retired() {
			highest = Stored(v.Version)
		}
	}
	if highest == nil { // The whole process is gone or retired, and nothing starts.
		f.Current, f.Canary, f.CanaryPercent = nil, nil, 0
	} else if f.Current == nil {
		f.Current = highest
	}
	for _, promoted := range []*storepb.Version{f.Current, f.Canary} {
		if v := family.Version(Version(promoted)); promoted != nil && (v == nil || v.Retired()) {
			d.faults.Addf("process "+machine.Label(Version(promoted)), "new instances start on it, and this build lacks its rules: "+
				"run a build that has both versions, and promote the new one first")
		}
	}
}

func (d *deployment) deployVersion(f *storepb.Family, v *machine.Version) {
	known := deployed(f, v.Version)
	if known == nil {
		known = &storepb.Deployed{Version: Stored(v.Version)}
		f.Versions = append(f.Versions, known)
	}
	shape, _ := v.State.Shape()
	if losses := messages.Shape(known.Shape).Losses(shape); len(losses) > 0 {
		known.Reshaped++
		if live := d.facts.Live(v.Version); live > 0 {
			d.faults.Addf("process "+v.String(), "its state has changed (%s), and the old one is that of %s: "+
				"restore the old state type, and make the change in a new version with a plan", strings.Join(losses, ", "), LiveInstances(live))
		}
	}
	if known.Retired && !v.Retired() {
		d.revived = append(d.revived, v.Version)
	}
	if known.Shape, known.Retired = shape, known.Retired || v.Retired(); !v.Retired() {
		d.checkRules(f.Name, v, machine.OnTimer, known.Timers)
		d.checkRules(f.Name, v, machine.OnCall, known.Calls)
		known.Timers, known.Calls = v.Handled(machine.OnTimer), v.Handled(machine.OnCall)
		known.Inputs, known.Rejections = v.Handled(machine.OnEvent, machine.OnCommand), v.Handled(machine.OnRejected)
	}
}

// checkRules makes sure that a version has not lost the rule for a timer or a call that an instance waits on.
func (d *deployment) checkRules(family string, v *machine.Version, on machine.On, before []string) {
	for _, name := range before {
		if trigger := (machine.Trigger{On: on, Name: name}); v.Rules[trigger] == nil {
			if id := d.facts.Waiting(family, v.Version, trigger); id != "" {
				d.faults.Addf("process "+v.String(), "it no longer has a rule for %s, which live instances such as %q wait on: "+
					"restore the rule, and make the change in a new version with a plan", trigger, id)
			}
		}
	}
}
