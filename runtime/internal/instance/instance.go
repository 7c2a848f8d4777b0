// Package instance is the actor of a process instance. It offers each input to the instance's version,
// and acts on what the step decided.
package instance

import (
	"cmp"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/turn"
)

// Instance is the actor of one instance. All versions of it share one stream.
type Instance struct {
	Stored
	env    *turn.Env
	family *app.Family
	tail   *journal.Tail
	inbox  turn.Inbox
	// filed is what the store's other rows say of the instance.
	filed filing
	// wasParked is set while it handles a message that found it parked.
	wasParked bool
}

// Stored reads an instance.
type Stored struct {
	View   journal.View
	Stream journal.Stream
	Head   *storepb.Head
}

// Read returns a stored instance, and whether it has a head. If not, the head is that of one that has not started.
func Read(v journal.View, s journal.Stream) (Stored, bool) {
	head := journal.Load[storepb.Head](v, v.Partition().Head(s))
	if head == nil {
		return Stored{v, s, &storepb.Head{}}, false
	}
	return Stored{v, s, head}, true
}

// Version returns the version that the instance is on. Its number is zero if it has never been on one.
func (s Stored) Version() keys.Version {
	return keys.Version{Process: cmp.Or(s.Head.Process, s.Stream.Name), Number: s.Head.Version}
}

// Live reports whether the instance is running or parked.
func (s Stored) Live() bool {
	return s.Head.Parking != nil || s.Head.Phase == storepb.Head_RUNNING || s.Head.Phase == storepb.Head_ENDING
}

// Load returns the actor of an instance.
func Load(env *turn.Env, family *app.Family, s journal.Stream) *Instance {
	stored, found := Read(env.W, s)
	i := &Instance{
		Stored: stored, env: env, family: family, tail: journal.TailFromHead(s, stored.Head),
		inbox: turn.Inbox{Env: env, Stream: s, Head: stored.Head},
	}
	i.filed = i.filing()
	i.filed.head = found
	return i
}

// Weight implements turn.Actor. An instance is charged more than it holds, because loading it takes one read,
// where an entity takes a replay.
func (i *Instance) Weight() int {
	const surcharge = 16 << 10
	if !i.Live() {
		return -1
	}
	return surcharge + len(i.Head.State)
}

// Receive implements turn.Actor.
func (i *Instance) Receive(m *storepb.Message) turn.Result {
	var (
		t   journal.Turn
		err error
	)
	if m.Kind != storepb.Message_PROBE {
		i.wasParked = i.Head.Parking != nil
		t, err = i.dispatch(m)
		i.drain()
		i.save()
	}
	result := turn.ResultOf(i.tail, t, i.now(), err)
	result.Instance, result.Parked, result.Phase, result.Failure = true, i.Head.Parking != nil, i.Head.Phase, i.Head.Failure
	result.Behind, result.RunSeq = i.behind(), journal.Seq(i.Head.RunSeq)
	return result
}

func (i *Instance) dispatch(m *storepb.Message) (journal.Turn, error) {
	if m.Expect != nil {
		if err := i.tail.Expect(journal.Seq(*m.Expect)); err != nil {
			return journal.Turn{}, err
		}
	}
	switch m.Kind {
	case storepb.Message_COMMAND:
		if m.From == nil {
			return i.commandFromOutside(m)
		}
		i.accept(m)
	case storepb.Message_EVENT, storepb.Message_TIMER, storepb.Message_OUTCOME, storepb.Message_REJECTED:
		i.accept(m)
	case storepb.Message_CLAIM_GRANTED, storepb.Message_CLAIM_REFUSED:
		i.claimAnswered(m)
	case storepb.Message_ACCEPTED:
		i.answered(m)
	case storepb.Message_CHILD_STARTED:
		i.adoptChild(m)
	case storepb.Message_ATTEMPT:
		i.attemptDue(m)
	case storepb.Message_ATTEMPTED:
		i.attempted(m)
	case storepb.Message_RECOVER:
		i.recoverCalls()
	case storepb.Message_REFIRE:
		i.refire(m)
	case storepb.Message_EXPIRE:
		i.inbox.Expire(m.Id, "its instance did not start in time")
	case storepb.Message_CONTEST:
		i.contested(m)
	case storepb.Message_OFFER:
		i.offered(m.Record.Name)
	case storepb.Message_RESERVATION:
		i.reserved(m)
	case storepb.Message_PURGE:
		i.purge()
	case storepb.Message_RESUME, storepb.Message_SKIP, storepb.Message_TERMINATE, storepb.Message_MOVE_TIMER:
		return i.operate(m)
	}
	return journal.Turn{}, nil
}

func (i *Instance) now() int64 { return i.env.TimeFor(i.tail) }

// version returns the version that the instance is on. It is not nil while the instance runs.
func (i *Instance) version() *machine.Version { return i.family.Version(i.Version()) }

// starting returns the version on which the instance would start, or nil.
func (i *Instance) starting() *machine.Version {
	if i.Head.Takeover.GetPinned() {
		return i.version()
	}
	return i.family.Version(i.env.Catalog.Load().Starts(i.family.Name, i.Stream.ID))
}

func (i *Instance) setVersion(v keys.Version) {
	if i.Head.Process, i.Head.Version = v.Process, v.Number; v.Process == i.Stream.Name {
		i.Head.Process = ""
	}
}

func (i *Instance) nextID() uint64 {
	i.Head.LastId++
	return i.Head.LastId
}

// record appends a turn whose first record is its input.
func (i *Instance) record(t *storepb.Turn) journal.Turn {
	t.Led, t.Process, t.Version = true, i.Head.Process, i.Head.Version
	return i.env.Append(i.tail, t)
}

// toSelf returns a message from the instance to itself.
func (i *Instance) toSelf(kind storepb.Message_Kind, id uint64, r *storepb.Record) *storepb.Message {
	return &storepb.Message{Kind: kind, To: turn.Address(i.Stream), Id: id, Record: r}
}
