package lines

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/internal/nanos"
)

// The functions here take values that a decoder has found valid.

func parseText(v jsontext.Value) (string, error) {
	if v.Kind() != '"' {
		return "", fmt.Errorf("%.60s is not a string: put it in quotes", v)
	}
	text, err := jsontext.AppendUnquote(nil, v)
	return string(text), err
}

func parseBase64(v jsontext.Value) ([]byte, error) {
	text, err := parseText(v)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

func digits(v jsontext.Value) string { return strings.Trim(string(v), `"`) }

func parseNumber(v jsontext.Value, bits int) (uint64, error) {
	n, err := strconv.ParseUint(digits(v), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%.60s is not a whole number from 0 to %d", v, uint64(1<<bits-1))
	}
	return n, nil
}

func parseTime(v jsontext.Value) (int64, error) {
	text, _ := parseText(v) // What is no string is no time.
	var t time.Time
	var err error
	for _, zone := range []string{"Z07:00", "Z0700", "Z07"} { // Databases also write these, and a space before the hour.
		if t, err = time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(text, " ", "T", 1)); err == nil {
			break
		}
	}
	if err != nil {
		return 0, fmt.Errorf("%.60s is not a time with its zone: write it as in \"2030-01-31T09:00:00Z\"", v)
	} else if !nanos.Time(nanos.Of(t)).Equal(t) {
		return 0, fmt.Errorf("%.60s is outside the years 1678 to 2262", v)
	}
	return nanos.Of(t), nil
}

// members is those of a line that have not been taken yet. Its first error sticks.
type members struct {
	left map[string]jsontext.Value
	err  error
}

// take removes a member, and hands it to parse unless it is absent or null.
func (m *members) take(name string, parse func(jsontext.Value) error) (found bool) {
	v, found := m.left[name]
	if delete(m.left, name); !found || v.Kind() == 'n' {
		return false
	}
	if err := parse(v); err != nil {
		m.err = cmp.Or(m.err, fmt.Errorf("in %q, %w", name, err))
	}
	return true
}

func (m *members) require(name string, found bool) {
	if !found {
		m.err = cmp.Or(m.err, fmt.Errorf("it has no %q", name))
	}
}

func (m *members) text(name string, into *string) bool {
	return m.take(name, func(v jsontext.Value) (err error) {
		*into, err = parseText(v)
		return err
	})
}

func (m *members) base64(name string, into *[]byte) bool {
	return m.take(name+base64Suffix, func(v jsontext.Value) (err error) {
		*into, err = parseBase64(v)
		return err
	})
}

func (m *members) number(name string, bits int, into *uint64) bool {
	return m.take(name, func(v jsontext.Value) (err error) {
		*into, err = parseNumber(v, bits)
		return err
	})
}

func (m *members) time(name string, into *int64) bool {
	return m.take(name, func(v jsontext.Value) (err error) {
		*into, err = parseTime(v)
		return err
	})
}

// done returns the first error, and names a member that nothing has taken.
func (m *members) done() error {
	if len(m.left) > 0 {
		return errors.Join(fmt.Errorf("the member %.60q has no meaning here", slices.Min(slices.Collect(maps.Keys(m.left)))), m.err)
	}
	return m.err
}

// parser reads stored values.
type parser struct{ jsontext.Decoder }

func (p *parser) into(m protoreflect.Message) func(jsontext.Value) error {
	return func(v jsontext.Value) error {
		p.Reset(bytes.NewBuffer(v))
		return p.message(m)
	}
}

// within reads an object or an array, calling item until its end.
func (p *parser) within(open, end jsontext.Kind, item func() error) error {
	if p.PeekKind() != open {
		return fmt.Errorf("%.100q must begin with %c", p.StackPointer(), open)
	}
	_, err := p.ReadToken()
	for err == nil && p.PeekKind() != end {
		err = item()
	}
	if err == nil {
		_, err = p.ReadToken()
	}
	return err
}

func (p *parser) object(member func(name string) error) error {
	return p.within('{', '}', func() error {
		name, err := p.ReadToken()
		if err != nil {
			return err
		}
		return member(name.String())
	})
}

func (p *parser) message(m protoreflect.Message) error {
	return p.object(func(name string) error {
		plain, encoded := strings.CutSuffix(name, base64Suffix)
		f := m.Descriptor().Fields().ByName(protoreflect.Name(plain))
		switch isBytes := f != nil && f.Kind() == protoreflect.BytesKind; {
		case f == nil, encoded && !isBytes && f.Kind() != protoreflect.StringKind, isBytes && !encoded && !holdsJSON(f):
			return fmt.Errorf("the member %.100q has no meaning here", p.StackPointer())
		case m.Has(f):
			return fmt.Errorf("%.100q is given twice", p.StackPointer())
		}
		return p.field(m, f, encoded)
	})
}

func (p *parser) field(m protoreflect.Message, f protoreflect.FieldDescriptor, encoded bool) error {
	switch {
	case f.IsMap():
		entries := m.Mutable(f).Map()
		return p.object(func(name string) error {
			return p.value(f.MapValue(), false, entries.NewValue, func(v protoreflect.Value) { entries.Set(protoreflect.ValueOfString(name).MapKey(), v) })
		})
	case f.IsList():
		list := m.Mutable(f).List()
		return p.within('[', ']', func() error { return p.value(f, encoded, list.NewElement, list.Append) })
	}
	return p.value(f, encoded, func() protoreflect.Value { return m.NewField(f) }, func(v protoreflect.Value) { m.Set(f, v) })
}

func (p *parser) value(f protoreflect.FieldDescriptor, encoded bool, empty func() protoreflect.Value, set func(protoreflect.Value)) error {
	if f.Kind() == protoreflect.MessageKind {
		v := empty()
		defer set(v)
		return p.message(v.Message())
	}
	text, err := p.ReadValue()
	if err != nil {
		return err
	}
	v, err := parseScalar(f, encoded, text)
	if err != nil {
		return fmt.Errorf("at %.100q, %w", p.StackPointer(), err)
	}
	set(v)
	return nil
}

func parseScalar(f protoreflect.FieldDescriptor, encoded bool, v jsontext.Value) (protoreflect.Value, error) {
	switch kind := f.Kind(); {
	case kind == protoreflect.StringKind && encoded:
		data, err := parseBase64(v)
		return protoreflect.ValueOfString(string(data)), err
	case kind == protoreflect.StringKind:
		text, err := parseText(v)
		return protoreflect.ValueOfString(text), err
	case encoded:
		data, err := parseBase64(v)
		return protoreflect.ValueOfBytes(data), err
	case kind == protoreflect.BytesKind:
		data, err := compact(v)
		return protoreflect.ValueOfBytes(data), err
	case kind == protoreflect.BoolKind && (v.Kind() == 't' || v.Kind() == 'f'):
		return protoreflect.ValueOfBool(v.Kind() == 't'), nil
	case kind == protoreflect.Sfixed64Kind:
		n, err := parseTime(v)
		return protoreflect.ValueOfInt64(n), err
	case kind == protoreflect.Int64Kind:
		n, err := strconv.ParseInt(digits(v), 10, 64)
		return protoreflect.ValueOfInt64(n), err
	case kind == protoreflect.Uint32Kind || kind == protoreflect.Fixed32Kind:
		n, err := parseNumber(v, 32)
		return protoreflect.ValueOfUint32(uint32(n)), err
	case kind == protoreflect.Uint64Kind || kind == protoreflect.Fixed64Kind:
		n, err := parseNumber(v, 64)
		return protoreflect.ValueOfUint64(n), err
	case kind == protoreflect.DoubleKind:
		n, err := strconv.ParseFloat(string(v), 64)
		return protoreflect.ValueOfFloat64(n), err
	case kind == protoreflect.EnumKind:
		if known := f.Enum().Values().ByName(protoreflect.Name(strings.ToUpper(digits(v)))); known != nil {
			return protoreflect.ValueOfEnum(known.Number()), nil
		}
	}
	return protoreflect.Value{}, fmt.Errorf("%.60s is not one of its values", v)
}
