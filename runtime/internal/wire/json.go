// Package wire holds the translations to and from JSON that the HTTP API and the NATS API share.
package wire

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
)

// Marshal encodes an answer.
func Marshal[T any](value T) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// Clean drops a byte-order mark and the space around a value.
func Clean(text []byte) ([]byte, error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, fault.Invalid.Errorf("the JSON is in UTF-16: save it as UTF-8")
	}
	return bytes.Trim(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), " \t\r\n"), nil
}

// Decode returns the body as a T, in whose members no list is longer than maxItems. It refuses an unknown member.
func Decode[T any](body []byte, maxItems int) (in T, err error) {
	text, err := Clean(body)
	if err != nil {
		return in, err
	} else if !bytes.HasPrefix(text, []byte("{")) {
		return in, fault.Invalid.Errorf("the body must be a JSON object")
	} else if err := CheckLists(text, 2, maxItems); err != nil {
		return in, err
	}
	if err := json.Unmarshal(text, &in, json.RejectUnknownMembers(true)); err != nil {
		return in, fault.Invalid.Errorf("the body is not valid: %w", err)
	}
	return in, nil
}

// CheckLists refuses a long list at one depth before it is decoded, since short items can take many times
// their size in memory. Bad JSON is left to the decoder.
func CheckLists(text []byte, depth, maxItems int) error {
	if maxItems == 0 {
		return nil
	}
	for d := jsontext.NewDecoder(bytes.NewBuffer(text)); ; {
		if _, err := d.ReadToken(); err != nil {
			return nil //nolint:nilerr // The decoder says it better.
		}
		if d.StackDepth() == depth {
			if kind, items := d.StackIndex(depth); kind == '[' && items > int64(maxItems) {
				return fault.TooLarge.Errorf("a request lists up to %d items: split it", maxItems)
			}
		}
	}
}
