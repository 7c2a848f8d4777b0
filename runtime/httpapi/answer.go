package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

const (
	mediaJSON    = "application/json"
	mediaProblem = "application/problem+json"
	mediaBinary  = "application/octet-stream"
)

func refuse(code, format string, args ...any) error {
	return &fault.Error{Code: code, Text: fmt.Sprintf(format, args...)}
}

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

// failureOf returns a stored error's wire form, or nil for nil.
func failureOf(err error) *api.Error {
	if err == nil {
		return nil
	}
	f := fault.Store(err)
	return &api.Error{Code: f.Code, Detail: f.Text, Rejected: f.Rejection}
}

// problemOf returns the wire form of a request's error, or nil for nil.
func problemOf(err error) *api.Error {
	e := failureOf(err)
	switch {
	case e == nil:
		return nil
	case e.Rejected:
		e.Status = http.StatusUnprocessableEntity
	case ranOut(err) && e.Code == api.CodeFailed: // A write's time-out has a code, so this was a read.
		e.Code, e.Detail, e.Status = api.CodeTryAgain, "the node did not finish in time; try again", http.StatusServiceUnavailable
	default:
		e.Status = statusOf(e.Code)
	}
	e.Title = http.StatusText(e.Status)
	return e
}

func (q *request) fail(err error) {
	e, header := problemOf(err), q.w.Header()
	if e.Status == http.StatusInternalServerError { // The error's text may quote a payload.
		q.h.options.Logger.Error("a request failed", "route", q.r.Pattern, "code", e.Code)
	}
	if q.begun { // Only a broken connection tells the client that the answer is not whole.
		panic(http.ErrAbortHandler)
	}
	switch e.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	if q.unread && (q.r.ContentLength < 0 || q.r.ContentLength > freeBytes) {
		header.Set("Connection", "close") // Otherwise net/http would wait for the rest of the body before it answers.
		defer q.linger()
	}
	text, _ := marshal(e) // It holds only strings and numbers.
	q.reply(e.Status, mediaProblem, text)
}

// linger sends the answer, and discards the body for a moment. Many clients read nothing until they have sent
// it all, and would see only a broken connection.
func (q *request) linger() {
	control := http.NewResponseController(q.w)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(min(2*time.Second, q.h.options.Timeout))) == nil {
		_, _ = io.Copy(io.Discard, q.r.Body) // However that ends, the connection closes next.
	}
}

func marshal[T any](value T) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// send writes a whole answer.
func (q *request) send(out any) error {
	text, err := marshal(out)
	if err != nil {
		// Not Failed, which would say that a command's turn was discarded.
		return fault.UnknownOutcome.Errorf("cannot encode the answer: %w", err)
	}
	q.reply(cmp.Or(q.status, http.StatusOK), mediaJSON, text)
	return nil
}

func (q *request) reply(status int, media string, text []byte) {
	text = append(text, '\n')
	header := q.w.Header()
	header["Content-Type"], header["Content-Length"] = []string{media}, []string{strconv.Itoa(len(text))}
	q.limitWrite(time.Now().Add(q.h.options.Timeout))
	q.w.WriteHeader(status)
	_, _ = q.w.Write(text) // If the client has gone, there is nobody to tell.
}

func (q *request) limitWrite(deadline time.Time) {
	_ = http.NewResponseController(q.w).SetWriteDeadline(deadline) // A writer that has no deadlines leaves them to its server.
}
