package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
)

// Enter records the parts of a member's build. An embedded node, which has no name, clears them all.
func Enter(c *storepb.Catalog, a *app.App, self string, members []string) {
	c.Builds = slices.DeleteFunc(c.Builds, func(b *storepb.Build) bool { return b.Member == self || !slices.Contains(members, b.Member) })
	if self != "" {
		c.Builds = append(c.Builds, &storepb.Build{Member: self, Parts: a.Parts()})
	}
	slices.SortFunc(c.Builds, func(a, b *storepb.Build) int { return cmp.Compare(a.Member, b.Member) })
	for _, part := range append(a.EntityParts(), a.UpcastParts()...) {
		if len(lacking(c, part)) == 0 {
			c.Lasting = append(c.Lasting, part)
		}
	}
	c.Lasting = slices.Compact(slices.Sorted(slices.Values(lasting(c))))
}

// lasting returns the parts of entities that have been active, and that some member still has.
func lasting(c *storepb.Catalog) []string {
	return slices.DeleteFunc(slices.Clone(c.GetLasting()), func(part string) bool { return len(lacking(c, part)) == len(c.Builds) })
}

func activeParts(c *storepb.Catalog) map[string]bool {
	if len(c.GetBuilds()) == 0 {
		return nil
	}
	active := map[string]bool{}
	for _, part := range c.Builds[0].Parts {
		active[part] = len(lacking(c, part)) == 0
	}
	for _, part := range lasting(c) {
		active[part] = true
	}
	return active
}

func lacking(c *storepb.Catalog, part string) (members []string) {
	for _, b := range c.GetBuilds() {
		if _, has := slices.BinarySearch(b.Parts, part); !has {
			members = append(members, b.Member)
		}
	}
	return members
}

// Lacks lists the parts that another member's build has, and this member's does not.
func (s *State) Lacks(member string) (parts []string) {
	for _, b := range s.Catalog().GetBuilds() {
		for _, part := range b.Parts {
			if !strings.HasPrefix(part, app.MessagePrefix) && slices.Contains(lacking(s.Catalog(), part), member) {
				parts = append(parts, part)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(parts)))
}

// Mixed reports whether a part of some member's build may be inactive.
func (s *State) Mixed() bool { return s.mixed }

// Active reports whether every member of the cluster has a part of an app.
func (s *State) Active(part string) bool { return s.active == nil || s.active[part] }

// Require returns an error that names the members that lack a part, if any does.
func (s *State) Require(part string) error {
	if s.Active(part) {
		return nil
	}
	return fault.Unavailable.Errorf("%s is not active until every node has it, and the build on %s lacks it: finish the deploy",
		part, strings.Join(lacking(s.Catalog(), part), ", "))
}

// Outdated says why a build must own no partition, or returns "". It lacks an active part of an entity or the
// new form of a message, or would drop the fields that a later build has added to the state of a version.
func (s *State) Outdated(a *app.App) string {
	own := a.EntityParts()
	for _, part := range lasting(s.Catalog()) {
		lacks := !slices.Contains(own, part)
		if name, message := strings.CutPrefix(part, app.MessagePrefix); message {
			lacks = a.Types[name] == nil && a.Context.Latest(name) != name // It knows only another form.
		}
		if lacks {
			return fmt.Sprintf("its build lacks the %s, which other nodes use", part)
		}
	}
	for _, f := range s.Catalog().GetFamilies() {
		for _, d := range f.Versions {
			if v := a.Version(Version(d.Version)); v != nil {
				shape, _ := v.State.Shape()
				if losses := messages.Shape(d.Shape).Losses(shape); len(losses) > 0 {
					return fmt.Sprintf("another build has changed the state of %s, and in this one %s", v, losses[0])
				}
			}
		}
	}
	return ""
}
