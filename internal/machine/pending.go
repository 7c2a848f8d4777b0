package machine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/baton/baton/messages/storepb"
)

// Item is a timer, a started call or a claim.
type Item struct {
	Kind      storepb.Pending_Kind
	Name, Tag string
}

// Trigger returns the rule that a version needs while the item is pending.
func (i Item) Trigger() (t Trigger, needed bool) {
	if i.Kind == storepb.Pending_TIMER {
		return Trigger{OnTimer, i.Name}, true
	}
	return Trigger{OnCall, i.Name}, i.Kind == storepb.Pending_CALL
}

func (i Item) String() string {
	text := "claim on " + i.Name
	if t, ok := i.Trigger(); ok {
		text = t.String()
	}
	if i.Tag != "" {
		text += " " + strconv.Quote(i.Tag)
	}
	return text
}

// Entry is what a step can learn of a pending item.
type Entry struct {
	Due int64
	// Stopped is set for a call that has been stopped and still owes its outcome.
	Stopped bool
}

// Pending is what an instance had open before a step.
type Pending interface {
	Lookup(Item) (Entry, bool)
	// OpenCalls counts the started calls that are neither stopped nor handled.
	OpenCalls() int
}

// Set is a Pending that is wholly in memory, for handoffs and replays.
type Set struct {
	items     map[Item]Entry
	openCalls int
}

// Lookup implements Pending.
func (s *Set) Lookup(i Item) (Entry, bool) {
	e, ok := s.items[i]
	return e, ok
}

// OpenCalls implements Pending.
func (s *Set) OpenCalls() int { return s.openCalls }

// Put adds or replaces an item.
func (s *Set) Put(i Item, e Entry) {
	s.Delete(i)
	if s.items == nil {
		s.items = map[Item]Entry{}
	}
	s.items[i] = e
	if i.Kind == storepb.Pending_CALL && !e.Stopped {
		s.openCalls++
	}
}

// Delete removes an item.
func (s *Set) Delete(i Item) {
	if e, ok := s.items[i]; ok && i.Kind == storepb.Pending_CALL && !e.Stopped {
		s.openCalls--
	}
	delete(s.items, i)
}

// Items returns the items, sorted.
func (s *Set) Items() []Item {
	return slices.SortedFunc(maps.Keys(s.items), func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Tag, b.Tag))
	})
}

// Apply makes the changes that a step's outputs stand for, and reports whether they end the instance.
func (s *Set) Apply(outputs []*storepb.Record) (ended bool) {
	for _, r := range outputs {
		timer, call, claim := Item{storepb.Pending_TIMER, r.Name, r.Tag}, Item{storepb.Pending_CALL, r.Name, r.Tag}, Item{storepb.Pending_CLAIM, r.Name, r.Tag}
		switch r.Kind {
		case storepb.Record_TIMER_STARTED:
			s.Put(timer, Entry{Due: r.Due})
		case storepb.Record_TIMER_STOPPED:
			s.Delete(timer)
		case storepb.Record_CALL_STARTED:
			s.Put(call, Entry{})
		case storepb.Record_CALL_STOPPED:
			s.Put(call, Entry{Stopped: true})
		case storepb.Record_KEY_CLAIMED:
			s.Put(claim, Entry{})
		case storepb.Record_KEY_RELEASED:
			s.Delete(claim)
		case storepb.Record_ENDED:
			*s, ended = Set{}, true
		}
	}
	return ended
}
