package api

import "github.com/baton/baton/internal/fault"

// The codes of errors. They nest by dots: "invalid.too_large" is also "invalid". A rejection has its own code.
const (
	CodeInvalid         = "invalid"
	CodeTooLarge        = "invalid.too_large"
	CodeUnknownType     = "invalid.unknown_type"
	CodeMethod          = "invalid.method"
	CodeMediaType       = "invalid.media_type"
	CodeUnauthenticated = "unauthenticated"
	CodeForbidden       = "forbidden"
	CodeReadOnly        = "forbidden.read_only"
	CodeCrossSite       = "forbidden.cross_site"
	CodeHost            = "forbidden.host"
	CodeNotFound        = "not_found"
	CodeNoRoute         = "not_found.route"
	CodeConflict        = "conflict"
	CodeWrongSeq        = "conflict.sequence"
	CodeKeyReused       = "conflict.idempotency_key"
	CodeHalted          = "conflict.halted"
	CodeStopped         = "conflict.stopped"
	CodeTruncated       = "conflict.truncated"
	CodeTryAgain        = "try_again"
	CodeBusy            = "try_again.busy"
	CodeParked          = "try_again.parked"
	CodeBuilding        = "try_again.building"
	CodeUnavailable     = "try_again.unavailable"
	CodeClosed          = "try_again.closed"
	CodeSlowBody        = "try_again.slow_body"
	CodeUnknownOutcome  = "unknown_outcome"
	CodeFailed          = "failed"
	CodeCorrupt         = "corrupt"
)

// Error is an application/problem+json body (RFC 9457), and also a failure within a successful answer.
// errors.Is matches it with the runtime's errors, and with rejections.
type Error struct {
	// Status and Title are the HTTP status. A stored failure has neither.
	Status int    `json:"status,omitzero"`
	Title  string `json:"title,omitzero"`
	// Code is stable. Detail is for people.
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// Rejected is set if Code is a rejection's.
	Rejected bool `json:"rejected,omitzero"`
}

func (e *Error) Error() string { return e.Detail }

// Unwrap returns the rejection, or the runtime's error, that e stands for.
func (e *Error) Unwrap() error {
	if e.Rejected {
		return fault.Rejection{Code: e.Code, Text: e.Detail}
	}
	return &fault.Error{Code: e.Code, Text: e.Detail}
}

// Err returns e as an error, which is nil if e is.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	return e
}
