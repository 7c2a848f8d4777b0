package messages

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
)

// subjectTag is the struct tag that names the string field which holds the subject of a plain value from outside.
const subjectTag = "subject"

// PlainJSON returns a message as another program sends it to a node. Personal values are plain, each with its subject.
func PlainJSON(message any) (Encoded, error) {
	name, err := checkedName(message)
	if err != nil {
		return Encoded{}, err
	}
	e := Encoded{Type: name}
	if m, ok := message.(proto.Message); ok {
		e.Data, err = protojson.Marshal(m)
	} else {
		e.Data, err = json.Marshal(message, storedJSON,
			json.WithMarshalers(json.MarshalToFunc(func(e *jsontext.Encoder, p personal) error { return p.plainTo(e) })))
	}
	if err != nil {
		return e, fault.Invalid.Errorf("cannot encode %T: %w", message, err)
	}
	return e, nil
}

// Attribute gives a subject to each Personal that ParseJSON has left without one: what the field named by the
// nearest `subject` tag holds, or with no tag, the addressee's ID.
func (c *Context) Attribute(message any, addressee string) any {
	if _, isProto := message.(proto.Message); isProto || !c.MayHoldPersonal(message) {
		return message
	}
	return attributedCopy(reflect.ValueOf(message), addressee).Interface()
}

func attributedCopy(v reflect.Value, subject string) reflect.Value {
	settable := reflect.New(v.Type()).Elem()
	settable.Set(v)
	attribute(settable, subject)
	return settable
}

func attribute(v reflect.Value, subject string) {
	switch v.Kind() {
	case reflect.Pointer:
		attribute(v.Elem(), subject)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			attribute(v.Index(i), subject)
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			v.SetMapIndex(key, attributedCopy(item, subject))
		}
	case reflect.Struct:
		attributeFields(v, subject)
	}
}

func attributeFields(v reflect.Value, subject string) {
	if isPersonal(v.Type()) {
		attribute(reflect.ValueOf(v.Addr().Interface().(personalTarget).attribute(subject)), subject)
		return
	}
	for f, field := range v.Fields() {
		whose := subject
		if name, tagged := f.Tag.Lookup(subjectTag); tagged && hasStringField(v.Type(), name) {
			whose = v.FieldByName(name).String()
		}
		if f.IsExported() || f.Anonymous {
			attribute(field, whose)
		}
	}
}

func hasStringField(t reflect.Type, name string) bool {
	f, ok := t.FieldByName(name)
	return ok && len(f.Index) == 1 && f.Type.Kind() == reflect.String
}
