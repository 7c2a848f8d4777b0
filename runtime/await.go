package runtime

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// Ask sends a command, and returns the first event E that its receiver emits from that turn on.
//
// It returns the command's rejection, the rejection given to Fail, or process.ErrNoAnswer if the instance
// ends without an E, or an entity's turn emits none. Ending the context stops only the waiting.
func Ask[E any](ctx context.Context, n *Node, id string, command any, options ...Option) (event E, err error) {
	name, err := messages.Name(event)
	if err != nil {
		return event, err
	}
	wait := Option{apply: func(_ *machine.Host, r *storepb.Request) error {
		r.Wait = &storepb.Wait{Event: name}
		return nil
	}}
	return eventOf[E](n.start(ctx, Command(id, command, append(slices.Clip(options), wait)...)).answer(ctx))
}

// Await returns the first event E that a stream emitted after a sequence, however long ago, or waits for it.
// For an instance that has ended without one, it returns the rejection given to Fail, or process.ErrNoAnswer.
func Await[E any](ctx context.Context, n *Node, stream journal.Stream, after journal.Seq) (event E, err error) {
	name, err := messages.Name(event)
	if err != nil {
		return event, err
	}
	// Searching here leaves the partition only what is written meanwhile.
	for r, err := range n.Forward(ctx, stream, after) {
		if err != nil {
			return event, err
		}
		if after = r.Seq; r.Kind == journal.Event && r.Type == name {
			return messages.Decode[E](r.Encoded)
		}
	}
	return eventOf[E](n.probe(ctx, n.resolve(stream), &storepb.Wait{Event: name, After: uint64(after)}))
}

func eventOf[E any](a *storepb.Answer, err error) (event E, _ error) {
	if err != nil {
		return event, err
	}
	return messages.Decode[E](journal.Payload(a.Event))
}

// Wait returns when an instance has ended: with nil, or with the rejection given to Fail.
// If the instance has not started, it waits for that too.
func (n *Node) Wait(ctx context.Context, instance journal.Stream) error {
	s, err := n.instance(instance)
	if err == nil {
		_, err = n.probe(ctx, s, &storepb.Wait{})
	}
	return err
}

func (n *Node) probe(ctx context.Context, s journal.Stream, wait *storepb.Wait) (*storepb.Answer, error) {
	if err := errors.Join(n.engine.App.CheckID("ID", s.ID), ctx.Err()); err != nil {
		return nil, err
	}
	if strings.HasPrefix(s.Name, turn.InternalPrefix) {
		return nil, fault.Invalid.Errorf("stream %q is Baton's own, and emits no events", s)
	}
	return n.post(ctx, &storepb.Request{Message: &storepb.Message{Kind: storepb.Message_PROBE, To: turn.Address(s)}, Wait: wait}).answer(ctx)
}
