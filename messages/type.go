package messages

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
)

// Type is a Go type that Baton stores, for code that learns of it only at run time.
type Type struct {
	// Name is empty for a type that is not a message.
	Name  string
	Go    reflect.Type
	Codec Codec

	decode func(Encoded) (any, error)
	parse  func([]byte) (any, error)
}

// outsideJSON is for text that people and other programs write.
var outsideJSON = json.JoinOptions(storedJSON,
	json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))

// TypeOf describes a T that needs no name: state, or a call's input or output.
func TypeOf[T any]() *Type {
	marks := sync.OnceValue(func() *marks { return readMarks(reflect.TypeFor[T]()) })
	t := &Type{
		Go:     reflect.TypeFor[T](),
		decode: func(e Encoded) (any, error) { return Decode[T](e) },
		parse: func(text []byte) (_ any, err error) {
			var value T
			if m := protoTarget(&value); m != nil {
				err = protojson.Unmarshal(text, m)
			} else {
				err = json.Unmarshal(text, &value, marks().withDefaults(outsideJSON))
			}
			return value, err
		},
	}
	if protoTarget(new(T)) != nil {
		t.Codec = Protobuf
	}
	return t
}

// MessageType describes the message T. With an error, the type has no name.
func MessageType[T any]() (*Type, error) {
	var zero T
	t := TypeOf[T]()
	name, err := Name(zero)
	if err == nil {
		t.Name = name
	}
	return t, err
}

// Decode returns the value that e holds.
func (t *Type) Decode(e Encoded) (any, error) { return t.decode(e) }

// ParseJSON reads a value from outside JSON. It refuses a field that the type lacks.
func (t *Type) ParseJSON(text []byte) (any, error) {
	value, err := t.parse(text)
	if e, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		return nil, fault.Invalid.Errorf("%s has no field %q", t.Name, strings.Join(slices.Collect(e.JSONPointer.Tokens()), "."))
	} else if err != nil {
		return nil, fault.Invalid.Errorf("not a valid %s: %w", t.Name, err)
	}
	return value, nil
}

// JSON returns a stored value of this type as JSON. A protobuf message takes its standard JSON form.
// Personal values stay sealed: see Context.Reveal.
func (t *Type) JSON(e Encoded) ([]byte, error) {
	if e.Codec == JSON {
		return e.Data, nil
	}
	goType := t.Go
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	m, ok := reflect.TypeAssert[proto.Message](reflect.New(goType))
	if !ok {
		return nil, fault.Failed.Errorf("cannot decode %s: it was stored with another codec", t.Go)
	}
	text, err := ProtoJSON(m, e.Data)
	if err != nil {
		return nil, fault.Failed.Errorf("cannot decode %s: %w", t.Go, err)
	}
	return text, nil
}
