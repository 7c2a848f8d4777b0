package messages

import (
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
)

// sealer is the part of a Context that seals and opens personal values.
type sealer struct {
	keys Keys
	// json is storedJSON for a value with personal parts, which costs every other part a look-up.
	json func() json.Options
	// holds has what MayHoldPersonal says of each reflect.Type, and what protoHolds says of each descriptor.
	holds *sync.Map
}

func newSealer(keys Keys, holds *sync.Map) *sealer {
	return &sealer{keys: keys, holds: holds, json: sync.OnceValue(func() json.Options {
		// The usual type comes first, since the library is slow to convert a value to an interface.
		return json.JoinOptions(storedJSON,
			json.WithMarshalers(json.JoinMarshalers(sealFunc[*Personal[string]](keys), sealFunc[personal](keys))),
			json.WithUnmarshalers(json.JoinUnmarshalers(openFunc[*Personal[string]](keys), openFunc[personalTarget](keys))),
		)
	})}
}

func sealFunc[P personal](keys Keys) *json.Marshalers {
	return json.MarshalToFunc(func(e *jsontext.Encoder, p P) error { return p.sealTo(e, keys) })
}

func openFunc[P personalTarget](keys Keys) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, p P) error { return p.openFrom(d, keys) })
}

// WithKeys returns a copy of c that seals and opens personal values with these keys.
func (c *Context) WithKeys(keys Keys) *Context {
	var next Context
	if c != nil {
		next = *c
	}
	next.sealer = newSealer(keys, c.sealing().holds)
	return &next
}

func (c *Context) sealing() *sealer {
	if c == nil || c.sealer == nil {
		return newSealer(noKeys{}, new(sync.Map))
	}
	return c.sealer
}

// MayHoldPersonal reports whether a value's type has room for personal data.
func (c *Context) MayHoldPersonal(value any) bool { return c.sealing().mayHold(value) }

func (s *sealer) mayHold(value any) bool {
	if m, ok := value.(proto.Message); ok {
		return s.protoHolds(m.ProtoReflect().Descriptor())
	}
	t := reflect.TypeOf(value)
	holds, known := s.holds.Load(t)
	if !known {
		holds = t != nil && reaches(t, func(t reflect.Type) bool { return t.Kind() == reflect.Interface || isPersonal(t) }, map[reflect.Type]bool{})
		s.holds.Store(t, holds)
	}
	return holds.(bool)
}

// PersonalType returns the T of a Personal[T], or nil for any other type.
func PersonalType(t reflect.Type) reflect.Type {
	if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[Context]().PkgPath() {
		return nil
	} else if p, ok := reflect.TypeAssert[personal](reflect.Zero(t)); ok {
		return p.valueType()
	}
	return nil
}

func isPersonal(t reflect.Type) bool { return PersonalType(t) != nil }

// reaches reports whether t, or the type of any part of it, is wanted.
func reaches(t reflect.Type, wanted func(reflect.Type) bool, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	} else if seen[t] = true; wanted(t) {
		return true
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reaches(t.Elem(), wanted, seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if reaches(f.Type, wanted, seen) {
				return true
			}
		}
	}
	return false
}

func (s *sealer) marshalJSON(value any) ([]byte, error) {
	if s.mayHold(value) {
		return json.Marshal(value, s.json())
	}
	return json.Marshal(value, storedJSON)
}

// opening returns the options with which to read stored JSON.
func (c *Context) opening(data []byte) json.Options {
	if HasSealed(data) {
		return c.sealing().json()
	}
	return storedJSON
}
