package engine

import (
	"cmp"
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
	partition keys.Partition
	cost      int64
	call      partition.Call
	// latest is the last answer so far, and news tells of a new one.
	latest atomic.Pointer[storepb.Answer]
	news   chan struct{}
	// impatient is set if the caller needs to hear of an answer that is only the first of two.
	impatient atomic.Bool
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
	t := &Ticket{engine: e, partition: p, cost: cost, news: make(chan struct{}, 1)}
	t.call = partition.Call{Request: r, Reply: t.reply}
	e.admitted.Add(cost)
	e.Traffic.Add(1)
	e.Fabric.Submit(p, &t.call)
	return t, nil
}

func (e *Engine) admit(ctx context.Context, cost int64) error {
	if err := ctx.Err(); err != nil {
		return fault.TryAgain.Errorf("nothing was done: %w", err)
	}
	admitted := e.admission.TryAcquire(cost)
	if !admitted {
		e.Dispatcher.Drive(func() bool {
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
	if t.latest.Swap(a) == nil {
		t.engine.release(t.cost)
	}
	if a.Waiting && !t.impatient.Load() {
		return
	}
	select {
	case t.news <- struct{}{}:
	default:
	}
}

// Wait returns the request's answer, and its failure as an error. patience, which may be nil, ends only the
// waiting that follows the request's commit. If that is cut short, Wait returns the answer that says that
// the request is durable, with the cause.
func (t *Ticket) Wait(ctx, patience context.Context) (*storepb.Answer, error) {
	t.engine.Dispatcher.Drive(func() bool { return t.latest.Load() != nil && !t.latest.Load().Waiting })
	t.impatient.Store(patience != nil)
	var cause error
	a := t.latest.Load()
	for ; cause == nil && (a == nil || a.Waiting); a = t.latest.Load() {
		var impatient <-chan struct{}
		if a != nil && patience != nil {
			impatient = patience.Done()
		}
		select {
		case <-t.news:
		case <-impatient:
			cause = patience.Err()
		case <-ctx.Done():
			cause = ctx.Err()
		case <-t.engine.done:
			cause = t.engine.Err()
		}
	}
	if a != nil && !a.Waiting {
		cause = fault.Load(a.Failure)
	} else {
		t.engine.Fabric.Abandon(t.partition, &t.call)
	}
	switch {
	case cause == nil || t.call.Message.GetKind() == storepb.Message_PROBE:
	case (a == nil || a.Accepted) && errors.Is(cause, fault.Closed): // That class would say that nothing was done.
		cause = fault.UnknownOutcome.Errorf("the outcome is unknown, because %s: retry under the same idempotency key", cause.Error())
	case a == nil:
		cause = fault.UnknownOutcome.Errorf("the outcome is unknown (%w): retry under the same idempotency key", cause)
	}
	return a, cause
}

// Do is Start and Wait.
func (e *Engine) Do(ctx context.Context, p keys.Partition, r *storepb.Request) (*storepb.Answer, error) {
	t, err := e.Start(ctx, p, r)
	if err != nil {
		return nil, err
	}
	return t.Wait(ctx, nil)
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
		if _, err = e.Do(ctx, keys.Home, &storepb.Request{Document: d}); err != nil && !errors.Is(err, fault.WrongSeq) {
			return err
		}
		if spread := e.Fabric.Spread(ctx); spread != nil || err == nil {
			return spread
		}
	}
}

// Until returns when done reports true for the store's documents.
func (e *Engine) Until(ctx context.Context, done func(*catalog.State) bool) error {
	e.Dispatcher.Drive(func() bool { return done(e.Catalog.Load()) })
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

// While runs work under a context that also ends when the node stops. If that cuts it short, the error says so.
func (e *Engine) While(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.stopping, cancel)()
	err := work(ctx)
	if errors.Is(err, context.Canceled) && !errors.Is(err, fault.UnknownOutcome) {
		return cmp.Or(e.Err(), err)
	}
	return err
}
