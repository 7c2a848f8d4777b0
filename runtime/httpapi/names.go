package httpapi

import (
	"context"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/wire"
)

// names is the entities and processes that a path may name, each with the name of its streams.
type names struct{ entities, processes map[string]string }

func namesOf(node *runtime.Node) (names, error) {
	n := names{map[string]string{}, map[string]string{}}
	for _, d := range node.App() {
		if e, ok := d.(interface{ Machine() *machine.Entity }); ok {
			n.entities[e.Machine().Name] = e.Machine().Name
		}
	}
	processes, err := node.Processes(context.Background())
	for _, p := range processes {
		n.processes[p.Name] = p.Name
		for _, v := range p.Versions {
			n.processes[v.Process] = p.Name
		}
	}
	return n, err
}

func (n names) entity(name string) (string, error)  { return lookUp(n.entities, "entity", name) }
func (n names) process(name string) (string, error) { return lookUp(n.processes, "process", name) }

func lookUp(known map[string]string, what, name string) (string, error) {
	stream, ok := known[name]
	if !ok {
		return "", fault.NotFound.Errorf("there is no %s %.200q", what, name)
	}
	return stream, nil
}

// commandType returns a command's type, and the entity or process that takes it.
func (h *Handler) commandType(name string) (*messages.Type, string, error) {
	t, owner, err := h.node.FindType(name)
	if err == nil && owner == "" {
		err = fault.UnknownType.Errorf("no entity or process takes the command %s: publish it, if it is an event", name)
	}
	return t, owner, err
}

func (h *Handler) eventType(name string) (*messages.Type, error) {
	t, owner, err := h.node.FindType(name)
	if owner != "" {
		err = fault.Invalid.Errorf("%s is a command to %s, not an event: send it", name, owner)
	}
	return t, err
}

// parse returns the message that JSON from outside holds. Only a type with no fields may come with none.
// A personal value that has no other subject belongs to the ID that the message goes to.
func (h *Handler) parse(t *messages.Type, text []byte, to string) (any, error) {
	text, err := wire.Clean(text)
	switch {
	case err != nil:
		return nil, err
	case int64(len(text)) > h.options.maxMessage():
		return nil, fault.TooLarge.Errorf("the JSON of %s has more than %d bytes", t.Name, h.options.maxMessage())
	case len(text) == 0 && !hasFields(t):
		text = []byte("{}")
	case len(text) == 0 || string(text) == "null":
		return nil, fault.Invalid.Errorf("the %s is missing: send a JSON object", t.Name)
	}
	message, err := t.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	return h.node.Context().Attribute(message, to), nil
}

func hasFields(t *messages.Type) bool {
	if m, ok := reflect.TypeAssert[proto.Message](reflect.Zero(t.Go)); ok {
		return m.ProtoReflect().Descriptor().Fields().Len() > 0
	}
	return t.Go.Kind() != reflect.Struct || t.Go.NumField() > 0
}
