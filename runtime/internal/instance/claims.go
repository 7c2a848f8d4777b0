package instance

import (
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// claim asks a key for a value. Until the key answers, newer inputs wait, so that events held for the value come first.
func (i *Instance) claim(r *storepb.Record) {
	i.remove(i.Find(item(storepb.Pending_CLAIM, r)))
	i.add(&storepb.Pending{Kind: storepb.Pending_CLAIM, Name: r.Name, Tag: r.Tag})
	i.Head.UnsettledClaims++
	i.tellKey(storepb.Message_CLAIM, r.Name, r.Tag, nil)
}

// unsettledClaim returns the claim that a message from a key is about, if that key has not answered before.
func (i *Instance) unsettledClaim(m *storepb.Message) *storepb.Pending {
	if i.Head.UnsettledClaims > 0 {
		if p := i.Find(item(storepb.Pending_CLAIM, m.Record)); p != nil && !p.Settled {
			return p
		}
	}
	return nil
}

// claimAnswered takes a key's grant or refusal.
func (i *Instance) claimAnswered(m *storepb.Message) {
	if m.Kind == storepb.Message_CLAIM_REFUSED {
		i.accept(m)
	}
	if p := i.unsettledClaim(m); p != nil {
		p.Settled = true
		i.Head.UnsettledClaims--
		i.update(p)
	}
}

func (i *Instance) tellKey(kind storepb.Message_Kind, key, value string, r *storepb.Record) {
	to := turn.KeyStream(i.family.Name, key, value)
	i.env.Send(&storepb.Message{Kind: kind, To: turn.Address(to), From: turn.Address(i.Stream), Record: r})
}

// contested tells a key whether the instance still needs a value that another wants.
func (i *Instance) contested(m *storepb.Message) {
	answer := storepb.Message_RELEASE
	if i.Find(item(storepb.Pending_CLAIM, m.Record)) != nil {
		answer = storepb.Message_KEPT
	}
	i.tellKey(answer, m.Record.Name, m.Record.Tag, m.Record)
}
