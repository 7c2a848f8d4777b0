package messages

import (
	"bytes"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
)

// Codec is a way to turn values into bytes. The numbers are stored.
type Codec uint32

// The codecs.
const (
	JSON Codec = iota
	Protobuf
)

// storedJSON follows encoding/json, except that invalid UTF-8 is an error and is not replaced,
// and that names match by case.
var storedJSON = json.JoinOptions(
	json.Deterministic(true), json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true),
	jsonv1.FormatDurationAsNano(true), jsonv1.OmitEmptyWithLegacySemantics(true),
)

// Encoded is a value as it is stored. Type is empty for state, and for a call's input and output.
type Encoded struct {
	Type  string
	Codec Codec
	Data  []byte

	context *Context
}

// Encode returns a message's stored form, outside any node.
func Encode(message any) (Encoded, error) { return (*Context)(nil).Encode(message) }

// Encode returns a message's stored form, bound to c.
func (c *Context) Encode(message any) (Encoded, error) {
	name, err := checkedName(message)
	if err != nil {
		return Encoded{}, err
	}
	e, err := c.marshal(message)
	if e.Type = name; err != nil {
		return e, err
	}
	if err := c.marksOf(reflect.TypeOf(message)).check(message); err != nil {
		return e, fault.Invalid.Errorf("%w", err)
	}
	return e, nil
}

func checkedName(message any) (string, error) {
	name, err := Name(message)
	if v := reflect.ValueOf(message); err == nil && v.Kind() == reflect.Pointer && v.IsNil() {
		return "", fault.Invalid.Errorf("the %s is a nil pointer", name)
	}
	return name, err
}

// Marshal returns the stored form of a value that needs no name, bound to c.
func Marshal[T any](c *Context, value *T) (Encoded, error) {
	if m, ok := any(value).(proto.Message); ok {
		return c.marshal(m)
	}
	if reflect.TypeFor[T]().Kind() == reflect.Pointer {
		return c.marshal(*value)
	}
	return c.marshal(value)
}

func (c *Context) marshal(value any) (e Encoded, err error) {
	e.context = c
	if m, ok := value.(proto.Message); ok {
		e.Codec = Protobuf
		e.Data, err = c.sealing().marshalProto(m)
	} else {
		e.Data, err = c.sealing().marshalJSON(value)
	}
	if err != nil {
		return e, fault.Invalid.Errorf("cannot encode %T: %w", value, err)
	}
	return e, nil
}

// Decode returns the T that e holds, converting it if it is another form of T.
// Fields that T lacks are ignored, and those that e lacks are zero, or have their default.
func Decode[T any](e Encoded) (T, error) {
	var value T
	err := Unmarshal(e, &value)
	return value, err
}

// Unmarshal decodes e into a zero value.
func Unmarshal[T any](e Encoded, into *T) (err error) {
	marks := e.context.marksOf(reflect.TypeFor[T]())
	if e.Type != marks.name && e.context.related(e.Type, marks.name) {
		if e, err = e.context.As(e, marks.name); err != nil {
			return err
		}
	}
	if err := unmarshal(e, into, marks); err != nil {
		return err
	}
	if c, ok := any(into).(Carrier); ok {
		c.BindCarried(e.context)
	}
	if !marks.hasRequired || e.Type != marks.name || e.Type == "" { // State may share a struct with a message.
		return nil
	}
	if err := marks.check(into); err != nil {
		return fault.Failed.Errorf("%w", err)
	}
	return nil
}

func unmarshal[T any](e Encoded, into *T, marks *marks) (err error) {
	m := protoTarget(into)
	switch {
	case (m != nil) != (e.Codec == Protobuf):
		return fault.Failed.Errorf("cannot decode %T: it was stored with another codec", *into)
	case m != nil:
		if err = e.context.unmarshalProto(e.Data, m); err == nil && marks.hasDefaults {
			err = marks.protobufs.fill(m.ProtoReflect())
		}
	default:
		err = json.Unmarshal(e.Data, into, marks.withDefaults(e.context.opening(e.Data)))
	}
	if err != nil {
		return fault.Failed.Errorf("cannot decode %T: %w", *into, err)
	}
	return nil
}

// protoTarget returns the protobuf message to decode into, or nil if T is not one.
func protoTarget[T any](into *T) proto.Message {
	if m, ok := any(into).(proto.Message); ok {
		return m
	}
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer {
		if m, ok := any(*into).(proto.Message); ok {
			m = m.ProtoReflect().New().Interface()
			*into = m.(T)
			return m
		}
	}
	return nil
}

// NestsDeeperThan reports whether e is JSON with more than depth levels of objects and arrays.
func (e Encoded) NestsDeeperThan(depth int) bool {
	if e.Codec != JSON || len(e.Data) <= depth || bytes.Count(e.Data, []byte("{"))+bytes.Count(e.Data, []byte("[")) <= depth {
		return false
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(e.Data))
	for d.StackDepth() <= depth {
		if _, err := d.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
