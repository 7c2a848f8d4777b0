// Package claims is the actor of one value of a correlation key. It knows which instance owns the value,
// forwards events to it, and holds those that come before the claim.
//
// An owner does not report its end. A second claimant makes the key ask the owner whether it still needs
// the value, so a claim that follows an end is never refused because the news was still on its way.
package claims

import (
	"fmt"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/turn"
)

// Value is the actor of one value of a key.
type Value struct {
	turn.Inbox
	*storepb.Ownership
	family *app.Family
	key    string
}

type contender = storepb.Ownership_Contender

// Load returns the actor of a key's stream.
func Load(env *turn.Env, family *app.Family, key string, s journal.Stream) *Value {
	head := journal.Load[storepb.Head](env.W, env.W.Partition().Head(s))
	if head.GetOwnership() == nil {
		head = &storepb.Head{Ownership: &storepb.Ownership{}}
	}
	return &Value{turn.Inbox{Env: env, Stream: s, Head: head}, head.Ownership, family, key}
}

// Weight implements turn.Actor.
func (*Value) Weight() int { return 0 }

// Receive implements turn.Actor.
func (v *Value) Receive(m *storepb.Message) turn.Result {
	if m.Kind == storepb.Message_EVENT && v.settled() && !v.Backlogged() {
		v.forward(m) // The usual case changes nothing here.
		return turn.Result{}
	}
	switch from := m.From.GetId(); m.Kind {
	case storepb.Message_EVENT:
		v.hold(m)
	case storepb.Message_CLAIM, storepb.Message_RESERVE:
		reserved := v.ReservedBy == from
		if v.request(&contender{Id: from, Tentative: m.Kind == storepb.Message_RESERVE}); reserved {
			v.reconsider()
		}
	case storepb.Message_RELEASE:
		v.withdraw(from, false, &v.Owner)
	case storepb.Message_UNRESERVE:
		v.withdraw(from, true, &v.ReservedBy)
	case storepb.Message_KEPT:
		if from == v.Owner {
			v.refuse(m.Record.Former)
		}
	case storepb.Message_EXPIRE:
		v.Expire(m.Id, fmt.Sprintf("no instance of %s claimed this value of %s in time", v.family.Name, v.key))
	}
	if !v.settled() {
		v.Head.InboxCursor = 0
	} else if !v.Backlogged() {
		v.Rewind()
	}
	v.Drain(v.settled, func(r turn.Row) {
		v.Remove(r)
		v.forward(r.Message)
	})
	if v.Untold && v.settled() && !v.Backlogged() {
		v.Untold = false
		v.send(storepb.Message_CLAIM_GRANTED, v.Owner, &storepb.Record{})
	}
	v.Untold = v.Untold && v.Owner != ""
	v.save()
	return turn.Result{}
}

// settled reports whether it is clear who gets the value's events.
func (v *Value) settled() bool { return v.Owner != "" && len(v.Contenders) == 0 }

func (v *Value) hold(m *storepb.Message) {
	unclaimed := v.Owner == "" && len(v.Contenders) == 0
	if rule := v.family.Rule(machine.OnEvent, v.Env.App.Context.Latest(m.Record.Type)); unclaimed && rule != nil && rule.NoHold {
		v.Env.Counts(v.Env.Catalog.Load().Starts(v.family.Name, v.Stream.ID)).Skipped++
		return
	}
	v.Hold(turn.Row{Message: m}, true)
}

func (v *Value) forward(m *storepb.Message) {
	m.To, m.Record.Name, m.Record.Tag = v.instance(v.Owner), v.key, v.Stream.ID
	v.Env.Send(m)
}

func (v *Value) instance(id string) *storepb.Stream {
	return &storepb.Stream{Name: v.family.Name, Id: id}
}

func (v *Value) request(c *contender) {
	switch reservedByOther := v.ReservedBy != "" && v.ReservedBy != c.Id; {
	case reservedByOther && c.Tentative: // Waiting could deadlock two handoffs.
		v.answer(c, v.ReservedBy)
	case reservedByOther:
		v.Contenders = append(v.Contenders, c)
	case v.Owner != "" && v.Owner != c.Id:
		v.Contenders = append(v.Contenders, c)
		v.send(storepb.Message_CONTEST, v.Owner, &storepb.Record{Former: c.Id})
	case c.Tentative:
		v.ReservedBy = c.Id
		v.answer(c, "")
	default:
		v.Owner, v.ReservedBy, v.Untold = c.Id, "", true
	}
}

// reconsider takes the contenders' requests afresh, after the value has changed hands.
func (v *Value) reconsider() {
	waiting := v.Contenders
	v.Contenders = nil
	for _, c := range waiting {
		v.request(c)
	}
}

func (v *Value) withdraw(id string, tentative bool, holder *string) {
	v.Contenders = slices.DeleteFunc(v.Contenders, func(c *contender) bool { return c.Id == id && c.Tentative == tentative })
	if *holder == id {
		*holder = ""
		v.reconsider()
	}
}

func (v *Value) refuse(id string) {
	v.Contenders = slices.DeleteFunc(v.Contenders, func(c *contender) bool {
		if c.Id == id {
			v.answer(c, v.Owner)
		}
		return c.Id == id
	})
}

// answer tells a contender that a rival has the value, or with none, that its reservation holds.
func (v *Value) answer(c *contender, rival string) {
	kind, r := storepb.Message_CLAIM_REFUSED, &storepb.Record{Kind: storepb.Record_CLAIM_REFUSED}
	if c.Tentative {
		kind = storepb.Message_RESERVATION
	}
	if rival != "" {
		r.Failure = fault.Store(Taken(v.key, v.Stream.ID, rival))
	}
	v.send(kind, c.Id, r)
}

// Taken returns the error for a value that a live instance has.
func Taken(key, value, owner string) error {
	return fault.Conflict.Errorf("the value %q of key %s belongs to the live instance %q", value, key, owner)
}

func (v *Value) send(kind storepb.Message_Kind, to string, r *storepb.Record) {
	r.Name, r.Tag = v.key, v.Stream.ID
	v.Env.Send(&storepb.Message{Kind: kind, To: v.instance(to), From: turn.Address(v.Stream), Record: r})
}

func (v *Value) save() {
	key := v.Env.W.Partition().Head(v.Stream)
	if v.Ownership.SizeVT() == 0 && v.Head.InboxRows == 0 {
		v.Env.W.Delete(key)
	} else {
		v.Env.W.Put(key, v.Head)
	}
}
