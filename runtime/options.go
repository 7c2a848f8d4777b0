package runtime

import (
	"context"
	"errors"
	"maps"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// maxMetadata bounds the entries of a message's metadata.
const maxMetadata = 32

// Option changes one Send, Publish or Ask.
type Option struct {
	apply func(*machine.Host, *storepb.Request) error
	// read, if set, sees the answer to an accepted request.
	read     func(sent, *storepb.Answer)
	patience context.Context
}

// IdempotencyKey makes a repeat harmless: the same key, to the same stream, gets the first answer, even if that
// was a rejection. The same key with another message gets ErrKeyReused. Keys are kept for Config.RememberKeysFor.
func IdempotencyKey(key string) Option {
	return Option{apply: func(h *machine.Host, r *storepb.Request) error {
		r.IdempotencyKey = key
		return h.CheckID("idempotency key", key)
	}}
}

// Expect refuses the message with ErrWrongSeq unless its stream is at this sequence. Zero expects a new stream.
func Expect(seq journal.Seq) Option {
	return Option{apply: func(_ *machine.Host, r *storepb.Request) error {
		r.Message.Expect = new(uint64(seq))
		return nil
	}}
}

// CorrelationID puts the message, and all that follows from it, under a correlation ID of the caller's.
func CorrelationID(id string) Option {
	return Option{apply: func(h *machine.Host, r *storepb.Request) error {
		r.Message.Correlation = id
		return checkMessageID(h, "correlation ID", id)
	}}
}

// CausationID names the message's cause.
func CausationID(id string) Option {
	return Option{apply: func(h *machine.Host, r *storepb.Request) error {
		r.Message.Causation = id
		return checkMessageID(h, "causation ID", id)
	}}
}

// checkMessageID lets Baton's own message IDs pass, which are longer than the IDs within them.
func checkMessageID(h *machine.Host, what, id string) error {
	if s, _, ok := journal.ParseMessageID(id); ok && len(id) > h.Limits.ID && len(id) <= 5*h.Limits.ID {
		return errors.Join(h.CheckID(what, s.Name), h.CheckID(what, s.ID))
	}
	return h.CheckID(what, id)
}

// Metadata attaches text to the message, and to all that follows from it, such as who asked or a trace's ID.
// It is stored with every such turn. A message has up to 32 entries, and names and values are bounded like IDs.
func Metadata(entries map[string]string) Option {
	return Option{apply: func(h *machine.Host, r *storepb.Request) error {
		if len(r.Message.Metadata)+len(entries) > maxMetadata {
			return fault.TooLarge.Errorf("a message has up to %d entries of metadata", maxMetadata)
		}
		for name, value := range entries {
			if err := h.CheckID("name in the metadata", name); err != nil {
				return err
			}
			if err := h.CheckID("metadata "+name, value); value != "" && err != nil {
				return err
			}
		}
		all := maps.Clone(entries)
		if len(all) > 0 {
			maps.Copy(all, r.Message.Metadata)
			r.Message.Metadata = all
		}
		return nil
	}}
}

// UntilEnded makes Send return only when the command's instance has ended, with the rejection given to Fail if there
// was one. If the context ends first and the command is durable, Send returns its receipt with the context's error.
func UntilEnded() Option {
	return Option{apply: func(_ *machine.Host, r *storepb.Request) error {
		r.Wait = &storepb.Wait{}
		return nil
	}}
}

// UntilEvent makes Send wait as Ask does, for code that knows the event only by its name. It sets *event.
func UntilEvent(name string, event *messages.Encoded) Option {
	return Option{
		apply: func(h *machine.Host, r *storepb.Request) error {
			r.Wait = &storepb.Wait{Event: h.Awaited(name)}
			return messages.CheckName(name)
		},
		read: func(s sent, a *storepb.Answer) {
			if a.Event != nil {
				*event = s.host.Answer(journal.Payload(a.Event), name)
			}
		},
	}
}

// WaitWithin bounds the wait of UntilEnded, UntilEvent or Ask, and never the command: once wait has ended and
// the command is durable, Send returns its receipt with wait's error.
func WaitWithin(wait context.Context) Option { return Option{patience: wait} }

// WithRecords sets *records to the records of the accepted turn, which saves reading them back.
func WithRecords(records *[]journal.Record) Option {
	return Option{
		apply: func(_ *machine.Host, r *storepb.Request) error {
			r.WantsTurn = true
			return nil
		},
		read: func(s sent, a *storepb.Answer) {
			t := journal.Turn{Turn: a.Turn, Stream: s.to, Partition: int(s.partition), Last: journal.Seq(a.Seq)}
			*records = make([]journal.Record, len(t.GetRecords()))
			for i := range *records {
				(*records)[i] = s.host.Shown(t.Record(i))
			}
		},
	}
}

// WithStatus sets *status to where the instance stands when its accepted command is answered.
func WithStatus(status *Status) Option {
	return Option{read: func(_ sent, a *storepb.Answer) { *status = statusOf(a.Phase, a.Parked) }}
}
