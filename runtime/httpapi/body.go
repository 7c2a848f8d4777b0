package httpapi

import (
	"errors"
	"io"
	"os"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// freeBytes is how much of each body is not counted toward MaxBodyTotal, so that large bodies cannot starve small ones.
const freeBytes = 4 << 10

func (o Options) maxMessage() int64 { return o.MaxBody / 4 }

// readBody reads the whole body. It takes room as bytes arrive, so that a length that is only declared holds none.
func (q *request) readBody() error {
	if !q.unread {
		return nil
	}
	limit := q.h.options.MaxBody
	if q.route.oneMessage {
		limit = q.h.options.maxMessage()
	}
	if encoding := q.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return refuse(api.CodeMediaType, "the body has the encoding %.60q: send it uncompressed", encoding)
	}
	most := limit
	if q.r.ContentLength > 0 {
		most = q.r.ContentLength
	}
	for most <= limit && int64(len(q.body)) <= limit {
		if len(q.body) == cap(q.body) && !q.growBody(most+1) {
			return fault.Busy
		}
		n, err := q.r.Body.Read(q.body[len(q.body):cap(q.body)])
		q.body = q.body[:len(q.body)+n]
		switch {
		case err == nil || int64(len(q.body)) > limit:
		case errors.Is(err, io.EOF):
			q.unread = false
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return refuse(api.CodeSlowBody, "the body did not arrive within %s", q.h.options.Timeout)
		default:
			return fault.Invalid.Errorf("cannot read the body: %w", err)
		}
		most = max(most, int64(len(q.body))) // Middleware may have replaced the body with a longer one.
	}
	return fault.TooLarge.Errorf("the body has more than %d bytes", limit)
}

func (q *request) growBody(most int64) bool {
	size := min(max(freeBytes, 4*int64(cap(q.body))), most)
	if more := size - 1 - freeBytes - q.reserved; more > 0 {
		if !q.h.bodyBytes.TryAcquire(more) {
			return false
		}
		q.reserved += more
	}
	q.body = append(make([]byte, 0, size), q.body...)
	return true
}
