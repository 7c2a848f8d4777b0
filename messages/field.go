package messages

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Field is what readers of stored values rely on in one field.
type Field struct {
	// Kind is as in a Shape, except that it tells numbers apart by their size, and names times and durations.
	Kind string
	// Name is that of a protobuf field, whose path has only its number.
	Name string
	// Optional is set if the field, and with it all that it holds, can be absent from a decoded value.
	Optional bool
	Required bool
	// Default is empty if the field has none.
	Default string
}

// Fields describes each stored field of a type, under its path in the type's Shape.
func (t *Type) Fields() map[string]Field {
	w, fields := t.walk(), map[string]Field{}
	for path, kind := range w.shape {
		f := w.details[path]
		f.Kind = cmp.Or(f.Kind, kind)
		fields[path] = f
	}
	return fields
}

func (f Field) with(said mark) Field {
	f.Required, f.Default = f.Required || said.required, cmp.Or(said.fallback, f.Default)
	return f
}

func goField(t reflect.Type) Field {
	f := Field{Optional: holdsElements(t)}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		f.Kind = "time"
	case t == reflect.TypeFor[time.Duration]():
		f.Kind = "duration"
	case encodesItself(t):
	case t.Kind() == reflect.Int || t.Kind() == reflect.Uint: // The same on every platform.
		f.Kind = t.Kind().String() + "64"
	case zero.CanInt() || zero.CanUint() || zero.CanFloat():
		f.Kind = t.Kind().String()
	}
	return f
}

func protobufField(d protoreflect.FieldDescriptor) Field {
	f := Field{Name: string(d.Name()), Optional: d.Message() != nil, Required: d.Cardinality() == protoreflect.Required}
	if d.HasDefault() {
		f.Default = fmt.Sprint(d.Default().Interface())
	}
	return f.with(protoMark(d))
}
