package partition

import (
	"math"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// trimRows bounds the rows of the log that one request deletes.
const trimRows = 4096

// copying is the partition's part in a copy of the store: it logs its changes, and pauses for the cut-over.
type copying struct {
	// copy is nil unless one is under way.
	copy *storepb.Copy
	// The log has no row before trimmed, and none after logged.
	trimmed, logged uint64
}

func loadCopying(v journal.View) copying {
	return copying{copy: journal.Load[storepb.Copy](v, v.Partition().Copy()), logged: journal.LastChange(v)}
}

// paused reports whether the partition must change nothing that a copy would miss, and start no attempt.
func (p *Partition) paused() bool { return p.copying.copy.GetPhase() != storepb.Copy_FOLLOWED }

func (c *copying) log(b *journal.Batch) (err error) {
	if c.copy != nil {
		c.logged, err = b.LogChanges(c.logged)
	}
	return err
}

// serveCopying is a task and not a call, because a backlog for partitions that have paused must not hold it up.
func (p *Partition) serveCopying(c *Call) {
	was, answer := p.paused(), &storepb.Answer{}
	err := p.copying.change(p.env.W, c.Copying)
	if err == nil && c.Copying.Before > 0 {
		answer.More = p.copying.trim(p.env.W, c.Copying.Before)
	}
	if was && !p.paused() && p.started {
		p.unpause()
	}
	answer.Failure = fault.Store(err)
	p.then(func() { c.Reply(answer) })
}

func (c *copying) change(w *journal.Writer, r *storepb.Copying) error {
	now, next, end := c.copy, r.Copy, r.Kind == storepb.Copying_END
	switch {
	case now == nil && end:
		return nil
	case now == nil && r.Kind != storepb.Copying_BEGIN:
		return fault.Conflict.Errorf("the copy to %s has been cancelled", next.To)
	case now == nil:
	case now.Phase == storepb.Copy_REPLACED && (now.Id != next.Id || next.Phase != now.Phase || end):
		return fault.Conflict.Errorf("the store has been replaced by its copy in %s", now.To)
	case now.Id != next.Id:
		return fault.Conflict.Errorf("a copy to %s is under way: finish it, or cancel it", now.To)
	case end:
		c.copy = nil
		w.Delete(w.Partition().Copy())
		return nil
	case r.Kind != storepb.Copying_CHANGE, next.Step == now.Step && next.Phase == now.Phase:
		return nil
	case next.Step <= now.Step, next.Phase == storepb.Copy_REPLACED && (now.Phase != storepb.Copy_PAUSED || next.Step != now.Step+1):
		return fault.Conflict.Errorf("another run of the copy to %s has come between", now.To)
	}
	c.copy = next
	w.Put(w.Partition().Copy(), next)
	return nil
}

// trim deletes some of the log's rows before a number, and reports whether there are more.
func (c *copying) trim(w *journal.Writer, before uint64) (more bool) {
	p, rows := w.Partition(), 0
	for key := range w.Scan(keys.Range{Lo: p.Change(c.trimmed), Hi: p.Change(before)}, journal.Ascending) {
		if rows++; rows > trimRows {
			return true
		}
		w.Delete(key)
		c.trimmed = keys.LastNumber(key)
	}
	return false
}

// unpause takes up the work again as after a restart, and asks for the parcels that the partition has dropped.
func (p *Partition) unpause() {
	p.takeUp()
	for from := range p.Partitions {
		_, gap := p.post.Receive(&storepb.Parcel{From: uint32(from), Number: math.MaxUint64})
		p.then(func() { p.Transport.Acknowledge(gap) })
	}
}

// servePaused answers what changes nothing, and refuses the rest.
func (p *Partition) servePaused() (next int64) {
	p.unqueue()
	folding := p.copying.copy.Folding
	moved := fault.Moved.Errorf("the store takes no writes, because it is cut over to its copy in %s: use that one", p.copying.copy.To)
	p.waiting.calls = takeWhile(p.waiting.calls, func() bool { return true }, func(c *Call) {
		if p.changesNothing(c) || folding && c.Projecting != nil {
			p.take(c)
		} else {
			p.then(func() { c.Reply(&storepb.Answer{Failure: fault.Store(moved)}) })
		}
	})
	p.env.Waiters.Close(fault.Store(fault.UnknownOutcome.Errorf("the wait is over: %s", moved.Error())))
	if folding && p.started {
		return p.projections.Work()
	}
	return nanos.Never
}

// changesNothing also holds for a repeat. It gets its first answer, since a refusal would say that nothing was done.
func (p *Partition) changesNothing(c *Call) bool {
	remembered := func(s journal.Stream, key string) bool {
		_, found := p.env.W.Get(p.env.W.Partition().Remembered(s, key))
		return found
	}
	return c.abandoned != nil || c.SizeVT() == 0 || c.FeedRead != nil || c.Message.GetKind() == storepb.Message_PROBE ||
		c.Id != nil && remembered(journal.Stream{}, string(c.Id)) ||
		c.IdempotencyKey != "" && remembered(turn.Stream(c.Message.GetTo()), c.IdempotencyKey)
}
