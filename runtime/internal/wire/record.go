package wire

import (
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime/api"
)

// Message shows a stored value, with its defaults and, if it is in its newest form, the older ones.
func Message(e messages.Encoded) api.Message {
	m := form(e.Context().WithDefaults(e))
	if e.Context().Latest(e.Type) != e.Type {
		return m
	}
	older, err := e.Context().OlderForms(e)
	for _, e := range older {
		m.Older = append(m.Older, form(e))
	}
	if err != nil {
		m.OlderError = err.Error()
	}
	return m
}

// form shows one form. Protobuf's own registry also has the types that no rule names, such as a handoff's.
func form(e messages.Encoded) api.Message {
	if e.Codec == messages.JSON {
		if len(e.Data) == 0 {
			return api.Message{Type: e.Type}
		}
		return api.Message{Type: e.Type, Data: e.Data}
	}
	if t, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(e.Type)); err == nil {
		if text, err := messages.ProtoJSON(t.New().Interface(), e.Data); err == nil {
			return api.Message{Type: e.Type, Data: text}
		}
	}
	return api.Message{Type: e.Type, Binary: append([]byte{}, e.Data...)}
}

// Record shows a stored record.
func Record(r journal.Record) api.Record {
	return api.Record{
		Seq: uint64(r.Seq), Message: Message(r.Encoded), Kind: r.Kind.String(), Stream: api.Stream(r.Stream),
		ID: r.ID, CorrelationID: r.CorrelationID, CausationID: r.CausationID, Time: r.Time, Metadata: r.Metadata,
		Partition: r.Position.Partition, Position: r.Position.Number, StartsTurn: r.StartsTurn, Process: r.Process, Version: r.Version,
		Name: r.Name, Former: r.Former, Tag: r.Tag, Due: r.Due, Error: Failure(r.Err), Late: r.Late, Copied: r.Copied,
	}
}
