package machine

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Step gathers and checks the outputs of one step. It changes nothing: the runtime acts on the records.
type Step struct {
	Output
	tag       string
	before    Pending
	openCalls int
	changes   []change
	usual     [2]change    // The memory of most steps' changes.
	index     map[Item]int // Into changes, once there are too many to search.
	ended     bool
	failure   error
}

type change struct {
	item  Item
	entry Entry
	open  bool
}

const searchedChanges = 16

// NewStep returns a step of the instance with this ID.
func NewStep(host *Host, id string, now int64, before Pending) *Step {
	s := &Step{Output: Output{host: host, id: id, now: now}, before: before, openCalls: before.OpenCalls()}
	s.changes = s.usual[:0]
	return s
}

// Consume says that the step's input is this timer, or this call's outcome.
func (s *Step) Consume(item Item) {
	s.tag = item.Tag
	s.set(item, Entry{}, false)
}

// Tag returns the tag of the step's input.
func (s *Step) Tag() string { return s.tag }

// Lookup returns a pending item as the step has left it so far.
func (s *Step) Lookup(item Item) (Entry, bool) {
	if i := s.find(item); i >= 0 {
		return s.changes[i].entry, s.changes[i].open
	}
	return s.before.Lookup(item)
}

func (s *Step) find(item Item) int {
	if i, ok := s.index[item]; ok {
		return i
	}
	for i := range s.changes[:min(len(s.changes), searchedChanges)] {
		if s.changes[i].item == item {
			return i
		}
	}
	return -1
}

func (s *Step) set(item Item, entry Entry, open bool) {
	if item.Kind == storepb.Pending_CALL {
		if was, ok := s.Lookup(item); ok && !was.Stopped {
			s.openCalls--
		}
		if open && !entry.Stopped {
			s.openCalls++
		}
	}
	if i := s.find(item); i >= 0 {
		s.changes[i] = change{item, entry, open}
		return
	}
	if len(s.changes) >= searchedChanges {
		if s.index == nil {
			s.index = map[Item]int{}
		}
		s.index[item] = len(s.changes)
	}
	s.changes = append(s.changes, change{item, entry, open})
}

func (s *Step) valid(item Item) bool {
	return s.Ok(messages.CheckName(item.Name)) && (item.Tag == "" || s.Ok(s.host.CheckID("tag of "+item.Name, item.Tag)))
}

// Send adds a command.
func (s *Step) Send(id string, command any) {
	e, err := s.host.Encode(command)
	if s.Ok(err) && s.owned(e.Type) && s.Ok(s.host.CheckID("ID that "+e.Type+" is sent to", id)) {
		r := journal.NewRecord(storepb.Record_COMMAND_SENT, e)
		r.Tag = id
		s.add(r)
	}
}

func (s *Step) owned(command string) bool {
	_, err := s.host.Owner(command)
	return s.Ok(err)
}

// StartTimer sets or replaces a timer.
func (s *Step) StartTimer(name, tag string, due int64) {
	if item := (Item{storepb.Pending_TIMER, name, tag}); s.valid(item) {
		s.set(item, Entry{Due: due}, true)
		s.add(&storepb.Record{Kind: storepb.Record_TIMER_STARTED, Name: name, Tag: tag, Due: due})
	}
}

// StopTimer stops a timer, if it is set.
func (s *Step) StopTimer(name, tag string) {
	item := Item{storepb.Pending_TIMER, name, tag}
	if _, set := s.Lookup(item); set {
		s.set(item, Entry{}, false)
		s.add(&storepb.Record{Kind: storepb.Record_TIMER_STOPPED, Name: name, Tag: tag})
	}
}

// StartCall starts a call or an ask.
func (s *Step) StartCall(call *Call, tag string, input messages.Encoded) {
	item := Item{storepb.Pending_CALL, call.Name, tag}
	if was, open := s.Lookup(item); open && !was.Stopped {
		s.Ok(fmt.Errorf("%s is already open: wait for its outcome, or give each start its own tag", item))
	}
	if call.Ask {
		s.owned(input.Type)
	}
	if s.valid(item) && s.addCall(storepb.Record_CALL_STARTED, item, input) {
		s.set(item, Entry{}, true)
	}
}

// FireCall starts a call whose outcome no rule needs.
func (s *Step) FireCall(call *Call, input messages.Encoded) {
	switch {
	case call.Ask:
		s.Ok(fmt.Errorf("ask %s cannot be fired: send its command with step.Send", call.Name))
	case s.host.Bindings[call.Name] == nil && !s.host.FakeCalls:
		s.Ok(fmt.Errorf("call %s is fired but not bound: add its binding to Config.Calls", call.Name))
	default:
		s.addCall(storepb.Record_CALL_FIRED, Item{Name: call.Name}, input)
	}
}

func (s *Step) addCall(kind storepb.Record_Kind, item Item, input messages.Encoded) bool {
	if s.Ok(s.host.CheckMessage("a call's input", input)) {
		r := journal.NewRecord(kind, input)
		r.Name, r.Tag = item.Name, item.Tag
		s.add(r)
	}
	return s.err == nil
}

// StopCall ends a call's retries, if it is open.
func (s *Step) StopCall(name, tag string) {
	item := Item{storepb.Pending_CALL, name, tag}
	if was, open := s.Lookup(item); open && !was.Stopped {
		s.set(item, Entry{Stopped: true}, true)
		s.add(&storepb.Record{Kind: storepb.Record_CALL_STOPPED, Name: name, Tag: tag})
	}
}

// Claim claims a value of a key, unless the instance has it.
func (s *Step) Claim(key, value string) {
	item := Item{storepb.Pending_CLAIM, key, value}
	if _, held := s.Lookup(item); !held && s.Ok(s.host.CheckID("value of key "+key, value)) && s.valid(item) {
		s.set(item, Entry{}, true)
		s.add(&storepb.Record{Kind: storepb.Record_KEY_CLAIMED, Name: key, Tag: value})
	}
}

// Release gives up a value of a key, if the instance has it.
func (s *Step) Release(key, value string) {
	item := Item{storepb.Pending_CLAIM, key, value}
	if _, held := s.Lookup(item); held {
		s.set(item, Entry{}, false)
		s.add(&storepb.Record{Kind: storepb.Record_KEY_RELEASED, Name: key, Tag: value})
	}
}

// End ends the instance after the step, with a failure or nil. The first failure counts.
func (s *Step) End(failure error) {
	if s.ended = true; s.failure == nil {
		s.failure = failure
	}
}

// Park discards the step.
func (s *Step) Park(reason error) {
	if reason == nil {
		reason = errors.New("the step called Park")
	}
	s.Ok(reason)
}

// Outputs hands over the step's records, with the end last. Call it once, when the rule has returned.
func (s *Step) Outputs() ([]*storepb.Record, error) {
	if s.ended && s.openCalls > 0 {
		s.Ok(errors.New("the step ended the instance with a started call neither answered nor stopped: stop it, or wait for its outcome"))
	}
	if s.ended {
		s.records = append(s.records, &storepb.Record{Kind: storepb.Record_ENDED, Failure: fault.Store(s.failure)})
	}
	records := s.records
	s.records = nil
	return records, s.verdict(nil)
}
