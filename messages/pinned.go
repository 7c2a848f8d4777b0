package messages

import "sync"

// Pin returns e bound to a context that seals a subject's new values under the key that it has opened one with.
// What is made from a value that is erased meanwhile is then erased too, and does not get the subject's next key.
func (e Encoded) Pin() Encoded {
	if !HasSealed(e.Data) {
		return e
	}
	return e.context.WithKeys(&pinned{Keys: e.context.sealing().keys}).Bind(e)
}

type pinned struct {
	Keys
	// opened has the key's ID for each subject.
	opened sync.Map
}

func (p *pinned) Find(subject string, id uint64) (*Key, error) {
	key, err := p.Keys.Find(subject, id)
	if err == nil && !key.Destroyed() {
		p.opened.Store(subject, id)
	}
	return key, err
}

func (p *pinned) Current(subject string) (*Key, error) {
	if id, ok := p.opened.Load(subject); ok {
		return p.Keys.Find(subject, id.(uint64))
	}
	return p.Keys.Current(subject)
}
