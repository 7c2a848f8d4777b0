package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

func (c *compiler) addConversion(subject string, step *messages.Conversion) {
	if step.From == nil {
		c.faults.Addf(subject, "it is the zero Conversion")
		return
	}
	if c.faults.Add(subject, step.Faults...); errors.Join(step.Faults...) != nil {
		return
	}
	if err := c.Context.Add(step); err != nil {
		c.faults.Add(subject, err)
		return
	}
	c.Conversions = append(c.Conversions, step)
	c.addType(subject, step.From)
	c.addType(subject, step.To)
}

// indexForms lets each older form of a message go where its newest does, once all rules are known.
func (c *compiler) indexForms() {
	c.checkRulesTakeLatest()
	c.Shapes = map[string]uint64{}
	for name, t := range c.Types {
		c.Context.AddType(t)
		c.Shapes[name] = xxhash.Sum64(fmt.Append(nil, t.Fields())) // fmt sorts the keys.
		latest := c.Context.Latest(name)
		if owner, command := c.Owners[latest]; command {
			c.Owners[name] = owner
		}
		if c.Events[latest] {
			c.Events[name] = true
		}
	}
	for _, step := range c.Conversions {
		if from := step.From.Name; step.Down && !slices.Contains(c.Context.Downcasts(from), step.To.Name) {
			c.faults.Addf(step.Describe(), "%s is read as %s, so this would never run: add a downcast from %[2]s to %[1]s", from, c.Context.Latest(from))
		}
	}
}

func (c *compiler) checkRulesTakeLatest() {
	check := func(subject, name string) {
		if latest := c.Context.Latest(name); latest != name {
			c.faults.Addf(subject, "it takes %s, which is read as %s and so never arrives: take %[2]s instead", name, latest)
		}
	}
	for _, e := range c.Entities {
		for name := range e.Commands {
			check("entity "+e.Name, name)
		}
		for name := range e.Events {
			check("entity "+e.Name, name)
		}
	}
	for _, v := range c.versions {
		for _, name := range v.Handled(machine.StartOnEvent, machine.StartOnCommand, machine.OnEvent, machine.OnCommand, machine.OnRejected) {
			check("process "+v.String(), name)
		}
	}
	for _, call := range c.Calls {
		check("ask "+call.Name, call.Out.Name)
	}
	for name, p := range c.Projections {
		for event := range p.Rules {
			check(name.String(), event)
		}
	}
}

// MessagePart names the knowledge of a message type.
func MessagePart(name string) string { return MessagePrefix + name }

// MessagePrefix starts each MessagePart.
const MessagePrefix = "message "

// UpcastParts lists the messages that upcasts lead to. Once such a form may be written, a build must read it for good.
func (a *App) UpcastParts() (parts []string) {
	for _, step := range a.Upcasts() {
		parts = append(parts, MessagePart(step.To.Name))
	}
	return parts
}

// Upcasts lists the app's upcasts and renames, sorted by their old form.
func (a *App) Upcasts() []*messages.Conversion {
	upcasts := slices.DeleteFunc(slices.Clone(a.Conversions), func(step *messages.Conversion) bool { return step.Down })
	slices.SortFunc(upcasts, func(a, b *messages.Conversion) int { return cmp.Compare(a.From.Name, b.From.Name) })
	return upcasts
}

// forms returns the names of a message's forms that this build can read.
func (a *App) forms(name string) []string {
	return slices.DeleteFunc(a.Context.Forms(name), func(form string) bool { return a.Types[form] == nil })
}
