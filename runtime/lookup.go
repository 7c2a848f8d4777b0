package runtime

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// App returns the node's definitions.
func (n *Node) App() App { return slices.Clone(n.app) }

// Context returns what the node encodes and decodes with. The records that it returns are bound to it already.
func (n *Node) Context() *messages.Context { return n.engine.App.Context }

// FindVersion returns the app's definition of a version.
func (n *Node) FindVersion(name VersionName) (process.Definition, error) {
	for _, d := range n.app {
		if v, ok := d.(process.Definition); ok && name.is(v.Machine().Version) {
			return v, nil
		}
	}
	return nil, fault.NotFound.Errorf("this build has no process %q with a version %d", name.Process, name.Number)
}

// FindPlan returns the app's plan between two versions.
func (n *Node) FindPlan(from, to VersionName) (takeover.Definition, error) {
	for _, d := range n.app {
		if p, ok := d.(takeover.Definition); ok && from.is(p.Machine().From.Version) && to.is(p.Machine().To.Version) {
			return p, nil
		}
	}
	return nil, fault.NotFound.Errorf("this build has no plan from %q %d to %q %d", from.Process, from.Number, to.Process, to.Number)
}

func (name VersionName) is(v keys.Version) bool { return name == VersionName{v.Process, int(v.Number)} }

// Types returns the message types that the app's definitions name, sorted by name.
func (n *Node) Types() []*messages.Type {
	return slices.SortedFunc(maps.Values(n.engine.App.Types), func(a, b *messages.Type) int { return cmp.Compare(a.Name, b.Name) })
}

// FindType returns a message type that a definition names and, if it is a command, the entity or process that takes it.
func (n *Node) FindType(name string) (t *messages.Type, owner string, err error) {
	if t = n.engine.App.Types[name]; t == nil {
		return nil, "", fault.UnknownType.Errorf("the app knows no message %.200q", name)
	}
	return t, n.engine.App.Owners[name], nil
}
