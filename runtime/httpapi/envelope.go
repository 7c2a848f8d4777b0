package httpapi

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

// envelope is what comes with a message, beside its data.
type envelope struct {
	key, correlation, causation string
	expect                      *uint64
	metadata                    map[string]string
}

// envelopeOf reads the headers that every input may have.
func envelopeOf(header http.Header) (e envelope, err error) {
	e.correlation, e.causation = header.Get(api.HeaderCorrelationID), header.Get(api.HeaderCausationID)
	if e.key, err = idempotencyKey(header); err != nil {
		return e, err
	}
	if tags := header["If-Match"]; tags != nil {
		seq, err := strconv.ParseUint(strings.Trim(tags[0], `"`), 10, 64)
		if err != nil || len(tags) > 1 {
			return e, fault.Invalid.Errorf(`If-Match must be one sequence, such as "3"`)
		}
		e.expect = &seq
	}
	if lines := header[api.HeaderMetadata]; lines != nil {
		entries, err := url.ParseQuery(strings.Join(lines, "&"))
		if err != nil {
			return e, fault.Invalid.Errorf("%s must look like a=1&b=2: %w", api.HeaderMetadata, err)
		}
		e.metadata = map[string]string{}
		for name := range entries {
			e.metadata[name] = entries.Get(name)
		}
	}
	e.trace(header.Get("Traceparent"), strings.Join(header["Tracestate"], ","))
	return e, nil
}

// idempotencyKey refuses a header that is there but empty, since its sender counts on it.
func idempotencyKey(header http.Header) (string, error) {
	switch keys := header[api.HeaderIdempotencyKey]; {
	case keys == nil:
		return "", nil
	case len(keys) > 1 || keys[0] == "":
		return "", fault.Invalid.Errorf("%s must have one value, which is not empty", api.HeaderIdempotencyKey)
	default:
		return keys[0], nil
	}
}

// attach adds entries to a copy of the metadata, which the inputs of a batch share.
func (e *envelope) attach(entries map[string]string) {
	if len(entries) > 0 {
		all := map[string]string{}
		maps.Copy(all, e.metadata)
		maps.Copy(all, entries)
		e.metadata = all
	}
}

var traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// trace keeps a trace context. As W3C asks, one that is malformed or too long is dropped, and fails no request.
func (e *envelope) trace(parent, state string) {
	if parent == "" || !traceParent.MatchString(parent) {
		return
	}
	e.attach(map[string]string{api.TraceParent: parent})
	if delete(e.metadata, api.TraceState); state != "" && len(state) <= 512 && utf8.ValidString(state) {
		e.metadata[api.TraceState] = state
	}
}

func (e envelope) options() []runtime.Option {
	options := make([]runtime.Option, 0, 4)
	if e.key != "" {
		options = append(options, runtime.IdempotencyKey(e.key))
	}
	if e.expect != nil {
		options = append(options, runtime.Expect(journal.Seq(*e.expect)))
	}
	if e.correlation != "" {
		options = append(options, runtime.CorrelationID(e.correlation))
	}
	if e.causation != "" {
		options = append(options, runtime.CausationID(e.causation))
	}
	if e.metadata != nil {
		options = append(options, runtime.Metadata(e.metadata))
	}
	return options
}
