package wire

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// statusOf returns the HTTP status of a code, or of the nearest one that encloses it.
func statusOf(code string) int {
	switch code {
	case api.CodeInvalid:
		return http.StatusBadRequest
	case api.CodeUnauthenticated:
		return http.StatusUnauthorized
	case api.CodeForbidden:
		return http.StatusForbidden
	case api.CodeNotFound:
		return http.StatusNotFound
	case api.CodeMethod:
		return http.StatusMethodNotAllowed
	case api.CodeSlowBody:
		return http.StatusRequestTimeout
	case api.CodeConflict:
		return http.StatusConflict
	case api.CodeWrongSeq:
		return http.StatusPreconditionFailed
	case api.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case api.CodeMediaType:
		return http.StatusUnsupportedMediaType
	case api.CodeBusy:
		return http.StatusTooManyRequests
	case api.CodeTryAgain:
		return http.StatusServiceUnavailable
	case api.CodeUnknownOutcome:
		return http.StatusGatewayTimeout
	}
	if dot := strings.LastIndexByte(code, '.'); dot >= 0 {
		return statusOf(code[:dot])
	}
	return http.StatusInternalServerError
}

// Failure returns a stored error's wire form, or nil for nil.
func Failure(err error) *api.Error {
	if err == nil {
		return nil
	}
	f := fault.Store(err)
	return &api.Error{Code: f.Code, Detail: f.Text, Rejected: f.Rejection}
}

// Problem returns the wire form of a request's error, or nil for nil.
func Problem(err error) *api.Error {
	e := Failure(err)
	switch {
	case e == nil:
		return nil
	case e.Rejected:
		e.Status = http.StatusUnprocessableEntity
	case RanOut(err) && e.Code == api.CodeFailed: // A write's time-out has a code, so this was a read.
		e.Code, e.Detail, e.Status = api.CodeTryAgain, "the node did not finish in time; try again", http.StatusServiceUnavailable
	default:
		e.Status = statusOf(e.Code)
	}
	e.Title = http.StatusText(e.Status)
	return e
}

// RanOut reports whether err says only that a wait has ended.
func RanOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}
