package fault

import (
	"errors"
	"strings"

	"github.com/baton/baton/messages/storepb"
)

const maxText = 4096

// Store returns err's stored form, or nil for nil. The outermost code in the chain decides what it is,
// and an error with none becomes Failed.
func Store(err error) *storepb.Failure {
	if err == nil {
		return nil
	}
	f := &storepb.Failure{Code: Failed.Code, Text: Text(err)}
	if c, ok := errors.AsType[coded](err); ok {
		f.Code, f.Rejection = c.code()
	}
	return f
}

type coded interface {
	error
	code() (code string, rejection bool)
}

func (e *Error) code() (string, bool)    { return e.Code, false }
func (r Rejection) code() (string, bool) { return r.Code, true }

// Load is the reverse of Store.
func Load(f *storepb.Failure) error {
	switch {
	case f == nil:
		return nil
	case f.Rejection:
		return Rejection{f.Code, f.Text}
	}
	return &Error{f.Code, f.Text}
}

// IsRejection reports whether Store would keep err as a rejection.
func IsRejection(err error) bool { return Store(err).GetRejection() }

// Text returns err's text, cut to a size that is fit to store.
func Text(err error) string {
	text := err.Error()
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
