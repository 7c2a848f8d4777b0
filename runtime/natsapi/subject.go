package natsapi

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// maxToken keeps a subject far below NATS's limit on a control line, past which the server closes the connection.
const maxToken = 256

// Token returns a stream's name or ID as it stands in a subject. Each byte but an ASCII letter, a digit, a dash or
// an underscore becomes %XX. If that gives nothing or more than 256 bytes, the token is ~ and the text's SHA-256 in hex.
func Token(text string) string {
	const digits = "0123456789ABCDEF"
	token := make([]byte, 0, maxToken+3)
	for i := 0; i < len(text) && len(token) <= maxToken; i++ {
		if c := text[i]; 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			token = append(token, c)
		} else {
			token = append(token, '%', digits[c>>4], digits[c&15])
		}
	}
	if len(token) == 0 || len(token) > maxToken {
		sum := sha256.Sum256([]byte(text))
		return "~" + hex.EncodeToString(sum[:])
	}
	return string(token)
}

// dotted matches a name whose parts are each a token as they stand.
var dotted = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// eventSubject returns NAMESPACE.events.STREAM.ID.TYPE, in which the type keeps its dots if it can.
func eventSubject(namespace, stream, id, eventType string) string {
	if len(eventType) > maxToken || !dotted.MatchString(eventType) {
		eventType = Token(eventType)
	}
	return strings.Join([]string{namespace, "events", Token(stream), Token(id), eventType}, ".")
}

// inbox matches a subject under _INBOX that has only printable ASCII and no wildcard.
var inbox = regexp.MustCompile(`^_INBOX(\.[^\x00-\x20\x7f-\x{10ffff}.*>]+)+$`)

// mayReplyTo reports whether a reply subject is safe on a connection that has the rights to the log.
func mayReplyTo(subject string) bool { return len(subject) <= maxToken && inbox.MatchString(subject) }
