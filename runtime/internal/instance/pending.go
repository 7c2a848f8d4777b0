package instance

import (
	"iter"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// The head holds a few small pending items, which then cost no key of their own. The rest have rows,
// so that a step costs the same however many timers and calls its instance has.
const (
	inlineItems = 8
	inlineBytes = 1024
)

func itemOf(p *storepb.Pending) machine.Item {
	return machine.Item{Kind: p.Kind, Name: p.Name, Tag: p.Tag}
}

func item(kind storepb.Pending_Kind, r *storepb.Record) machine.Item {
	return machine.Item{Kind: kind, Name: r.Name, Tag: r.Tag}
}

func (s Stored) pendingKey(it machine.Item) string {
	return s.View.Partition().Pending(s.Stream, uint8(it.Kind), it.Name, it.Tag)
}

// Find returns a pending item, or nil.
func (s Stored) Find(it machine.Item) *storepb.Pending {
	for _, p := range s.Head.Pending {
		if itemOf(p) == it {
			return p
		}
	}
	if s.Head.Spilled == 0 {
		return nil
	}
	return journal.Load[storepb.Pending](s.View, s.pendingKey(it))
}

// named returns the pending item that a message is about, or nil if that has been stopped or replaced.
func (s Stored) named(kind storepb.Pending_Kind, m *storepb.Message) *storepb.Pending {
	if p := s.Find(item(kind, m.Record)); p.GetId() == m.Id {
		return p
	}
	return nil
}

// Pending yields the pending items of some kinds. The caller may change or remove each.
func (s Stored) Pending(kinds ...storepb.Pending_Kind) iter.Seq[*storepb.Pending] {
	return func(yield func(*storepb.Pending) bool) {
		for _, p := range slices.Clone(s.Head.Pending) {
			if slices.Contains(kinds, p.Kind) && !yield(p) {
				return
			}
		}
		for _, kind := range kinds {
			if s.Head.Spilled == 0 {
				return
			}
			for _, p := range journal.Rows[storepb.Pending](s.View, s.View.Partition().Pendings(s.Stream, uint8(kind)), journal.Ascending) {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// Lookup implements machine.Pending.
func (s *Stored) Lookup(it machine.Item) (machine.Entry, bool) {
	p := s.Find(it)
	return machine.Entry{Due: p.GetDue(), Stopped: p.GetStopped()}, p != nil
}

// OpenCalls implements machine.Pending.
func (s *Stored) OpenCalls() int { return int(s.Head.OpenCalls) }

// Set returns a copy of the timers, started calls and claims.
func (s Stored) Set() *machine.Set {
	set := &machine.Set{}
	for p := range s.Pending(storepb.Pending_TIMER, storepb.Pending_CALL, storepb.Pending_CLAIM) {
		set.Put(itemOf(p), machine.Entry{Due: p.Due, Stopped: p.Stopped})
	}
	return set
}

func (i *Instance) add(p *storepb.Pending) {
	if len(i.Head.Pending) < inlineItems && len(p.Data) <= inlineBytes {
		i.Head.Pending = append(i.Head.Pending, p)
		return
	}
	i.Head.Spilled++
	i.env.W.Insert(i.pendingKey(itemOf(p)), p)
}

// update stores the changes made to an item.
func (i *Instance) update(p *storepb.Pending) {
	if !slices.Contains(i.Head.Pending, p) {
		i.env.W.Put(i.pendingKey(itemOf(p)), p)
	}
}

// remove deletes an item, if there is one, with its row in a due queue and its part in the head's counts.
func (i *Instance) remove(p *storepb.Pending) {
	if p == nil {
		return
	}
	switch p.Kind {
	case storepb.Pending_TIMER:
		if !p.Settled {
			i.env.Timers.Remove(p.Due, i.Stream, p.Id)
		}
	case storepb.Pending_CALL:
		if i.endAttempts(p); !p.Stopped {
			i.Head.OpenCalls--
		}
	case storepb.Pending_FIRED_CALL:
		i.endAttempts(p)
		i.Head.FiredCalls--
	case storepb.Pending_CLAIM:
		if !p.Settled {
			i.Head.UnsettledClaims--
		}
	case storepb.Pending_WATCHER:
		i.Head.Watchers--
	}
	if at := slices.Index(i.Head.Pending, p); at >= 0 {
		i.Head.Pending = slices.Delete(i.Head.Pending, at, at+1)
		return
	}
	i.Head.Spilled--
	i.env.W.Delete(i.pendingKey(itemOf(p)))
}

// trace gives a message about a pending item the correlation of the step that started it.
func (i *Instance) trace(m *storepb.Message, p *storepb.Pending) {
	if m.Correlation, m.Metadata = p.Correlation, p.Metadata; m.Causation == "" {
		m.Causation = journal.MessageID(i.Stream, journal.Seq(p.Cause))
	}
}
