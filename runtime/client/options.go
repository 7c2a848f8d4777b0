package client

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// Option changes one Send, Publish, Ask, Submit or StartRollout.
type Option func(*request)

func header(name, value string) Option {
	return func(r *request) { r.header.Set(name, value) }
}

// IdempotencyKey makes a repeat harmless, even from another run of the program.
// Without it, each call has a random key that covers its own retries.
func IdempotencyKey(key string) Option { return header(api.HeaderIdempotencyKey, key) }

// Expect refuses the message with runtime.ErrWrongSeq unless its stream is at this sequence. Zero expects a new stream.
func Expect(seq uint64) Option { return header("If-Match", `"`+number(seq)+`"`) }

// CorrelationID puts the message, and all that follows from it, under a correlation ID of the caller's.
func CorrelationID(id string) Option { return header(api.HeaderCorrelationID, id) }

// CausationID names the message's cause.
func CausationID(id string) Option { return header(api.HeaderCausationID, id) }

// Metadata attaches text to the message, and to all that follows from it.
func Metadata(entries map[string]string) Option {
	return func(r *request) {
		for name, value := range entries {
			r.header.Add(api.HeaderMetadata, url.Values{name: {value}}.Encode())
		}
	}
}

// UntilEnded makes Send return only when the command's instance has ended, with the rejection given to Fail if there was one.
func UntilEnded() Option {
	return func(r *request) { r.with("wait", longPoll) }
}

// UntilEvent makes Send return only when the receiver has emitted an event of this type, as the receipt's Answer.
func UntilEvent(name string) Option {
	return func(r *request) { r.with("wait", longPoll).with("ask", name) }
}

// StopAtInvalid makes Submit leave out the inputs behind the first whose type or data is wrong, so that none
// overtakes it. The results then end with that input's.
func StopAtInvalid() Option {
	return func(r *request) { r.stopAtInvalid = true }
}

// under applies options to a request, which gets an idempotency key either way.
func (r *request) under(options []Option) *request {
	r.header.Set(api.HeaderIdempotencyKey, rand.Text())
	for _, o := range options {
		o(r)
	}
	return r
}

// checkHeaders refuses values that would not arrive as they are.
func checkHeaders(h http.Header) error {
	for name, values := range h {
		for _, v := range values {
			if v == "" || v != strings.Trim(v, " \t") || !httpguts.ValidHeaderFieldValue(v) {
				return fault.Invalid.Errorf("the value for the header %s is empty, has a control character, or starts or ends with a space", name)
			}
		}
	}
	return nil
}
