package httpapi

import (
	"encoding"
	stdjson "encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/schemapb"
	"github.com/baton/baton/runtime/api"
)

type schema = jsonschema.Schema

// The answers that take one of two forms. Only the API description uses them.
type (
	cloudEventsAnswer struct {
		One   api.Receipt
		Batch api.Results
	}
	rolloutAnswer struct {
		Started   api.Rollout
		Previewed api.Preview
	}
)

// defsPrefix starts the references that the reflector writes.
const defsPrefix = "#/$defs/"

// schemas gathers the JSON Schemas that an API description refers to, by name.
type schemas map[string]*schema

// body returns the schema of one of the API's own bodies. Later releases may add members.
func (all schemas) body(t reflect.Type) *schema {
	if t == reflect.TypeFor[cloudEventsAnswer]() || t == reflect.TypeFor[rolloutAnswer]() {
		return &schema{AnyOf: []*schema{all.body(t.Field(0).Type), all.body(t.Field(1).Type)}}
	}
	return all.reflect(jsonschema.Reflector{AllowAdditionalProperties: true}, t)
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// message returns the schema of one of the app's messages, in which any field that is not marked required may be left out.
func (all schemas) message(t *messages.Type) *schema {
	if m, ok := reflect.TypeAssert[proto.Message](reflect.Zero(t.Go)); ok {
		return all.protobuf(m.ProtoReflect().Descriptor())
	}
	r := &jsonschema.Reflector{RequiredFromJSONSchemaTags: true, Namer: func(named reflect.Type) string {
		if named == t.Go {
			return t.Name
		} else if named.Name() == "" {
			return ""
		}
		return notInName.ReplaceAllString(named.PkgPath()+"."+named.Name(), "_")
	}}
	r.Mapper = all.mapper(r)
	s := all.reflect(*r, t.Go)
	if own := all[t.Name]; own != nil && own.Properties != nil {
		fields := t.Fields()
		for name := range own.Properties.KeysFromOldest() {
			if fields["$."+name].Required && !slices.Contains(own.Required, name) {
				own.Required = append(own.Required, name)
			}
		}
	}
	return s
}

func (all schemas) reflect(r jsonschema.Reflector, t reflect.Type) *schema {
	r.Anonymous = true
	s := r.ReflectFromType(t)
	maps.Copy(all, schemas(s.Definitions))
	s.Definitions, s.Version = nil, ""
	return s
}

// mapper describes a personal field as its plain value.
func (all schemas) mapper(r *jsonschema.Reflector) func(reflect.Type) *schema {
	within := map[reflect.Type]bool{} // A personal value may hold one of its own type.
	return func(t reflect.Type) *schema {
		inner := messages.PersonalType(t)
		if inner == nil || within[t] {
			return selfEncoded(t)
		}
		within[t] = true
		defer delete(within, t)
		return &schema{Description: "Personal data. It reads as null once it is erased.", AnyOf: []*schema{all.reflect(*r, inner), {Type: "null"}}}
	}
}

// selfEncoded describes a type whose fields do not tell its JSON.
func selfEncoded(t reflect.Type) *schema {
	switch p := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return nil
	case p.Implements(reflect.TypeFor[stdjson.Unmarshaler]()), p.Implements(reflect.TypeFor[json.UnmarshalerFrom]()):
		return &schema{Description: "The JSON of " + t.String() + "."}
	case p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &schema{Type: "string"}
	}
	return nil
}

func (all schemas) protobuf(d protoreflect.MessageDescriptor) *schema {
	name := string(d.FullName())
	if strings.HasPrefix(name, "google.protobuf.") {
		return &schema{Description: "The JSON form of " + name + "."}
	}
	if all[name] == nil {
		s := &schema{Type: "object", Properties: jsonschema.NewProperties()}
		all[name] = s // Before its fields, which may refer to it.
		for i := range d.Fields().Len() {
			f := d.Fields().Get(i)
			if proto.GetExtension(f.Options(), schemapb.E_Required).(bool) {
				s.Required = append(s.Required, f.JSONName())
			}
			switch {
			case f.IsMap():
				s.Properties.Set(f.JSONName(), &schema{Type: "object", AdditionalProperties: all.field(f.MapValue())})
			case f.IsList():
				s.Properties.Set(f.JSONName(), &schema{Type: "array", Items: all.field(f)})
			default:
				s.Properties.Set(f.JSONName(), all.field(f))
			}
		}
	}
	return &schema{Ref: defsPrefix + name}
}

func (all schemas) field(f protoreflect.FieldDescriptor) *schema {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return all.protobuf(f.Message())
	case protoreflect.EnumKind:
		s := &schema{Type: "string"}
		for i := range f.Enum().Values().Len() {
			s.Enum = append(s.Enum, f.Enum().Values().Get(i).Name())
		}
		return s
	case protoreflect.BoolKind:
		return &schema{Type: "boolean"}
	case protoreflect.StringKind:
		return &schema{Type: "string"}
	case protoreflect.BytesKind:
		return &schema{Type: "string", ContentEncoding: "base64"}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return &schema{Type: "number"}
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return &schema{AnyOf: []*schema{{Type: "string", Pattern: "^-?[0-9]+$"}, {Type: "integer"}}}
	}
	return &schema{Type: "integer"}
}
