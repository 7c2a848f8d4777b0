package messages

import "github.com/baton/baton/internal/fault"

// Upcast returns e in its newest form, bound to c. With an error it returns e as it was.
func (c *Context) Upcast(e Encoded) (Encoded, error) {
	if e.context = c; c.upcast(e.Type) == nil {
		return e, nil
	}
	return c.As(e, c.Latest(e.Type))
}

// As returns e in the form with this name, bound to c: by upcasts, or else by downcasts from the newest form.
// With an error it returns e as it was.
func (c *Context) As(e Encoded, name string) (_ Encoded, err error) {
	e.context = c
	form := e
	for !c.renamed(name, form.Type) && c.upcast(form.Type) != nil {
		if form, err = c.upcast(form.Type).run(form); err != nil {
			return e, err
		}
	}
	if c.renamed(name, form.Type) {
		form.Type = name
		return form, nil
	}
	steps := c.downcastPath(form.Type, name)
	if steps == nil {
		return e, fault.Failed.Errorf("a %s cannot be read as a %s: read it as a %s, or add a downcast to the app", e.Type, name, form.Type)
	}
	for _, step := range steps {
		if form, err = step.run(form); err != nil {
			return e, err
		}
	}
	return form, nil
}

// renamed reports whether two names are of one form: the same, or joined only by renames.
func (c *Context) renamed(old, name string) bool {
	for old != name {
		step := c.upcast(old)
		if step == nil || !step.Renames {
			return false
		}
		old = step.To.Name
	}
	return true
}

// related reports whether two names are of forms of one message.
func (c *Context) related(stored, wanted string) bool {
	latest := c.Latest(stored)
	return latest == c.Latest(wanted) || c.downcastPath(latest, wanted) != nil
}

// OlderForms returns each form that the downcasts give of e, the nearest first. With an error, it returns those that it could make.
func (c *Context) OlderForms(e Encoded) (forms []Encoded, failure error) {
	for _, name := range c.Downcasts(e.Type) {
		if form, err := c.As(e, name); err != nil {
			failure = err
		} else {
			forms = append(forms, form)
		}
	}
	return forms, failure
}

// WithDefaults returns a message with the defaults of the fields that it lacks written out, for a reader that
// has not got its type. It returns any other value, and one that it cannot decode, as it is.
func (c *Context) WithDefaults(e Encoded) Encoded {
	l := c.evolution()
	if l == nil || l.defaulted[e.Type] == nil {
		return e
	}
	value, err := l.defaulted[e.Type].Decode(c.Bind(e))
	if err != nil {
		return e
	}
	filled, err := c.Encode(value)
	if err != nil {
		return e
	}
	filled.Type = e.Type
	return filled
}
