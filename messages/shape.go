package messages

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Shape gives the kind of each stored field of a type, by its path. Go type names are no part of it.
type Shape map[string]string

// Shape returns the type's shape, and an error for each field that would not survive being stored.
func (t *Type) Shape() (Shape, []error) {
	w := t.walk()
	return w.shape, append(w.faults, readMarks(t.Go).faults...)
}

func (t *Type) walk() *shapeWalker {
	w := &shapeWalker{shape: Shape{}, details: map[string]Field{}}
	if t.Codec == Protobuf {
		goType := t.Go
		if goType.Kind() != reflect.Pointer {
			goType = reflect.PointerTo(goType)
		}
		w.message("$", reflect.Zero(goType).Interface().(proto.Message).ProtoReflect().Descriptor(), nil)
	} else {
		w.value("$", t.Go, nil)
	}
	return w
}

// Losses lists what a value stored with shape s would lose, or fail on, if it were read with shape next.
func (s Shape) Losses(next Shape) []string {
	var losses []string
	for _, path := range slices.Sorted(maps.Keys(s)) {
		was, now := s[path], next[path]
		switch {
		case now == "":
			losses = append(losses, path+" is gone")
		case was != now && (was != "integer" || now != "number") && !strings.HasPrefix(was, now+"-of-"):
			losses = append(losses, fmt.Sprintf("%s was %s and is %s", path, was, now))
		}
	}
	return losses
}

type shapeWalker struct {
	shape  Shape
	faults []error
	// details has what Fields tells beyond the shape.
	details map[string]Field
}

func (w *shapeWalker) value(path string, t reflect.Type, enclosing []reflect.Type) {
	w.details[path] = goField(t)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if inner := PersonalType(t); inner != nil {
		w.shape[path] = "personal"
		w.value(path+"{personal}", inner, enclosing)
		return
	}
	if encodesItself(t) {
		if w.shape[path] = "custom"; reaches(t, isPersonal, map[reflect.Type]bool{}) {
			w.faults = append(w.faults, fmt.Errorf("%s embeds a Personal, or holds one and encodes itself, so it would not be sealed: use a named field of a plain struct", path))
		}
		return
	}
	if slices.Contains(enclosing, t) {
		w.shape[path] = "recursive"
		return
	}
	enclosing = append(enclosing, t)
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Struct:
		w.shape[path] = "object"
		w.fields(path, t, enclosing)
	case t.Kind() == reflect.Map:
		w.shape[path] = "map"
		w.value(path+"{key}", t.Key(), enclosing)
		w.value(path+"{}", t.Elem(), enclosing)
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem() == reflect.TypeFor[byte]():
		w.shape[path] = "bytes" + length(t)
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		w.shape[path] = "list" + length(t)
		w.value(path+"[]", t.Elem(), enclosing)
	case zero.CanInt() || zero.CanUint():
		w.shape[path] = "integer"
	case zero.CanFloat():
		w.shape[path] = "number"
	case t.Kind() == reflect.String || t.Kind() == reflect.Bool:
		w.shape[path] = t.Kind().String()
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		w.shape[path] = "any"
	default:
		w.faults = append(w.faults, fmt.Errorf("%s has type %s, which cannot be stored", path, t))
	}
}

func (w *shapeWalker) fields(path string, t reflect.Type, enclosing []reflect.Type) {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		if subject, tagged := f.Tag.Lookup(subjectTag); tagged && !hasStringField(t, subject) && reaches(f.Type, isPersonal, map[reflect.Type]bool{}) {
			w.faults = append(w.faults, fmt.Errorf("%s.%s names %q as its subject, which must be a string field beside it", path, f.Name, subject))
		}
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-" || f.Name == "_":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct && !slices.Contains(enclosing, inner):
			w.fields(path, inner, append(enclosing, inner))
		case !f.IsExported() && inner.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[proto.Message]()):
			w.faults = append(w.faults, fmt.Errorf("%s is a protobuf message inside a struct, which is stored as JSON: copy its fields, or make the whole a protobuf message", path))
			return
		case !f.IsExported():
			w.faults = append(w.faults, fmt.Errorf("%s.%s is unexported, so it would not be stored: export it", path, f.Name))
		default:
			at := path + "." + cmp.Or(name, f.Name)
			w.value(at, f.Type, enclosing)
			if slices.Contains(strings.Split(options, ","), "string") {
				w.quote(at)
			}
			said, _ := structMark(f)
			w.details[at] = w.details[at].with(said)
		}
	}
}

// length tells an array from a slice, since an array reads only its own length.
func length(t reflect.Type) string {
	if t.Kind() == reflect.Array {
		return fmt.Sprint("-of-", t.Len())
	}
	return ""
}

// quote notes that a field's number is stored as a string.
func (w *shapeWalker) quote(path string) {
	const quoted = "-in-a-string"
	if w.shape[path] += quoted; w.details[path].Kind != "" {
		field := w.details[path]
		field.Kind += quoted
		w.details[path] = field
	}
}

func encodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[json.MarshalerTo]()) ||
		p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func (w *shapeWalker) message(path string, d protoreflect.MessageDescriptor, enclosing []protoreflect.FullName) {
	w.shape[path] = "protobuf"
	if slices.Contains(enclosing, d.FullName()) {
		return
	}
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		at := fmt.Sprintf("%s.%d", path, f.Number())
		if f.Cardinality() == protoreflect.Repeated {
			at += "[]"
		}
		if subject, err := subjectField(f); err != nil {
			w.faults = append(w.faults, err)
		} else if subject != nil {
			w.shape[at+"{personal}"] = "personal"
		}
		if w.details[at] = protobufField(f); f.Message() != nil {
			w.message(at, f.Message(), append(enclosing, d.FullName()))
		} else {
			w.shape[at] = f.Kind().String()
		}
	}
}
