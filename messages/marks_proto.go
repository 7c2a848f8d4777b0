package messages

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/baton/baton/messages/schemapb"
)

// protoMarks has the fields of each protobuf message that are marked, or may hold some that are.
type protoMarks map[protoreflect.FullName][]protoField

type protoField struct {
	protoreflect.FieldDescriptor
	required bool
	// fallback is the wire form of a message that has only this field, at its default, or nil.
	fallback []byte
}

// protoMark reads the options of package schemapb.
func protoMark(f protoreflect.FieldDescriptor) mark {
	return mark{
		required:  proto.GetExtension(f.Options(), schemapb.E_Required).(bool),
		defaulted: proto.HasExtension(f.Options(), schemapb.E_DefaultValue),
		fallback:  proto.GetExtension(f.Options(), schemapb.E_DefaultValue).(string),
	}
}

// importsMarks reports whether a file's messages, or those that they hold, may be marked.
func importsMarks(file protoreflect.FileDescriptor, seen map[protoreflect.FileDescriptor]bool) bool {
	for i := range file.Imports().Len() {
		if imported := file.Imports().Get(i).FileDescriptor; !seen[imported] {
			if seen[imported] = true; imported.Package() == schemapb.File_messages_schemapb_schema_proto.Package() || importsMarks(imported, seen) {
				return true
			}
		}
	}
	return false
}

func (m *marks) gatherProtobuf(d protoreflect.MessageDescriptor) {
	if _, seen := m.protobufs[d.FullName()]; seen {
		return
	}
	m.protobufs[d.FullName()] = nil
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		said := protoMark(f)
		field := protoField{FieldDescriptor: f, required: said.required}
		var err error
		if said.defaulted {
			field.fallback, err = protoDefault(f, said.fallback)
		}
		if (said.required || said.defaulted) && isPersonalField(f) {
			err = errors.New("is personal, and reads as unset once it is erased: it cannot be required or have a default")
		}
		if m.note(string(f.FullName()), said, err); f.Message() != nil {
			m.gatherProtobuf(f.Message())
		}
		if f.Message() != nil || said.required || said.defaulted {
			m.protobufs[d.FullName()] = append(m.protobufs[d.FullName()], field)
		}
	}
}

func protoDefault(f protoreflect.FieldDescriptor, text string) ([]byte, error) {
	if oneof := f.ContainingOneof(); !f.HasPresence() || oneof != nil && !oneof.IsSynthetic() {
		return nil, errors.New("has a default, and a zero would be read as that: make the field optional, and no list, map or part of a oneof")
	}
	quoted, _ := json.Marshal(text)
	for _, value := range [][]byte{quoted, []byte(text)} {
		holder := dynamicpb.NewMessage(f.ContainingMessage())
		if (protojson.UnmarshalOptions{AllowPartial: true}).Unmarshal(fmt.Appendf(nil, `{"%s":%s}`, f.Name(), value), holder) == nil {
			return proto.MarshalOptions{AllowPartial: true}.Marshal(holder)
		}
	}
	return nil, fmt.Errorf("has the default %q, which is no %s", text, f.Kind())
}

// fill sets each unset field that has a default, at any depth.
func (p protoMarks) fill(m protoreflect.Message) (err error) {
	for _, f := range p[m.Descriptor().FullName()] {
		if f.fallback != nil && !m.Has(f.FieldDescriptor) {
			err = errors.Join(err, proto.UnmarshalOptions{Merge: true, AllowPartial: true}.Unmarshal(f.fallback, m.Interface()))
			continue
		}
		eachNested(m, f.FieldDescriptor, func(nested protoreflect.Message, _ int) bool {
			err = errors.Join(err, p.fill(nested))
			return true
		})
	}
	return err
}

// missing returns the path of a required field that is unset, or "".
func (p protoMarks) missing(m protoreflect.Message) (path string) {
	for _, f := range p[m.Descriptor().FullName()] {
		if f.required && !m.Has(f.FieldDescriptor) {
			return "." + string(f.Name())
		}
		eachNested(m, f.FieldDescriptor, func(nested protoreflect.Message, i int) bool {
			if path = p.missing(nested); path != "" && f.IsList() {
				path = fmt.Sprintf("[%d]%s", i, path)
			} else if path != "" && f.IsMap() {
				path = "{}" + path
			}
			return path == ""
		})
		if path != "" {
			return "." + string(f.Name()) + path
		}
	}
	return ""
}

// eachNested visits the messages that a field holds, with their index in a list, while visit reports true.
func eachNested(m protoreflect.Message, f protoreflect.FieldDescriptor, visit func(protoreflect.Message, int) bool) {
	switch {
	case f.Message() == nil || f.IsMap() && f.MapValue().Message() == nil || !m.Has(f):
	case f.IsMap():
		m.Get(f).Map().Range(func(_ protoreflect.MapKey, v protoreflect.Value) bool { return visit(v.Message(), 0) })
	case f.IsList():
		list := m.Get(f).List()
		for i := range list.Len() {
			if !visit(list.Get(i).Message(), i) {
				return
			}
		}
	default:
		visit(m.Get(f).Message(), 0)
	}
}
