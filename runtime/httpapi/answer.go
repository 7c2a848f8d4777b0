package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/internal/wire"
)

const (
	mediaJSON    = "application/json"
	mediaProblem = "application/problem+json"
	mediaBinary  = "application/octet-stream"
)

func refuse(code, format string, args ...any) error {
	return &fault.Error{Code: code, Text: fmt.Sprintf(format, args...)}
}

func (q *request) fail(err error) {
	e, header := wire.Problem(err), q.w.Header()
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
	text, _ := wire.Marshal(e) // It holds only strings and numbers.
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

// send writes a whole answer.
func (q *request) send(out any) error {
	text, err := q.marshal(out)
	if err != nil {
		return err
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
