package messages

import (
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/baton/baton/messages/personalpb"
)

// sealedField is the unknown field to which each personal field of a protobuf message moves when it is stored.
// It holds that field's number as a varint, then the sealed value, which is a message with only that field.
const sealedField = protowire.MaxValidNumber

const anyName = "google.protobuf.Any"

// subjectField returns the field that holds the subject of f, or nil if f is not personal.
func subjectField(f protoreflect.FieldDescriptor) (protoreflect.FieldDescriptor, error) {
	if !isPersonalField(f) {
		return nil, nil
	}
	name := proto.GetExtension(f.Options(), personalpb.E_Personal).(string)
	subject := f.ContainingMessage().Fields().ByName(protoreflect.Name(name))
	if subject == nil || subject.Kind() != protoreflect.StringKind || subject.IsList() || isPersonalField(subject) {
		return nil, fmt.Errorf("the personal field %s names %q as its subject, which must be a plain string field beside it", f.FullName(), name)
	} else if f.Cardinality() == protoreflect.Required || f.IsExtension() {
		return nil, fmt.Errorf("the personal field %s cannot be required, or an extension", f.FullName())
	}
	return subject, nil
}

func isPersonalField(f protoreflect.FieldDescriptor) bool {
	return proto.HasExtension(f.Options(), personalpb.E_Personal)
}

func (s *sealer) protoHolds(d protoreflect.MessageDescriptor) bool {
	holds, known := s.holds.Load(d)
	if !known {
		holds = protoReaches(d, map[protoreflect.FullName]bool{})
		s.holds.Store(d, holds)
	}
	return holds.(bool)
}

func protoReaches(d protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) bool {
	if d == nil || seen[d.FullName()] {
		return false
	}
	seen[d.FullName()] = true
	for i := range d.Fields().Len() {
		if f := d.Fields().Get(i); isPersonalField(f) || protoReaches(f.Message(), seen) {
			return true
		}
	}
	return d.FullName() == anyName || d.ExtensionRanges().Len() > 0
}

func (s *sealer) marshalProto(m proto.Message) ([]byte, error) {
	if s.protoHolds(m.ProtoReflect().Descriptor()) {
		m = proto.Clone(m)
		if err := insideOut(m.ProtoReflect(), s.sealFields); err != nil {
			return nil, err
		}
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(m)
}

// insideOut visits every message within m, and then m.
func insideOut(m protoreflect.Message, visit func(protoreflect.Message) error) error {
	for inner := range nested(m) {
		if err := insideOut(inner, visit); err != nil {
			return err
		}
	}
	return visit(m)
}

// nested yields the messages that m's own fields hold.
func nested(m protoreflect.Message) iter.Seq[protoreflect.Message] {
	return func(yield func(protoreflect.Message) bool) {
		m.Range(func(f protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
			more := true
			eachNested(m, f, func(inner protoreflect.Message, _ int) bool {
				more = yield(inner)
				return more
			})
			return more
		})
	}
}

func (s *sealer) sealFields(m protoreflect.Message) error {
	if packed, ok := m.Interface().(*anypb.Any); ok {
		return s.checkAny(packed)
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		if !m.Has(f) {
			continue
		}
		subject, err := subjectField(f)
		if subject != nil {
			err = s.sealField(m, f, m.Get(subject).String())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkAny refuses personal data that has been packed, and so could only be stored plain.
func (s *sealer) checkAny(packed *anypb.Any) error {
	t, err := protoregistry.GlobalTypes.FindMessageByURL(packed.GetTypeUrl())
	if err != nil || !s.protoHolds(t.Descriptor()) {
		return nil //nolint:nilerr // A type that this program lacks has no fields that it could call personal.
	}
	inner, err := packed.UnmarshalNew()
	if err != nil {
		return err
	}
	refusing := newSealer(noKeys{}, s.holds)
	if insideOut(inner.ProtoReflect(), refusing.sealFields) != nil {
		return fmt.Errorf("%s has personal data, which cannot be sealed inside an Any: give it a field of its own type", t.Descriptor().FullName())
	}
	return nil
}

func (s *sealer) sealField(m protoreflect.Message, f protoreflect.FieldDescriptor, subject string) error {
	alone := m.New()
	alone.Set(f, m.Get(f))
	plain, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(alone.Interface())
	if err != nil {
		return err
	}
	key, err := currentKey(s.keys, subject)
	if err != nil {
		return fmt.Errorf("in %s: %w", f.FullName(), err)
	}
	value := append(protowire.AppendVarint(nil, uint64(f.Number())), key.seal(subject, plain)...)
	m.Clear(f)
	m.SetUnknown(protowire.AppendBytes(protowire.AppendTag(m.GetUnknown(), sealedField, protowire.BytesType), value))
	return nil
}

// sealedValue is a personal field as it is stored.
type sealedValue struct {
	sealed
	field protoreflect.FieldDescriptor
}

// takeSealed removes from m's unknown fields those that stand for fields of its own. One that a later build has added stays sealed.
func takeSealed(m protoreflect.Message) (values []sealedValue) {
	var kept []byte
	for rest := m.GetUnknown(); len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return nil
		}
		var v sealedValue
		if number == sealedField && kind == protowire.BytesType {
			v = parseSealedField(m.Descriptor(), rest[protowire.SizeTag(number):size])
		}
		if v.field == nil {
			kept = append(kept, rest[:size]...)
		} else {
			values = append(values, v)
		}
		rest = rest[size:]
	}
	if len(values) > 0 {
		m.SetUnknown(kept)
	}
	return values
}

func parseSealedField(d protoreflect.MessageDescriptor, field []byte) sealedValue {
	value, _ := protowire.ConsumeBytes(field)
	number, n := protowire.ConsumeVarint(value)
	if s, ok := parseSealed(value[max(n, 0):]); ok {
		return sealedValue{s, d.Fields().ByNumber(protowire.Number(number))}
	}
	return sealedValue{}
}

func (c *Context) unmarshalProto(data []byte, into proto.Message) error {
	if err := proto.Unmarshal(data, into); err != nil || !HasSealed(data) {
		return err
	}
	return c.sealing().openFields(into.ProtoReflect())
}

// openFields leaves an erased field unset.
func (s *sealer) openFields(m protoreflect.Message) error {
	for _, v := range takeSealed(m) {
		plain, _, err := v.open(s.keys)
		if err == nil {
			err = proto.UnmarshalOptions{Merge: true, AllowPartial: true}.Unmarshal(plain, m.Interface())
		}
		if err != nil {
			return err
		}
	}
	for inner := range nested(m) {
		if err := s.openFields(inner); err != nil {
			return err
		}
	}
	return nil
}
