// Package turn is what an actor can do while it has its turn: write, send, set alarms and keep tallies.
// All of it goes into the partition's open batch.
package turn

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/due"
)

// Actor is the behaviour of one stream.
type Actor interface {
	Receive(*storepb.Message) Result
	// Weight is roughly the bytes that it holds. It is negative if the actor should be passivated now.
	Weight() int
}

// Result is what an actor tells an outside caller.
type Result struct {
	Err error
	// Turn is the one that the message gave. It has no records, and ends at the stream's end, if there was none.
	Turn journal.Turn
	// End is the stream's sequence now, which later turns may have moved on.
	End  journal.Seq
	Time int64
	// More is set if the message has done only a part of its work, and should be sent again.
	More bool
	// Stepped is the answer to a step of a repair.
	Stepped *storepb.Stepped
	// Behind is set while an outside command would get ErrBehind.
	Behind bool
	// RunSeq is the sequence before an instance's present run.
	RunSeq journal.Seq
	// Parked, Phase and Failure are an instance's.
	Instance bool
	Parked   bool
	Phase    storepb.Head_Phase
	Failure  *storepb.Failure
}

// ErrBehind tells the partition to offer an outside command again once its instance has taken what came first.
var ErrBehind = errors.New("the instance has earlier messages to take")

// ResultOf returns the result of a message that gave the turn t, or none.
func ResultOf(tail *journal.Tail, t journal.Turn, now int64, err error) Result {
	if t.Turn == nil {
		return Result{Err: err, Turn: journal.Turn{Stream: tail.Stream, Last: tail.Seq}, End: tail.Seq, Time: now}
	}
	return Result{Err: err, Turn: t, End: tail.Seq, Time: t.Time}
}

// Observer is runtime.Observer.
type Observer interface {
	Committed(turns []journal.Turn, bytes int, took time.Duration)
	calls.Observer
}

// Node is what the partitions of a node share.
type Node struct {
	App        *app.App
	Catalog    atomic.Pointer[catalog.State]
	Log        *slog.Logger
	Partitions int
	// HoldFor is how long an early event is held, and RememberFor how long an idempotency key is kept.
	HoldFor, RememberFor time.Duration
	// RetainFor is how long an ended instance keeps its history. Zero is for ever.
	RetainFor time.Duration
	// Progressed tells the rollout driver that a partition has durably changed its progress.
	Progressed func(rollout string, p keys.Partition)
	Repairer   Repairer
	// Observer may be nil.
	Observer Observer
	// InterceptAsk, if set, names the asks that a test answers in place of their receivers.
	InterceptAsk func(call string) bool
	// CheckDecisions fails a decision that changes its state.
	CheckDecisions bool
}

// Repairer runs the open repairs, while its node owns the home partition.
type Repairer interface {
	// Wake has it look for work. It does not block.
	Wake()
	// Claimant tells it from those of other nodes.
	Claimant() string
}

// Projections is a partition's part in them.
type Projections interface {
	// Appended is told of each turn that has an event which one folds.
	Appended(journal.Turn)
	// Folded returns the last position at which a turn may be removed.
	Folded() uint64
}

// Env is one partition, as its actors see it.
type Env struct {
	*Node
	W   *journal.Writer
	Now int64
	// Timers also has the expiry of held events, and the times of schedules.
	Timers  *due.Queue
	Calls   *calls.Launcher
	Waiters Waiters
	// Send sends a message, which then belongs to its receiver.
	Send func(*storepb.Message)
	// Then runs a function once the open batch is durable.
	Then        func(func())
	Projections Projections
	// Observed is the open batch's turns, if there is an observer.
	Observed []journal.Turn

	tallies tallies
}

// TimeFor returns the time of a stream's next turn.
func (e *Env) TimeFor(tail *journal.Tail) int64 {
	if tail.Seq == 0 {
		return e.Now
	}
	return max(e.Now, tail.Time)
}

// Append writes a turn, and sends its events on to the processes and callers that wait for them.
func (e *Env) Append(tail *journal.Tail, stored *storepb.Turn) journal.Turn {
	stored.Time = e.Now
	t, projected := e.W.Append(tail, stored), false
	for i, r := range t.Records {
		if r.Kind == storepb.Record_EVENT && !t.Copied {
			projected = projected || e.App.Projected[e.App.Context.Latest(r.Type)]
			e.route(t, i)
			e.Waiters.Emitted(&e.App.Host, t.Stream, t.First()+journal.Seq(i), r)
		}
	}
	if projected {
		e.Projections.Appended(t)
	}
	if e.Observer != nil {
		e.Observed = append(e.Observed, t)
	}
	return t
}

// Caused returns a turn of the records that a message gave.
func Caused(m *storepb.Message, records ...*storepb.Record) *storepb.Turn {
	return &storepb.Turn{Records: records, Correlation: m.Correlation, Causation: m.Causation, Metadata: m.Metadata}
}

// From returns a message that a turn's record i causes.
func From(t journal.Turn, i int, kind storepb.Message_Kind, to journal.Stream) *storepb.Message {
	return &storepb.Message{
		Kind: kind, To: Address(to), From: Address(t.Stream),
		Correlation: t.Correlation, Causation: journal.MessageID(t.Stream, t.First()+journal.Seq(i)), Metadata: t.Metadata,
	}
}

// Address returns a stream's stored form.
func Address(s journal.Stream) *storepb.Stream { return &storepb.Stream{Name: s.Name, Id: s.ID} }

// Stream is the reverse of Address.
func Stream(s *storepb.Stream) journal.Stream {
	return journal.Stream{Name: s.GetName(), ID: s.GetId()}
}

// Reply tells the stream that sent a command what came of it. An ask that succeeds is answered by Answer instead.
func (e *Env) Reply(command *storepb.Message, err error) {
	switch {
	case command.From == nil || command.Ask != nil && err == nil:
	case command.Ask != nil:
		e.Answer(command.Ask, nil, "", fault.Store(err))
	case err == nil:
		e.Send(&storepb.Message{Kind: storepb.Message_ACCEPTED, To: command.From, Id: command.Id})
	default:
		r := journal.NewRecord(storepb.Record_COMMAND_REJECTED, journal.Payload(command.Record))
		r.Tag, r.Failure = command.To.Id, fault.Store(err)
		e.Send(&storepb.Message{
			Kind: storepb.Message_REJECTED, To: command.From, From: command.To, Id: command.Id, Record: r,
			Correlation: command.Correlation, Causation: command.Causation, Metadata: command.Metadata,
		})
	}
}

// Answer gives an ask its outcome: an event with its message ID, or a failure.
func (e *Env) Answer(ask *storepb.Ask, event *storepb.Record, eventID string, failure *storepb.Failure) {
	r := &storepb.Record{
		Kind: storepb.Record_CALL_ANSWERED, Name: ask.Call, Tag: ask.Tag, Failure: failure,
		Type: event.GetType(), Codec: event.GetCodec(), Data: event.GetData(),
	}
	e.Send(&storepb.Message{Kind: storepb.Message_ATTEMPTED, To: ask.From, Id: ask.Id, Record: r, Causation: eventID})
}

// LogFailure logs why a rule failed, with the stack if it panicked.
func (e *Env) LogFailure(what string, s journal.Stream, err error) {
	args := []any{"stream", s.String(), "error", fault.Text(err)}
	if p, ok := errors.AsType[*fault.Panic](err); ok {
		args = append(args, "stack", p.Stack)
	}
	e.Log.Error(what, args...)
}
