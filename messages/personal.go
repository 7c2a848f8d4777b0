package messages

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// What stands in for a personal value wherever it is printed or masked.
const (
	RedactedText = "[personal]"
	ErasedText   = "[erased]"
)

// Personal is a value that belongs to a person, its subject. Wherever it is stored, it is encrypted under
// the subject's key, so that destroying the key erases every copy. It prints redacted. The zero Personal has no value.
//
// Pass it on as it is. What is taken out with Get is a plain copy, which no erasure reaches.
type Personal[T any] struct {
	subject string
	// value is a pointer so that fmt, which calls no method of an unexported field, prints an address.
	value  *T
	erased bool
	// sealed has no length. Its spare capacity holds the stored form that the value was read from, if it was,
	// where reflect.DeepEqual does not look: a Personal equals its round trip.
	sealed []origin
}

// origin is a stored form, and the ID of its key.
type origin struct {
	text string
	key  uint64
}

// NewPersonal returns a value that is erased with its subject. The subject is an ID, and is not encrypted.
func NewPersonal[T any](subject string, value T) Personal[T] {
	return Personal[T]{subject: subject, value: &value, sealed: []origin{}}
}

// Get returns the value. It reports false if that has been erased, or if there never was one.
func (p Personal[T]) Get() (value T, ok bool) {
	if p.value == nil {
		return value, false
	}
	return *p.value, true
}

// Subject returns whose value it is, or was.
func (p Personal[T]) Subject() string { return p.subject }

// Erased reports whether there was a value, whose key had been destroyed when it was read.
func (p Personal[T]) Erased() bool { return p.erased }

// IsZero reports whether p is the zero Personal.
func (p Personal[T]) IsZero() bool { return p.value == nil && !p.erased }

// Equal reports whether both have the same subject and deeply equal values, or neither has a value.
func (p Personal[T]) Equal(other Personal[T]) bool {
	return reflect.DeepEqual(p.value, other.value) && (p.value == nil || p.subject == other.subject)
}

// String returns RedactedText or ErasedText.
func (p Personal[T]) String() string {
	if p.erased {
		return ErasedText
	}
	return RedactedText
}

// Format prints String for every verb.
func (p Personal[T]) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, p.String()) }

// LogValue returns String.
func (p Personal[T]) LogValue() slog.Value { return slog.StringValue(p.String()) }

// MarshalJSON returns String, as for a log. Baton's codec does not use it.
func (p Personal[T]) MarshalJSON() ([]byte, error) { return json.Marshal(p.String()) }

// UnmarshalJSON reads the form that other programs write: the plain value, or {"$subject":…,"$value":…}.
func (p *Personal[T]) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, p, storedJSON) }

// attributed is a plain value with its subject.
type attributed[T any] struct {
	Subject string `json:"$subject"`
	Value   T      `json:"$value"`
}

// UnmarshalJSONFrom is UnmarshalJSON under the decoder's options.
func (p *Personal[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	text, err := d.ReadValue()
	if err != nil {
		return err
	}
	return p.parse(text, d.Options())
}

func (p *Personal[T]) parse(text jsontext.Value, options json.Options) error {
	var plain attributed[T]
	var err error
	switch {
	case text.Kind() == 'n':
		*p = Personal[T]{}
		return nil
	case string(text) == `"`+RedactedText+`"` || string(text) == `"`+ErasedText+`"`:
		return errors.New("the personal value has been masked")
	case bytes.HasPrefix(text, []byte(`"`+sealedPrefix)):
		return errNoKeys
	case namesSubject(text):
		err = json.Unmarshal(text, &plain, options)
	default:
		err = json.Unmarshal(text, &plain.Value, options)
	}
	*p = NewPersonal(plain.Subject, plain.Value)
	return redact(err)
}

func namesSubject(text jsontext.Value) bool {
	var probe struct {
		Subject *string `json:"$subject"`
	}
	return text.Kind() == '{' && json.Unmarshal(text, &probe) == nil && probe.Subject != nil
}

// redact drops the text of an error about a personal value, which may quote it.
func redact(err error) error {
	if err == nil || isKeyError(err) {
		return err
	} else if e, ok := errors.AsType[*json.SemanticError](err); ok && e.GoType != nil {
		return fmt.Errorf("the personal value does not fit %s", e.GoType)
	}
	return errors.New("the personal value is not valid")
}

// personal is any Personal, as the codec sees it.
type personal interface {
	sealTo(*jsontext.Encoder, Keys) error
	plainTo(*jsontext.Encoder) error
	valueType() reflect.Type
}

// personalTarget is a pointer to any Personal.
type personalTarget interface {
	openFrom(*jsontext.Decoder, Keys) error
	// attribute gives a value without a subject this one, and returns the pointer to the value.
	attribute(subject string) any
}

func (Personal[T]) valueType() reflect.Type { return reflect.TypeFor[T]() }

func (p *Personal[T]) attribute(subject string) any {
	if p.subject == "" && p.value != nil {
		p.subject = subject
	}
	return p.value
}

func (p Personal[T]) plainTo(e *jsontext.Encoder) error {
	switch {
	case p.value == nil:
		return e.WriteToken(jsontext.Null)
	case p.subject == "":
		return redact(json.MarshalEncode(e, p.value))
	}
	return redact(json.MarshalEncode(e, attributed[*T]{p.subject, p.value}))
}

func (p Personal[T]) sealTo(e *jsontext.Encoder, keys Keys) error {
	if p.IsZero() {
		return e.WriteToken(jsontext.Null)
	}
	text, err := p.seal(keys, e.Options())
	if err != nil {
		return err
	} else if text == "" {
		return e.WriteToken(jsontext.Null)
	}
	return e.WriteToken(jsontext.String(text))
}

// seal keeps a value under the key that it was read with, so that one which was read before an erasure
// does not come back under the subject's next key. It returns nothing for what another store has erased.
func (p Personal[T]) seal(keys Keys, options json.Options) (string, error) {
	var key *Key
	if cap(p.sealed) > 0 {
		was := p.sealed[:1][0]
		var err error
		if key, err = keys.Find(p.subject, was.key); err != nil && !errors.Is(err, ErrKeyMissing) {
			return "", err
		} else if key != nil && (p.erased || reflect.TypeFor[T]().Kind() == reflect.String) { // It cannot have changed.
			return was.text, nil
		} else if p.erased {
			return "", nil
		}
	}
	plain, err := marshalValue(p.value, options)
	if err != nil {
		return "", redact(err)
	}
	if key == nil {
		if key, err = currentKey(keys, p.subject); err != nil {
			return "", err
		}
	}
	text := key.seal(p.subject, plain)
	if value, ok := any(p.value).(*string); ok {
		key.remember(p.subject, value, text)
	}
	return text, nil
}

func (p *Personal[T]) openFrom(d *jsontext.Decoder, keys Keys) error {
	text, err := d.ReadValue()
	if err != nil {
		return err
	}
	if usual, ok := any(p).(*Personal[string]); ok {
		if last, err := recall(text, keys); err != nil {
			return err
		} else if last != nil {
			*usual = *last
			return nil
		}
	}
	s, ok := parseQuoted(text)
	if !ok {
		return p.parse(text, d.Options())
	}
	plain, erased, err := s.open(keys)
	if err != nil {
		return err
	}
	*p = Personal[T]{subject: s.subject, erased: erased, sealed: []origin{{s.text, s.key}}[:0]}
	if erased {
		return nil
	}
	p.value = new(T)
	return redact(unmarshalValue(plain, p.value, d.Options()))
}

// marshalValue is json.Marshal, with a short cut for the usual string.
func marshalValue(value any, options json.Options) ([]byte, error) {
	if text, ok := value.(*string); ok {
		return jsontext.AppendQuote(make([]byte, 0, len(*text)+2), *text)
	}
	return json.Marshal(value, options)
}

// unmarshalValue is json.Unmarshal, with the same short cut.
func unmarshalValue(plain []byte, into any, options json.Options) error {
	if text, ok := into.(*string); ok {
		unquoted, err := jsontext.AppendUnquote(make([]byte, 0, 64), plain)
		*text = string(unquoted)
		return err
	}
	return json.Unmarshal(plain, into, options)
}
