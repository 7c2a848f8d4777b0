package messages

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/baton/baton/internal/fault"
)

// Reveal returns JSON with each sealed value in it made plain, or null if it is erased. It needs no types, so the
// text may be a whole answer with stored values inside. A value whose key is missing stays sealed.
func (c *Context) Reveal(text []byte) ([]byte, error) {
	return replaceSealed(text, func(s sealed, messageType string) ([]byte, error) {
		plain, erased, err := s.open(c.sealing().keys)
		if err == nil && !erased && messageType != "" {
			plain, err = onlyField(messageType, plain)
		}
		if erased || err != nil {
			return []byte("null"), err
		}
		return c.Reveal(plain)
	})
}

// Mask is Reveal with RedactedText for each value, and ErasedText for one that is erased.
func (c *Context) Mask(text []byte) ([]byte, error) {
	return replaceSealed(text, func(s sealed, _ string) ([]byte, error) {
		if _, erased, err := s.open(c.sealing().keys); erased || err != nil {
			return []byte(`"` + ErasedText + `"`), err
		}
		return []byte(`"` + RedactedText + `"`), nil
	})
}

// replaceSealed replaces each JSON string that is a sealed value. One from ProtoJSON ends with its message's type.
func replaceSealed(text []byte, with func(s sealed, messageType string) ([]byte, error)) ([]byte, error) {
	if !HasSealed(text) {
		return text, nil
	}
	var out []byte
	at := 0
	for start, s := range eachSealed(text) {
		end := start + len(s.text)
		suffix, _, closed := strings.Cut(string(text[end:min(end+maxName+1, len(text))]), `"`)
		end += len(suffix) + 1
		opens := start > at && text[start-1] == '"' && (start < 2 || text[start-2] != '\\')
		if isName := end < len(text) && text[end] == ':'; !opens || !closed || isName || suffix != "" && !protoreflect.FullName(suffix).IsValid() {
			continue
		}
		value, err := with(s, suffix)
		if errors.Is(err, fault.Corrupt) { // It may be text that only looks sealed, which must not fail a listing.
			continue
		} else if err != nil {
			return nil, err
		}
		out, at = append(append(out, text[at:start-1]...), value...), end
	}
	return append(out, text[at:]...), nil
}

// onlyField returns the JSON of the one field that a protobuf message has.
func onlyField(messageType string, data []byte) ([]byte, error) {
	var text []byte
	var members map[string]jsontext.Value
	t, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(messageType))
	if err == nil {
		text, err = ProtoJSON(t.New().Interface(), data)
	}
	if err == nil && json.Unmarshal(text, &members) == nil {
		for _, value := range members {
			return value, nil
		}
	}
	return nil, fault.Corrupt.Errorf("a personal value is no field of %s", messageType)
}

// ProtoJSON decodes stored protobuf into an empty message, and returns its standard JSON form.
// Personal fields stay sealed, as in stored JSON, and Reveal opens them.
func ProtoJSON(empty proto.Message, data []byte) ([]byte, error) {
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(data, empty); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{AllowPartial: true}.Marshal(empty)
	if err != nil || !HasSealed(data) {
		return text, err
	}
	return withSealed(empty.ProtoReflect(), text)
}

// withSealed adds m's sealed fields to its JSON, from which protojson leaves them out.
func withSealed(m protoreflect.Message, text jsontext.Value) (jsontext.Value, error) {
	if m.Descriptor().FullName().Parent() == "google.protobuf" { // Their JSON has other forms.
		return text, nil
	}
	return editJSON(text, func(members map[string]jsontext.Value) (err error) {
		m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
			if f.Message() != nil && (!f.IsMap() || f.MapValue().Message() != nil) {
				members[f.JSONName()], err = fieldWithSealed(f, v, members[f.JSONName()])
			}
			return err == nil
		})
		for _, v := range takeSealed(m) {
			members[v.field.JSONName()] = jsontext.Value(strconv.Quote(v.text + string(m.Descriptor().FullName())))
		}
		return err
	})
}

func fieldWithSealed(f protoreflect.FieldDescriptor, v protoreflect.Value, text jsontext.Value) (jsontext.Value, error) {
	switch {
	case f.IsMap():
		return editJSON(text, func(entries map[string]jsontext.Value) (err error) {
			v.Map().Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
				entries[key.String()], err = withSealed(v.Message(), entries[key.String()])
				return err == nil
			})
			return err
		})
	case f.IsList():
		return editJSON(text, func(items []jsontext.Value) (err error) {
			for i := 0; i < len(items) && err == nil; i++ {
				items[i], err = withSealed(v.List().Get(i).Message(), items[i])
			}
			return err
		})
	}
	return withSealed(v.Message(), text)
}

func editJSON[T map[string]jsontext.Value | []jsontext.Value](text jsontext.Value, edit func(T) error) (jsontext.Value, error) {
	var parts T
	if err := json.Unmarshal(text, &parts); err != nil {
		return nil, fmt.Errorf("cannot place a personal field: %w", err)
	} else if err := edit(parts); err != nil {
		return nil, err
	}
	return json.Marshal(parts, json.Deterministic(true))
}
