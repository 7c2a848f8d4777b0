// Package fault defines Baton's errors, whose identity survives storage and the wire.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Error is an error with a stable code. Codes nest by dots: "invalid.too_large" is also "invalid".
type Error struct{ Code, Text string }

// The errors that the public packages export. Their docs say what a caller should do.
var (
	Invalid        = &Error{"invalid", "the input is not valid"}
	TooLarge       = &Error{"invalid.too_large", "the input is over a limit"}
	UnknownType    = &Error{"invalid.unknown_type", "the message's type is not known"}
	Definition     = &Error{"invalid.definition", "a definition is wrong"}
	NotFound       = &Error{"not_found", "not found"}
	Conflict       = &Error{"conflict", "the request does not fit the present state"}
	WrongSeq       = &Error{"conflict.sequence", "the stream is not at the expected sequence"}
	KeyReused      = &Error{"conflict.idempotency_key", "the idempotency key was used for another message"}
	InUse          = &Error{"conflict.in_use", "the directory is in use"}
	NewerFormat    = &Error{"conflict.format", "the store has a newer format"}
	Incompatible   = &Error{"conflict.build", "this build cannot serve the store"}
	Halted         = &Error{"conflict.halted", "the rollout is paused or stopped"}
	TryAgain       = &Error{"try_again", "nothing was done; try again"}
	Busy           = &Error{"try_again.busy", "the node is at capacity; try again"}
	Parked         = &Error{"try_again.parked", "the instance is parked; try again once it is resumed"}
	Unavailable    = &Error{"try_again.unavailable", "the cluster cannot serve the request now; try again"}
	KeysAway       = &Error{"try_again.unavailable.keys", "the keys of personal data cannot be reached now; try again"}
	Closed         = &Error{"try_again.closed", "the node is closed"}
	Moved          = &Error{"try_again.moved", "the store is cut over to a copy, and takes no writes"}
	UnknownOutcome = &Error{"unknown_outcome", "the outcome is unknown; retry under the same idempotency key"}
	Failed         = &Error{"failed", "a rule failed"}
	Corrupt        = &Error{"corrupt", "the store is damaged"}
	KeyMissing     = &Error{"corrupt.key_missing", "a key of personal data is missing"}
)

func (e *Error) Error() string { return e.Text }

// Is reports whether target has this error's code, or one that encloses it.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	if !ok {
		return false
	}
	rest, ok := strings.CutPrefix(e.Code, t.Code)
	return ok && (rest == "" || rest[0] == '.')
}

// Errorf returns an error with e's code and its own text. It wraps what %w names.
// KeysAway keeps its code, since any encoding or decoding may meet it and is not to blame.
func (e *Error) Errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	if errors.Is(cause, KeysAway) {
		e = KeysAway
	}
	return &caused{&Error{e.Code, cause.Error()}, cause}
}

type caused struct {
	coded *Error
	cause error
}

func (c *caused) Error() string   { return c.coded.Text }
func (c *caused) Unwrap() []error { return []error{c.coded, c.cause} }
