package messages

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// lineage is how an app's messages have changed.
type lineage struct {
	// upcasts has each upcast under the name of its old form, and downcasts each downcast under that of its new one.
	upcasts   map[string]*Conversion
	downcasts map[string][]*Conversion
	// older has the names of all older forms, under that of the newest.
	older map[string][]string
	// defaulted has the message types that have a field with a default.
	defaulted map[string]*Type
	// marks caches the *marks of each reflect.Type.
	marks sync.Map
}

// NewContext returns a context with no conversions.
func NewContext() *Context {
	return &Context{lineage: &lineage{
		upcasts: map[string]*Conversion{}, downcasts: map[string][]*Conversion{}, older: map[string][]string{}, defaulted: map[string]*Type{},
	}}
}

// evolution returns the context's lineage, or nil.
func (c *Context) evolution() *lineage {
	if c == nil {
		return nil
	}
	return c.lineage
}

// Add puts a conversion into a context that is not in use yet, unless it clashes with those that are there.
func (c *Context) Add(step *Conversion) error {
	l, from, to := c.lineage, step.From.Name, step.To.Name
	switch {
	case from == to:
		return errors.New("both forms have one name: give the new form a name of its own")
	case step.Down && slices.ContainsFunc(l.downcasts[from], func(d *Conversion) bool { return d.To.Name == to }):
		return errors.New("it is in the app twice")
	case step.Down && c.downcastPath(to, from) != nil:
		return fmt.Errorf("it closes a cycle, since downcasts lead from %s to %s", to, from)
	case step.Down:
		l.downcasts[from] = append(l.downcasts[from], step)
		return nil
	case l.upcasts[from] != nil:
		return fmt.Errorf("the app also has the %s, and a message has one upcast", l.upcasts[from].Describe())
	case c.Latest(to) == from:
		return fmt.Errorf("it closes a cycle, since upcasts lead from %s to %s", to, from)
	}
	latest := c.Latest(to)
	l.upcasts[from], l.older[latest] = step, slices.Concat(l.older[latest], []string{from}, l.older[from])
	delete(l.older, from)
	return nil
}

// AddType tells a context that is not in use yet of a message type, for WithDefaults.
func (c *Context) AddType(t *Type) {
	if c.marksOf(t.Go).hasDefaults {
		c.lineage.defaulted[t.Name] = t
	}
}

// AddUnreadable makes a form of the message known fail wherever it is read, where it would else pass for a type
// that no rule takes. The context must not be in use yet.
func (c *Context) AddUnreadable(name string, known *Type, why error) error {
	return c.Add(&Conversion{From: &Type{Name: name}, To: known, convert: func(e Encoded) (Encoded, error) { return e, why }})
}

func (c *Context) upcast(from string) *Conversion {
	if l := c.evolution(); l != nil {
		return l.upcasts[from]
	}
	return nil
}

func (c *Context) downcasts(from string) []*Conversion {
	if l := c.evolution(); l != nil {
		return l.downcasts[from]
	}
	return nil
}

// downcastPath returns the downcasts that lead from one form to another, or nil.
func (c *Context) downcastPath(from, to string) []*Conversion {
	steps := c.downcasts(from)
	if i := slices.IndexFunc(steps, func(step *Conversion) bool { return step.To.Name == to }); i >= 0 {
		return steps[i : i+1 : i+1]
	}
	for _, step := range steps {
		if rest := c.downcastPath(step.To.Name, to); rest != nil {
			return append([]*Conversion{step}, rest...)
		}
	}
	return nil
}

// Latest returns the name of the newest form of a message type. That is the name itself unless it has an upcast.
func (c *Context) Latest(name string) string {
	for step := c.upcast(name); step != nil; step = c.upcast(name) {
		name = step.To.Name
	}
	return name
}

// Forms returns every name under which a message type may be stored, the newest first.
func (c *Context) Forms(name string) []string {
	forms := []string{c.Latest(name)}
	if l := c.evolution(); l != nil {
		forms = append(forms, l.older[forms[0]]...)
	}
	return forms
}

// Downcasts returns the names of the forms that downcasts give of a message type, the nearest first.
func (c *Context) Downcasts(name string) []string {
	if len(c.downcasts(c.Latest(name))) == 0 {
		return nil
	}
	names := []string{c.Latest(name)}
	for i := 0; i < len(names); i++ {
		for _, step := range c.downcasts(names[i]) {
			if !slices.Contains(names, step.To.Name) {
				names = append(names, step.To.Name)
			}
		}
	}
	return names[1:]
}
