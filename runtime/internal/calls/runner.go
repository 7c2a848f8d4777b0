// Package calls runs calls to the outside world, within their limits.
package calls

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/dispatch"
)

// Attempt is one try of a call, whose record is durable.
type Attempt struct {
	machine.Attempt
	Call  string
	Input messages.Encoded
	// Fired and ID find the pending call.
	Fired bool
	ID    uint64

	call     *call
	stopping context.Context
}

// Interceptor stands in for the outside world in tests. It reports whether it takes an attempt.
// If so, it calls finish once, at any time, and the attempt has no time-out.
type Interceptor func(a *Attempt, finish func(messages.Encoded, error)) bool

// Observer is the part of runtime.Observer that sees attempts.
type Observer interface {
	Attempting(ctx context.Context, call string, attempt machine.Attempt) (context.Context, func(error))
}

// Runner runs a node's attempts.
type Runner struct {
	*app.App
	StoreID    string
	Clock      dispatch.Clock
	Dispatcher dispatch.Dispatcher
	Log        *slog.Logger
	Intercept  Interceptor
	Observer   Observer

	running atomic.Int64
	mu      sync.Mutex
	calls   map[string]*call
}

type call struct {
	*machine.Binding
	gate     *gate
	watchdog *watchdog
}

func (r *Runner) call(name string) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[string]*call{}
	}
	if r.calls[name] == nil {
		b := r.Bindings[name]
		if b == nil {
			b = unbound(name)
			b.Call = cmp.Or(r.Calls[name], b.Call)
		}
		r.calls[name] = &call{b, newGate(b, r.Clock), &watchdog{timeout: b.Call.Retry.Timeout, expire: r.expire}}
	}
	return r.calls[name]
}

// unbound stands for a call that an earlier build fired. It fails at once, and so is listed as a problem.
func unbound(name string) *machine.Binding {
	return &machine.Binding{
		Call: &machine.Call{Name: name, Retry: machine.Retry{Attempts: 1, Timeout: time.Minute}},
		Do: func(context.Context, machine.Attempt, messages.Encoded) (messages.Encoded, error) {
			return messages.Encoded{}, fmt.Errorf("this build does not bind call %s", name)
		},
	}
}

// Drop gives back the permit of an attempt that will not run here.
func (r *Runner) Drop(a *Attempt) {
	a.call.gate.started()
	a.call.gate.release()
}

// Run starts an attempt, and reports what comes of it. After a time-out, it also reports a final outcome that comes late.
// The context ends when the partition stops.
func (r *Runner) Run(ctx context.Context, a *Attempt, report func(*storepb.Message)) {
	a.stopping = ctx
	a.call.gate.started()
	r.Dispatcher.Hold()
	r.Dispatcher.Go(func() {
		r.running.Add(1)
		defer r.running.Add(-1)
		if ctx.Err() != nil { // The partition's next owner makes the attempt.
			a.call.gate.release()
			r.Dispatcher.Release()
			return
		}
		a.IdempotencyKey = Key(r.StoreID, a.Instance, a.ID, a.Call, a.Input.Data)
		if r.Intercept != nil && r.Intercept(a, func(out messages.Encoded, err error) {
			a.call.gate.release()
			report(r.outcome(a, out, err))
		}) {
			r.Dispatcher.Release()
			return
		}
		r.run(a, report)
	})
}

func (r *Runner) run(a *Attempt, report func(*storepb.Message)) {
	f := &flight{attempt: a, report: report}
	a.call.watchdog.watch(f)
	out, err := messages.Encoded{}, errEndedGoroutine
	defer func() {
		overdue := f.reported.Swap(true)
		a.call.watchdog.forget(f)
		f.land()
		a.call.gate.release()
		r.report(a, report, out, err, overdue)
		if !overdue {
			r.Dispatcher.Release()
		}
	}()
	out, err = r.do(f, a)
}

var errEndedGoroutine = errors.New("the call's function ended its goroutine")

// expire does not wait for the function, which may ignore its context. Its permit stays taken.
func (r *Runner) expire(f *flight) {
	if a := f.attempt; !f.reported.Swap(true) {
		r.report(a, f.report, messages.Encoded{}, fmt.Errorf("no answer within %s: %w", a.call.watchdog.timeout, context.DeadlineExceeded), false)
		r.Dispatcher.Release()
	}
}

func (r *Runner) do(ctx context.Context, a *Attempt) (_ messages.Encoded, err error) {
	if r.Observer != nil {
		var done func(error)
		ctx, done = r.Observer.Attempting(ctx, a.Call, a.Attempt)
		defer func() { done(err) }()
	}
	defer fault.Recover(&err)
	return a.call.Do(ctx, a.Attempt, a.Input)
}

// report leaves out a failure that has been reported already, or that the node's stopping may have caused.
func (r *Runner) report(a *Attempt, report func(*storepb.Message), out messages.Encoded, err error, overdue bool) {
	if final := err == nil || fault.IsRejection(err); final || !overdue && a.stopping.Err() == nil {
		m := r.outcome(a, out, err)
		m.Overdue = overdue
		report(m)
	}
}

func (r *Runner) outcome(a *Attempt, out messages.Encoded, err error) *storepb.Message {
	if err == nil {
		err = r.CheckMessage("the call's result", out)
	}
	if err != nil {
		out = messages.Encoded{}
	}
	if p, ok := errors.AsType[*fault.Panic](err); ok {
		r.Log.Error("a call panicked", "call", a.Call, "instance", a.Instance.String(), "error", p.Text, "stack", p.Stack)
	}
	record := journal.NewRecord(storepb.Record_CALL_ANSWERED, out)
	record.Name, record.Tag, record.Failure = a.Call, a.Tag, fault.Store(err)
	if a.Fired {
		record.Kind = storepb.Record_CALL_FIRED
	}
	return &storepb.Message{
		Kind: storepb.Message_ATTEMPTED, To: &storepb.Stream{Name: a.Instance.Name, Id: a.Instance.ID},
		Record: record, Id: a.ID, Attempt: uint32(a.Number), Correlation: a.CorrelationID,
	}
}

// Wait reports whether every attempt's function has returned before a deadline.
func (r *Runner) Wait(deadline <-chan struct{}) bool {
	for r.running.Load() > 0 {
		select {
		case <-deadline:
			return false
		case <-time.After(time.Millisecond):
		}
	}
	return true
}

// Key returns the idempotency key of an instance's call, as a version 8 UUID. It is part of the stored format:
// a call that is open across an upgrade must keep its key. An instance's numbers go back when a backup is restored,
// so the call's name and input count too: a different call never meets a key that the service has seen.
func Key(store string, instance journal.Stream, id uint64, call string, input []byte) string {
	text := make([]byte, 0, 256)
	for _, part := range [...]string{store, instance.Name, instance.ID, call} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(text, id), input...))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return uuid.UUID(sum[:16]).String()
}
