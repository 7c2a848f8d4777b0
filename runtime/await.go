package runtime

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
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
	var answer messages.Encoded
	if _, err := n.Send(ctx, id, command, append(slices.Clip(options), UntilEvent(name, &answer))...); err != nil {
		return event, err
	}
	if event, err = messages.Decode[E](answer); errors.Is(err, fault.KeysAway) { // Its own code would say that nothing was done.
		err = fault.UnknownOutcome.Errorf("cannot read the answer (%s): retry under the same idempotency key", err.Error())
	}
	return event, err
}

// Await returns the first event E that a stream emitted after a sequence, however long ago, or waits for it.
// For an instance that has ended without one, it returns the rejection given to Fail, or process.ErrNoAnswer.
func Await[E any](ctx context.Context, n *Node, stream journal.Stream, after journal.Seq) (event E, err error) {
	name, err := messages.Name(event)
	if err != nil {
		return event, err
	}
	answer, err := n.AwaitEvent(ctx, stream, after, name)
	if err != nil {
		return event, err
	}
	return messages.Decode[E](answer)
}

// AwaitEvent is Await for code that knows the event only by its name. The event has that form if it can.
func (n *Node) AwaitEvent(ctx context.Context, stream journal.Stream, after journal.Seq, name string) (messages.Encoded, error) {
	if err := messages.CheckName(name); err != nil {
		return messages.Encoded{}, err
	}
	host := n.engine.App
	// Searching here leaves the partition only what is written meanwhile.
	for r, err := range n.Stored().Forward(ctx, stream, after) {
		if after = r.Seq; err != nil || r.Kind == journal.Event && host.Answers(r.Type, name) {
			return host.Answer(r.Encoded, name), err
		}
	}
	a, err := n.probe(ctx, n.resolve(stream), &storepb.Wait{Event: host.Awaited(name), After: uint64(after)})
	if err != nil {
		return messages.Encoded{}, err
	}
	return host.Answer(journal.Payload(a.Event), name), nil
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
