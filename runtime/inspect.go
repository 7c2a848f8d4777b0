package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/turn"
)

// Status is where an instance stands.
type Status string

// The statuses. An instance is Running until its end is complete. One that is NotStarted has only held events.
const (
	NotStarted Status = "not_started"
	Running    Status = "running"
	Parked     Status = "parked"
	Ended      Status = "ended"
)

// MaxListed bounds each list in an Instance.
const MaxListed = 1000

// Summary is what the indexes know of an instance.
type Summary struct {
	Stream journal.Stream
	// Process and Version say which definition it is on.
	Process string
	Version int
	Status  Status
	// Started is when its present run began. Ended is zero until then.
	Started, Ended time.Time
}

// Instance is one instance at one moment.
type Instance struct {
	Summary
	Seq journal.Seq
	// State is JSON. It is nil if the instance has none, or it is protobuf of a version that this build lacks.
	State json.RawMessage
	// Err is the rejection given to Fail.
	Err error
	// Parking says why it is parked.
	Parking string
	// Stayed says why it did not move when it was last offered a handoff, and MovedBy names the rollout that last moved it.
	Stayed, MovedBy string

	// Timers is sorted by deadline.
	Timers []Timer
	Calls  []OpenCall
	Claims []Claim
	// Held is the messages in its inbox, in order of arrival. A parked instance's input is among them.
	Held     []Held
	Parent   journal.Stream
	Children []journal.Stream
	// Cut is set if a list was longer than MaxListed.
	Cut bool

	// Unanswered counts its sent commands that are not yet done, and Late the messages that came too late.
	Unanswered, Late int
}

// Timer is a timer that is set.
type Timer struct {
	Name, Tag string
	Due       time.Time
}

// OpenCall is a call or an ask whose outcome the instance has not handled.
type OpenCall struct {
	Name, Tag      string
	IdempotencyKey string
	Attempts       int
	// NextAttempt is zero unless one waits, for its backoff or for the call's limits.
	NextAttempt              time.Time
	LastError                string
	InFlight, Stopped, Fired bool
}

// Claim is a value of a key.
type Claim struct{ Key, Value string }

// Held is a message that waits for an instance, or is listed as a problem.
type Held struct {
	messages.Encoded
	Kind journal.Kind
	// Name and Tag are a timer's, a call's or a key's.
	Name, Tag                  string
	CorrelationID, CausationID string
	// Expires is when it will be listed as unmatched, or zero.
	Expires time.Time
	// Parked marks, in an Instance, the input that it is parked on, which Skip drops.
	Parked bool
}

// Inspect returns an instance. It returns ErrNotFound if nothing has come for it.
func (n *Node) Inspect(ctx context.Context, s journal.Stream) (in Instance, err error) {
	err = n.readInstance(ctx, s, func(stored instance.Stored) error {
		h := stored.Head
		in = Instance{
			Summary: summaryOf(stored), Seq: journal.Seq(h.Seq), State: n.stateJSON(stored.Version(), h.State), Err: fault.Load(h.Failure),
			Parking: h.Parking.GetReason(), Stayed: h.Takeover.GetStayReason(), MovedBy: h.Takeover.GetMovedBy(),
			Parent: turn.Stream(h.Parent), Unanswered: int(h.UnansweredCommands), Late: int(h.Late),
		}
		n.listPending(&in, stored)
		v, p := stored.View, stored.View.Partition()
		for key, m := range journal.Rows[storepb.Message](v, p.Inbox(stored.Stream), journal.Ascending) {
			held := n.heldOf(m)
			held.Parked = h.Parking != nil && key == p.InboxRow(stored.Stream, h.Parking.InboxRow)
			if !addListed(&in, &in.Held, held) {
				break
			}
		}
		children := p.Children(stored.Stream)
		for key := range v.Scan(children, journal.Ascending) {
			if !addListed(&in, &in.Children, children.Rest(key).Stream()) {
				break
			}
		}
		return nil
	})
	return in, err
}

// StateOf returns the state of an instance, running or ended. It returns ErrConflict if that is on another version.
func StateOf[S any](ctx context.Context, n *Node, version *process.Version[S], id string) (state S, err error) {
	err = n.readInstance(ctx, version.Stream(id), func(stored instance.Stored) error {
		if stored.Head.Phase == storepb.Head_UNSTARTED || stored.Head.Purged {
			return fault.NotFound.Errorf("instance %q has no state: it has not started, or retention has removed it", stored.Stream)
		}
		if v := version.Machine(); stored.Version() != v.Version {
			return fault.Conflict.Errorf("instance %q is on %s, not %s", stored.Stream, machine.Label(stored.Version()), v)
		}
		decoded, err := version.Machine().Decode(n.engine.App.Context, stored.Head.State)
		state = *decoded.(*S)
		return err
	})
	return state, err
}

func (n *Node) readInstance(ctx context.Context, s journal.Stream, read func(instance.Stored) error) error {
	s, err := n.instance(s)
	if err != nil {
		return err
	}
	return n.engine.Read(ctx, n.engine.Store.PartitionOf(s), func(v journal.View) error {
		stored, found := instance.Read(v, s)
		if !found {
			return fault.NotFound.Errorf("there is no instance %q", s)
		}
		return read(stored)
	})
}

func summaryOf(stored instance.Stored) Summary {
	h, v := stored.Head, stored.Version()
	s := Summary{Stream: stored.Stream, Process: stored.Stream.Name, Status: statusOf(h.Phase, h.Parking != nil)}
	if s.Status != NotStarted {
		s.Process, s.Version, s.Started = v.Process, int(v.Number), nanos.Time(h.Started)
	}
	if s.Status == Ended {
		s.Ended = nanos.Time(h.Ended)
	}
	return s
}

func statusOf(phase storepb.Head_Phase, parked bool) Status {
	switch {
	case parked:
		return Parked
	case phase == storepb.Head_UNSTARTED:
		return NotStarted
	case phase == storepb.Head_ENDED:
		return Ended
	}
	return Running
}

func (n *Node) stateJSON(version keys.Version, state []byte) json.RawMessage {
	if v := n.engine.App.Version(version); v != nil && v.State.Codec == messages.Protobuf {
		state, _ = v.State.JSON(n.engine.App.Context.Bind(messages.Encoded{Codec: messages.Protobuf, Data: state}))
	} else if !json.Valid(state) {
		return nil
	}
	return state
}

func (n *Node) listPending(in *Instance, stored instance.Stored) {
	for p := range stored.Pending(storepb.Pending_TIMER) {
		if !addListed(in, &in.Timers, Timer{p.Name, p.Tag, nanos.Time(p.Due)}) {
			break
		}
	}
	slices.SortFunc(in.Timers, func(a, b Timer) int {
		return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Tag, b.Tag))
	})
	for p := range stored.Pending(storepb.Pending_CALL, storepb.Pending_FIRED_CALL) {
		call := OpenCall{
			Name: p.Name, Tag: p.Tag, IdempotencyKey: calls.Key(n.engine.Store.ID(), stored.Stream, p.Id, p.Name, p.Data), Attempts: int(p.Attempts),
			NextAttempt: nanos.Optional(p.Due), LastError: p.LastError, InFlight: p.InFlight, Stopped: p.Stopped,
		}
		if p.Kind == storepb.Pending_FIRED_CALL {
			call.Tag, call.Fired = "", true
		}
		if !addListed(in, &in.Calls, call) {
			break
		}
	}
	for p := range stored.Pending(storepb.Pending_CLAIM) {
		if !addListed(in, &in.Claims, Claim{p.Name, p.Tag}) {
			break
		}
	}
}

func addListed[T any](in *Instance, list *[]T, item T) bool {
	if len(*list) == MaxListed {
		in.Cut = true
		return false
	}
	*list = append(*list, item)
	return true
}

func (n *Node) heldOf(m *storepb.Message) Held {
	r := cmp.Or(m.GetRecord(), &storepb.Record{})
	return Held{n.engine.App.Shown(journal.Record{Encoded: journal.Payload(r)}).Encoded, journal.Kind(r.Kind), r.Name, r.Tag, m.GetCorrelation(), m.GetCausation(), nanos.Optional(m.GetExpires()), false}
}
