package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
)

// deployUpcasts records which message types are forms of one another. A form that this build lacks, because its upcast
// was deleted or the build is an earlier one, is then an error where it is read. It would else pass for an event
// with no rule, and leave a state wrong.
func (d *deployment) deployUpcasts(c *storepb.Catalog) {
	for _, step := range d.app.Upcasts() {
		c.Upcasts = append(c.Upcasts, step.From.Name+">"+step.To.Name)
	}
	c.Upcasts = slices.Compact(slices.Sorted(slices.Values(c.Upcasts)))
	for more := true; more; {
		more = false
		for _, pair := range c.Upcasts {
			old, next, _ := strings.Cut(pair, ">")
			more = d.lacks(old, next, "restore the upcast from "+old+" to "+next) || d.lacks(next, old, "run the later build that wrote it") || more
		}
	}
}

// lacks makes a form unreadable if the build has a relative of it but not the form itself, and reports whether it did.
func (d *deployment) lacks(name, relative, remedy string) bool {
	c := d.app.Context
	known := d.app.Types[c.Latest(relative)]
	if known == nil || d.app.Types[c.Latest(name)] != nil {
		return false
	}
	return c.AddUnreadable(name, known, fmt.Errorf("this build cannot read %s, which is a form of %s: %s", name, known.Name, remedy)) == nil
}

// CommonName returns the name under which a message may be written now. While a member reads only an earlier
// form of it, that is an error, unless the two differ in name alone.
func (s *State) CommonName(a *app.App, name string) (string, error) {
	if !s.mixed || s.Active(app.MessagePart(name)) {
		return name, nil
	}
	behind := lacking(s.Catalog(), app.MessagePart(name))
	reads := func(form string) bool {
		without := lacking(s.Catalog(), app.MessagePart(form))
		return slices.ContainsFunc(behind, func(member string) bool { return !slices.Contains(without, member) })
	}
	if !slices.ContainsFunc(a.Context.Forms(name), reads) {
		return name, nil
	}
	if old := s.formerName(a.Upcasts(), name); old != "" {
		return old, nil
	}
	return name, s.Require(app.MessagePart(name))
}

// formerName returns an earlier name of a renamed message that every member knows, or "".
func (s *State) formerName(upcasts []*messages.Conversion, name string) string {
	for _, step := range upcasts {
		if !step.Renames || step.To.Name != name {
			continue
		}
		if s.Active(app.MessagePart(step.From.Name)) {
			return step.From.Name
		} else if older := s.formerName(upcasts, step.From.Name); older != "" {
			return older
		}
	}
	return ""
}
