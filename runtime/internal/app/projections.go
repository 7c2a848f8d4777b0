package app

import (
	"fmt"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// ProjectionName names one version of a projection.
type ProjectionName struct {
	Name   string
	Number uint32
}

func (p ProjectionName) String() string { return fmt.Sprint("projection ", p.Name, " ", p.Number) }

// Part names the version among the parts of a build.
func (p ProjectionName) Part() string { return p.String() }

func (c *compiler) addProjection(subject string, p *machine.Projection) {
	c.faults.Add(subject, append(p.Faults, messages.CheckName(p.Name), once(c.Projections, ProjectionName{p.Name, p.Number}, p))...)
	c.checkStored(subject, "its row", p.Row.Type)
	for name, rules := range p.Rules {
		c.Events[name], c.Projected[name] = true, true
		for _, rule := range rules {
			c.addType(subject, rule.Type)
		}
	}
}
