package catalog

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
)

// Fed is a generation of rows that events are folded into.
type Fed struct {
	*storepb.Generation
	Name    app.ProjectionName
	Version *storepb.ProjectionVersion
}

// Building reports whether the generation has yet to catch up.
func (g Fed) Building() bool { return g.Version.Building == g.Generation }

// Generations yields those that are serving or building.
func Generations(c *storepb.Catalog) iter.Seq[Fed] {
	return func(yield func(Fed) bool) {
		for _, p := range c.GetProjections() {
			for _, v := range p.Versions {
				for _, g := range []*storepb.Generation{v.Serving, v.Building} {
					if g != nil && !yield(Fed{g, app.ProjectionName{Name: p.Name, Number: v.Number}, v}) {
						return
					}
				}
			}
		}
	}
}

// Projection returns what a catalog knows of a name and of one of its versions. Either may be nil.
// Version zero is the one that the name points to.
func Projection(c *storepb.Catalog, name string, number uint32) (*storepb.Projection, *storepb.ProjectionVersion) {
	for _, p := range c.GetProjections() {
		if p.Name != name {
			continue
		}
		for _, v := range p.Versions {
			if v.Number == cmp.Or(number, p.Current) {
				return p, v
			}
		}
		return p, nil
	}
	return nil, nil
}

// Rebuild has a version built afresh. A build that is under way starts again.
func Rebuild(c *storepb.Catalog, v *storepb.ProjectionVersion) {
	c.LastGeneration++
	v.Building = &storepb.Generation{Number: c.LastGeneration}
}

// RebuildAll is for a copy of a store that has left out the projections' tables. No version serves until it is built.
func RebuildAll(c *storepb.Catalog) {
	for _, p := range c.GetProjections() {
		for _, v := range p.Versions {
			if !Retired(v) {
				v.Serving = nil
				Rebuild(c, v)
			}
		}
	}
}

// Retired reports whether a version has no rows, and is not being built.
func Retired(v *storepb.ProjectionVersion) bool { return v.Serving == nil && v.Building == nil }

// Report enters that a partition has caught up or has failed, and reports whether that is news.
// With the last partition, the generation takes the place of the one that served.
func Report(c *storepb.Catalog, r *storepb.Projecting, partitions int) bool {
	for g := range Generations(c) {
		switch {
		case g.Number != r.Generation:
		case r.Stoppage != nil:
			news := g.Stoppage == nil && g.Pass == r.Pass
			if news {
				g.Stoppage = r.Stoppage
			}
			return news
		case g.Building() && !slices.Contains(g.Built, r.Source):
			if g.Built = append(g.Built, r.Source); len(g.Built) == partitions {
				g.Built, g.Version.Serving, g.Version.Building = nil, g.Generation, nil
			}
			return true
		}
	}
	return false
}

// deployProjections enters the build's projections. A version that is new to the store begins to build.
func (d *deployment) deployProjections(c *storepb.Catalog) {
	names := slices.SortedFunc(maps.Keys(d.app.Projections), func(a, b app.ProjectionName) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Number, a.Number))
	})
	for _, name := range names {
		p, v := Projection(c, name.Name, name.Number)
		if p == nil {
			p = &storepb.Projection{Name: name.Name, Current: name.Number}
			c.Projections = append(c.Projections, p)
		}
		def := d.app.Projections[name]
		shape, _ := def.Row.Shape()
		switch {
		case v == nil:
			v = &storepb.ProjectionVersion{Number: name.Number}
			p.Versions = append(p.Versions, v)
			slices.SortFunc(p.Versions, func(a, b *storepb.ProjectionVersion) int { return cmp.Compare(a.Number, b.Number) })
			if Rebuild(c, v); d.facts.Empty() {
				v.Serving, v.Building = v.Building, nil
			}
		case Retired(v):
		case !maps.Equal(v.Shape, shape):
			d.faults.Addf(name.String(), "the fields of its row have changed, and its rows were folded with the old ones: give it a new version")
		case !slices.Equal(d.latest(v.Events), d.latest(def.Events())):
			d.faults.Addf(name.String(), "it folds the events %v, and its rows were folded from %v: give it a new version", def.Events(), v.Events)
		}
		v.Shape, v.Events = shape, def.Events()
	}
}

// latest returns the newest names of some message types, sorted.
func (d *deployment) latest(types []string) (names []string) {
	for _, name := range types {
		names = append(names, d.app.Context.Latest(name))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Has reports whether this build, or that of another member, has a version.
func Has(c *storepb.Catalog, a *app.App, name app.ProjectionName) bool {
	return a.Projections[name] != nil || len(lacking(c, name.Part())) < len(c.Builds)
}

// Repoint moves each name whose version no build has any more to the highest that this build has.
// It runs after Enter.
func Repoint(c *storepb.Catalog, a *app.App) {
	for _, p := range c.Projections {
		if Has(c, a, app.ProjectionName{Name: p.Name, Number: p.Current}) {
			continue
		}
		for _, v := range p.Versions {
			if a.Projections[app.ProjectionName{Name: p.Name, Number: v.Number}] != nil && !Retired(v) {
				p.Current = v.Number
			}
		}
	}
}
