package app

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// formFamilies groups the versions by the process that they descend from, and indexes their rules.
func (c *compiler) formFamilies() {
	replaces := map[string]string{}
	for _, v := range c.versions {
		if v.Replaces == "" {
			continue
		}
		c.faults.Add("process "+v.String(), messages.CheckName(v.Replaces))
		if other := replaces[v.Process]; other != "" && other != v.Replaces {
			c.faults.Addf("process "+v.Process, "its versions replace both %s and %s", other, v.Replaces)
		}
		replaces[v.Process] = v.Replaces
	}
	depth := map[string]int{}
	for _, v := range c.versions {
		line := []string{v.Process}
		for older := replaces[v.Process]; older != ""; older = replaces[older] {
			if slices.Contains(line, older) {
				c.faults.Addf("process "+v.Process, "it replaces itself")
				break
			}
			line = append(line, older)
		}
		for _, name := range line {
			c.Remember(name, line[len(line)-1])
		}
		f := c.Families[v.Process]
		f.Versions, depth[v.Process] = append(f.Versions, v), len(line)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Families)) {
		if c.Entities[name] != nil {
			c.faults.Addf("process "+name, "an entity has this name too")
		}
		if f := c.Families[name]; f.Name == name {
			slices.SortFunc(f.Versions, func(a, b *machine.Version) int {
				return cmp.Or(cmp.Compare(depth[a.Process], depth[b.Process]), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Process, b.Process))
			})
			c.indexFamily(f)
		}
	}
}

func (c *compiler) indexFamily(f *Family) {
	events := map[string]bool{}
	for _, v := range f.Versions {
		for trigger, rule := range v.Rules {
			switch trigger.On {
			case machine.StartOnCommand, machine.OnCommand:
				c.own(trigger.Name, f.Name)
			case machine.StartOnEvent:
				events[trigger.Name] = true
			case machine.OnEvent:
				events[trigger.Name] = true
				if f.Rule(trigger.On, trigger.Name).Key != rule.Key {
					c.faults.Addf("process "+f.Name, "its versions disagree on the key (By) of event %s", trigger.Name)
				}
			}
		}
	}
	for event := range events {
		c.Events[event] = true
		c.Routes[event] = append(c.Routes[event], Route{f, f.Rule(machine.StartOnEvent, event), f.Rule(machine.OnEvent, event)})
	}
}
