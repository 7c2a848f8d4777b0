package partition

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

const hashSize = 16

// hashOf hashes a message as it is stored, so it confirms no guess at a personal value.
// If there are any, two more hashes follow: of the rest of the message, and of their keys' IDs.
func hashOf(e messages.Encoded) []byte {
	if !messages.HasSealed(e.Data) {
		return digest(e.Type, e.Data)
	}
	rest, keyIDs := messages.SplitSealed(e.Data)
	return slices.Concat(digest(e.Type, e.Data), digest(e.Type, rest), digest("", keyIDs))
}

func digest(name string, data []byte) []byte {
	h := sha256.New()
	h.Write([]byte(name + "\x00"))
	h.Write(data)
	return h.Sum(nil)[:hashSize]
}

// sameHash leaves personal values out if an erasure has come between the two, since they can no longer be compared.
func sameHash(a, b []byte) bool {
	const keys = 2 * hashSize
	if len(a) > keys && len(b) > keys && !bytes.Equal(a[keys:], b[keys:]) {
		return bytes.Equal(a[hashSize:keys], b[hashSize:keys])
	}
	return bytes.Equal(a, b)
}

// remember returns the row of an idempotency key, less its answer. It describes the message in its newest form, which any other
// form can be brought to.
func (p *Partition) remember(m *storepb.Message) *storepb.Remembered {
	e, _ := p.App.Context.Upcast(journal.Payload(m.Record))
	return &storepb.Remembered{Hash: hashOf(e), Type: e.Type, Shape: p.App.Shapes[e.Type]}
}

// repeats reports whether a message is the one that its idempotency key was first used for. If a deploy has changed
// the type since, the hash says nothing, and the journal's copy decides. Where there is none, as for an entity's
// command, the key is believed: to refuse a true repeat would invite a second effect under a new key.
func (p *Partition) repeats(m *storepb.Message, first *storepb.Remembered) bool {
	c, now := p.App.Context, p.App.Payload(m.Record)
	if c.Latest(now.Type) != c.Latest(first.Type) {
		return false
	}
	if p.App.Shapes[first.Type] == first.Shape {
		e, err := c.As(now, first.Type)
		lossy := now.Type != first.Type && slices.Contains(c.Downcasts(now.Type), first.Type)
		if same := sameHash(hashOf(e), first.Hash); same || err == nil && !lossy {
			return same
		}
	}
	if a := first.Answer; a.GetFailure() == nil && a.GetFirst() <= a.GetSeq() {
		for r := range journal.Records(p.env.W, turn.Stream(m.To), journal.Seq(a.GetFirst()), journal.Ascending) {
			recorded := r.Seq == journal.Seq(a.GetFirst()) && r.Kind == journal.Kind(m.Record.Kind)
			return !recorded || sameHash(p.currentHash(r.Encoded), p.currentHash(now))
		}
	}
	return true
}

// currentHash returns the hash that a message would have if this build had encoded it, or nil if it cannot.
func (p *Partition) currentHash(e messages.Encoded) []byte {
	c := p.App.Context
	t := p.App.Types[c.Latest(e.Type)]
	if t == nil {
		return nil
	}
	value, err := t.Decode(c.Bind(e))
	if err == nil {
		e, err = c.Encode(value)
	}
	if err != nil {
		return nil
	}
	return hashOf(e)
}
