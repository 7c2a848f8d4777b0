// Package schemalock describes all that an app stores, and tells which changes to that would break a reader.
package schemalock

import (
	"strings"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime/internal/app"
)

// Schema has the fields of each stored type, under a heading such as "message shop.OrderPlaced".
type Schema map[string]Fields

// Fields has each field under its path. The whole value has the path "$".
type Fields map[string]Field

// Field is a field as the lock records it.
type Field struct {
	messages.Field
	// Removed is set once the type has lost the field. Stored values still have it, so its path stays taken.
	Removed bool
}

// The first words of headings.
const (
	message    = "message"
	entity     = "entity"
	process    = "process"
	call       = "call"
	projection = "projection"
)

func kindOf(heading string) string {
	kind, _, _ := strings.Cut(heading, " ")
	return kind
}

// Of returns the schema of an app, and of further message types.
func Of(a *app.App, more ...*messages.Type) Schema {
	s := Schema{}
	for _, t := range more {
		s.add(message+" "+t.Name, t)
	}
	for name, t := range a.Types {
		s.add(message+" "+name, t)
	}
	for name, e := range a.Entities {
		s.add(entity+" "+name+" state", e.State.Type)
	}
	for _, f := range a.Families {
		for _, v := range f.Versions {
			s.add(process+" "+v.String()+" state", v.State.Type)
		}
	}
	for name, c := range a.Calls {
		if !c.Ask {
			s.add(call+" "+name+" input", c.In)
			s.add(call+" "+name+" result", c.Out)
		}
	}
	for _, p := range a.Projections {
		s.add(projection+" "+p.String()+" row", p.Row.Type)
	}
	return s
}

func (s Schema) add(heading string, t *messages.Type) {
	s[heading] = Fields{}
	for path, f := range t.Fields() {
		f.Required = f.Required && kindOf(heading) == message // Only messages are checked.
		s[heading][path] = Field{Field: f}
	}
}

// parent returns the path of what holds a field, or "".
func (fields Fields) parent(path string) string {
	for {
		end := strings.LastIndexAny(path, ".[{")
		if end < 0 {
			return ""
		}
		if _, found := fields[path[:end]]; found {
			return path[:end]
		}
		path = path[:end]
	}
}

// has reports whether the type has a field now.
func (fields Fields) has(path string) bool {
	f, found := fields[path]
	return found && !f.Removed
}

// label names a field for people. A protobuf field's path has only numbers.
func (fields Fields) label(path string) string {
	short := strings.TrimPrefix(path, "$.")
	if path == "$" {
		return "the whole value"
	} else if name := fields[path].Name; name != "" {
		return name + " (field " + short + ")"
	}
	return short
}
