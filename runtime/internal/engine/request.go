package engine

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/partition"
)

// requestOverhead is the room that a request takes beside its message.
const requestOverhead = 1024

// Ticket is a request that the node has taken.
type Ticket struct {
	engine    *Engine
	partition *partition.Partition
	call      partition.Call
	// latest is the last answer so far, and over is closed when that is the final one.
	latest atomic.Pointer[storepb.Answer]
	over   chan struct{}
}

// Start hands a request to a partition, once the node has room for it. After an error, nothing was done.
func (e *Engine) Start(ctx context.Context, p keys.Partition, r *storepb.Request) (*Ticket, error) {
	if err := e.Err(); err != nil {
		return nil, err
	}
	cost := min(int64(requestOverhead+len(r.Message.GetRecord().GetData())), e.admitBytes)
	if err := e.admit(ctx, cost); err != nil {
		return nil, err
	}
	t := &Ticket{engine: e, partition: e.partitions[p], over: make(chan struct{})}
	t.call = partition.Call{Request: r, Cost: cost, Reply: t.reply}
	e.admitted.Add(cost)
	e.traffic.Add(1)
	t.partition.Submit(&t.call)
	return t, nil
}

func (e *Engine) admit(ctx context.Context, cost int64) error {
	if err := ctx.Err(); err != nil {
		return fault.TryAgain.Errorf("nothing was done: %w", err)
	}
	admitted := e.admission.TryAcquire(cost)
	if !admitted {
		e.dispatcher.Drive(func() bool {
			admitted = e.admission.TryAcquire(cost)
			return admitted
		})
	}
	if admitted {
		return nil
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.stopping, cancel)()
	if e.admission.Acquire(waiting, cost) == nil {
		return nil
	} else if err := e.Err(); err != nil {
		return err
	}
	return fault.Busy.Errorf("the node is at capacity, and nothing was done: %w", ctx.Err())
}

func (e *Engine) release(cost int64) {
	e.admitted.Add(-cost)
	e.admission.Release(cost)
}

// AdmittedBytes returns the room that requests take at this moment.
func (e *Engine) AdmittedBytes() int64 { return e.admitted.Load() }

func (t *Ticket) reply(a *storepb.Answer) {
	if t.latest.Store(a); !a.Waiting {
		close(t.over)
	}
}

func (t *Ticket) isOver() bool {
	a := t.latest.Load()
	return a != nil && !a.Waiting
}

// Wait returns the request's answer, and its failure as an error. If only a wait is cut short,
// it returns the answer that says that the request is durable, with the cause.
func (t *Ticket) Wait(ctx context.Context) (*storepb.Answer, error) {
	var cause error
	if t.engine.dispatcher.Drive(t.isOver); !t.isOver() {
		select {
		case <-t.over:
		case <-ctx.Done():
			cause = ctx.Err()
			t.partition.Abandon(&t.call)
		case <-t.engine.done:
			cause = t.engine.Err()
		}
	}
	switch a := t.latest.Load(); {
	case a == nil && t.call.Message.GetKind() == storepb.Message_PROBE:
		return nil, cause
	case a == nil && errors.Is(cause, fault.Closed): // That class would say that nothing was done.
		return nil, fault.UnknownOutcome.Errorf("the outcome is unknown, because %s: retry under the same idempotency key", cause.Error())
	case a == nil:
		return nil, fault.UnknownOutcome.Errorf("the outcome is unknown (%w): retry under the same idempotency key", cause)
	case a.Waiting:
		return a, cause
	default:
		return a, fault.Load(a.Failure)
	}
}

// Do is Start and Wait.
func (e *Engine) Do(ctx context.Context, p keys.Partition, r *storepb.Request) (*storepb.Answer, error) {
	t, err := e.Start(ctx, p, r)
	if err != nil {
		return nil, err
	}
	return t.Wait(ctx)
}

// Update writes the document that change returns, if it returns one. If another write came first, it runs change again.
func (e *Engine) Update(ctx context.Context, change func(*catalog.State) (*storepb.Document, error)) error {
	for {
		state := e.Catalog.Load()
		d, err := change(state)
		if d == nil || err != nil {
			return err
		}
		d.Revision = state.Documents[catalog.Name(d)].GetRevision() + 1
		if _, err := e.Do(ctx, keys.Home, &storepb.Request{Document: d}); !errors.Is(err, fault.WrongSeq) {
			return err
		}
	}
}

// Until returns when done reports true for the store's documents.
func (e *Engine) Until(ctx context.Context, done func(*catalog.State) bool) error {
	e.dispatcher.Drive(func() bool { return done(e.Catalog.Load()) })
	for state := e.Catalog.Load(); !done(state); state = e.Catalog.Load() {
		select {
		case <-state.Superseded:
		case <-ctx.Done():
			return ctx.Err()
		case <-e.done:
			return e.Err()
		}
	}
	return nil
}
