package httpapi

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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

// cleanJSON drops a byte-order mark and the space around a value.
func cleanJSON(text []byte) ([]byte, error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, fault.Invalid.Errorf("the JSON is in UTF-16: save it as UTF-8")
	}
	return bytes.Trim(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), " \t\r\n"), nil
}

// decode returns the body as a T, in whose members no list is longer than maxItems. It refuses an unknown member.
func decode[T any](q *request, maxItems int) (in T, err error) {
	text, err := cleanJSON(q.body)
	if err != nil {
		return in, err
	} else if !bytes.HasPrefix(text, []byte("{")) {
		return in, fault.Invalid.Errorf("the body must be a JSON object")
	} else if err := checkLists(text, 2, maxItems); err != nil {
		return in, err
	}
	if err := json.Unmarshal(text, &in, json.RejectUnknownMembers(true)); err != nil {
		return in, fault.Invalid.Errorf("the body is not valid: %w", err)
	}
	return in, nil
}

// checkLists refuses a long list at one depth before it is decoded, since short items can take many times
// their size in memory. Bad JSON is left to the decoder.
func checkLists(text []byte, depth, maxItems int) error {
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
