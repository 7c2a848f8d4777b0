package machine

import (
	"fmt"
	"iter"
	"strings"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// A message is stored and carried in the form that its sender gave it. Rules are found by the name of its newest
// form, and it is converted only when one decodes it. So a faulty upcast spoils nothing that is stored.

// readable returns a new message under a name that every node reads, unless it could not be read back.
func (h *Host) readable(e messages.Encoded) (_ messages.Encoded, err error) {
	if _, err = h.Context.Upcast(e); err == nil && h.CommonName != nil {
		e.Type, err = h.CommonName(e.Type)
	}
	return e, err
}

// Newest yields records in their newest form. It ends with an error at one whose upcast fails.
func (h *Host) Newest(stored iter.Seq2[journal.Record, error]) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for r, err := range stored {
			if err == nil {
				if r.Encoded, err = h.Context.Upcast(r.Encoded); err != nil {
					err = fmt.Errorf("reading %s: %w", r.ID, err)
				}
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// Awaited returns what stands for an event type in a wait or an ask: the names of all its forms, since the
// node that answers may run an earlier build.
func (h *Host) Awaited(event string) string {
	if event == "" {
		return ""
	}
	return strings.Join(h.Context.Forms(event), ",")
}

// Answers reports whether an event of this type ends a wait for what Awaited returned.
func (h *Host) Answers(event, awaited string) bool {
	for name := range strings.SplitSeq(awaited, ",") {
		if h.Context.Latest(name) == h.Context.Latest(event) {
			return true
		}
	}
	return false
}

// Answer returns an event in the form that was asked for or, if it cannot have that, in the newest that it can.
func (h *Host) Answer(event messages.Encoded, asked string) messages.Encoded {
	event, err := h.Context.As(event, asked)
	if err != nil {
		event, _ = h.Context.Upcast(event)
	}
	return event
}
