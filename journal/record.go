package journal

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Record is one entry of a stream. An entity's records are events. An instance's are the inputs and
// outputs of its steps.
type Record struct {
	messages.Envelope
	// Encoded is the message, or a call's input or output. messages.Decode reads it. A record that holds
	// no message has its kind's name as Type, such as "baton.TimerFired".
	messages.Encoded

	Stream   Stream
	Seq      Seq
	Position Position
	Kind     Kind
	// StartsTurn is set on the first of the records that one input gave.
	StartsTurn bool
	// Process and Version say which definition wrote the record. Both are zero outside a process.
	Process string
	Version int
	// Name is the timer, call or key. For a renamed timer, Former is its old name.
	Name, Former string
	// Tag is the tag of a timer or call, the value of a key, or the ID that a command went to.
	Tag string
	// Due is a timer's deadline.
	Due time.Time
	// Err is a rejection, a call's failure, the error given to Fail, or why the instance parked.
	Err error
	// Late is set on an input that came when no rule could take it any more.
	Late bool
	// Copied is set on what a repair has written in place of earlier events. Processes have not reacted to it.
	Copied bool
}

// Kind says what a record stands for.
type Kind int32

// The kinds of record. An Event is one that this stream emitted.
const (
	Event           = Kind(storepb.Record_EVENT)
	EventReceived   = Kind(storepb.Record_EVENT_RECEIVED)
	CommandReceived = Kind(storepb.Record_COMMAND_RECEIVED)
	CommandSent     = Kind(storepb.Record_COMMAND_SENT)
	CommandRejected = Kind(storepb.Record_COMMAND_REJECTED)
	TimerStarted    = Kind(storepb.Record_TIMER_STARTED)
	TimerStopped    = Kind(storepb.Record_TIMER_STOPPED)
	TimerFired      = Kind(storepb.Record_TIMER_FIRED)
	TimerMoved      = Kind(storepb.Record_TIMER_MOVED)
	TimerRenamed    = Kind(storepb.Record_TIMER_RENAMED)
	CallStarted     = Kind(storepb.Record_CALL_STARTED)
	CallFired       = Kind(storepb.Record_CALL_FIRED)
	CallStopped     = Kind(storepb.Record_CALL_STOPPED)
	CallAnswered    = Kind(storepb.Record_CALL_ANSWERED)
	KeyClaimed      = Kind(storepb.Record_KEY_CLAIMED)
	KeyReleased     = Kind(storepb.Record_KEY_RELEASED)
	ClaimRefused    = Kind(storepb.Record_CLAIM_REFUSED)
	Ended           = Kind(storepb.Record_ENDED)
	Parked          = Kind(storepb.Record_PARKED)
	Resumed         = Kind(storepb.Record_RESUMED)
	Skipped         = Kind(storepb.Record_SKIPPED)
	Terminated      = Kind(storepb.Record_TERMINATED)
	Takeover        = Kind(storepb.Record_TAKEOVER)
	FiredCallDone   = Kind(storepb.Record_FIRED_CALL_DONE)
)

// String returns the kind's name, such as "TimerFired".
func (k Kind) String() string {
	var name strings.Builder
	for word := range strings.SplitSeq(storepb.Record_Kind(k).String(), "_") {
		name.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return name.String()
}

// MessageID returns the ID of the record at a sequence.
func MessageID(s Stream, seq Seq) string {
	var digits [20]byte
	return url.PathEscape(s.Name) + "/" + s.ID + "/" + string(strconv.AppendUint(digits[:0], uint64(seq), 10))
}

// ParseMessageID is the reverse of MessageID.
func ParseMessageID(id string) (s Stream, seq Seq, ok bool) {
	first, last := strings.IndexByte(id, '/'), strings.LastIndexByte(id, '/')
	if first == last {
		return Stream{}, 0, false
	}
	name, nameErr := url.PathUnescape(id[:first])
	n, seqErr := strconv.ParseUint(id[last+1:], 10, 64)
	return Stream{Name: name, ID: id[first+1 : last]}, Seq(n), nameErr == nil && seqErr == nil && n > 0
}

// Turn is the records that one input gave, in their stored form.
type Turn struct {
	*storepb.Turn
	Stream    Stream
	Partition int
	Last      Seq
}

// First returns the sequence of the turn's first record.
func (t Turn) First() Seq { return t.Last + 1 - Seq(len(t.GetRecords())) }

// Record returns the turn's record i.
func (t Turn) Record(i int) Record {
	stored, seq := t.Records[i], t.First()+Seq(i)
	r := Record{
		Envelope: messages.Envelope{
			ID: MessageID(t.Stream, seq), CorrelationID: t.Correlation, CausationID: t.Causation,
			Time: nanos.Time(t.Time), Metadata: t.Metadata,
		},
		Encoded: Payload(stored),
		Stream:  t.Stream, Seq: seq, Position: Position{t.Partition, t.Position - uint64(t.Last-seq)},
		Kind: Kind(stored.Kind), StartsTurn: i == 0, Process: t.Process, Version: int(t.Version),
		Name: stored.Name, Former: stored.Former, Tag: stored.Tag, Due: nanos.Optional(stored.Due),
		Err: fault.Load(stored.Failure), Late: stored.Late, Copied: t.Copied,
	}
	if t.Led && i > 0 {
		r.CausationID = MessageID(t.Stream, t.First())
	}
	if r.Type == "" {
		r.Type = "baton." + r.Kind.String()
	}
	if r.Process == "" && r.Version != 0 {
		r.Process = t.Stream.Name
	}
	return r
}

// Payload returns the value in a stored record.
func Payload(r *storepb.Record) messages.Encoded {
	return messages.Encoded{Type: r.Type, Codec: messages.Codec(r.Codec), Data: r.Data}
}

// NewRecord returns a stored record that holds a value.
func NewRecord(kind storepb.Record_Kind, e messages.Encoded) *storepb.Record {
	return &storepb.Record{Kind: kind, Type: e.Type, Codec: uint32(e.Codec), Data: e.Data}
}
