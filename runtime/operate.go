package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/turn"
)

// Resume offers parked instances their input again. If that is a call's failure, it runs the call again under
// its key; if a refused command that no rule can take, it sends the command again. An instance that is
// not parked is left alone. One whose input fails again parks again.
//
// Like the other operations on instances, it tries each, and joins the errors.
func (n *Node) Resume(ctx context.Context, instances ...journal.Stream) error {
	return n.operate(ctx, instances, storepb.Message_RESUME, nil)
}

// Skip drops the input that parked instances stopped at, and lets them go on. The history keeps the input.
func (n *Node) Skip(ctx context.Context, instances ...journal.Stream) error {
	return n.operate(ctx, instances, storepb.Message_SKIP, nil)
}

// SkipAt is Skip for an instance that is still at the sequence that Inspect showed, and otherwise returns ErrWrongSeq.
// So a repeat cannot drop a second input.
func (n *Node) SkipAt(ctx context.Context, instance journal.Stream, seq journal.Seq) error {
	_, err := n.operation(ctx, instance, &storepb.Message{Kind: storepb.Message_SKIP, Expect: new(uint64(seq))}).answer(ctx)
	return err
}

// Terminate ends instances at once, with process.ErrTerminated. No rule runs, so nothing is compensated.
// Their timers and started calls stop, fired calls go on, and messages that wait for them are late.
func (n *Node) Terminate(ctx context.Context, instances ...journal.Stream) error {
	return n.operate(ctx, instances, storepb.Message_TERMINATE, nil)
}

// MoveTimer gives an instance's timer a new deadline. It returns ErrNotFound if the timer is not set.
func (n *Node) MoveTimer(ctx context.Context, instance journal.Stream, timer process.Timer, to time.Time) error {
	return n.MoveTimers(ctx, timer, to, instance)
}

// MoveTimers is MoveTimer for many instances.
func (n *Node) MoveTimers(ctx context.Context, timer process.Timer, to time.Time, instances ...journal.Stream) error {
	moved := &storepb.Record{Kind: storepb.Record_TIMER_MOVED, Name: timer.Name(), Tag: timer.Tag(), Due: nanos.Of(to)}
	return n.operate(ctx, instances, storepb.Message_MOVE_TIMER, moved)
}

func (n *Node) operate(ctx context.Context, instances []journal.Stream, kind storepb.Message_Kind, r *storepb.Record) error {
	return each(ctx, instances, func(s journal.Stream) sent {
		return n.operation(ctx, s, &storepb.Message{Kind: kind, Record: r.CloneVT()})
	})
}

func (n *Node) operation(ctx context.Context, s journal.Stream, m *storepb.Message) sent {
	s, err := n.instance(s)
	if err != nil {
		return sent{err: err}
	}
	m.To = turn.Address(s)
	return n.post(ctx, &storepb.Request{Message: m})
}

// each starts a request for every item before it waits for any, so that they share fsyncs.
func each[T any](ctx context.Context, items []T, start func(T) sent) error {
	all := make([]sent, len(items))
	for i, item := range items {
		all[i] = start(item)
	}
	var errs []error
	for _, s := range all {
		if _, err := s.answer(ctx); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
