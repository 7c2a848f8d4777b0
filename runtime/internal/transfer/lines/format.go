// Package lines writes and reads the JSON Lines form of a store, which docs/copying.md describes.
//
// An export is a header, a line for each row, and an end that counts them. A file with no header has one event
// a line, from another event store.
package lines

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/internal/nanos"
)

const (
	// version is that of the form which this release writes, and the newest that it reads.
	version = 1
	// base64Suffix ends the name of a member whose bytes could not be shown as they are.
	base64Suffix = "_base64"
	// subjectKeysRow names the lines of the key store.
	subjectKeysRow = "subject_keys"
	// exactNumbers is where a float64 stops being exact. From there on a number is a string, so that no tool rounds it.
	exactNumbers = 1 << 53
)

// object is JSON text that ends within an object.
type object []byte

func (o object) name(name string) object {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), name...), '"', ':')
}

func (o object) quote(s string) object {
	o, _ = jsontext.AppendQuote(o, s) // Its only error is for invalid UTF-8, which callers rule out.
	return o
}

func (o object) base64(data []byte) object {
	return append(base64.StdEncoding.AppendEncode(append(o, '"'), data), '"')
}

func (o object) text(name, s string) object {
	if utf8.ValidString(s) {
		return o.name(name).quote(s)
	}
	return o.name(name + base64Suffix).base64([]byte(s))
}

func (o object) number(n uint64) object {
	if n < exactNumbers {
		return strconv.AppendUint(o, n, 10)
	}
	return append(strconv.AppendUint(append(o, '"'), n, 10), '"')
}

func (o object) signed(n int64) object {
	if -exactNumbers < n && n < exactNumbers {
		return strconv.AppendInt(o, n, 10)
	}
	return append(strconv.AppendInt(append(o, '"'), n, 10), '"')
}

func (o object) time(n int64) object {
	return append(nanos.Time(n).AppendFormat(append(o, '"'), time.RFC3339Nano), '"')
}

// holdsJSON reports whether a field of bytes is one that may hold a message or a state.
func holdsJSON(f protoreflect.FieldDescriptor) bool {
	return !f.IsList() && (f.Name() == "data" || f.Name() == "state")
}

// compact removes the space between the tokens of a JSON value, and changes nothing else.
func compact(text []byte) ([]byte, error) {
	return jsontext.AppendFormat(nil, text, jsontext.PreserveRawStrings(true))
}

// formatter writes stored values.
type formatter struct {
	object
	// inexact is set once a value has something that its text would lose.
	inexact bool
}

func (w *formatter) message(m protoreflect.Message) {
	w.object, w.inexact = append(w.object, '{'), w.inexact || len(m.GetUnknown()) > 0
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if f := fields.Get(i); m.Has(f) {
			w.field(f, m.Get(f))
		}
	}
	w.object = append(w.object, '}')
}

func (w *formatter) field(f protoreflect.FieldDescriptor, v protoreflect.Value) {
	name := string(f.Name())
	if f.Kind() == protoreflect.BytesKind {
		if holdsJSON(f) {
			if text, err := compact(v.Bytes()); err == nil && bytes.Equal(text, v.Bytes()) {
				w.object = append(w.name(name), text...)
				return
			}
		}
		name += base64Suffix
	}
	switch {
	case f.IsMap():
		w.object = w.name(name)
		w.entries(f.MapValue(), v.Map())
	case f.IsList():
		w.object = append(w.name(name), '[')
		for i := range v.List().Len() {
			w.value(f, v.List().Get(i))
			w.object = append(w.object, ',')
		}
		w.object[len(w.object)-1] = ']'
	case f.Kind() == protoreflect.StringKind:
		w.object = w.text(name, v.String())
	default:
		w.object = w.name(name)
		w.value(f, v)
	}
}

func (w *formatter) entries(of protoreflect.FieldDescriptor, m protoreflect.Map) {
	var names []protoreflect.MapKey
	for name := range m.Range {
		names = append(names, name)
	}
	slices.SortFunc(names, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	w.object = append(w.object, '{')
	for _, name := range names {
		w.inexact = w.inexact || !utf8.ValidString(name.String())
		w.object = append(w.quote(name.String()), ':')
		w.value(of, m.Get(name))
		w.object = append(w.object, ',')
	}
	w.object[len(w.object)-1] = '}'
}

func (w *formatter) value(f protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch f.Kind() {
	case protoreflect.MessageKind:
		w.message(v.Message())
	case protoreflect.StringKind:
		w.object, w.inexact = w.quote(v.String()), w.inexact || !utf8.ValidString(v.String())
	case protoreflect.BytesKind:
		w.object = w.base64(v.Bytes())
	case protoreflect.BoolKind:
		w.object = strconv.AppendBool(w.object, v.Bool())
	case protoreflect.Sfixed64Kind:
		w.object = w.time(v.Int())
	case protoreflect.Int64Kind:
		w.object = w.signed(v.Int())
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		w.object = w.number(v.Uint())
	case protoreflect.DoubleKind:
		w.object, w.inexact = strconv.AppendFloat(w.object, v.Float(), 'g', -1, 64), w.inexact || math.IsInf(v.Float(), 0) || math.IsNaN(v.Float())
	case protoreflect.EnumKind:
		if known := f.Enum().Values().ByNumber(v.Enum()); known != nil {
			w.object = w.quote(strings.ToLower(string(known.Name())))
			return
		}
		fallthrough
	default:
		w.inexact = true
	}
}
