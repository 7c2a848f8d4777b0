package messages

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/baton/baton/internal/fault"
)

// A sealed value is the same text in every codec, so that it can be found without its type:
// sealedPrefix, then these parts in unpadded URL-safe base64, then "$".
//
//	header  the key's ID as 8 bytes, the subject's length as a uvarint, the subject
//	nonce   the first 12 bytes of the SHA-256 of the key's second half and the padded value
//	box     the padded value under AES-256-GCM, which also authenticates the header
//
// The nonce follows from the value, so equal values of one subject are stored alike, and a message
// has the same hash each time it is sent. Without the key, that confirms no guess.
// Most of the hash is cut off, so it cannot be extended, and needs no HMAC.
const (
	sealedPrefix = "$personal:"
	nonceSize    = 12
	// padding hides a value's exact length.
	padding = 32
)

// SecretSize is the length of a key's secret: one half encrypts, and the other makes the nonces.
const SecretSize = 64

// ErrKeyMissing means that a value is sealed under a key that the store has no record of. That is not an erasure.
var ErrKeyMissing error = fault.KeyMissing

var errNoKeys = errors.New("personal data is sealed and opened with a node's keys: use that node's Context")

// Keys finds the keys of subjects. A node's Context has its own.
type Keys interface {
	// Current returns the key for a subject's new values, and makes one if there is none.
	Current(subject string) (*Key, error)
	// Find returns one of a subject's keys, live or destroyed, or ErrKeyMissing.
	Find(subject string, id uint64) (*Key, error)
}

// Key is a subject's key. One with only an ID is destroyed, and what it seals reads as erased.
type Key struct {
	ID uint64

	aead   cipher.AEAD
	nonces []byte
	// last is the string that was last sealed, which its turn is about to open. It leaves memory with the key.
	last atomic.Pointer[Personal[string]]
}

// NewKey returns a live key.
func NewKey(id uint64, secret []byte) (*Key, error) {
	if len(secret) != SecretSize {
		return nil, fault.Corrupt.Errorf("the key %016x has %d bytes, not %d", id, len(secret), SecretSize)
	}
	block, err := aes.NewCipher(secret[:SecretSize/2])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	return &Key{ID: id, aead: aead, nonces: secret[SecretSize/2:]}, err
}

// Destroyed reports whether the key has no secret.
func (k *Key) Destroyed() bool { return k.aead == nil }

func currentKey(keys Keys, subject string) (*Key, error) {
	if subject == "" {
		return nil, errors.New("a personal value has no subject")
	}
	return keys.Current(subject)
}

func isKeyError(err error) bool {
	return errors.Is(err, errNoKeys) || errors.As(err, new(*fault.Error))
}

func (k *Key) seal(subject string, plain []byte) string {
	raw := make([]byte, 0, len(subject)+len(plain)+padding+40)
	raw = append(binary.AppendUvarint(binary.BigEndian.AppendUint64(raw, k.ID), uint64(len(subject))), subject...)
	if header := len(raw); !k.Destroyed() {
		box := header + nonceSize
		raw = append(append(append(raw[:box], plain...), 0x80), make([]byte, padding-1-len(plain)%padding)...)
		sum := sha256.Sum256(append(append(make([]byte, 0, 256), k.nonces...), raw[box:]...))
		copy(raw[header:box], sum[:])
		raw = k.aead.Seal(raw[:box], raw[header:box], raw[box:], raw[:header])
	}
	return sealedText(raw)
}

func sealedText(raw []byte) string {
	text := append(make([]byte, 0, 256), sealedPrefix...)
	return string(append(base64.RawURLEncoding.AppendEncode(text, raw), '$'))
}

// sealed is a sealed value, taken apart.
type sealed struct {
	text, subject string
	key           uint64
	header, box   []byte
}

// parseSealed reports whether text is a sealed value.
func parseSealed(text []byte) (s sealed, ok bool) {
	inner, ok := bytes.CutPrefix(text, []byte(sealedPrefix))
	if !ok || !bytes.HasSuffix(inner, []byte("$")) {
		return s, false
	}
	raw, err := base64.RawURLEncoding.AppendDecode(nil, inner[:len(inner)-1])
	if err != nil || len(raw) < 8 {
		return s, false
	}
	length, n := binary.Uvarint(raw[8:])
	if n <= 0 || length > uint64(len(raw)-8-n) {
		return s, false
	}
	end := 8 + n + int(length)
	return sealed{string(text), string(raw[8+n : end]), binary.BigEndian.Uint64(raw), raw[:end], raw[end:]}, true
}

// parseQuoted is parseSealed for a JSON value.
func parseQuoted(value []byte) (sealed, bool) {
	if len(value) < 2 || value[0] != '"' {
		return sealed{}, false
	}
	return parseSealed(value[1 : len(value)-1])
}

// open decrypts in place, and so works once.
func (s sealed) open(keys Keys) (plain []byte, erased bool, err error) {
	key, err := keys.Find(s.subject, s.key)
	if err != nil {
		return nil, false, err
	} else if key.Destroyed() || len(s.box) == 0 {
		return nil, true, nil
	}
	if len(s.box) > nonceSize {
		plain, _ = key.aead.Open(s.box[nonceSize:nonceSize], s.box[:nonceSize], s.box[nonceSize:], s.header)
	}
	if end := bytes.LastIndexByte(plain, 0x80); end >= 0 {
		return plain[:end], false, nil
	}
	return nil, false, fault.Corrupt.Errorf("a personal value of %q is damaged", s.subject)
}

// HasSealed reports whether stored bytes may hold a personal value.
func HasSealed(data []byte) bool { return bytes.Contains(data, []byte(sealedPrefix)) }

// HasErased reports whether e holds a personal value whose key is known to be destroyed.
func (e Encoded) HasErased() bool {
	for _, s := range eachSealed(e.Data) {
		if key, err := e.context.sealing().keys.Find(s.subject, s.key); err == nil && key.Destroyed() {
			return true
		}
	}
	return false
}

// eachSealed yields the sealed values in stored bytes of any codec, with where each starts.
func eachSealed(data []byte) iter.Seq2[int, sealed] {
	return func(yield func(int, sealed) bool) {
		for at := 0; ; {
			start := bytes.Index(data[at:], []byte(sealedPrefix))
			if start < 0 {
				return
			}
			start, at = at+start, at+start+len(sealedPrefix)
			end := at + bytes.IndexByte(data[at:], '$') + 1
			if s, ok := parseSealed(data[start:end]); ok {
				if at = end; !yield(start, s) {
					return
				}
			}
		}
	}
}

// SplitSealed returns stored bytes without their personal values, and the IDs of those values' keys, each with whether
// the value came while that key was being destroyed.
func SplitSealed(data []byte) (rest, keyIDs []byte) {
	at := 0
	for start, s := range eachSealed(data) {
		rest, keyIDs = append(append(rest, data[at:start]...), s.subject...), binary.BigEndian.AppendUint64(keyIDs, s.key)
		keyIDs, at = append(keyIDs, byte(min(len(s.box), 1))), start+len(s.text)
	}
	return append(rest, data[at:]...), keyIDs
}

// noKeys is the Keys of a Context that has none.
type noKeys struct{}

func (noKeys) Current(string) (*Key, error)      { return nil, errNoKeys }
func (noKeys) Find(string, uint64) (*Key, error) { return nil, errNoKeys }
