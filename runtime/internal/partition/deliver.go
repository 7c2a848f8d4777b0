package partition

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// localTurns bounds the turns that one input may cause within its own batch, since two streams can talk for ever.
const localTurns = 1024

// handle delivers a message, and those that it causes within the partition.
func (p *Partition) handle(m *storepb.Message) {
	p.deliver(m)
	p.deliverLocal()
}

func (p *Partition) deliver(m *storepb.Message) turn.Result {
	p.open.wanted = true
	switch m.Kind {
	case storepb.Message_REROUTE:
		p.env.Reroute(m)
		return turn.Result{}
	case storepb.Message_FORGET:
		for _, key := range m.Keys {
			p.env.W.Delete(string(key))
		}
		return turn.Result{}
	}
	result := p.active.tell(m)
	if len(p.behind) > 0 && !result.Behind {
		stream := turn.Stream(m.To)
		p.freed = append(p.freed, p.behind[stream]...)
		delete(p.behind, stream)
	}
	return result
}

// send takes a message from a turn. One for this partition is handled in the same batch, and so is never stored,
// unless that would let it overtake one that is.
func (p *Partition) send(m *storepb.Message) {
	to := keys.PartitionOf(m.To.Id, p.Partitions)
	if to == p.env.W.Partition() && !p.unpacking && p.post.Clear() {
		p.local = append(p.local, m)
	} else {
		p.post.Send(to, m)
	}
}

func (p *Partition) deliverLocal() {
	n := 0
	for ; n < len(p.local) && n < localTurns && !p.full(); n++ {
		p.deliver(p.local[n])
	}
	for _, m := range p.local[n:] {
		p.post.Send(p.env.W.Partition(), m)
	}
	clear(p.local)
	p.local = p.local[:0]
}
