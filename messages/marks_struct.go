package messages

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// structMarks has the fields of each struct type that are marked, or may hold some that are.
type structMarks map[reflect.Type][]structField

type structField struct {
	name     string
	index    []int
	required bool
	// fallback is the default, as JSON, or nil.
	fallback []byte
	nests    bool
}

// structMark reads the tag `baton:"required"` or `baton:"default=VALUE"`.
func structMark(f reflect.StructField) (said mark, err error) {
	tag := f.Tag.Get("baton")
	if value, ok := strings.CutPrefix(tag, "default="); ok {
		return mark{defaulted: true, fallback: value}, nil
	} else if tag != "" && tag != "required" {
		return said, fmt.Errorf(`has the tag baton:%q: write baton:"required" or baton:"default=VALUE"`, tag)
	}
	return mark{required: tag == "required"}, nil
}

// hasTags reports whether a field at any depth may be marked.
func hasTags(t reflect.Type, enclosing []reflect.Type) bool {
	switch {
	case t.Kind() != reflect.Struct && !holdsElements(t) || slices.Contains(enclosing, t):
		return false
	case holdsElements(t):
		return hasTags(t.Elem(), append(enclosing, t))
	}
	for f := range t.Fields() {
		if strings.Contains(string(f.Tag), "baton:") || (f.IsExported() || f.Anonymous) && hasTags(f.Type, append(enclosing, t)) {
			return true
		}
	}
	return false
}

// gatherStruct notes the marks of the structs that t is or holds, and reports whether there is such a struct.
func (m *marks) gatherStruct(t reflect.Type) bool {
	for seen := []reflect.Type{}; holdsElements(t) && !slices.Contains(seen, t); t = t.Elem() {
		seen = append(seen, t)
	}
	if t.Kind() != reflect.Struct || encodesItself(t) {
		return false
	}
	if _, seen := m.structs[t]; seen {
		return true
	}
	m.structs[t] = nil
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if !f.IsExported() || f.Tag.Get("json") == "-" {
			continue
		}
		said, err := structMark(f)
		field := structField{name: cmp.Or(name, f.Name), index: f.Index, required: said.required}
		if said.defaulted {
			field.fallback, err = structDefault(t, f, said.fallback)
		}
		m.note(f.Name, said, err)
		// The fields of an embedded struct are among the visible ones.
		field.nests = (!f.Anonymous || name != "") && m.gatherStruct(f.Type)
		if field.nests || field.required || field.fallback != nil {
			m.structs[t] = append(m.structs[t], field)
		}
	}
	return true
}

func holdsElements(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map
}

// structDefault returns the JSON of a field's default.
func structDefault(owner reflect.Type, f reflect.StructField, text string) (value []byte, err error) {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, options, _ := strings.Cut(f.Tag.Get("json"), ",")
	_, unreachable := reflect.Zero(owner).FieldByIndexErr(f.Index)
	switch {
	case strings.Contains(options, "omitempty") || strings.Contains(options, "omitzero"):
		return nil, errors.New("has a default and is left out when it is zero, so a zero would be read as the default: remove omitempty or omitzero")
	case unreachable != nil:
		return nil, errors.New("has a default and is embedded by a pointer: embed its struct by value")
	case t.Kind() == reflect.Map || t.Kind() == reflect.Interface || t.Kind() == reflect.Struct && !encodesItself(t):
		return nil, fmt.Errorf("has a default, which does not fit a %s: set it in an upcast", t.Kind())
	case t == reflect.TypeFor[time.Duration]():
		var d time.Duration
		d, err = time.ParseDuration(text)
		value = fmt.Append(nil, int64(d))
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		value, err = json.Marshal(text)
	default:
		value = []byte(text)
	}
	if err = cmp.Or(err, json.Unmarshal(value, reflect.New(f.Type).Interface(), storedJSON)); err != nil {
		return nil, fmt.Errorf("has the default %q, which is no %s", text, t)
	}
	return value, nil
}

// fill gives a struct its defaults, and the structs within it theirs, in case the JSON lacks them altogether.
func (s structMarks) fill(v reflect.Value) error {
	for _, f := range s[v.Type()] {
		field, err := v.FieldByIndexErr(f.index)
		switch {
		case err != nil:
			continue
		case f.fallback != nil:
			err = json.Unmarshal(f.fallback, field.Addr().Interface(), storedJSON)
		default:
			err = s.fill(field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// missing returns the path of a required field that is zero or empty, or "".
func (s structMarks) missing(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Pointer:
		return s.missing(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if path := s.missing(v.Index(i)); path != "" {
				return fmt.Sprintf("[%d]%s", i, path)
			}
		}
	case reflect.Map:
		for _, element := range v.Seq2() {
			if path := s.missing(element); path != "" {
				return "{}" + path
			}
		}
	case reflect.Struct:
		return s.missingField(v)
	}
	return ""
}

func (s structMarks) missingField(v reflect.Value) string {
	for _, f := range s[v.Type()] {
		field, absent := v.FieldByIndexErr(f.index)
		if f.required && (absent != nil || isEmpty(field)) {
			return "." + f.name
		} else if !f.nests {
			continue
		}
		if path := s.missing(field); path != "" {
			return "." + f.name + path
		}
	}
	return ""
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}
