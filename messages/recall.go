package messages

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
)

// A command's value is sealed, and then opened for its rule, and again for its event. A key remembers
// the last short string that it has sealed, which spares those two their decryption and their allocations.
const (
	rememberedText = 256
	// recalledHeader is how much of a sealed text is decoded to find its key. It holds a subject of up to 39 bytes, such as a UUID.
	recalledHeader = 64
)

func (k *Key) remember(subject string, value *string, text string) {
	if len(text) > rememberedText || k.Destroyed() {
		return
	}
	last := &struct {
		Personal[string]
		origin [1]origin
	}{origin: [1]origin{{text, k.ID}}}
	last.Personal = Personal[string]{subject: subject, value: value, sealed: last.origin[:0]}
	k.last.Store(&last.Personal)
}

// recall returns what a JSON value opens to, if its key is live and remembers it. Otherwise it returns nil.
func recall(value []byte, keys Keys) (*Personal[string], error) {
	var header [recalledHeader / 4 * 3]byte
	inner, ok := bytes.CutPrefix(value, []byte(`"`+sealedPrefix))
	if !ok || len(inner) < recalledHeader || len(inner) > rememberedText {
		return nil, nil
	}
	_, damage := base64.RawURLEncoding.Decode(header[:], inner[:recalledHeader])
	end := 9 + int(header[8])
	if damage != nil || end > len(header) {
		return nil, nil //nolint:nilerr // Opening it tells what is wrong.
	}
	key, err := keys.Find(string(header[9:end]), binary.BigEndian.Uint64(header[:]))
	if err != nil {
		return nil, err
	} else if last := key.last.Load(); last != nil && last.sealed[:1][0].text == string(value[1:len(value)-1]) {
		return last, nil
	}
	return nil, nil
}
