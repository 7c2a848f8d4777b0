package messages

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// marks is what the author has said of the fields of one Go type, at any depth: which are required, and which have a default.
type marks struct {
	// name is empty for a type that is not a message.
	name                     string
	hasRequired, hasDefaults bool
	faults                   []error

	structs   structMarks
	protobufs protoMarks
	// filler gives each struct its defaults before JSON is read into it. It is nil if there are none.
	filler *json.Unmarshalers
}

// mark is what the author has said of one field.
type mark struct {
	required, defaulted bool
	fallback            string
}

func (c *Context) marksOf(t reflect.Type) *marks {
	l := c.evolution()
	if l == nil {
		return readMarks(t)
	}
	cached, ok := l.marks.Load(t)
	if !ok {
		cached, _ = l.marks.LoadOrStore(t, readMarks(t))
	}
	return cached.(*marks)
}

func readMarks(t reflect.Type) *marks {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	m, zero := &marks{}, reflect.New(t).Interface()
	if p, ok := zero.(proto.Message); ok {
		d := p.ProtoReflect().Descriptor()
		if m.name = string(d.FullName()); importsMarks(d.ParentFile(), map[protoreflect.FileDescriptor]bool{}) {
			m.protobufs = protoMarks{}
			m.gatherProtobuf(d)
		}
		return m
	}
	// A decode with no context has no cache, so most types should be done with quickly.
	if m.name = nameOrNone(zero); !hasTags(t, make([]reflect.Type, 0, 8)) {
		return m
	}
	m.structs = structMarks{}
	if m.gatherStruct(t); m.hasDefaults {
		m.filler = json.UnmarshalFromFunc(func(_ *jsontext.Decoder, into any) error {
			return cmp.Or(m.structs.fill(reflect.ValueOf(into).Elem()), errors.ErrUnsupported) // The library then reads it as usual.
		})
	}
	return m
}

// nameOrNone returns a value's message name. State may embed a nil pointer to a message, and so only seem to have one.
func nameOrNone(zero any) (name string) {
	defer func() { _ = recover() }()
	if m, ok := zero.(Named); ok {
		name = m.MessageName()
	}
	return name
}

// note takes in one field's mark, and what is wrong with it.
func (m *marks) note(field string, said mark, err error) {
	if said.required && said.defaulted {
		err = errors.New("is required and has a default: choose one")
	}
	if err != nil {
		m.faults = append(m.faults, fmt.Errorf("%s %w", field, err))
	}
	m.hasRequired, m.hasDefaults = m.hasRequired || said.required, m.hasDefaults || said.defaulted
}

// withDefaults returns options that also fill in the defaults.
func (m *marks) withDefaults(options json.Options) json.Options {
	if m.filler == nil {
		return options
	}
	others, _ := json.GetOption(options, json.WithUnmarshalers)
	return json.JoinOptions(options, json.WithUnmarshalers(json.JoinUnmarshalers(m.filler, others)))
}

// check returns an error that names a required field that a message lacks.
func (m *marks) check(message any) error {
	if !m.hasRequired {
		return nil
	}
	var path string
	v := reflect.ValueOf(message)
	for v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if p, ok := reflect.TypeAssert[proto.Message](v); ok {
		path = m.protobufs.missing(p.ProtoReflect())
	} else {
		path = m.structs.missing(v)
	}
	if path == "" {
		return nil
	}
	return fmt.Errorf("%s lacks its required field %s", m.name, path[1:])
}
