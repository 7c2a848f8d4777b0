package partition

import (
	"errors"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// requestMemory is how long the ID of a request is kept. A node gives up sending one again long before.
const requestMemory = 5 * time.Minute

// once performs a call, unless its ID or its idempotency key says that this has been done.
func (p *Partition) once(c *Call) (*storepb.Answer, turn.Result) {
	var byID, byKey string
	var row *storepb.Remembered
	if c.Id != nil {
		byID = p.env.W.Partition().Remembered(journal.Stream{}, string(c.Id))
		if first := journal.Load[storepb.Remembered](p.env.W, byID); first != nil {
			return p.repeat(c, first)
		}
	}
	if c.IdempotencyKey != "" {
		byKey = p.env.W.Partition().Remembered(turn.Stream(c.Message.To), c.IdempotencyKey)
		if first := journal.Load[storepb.Remembered](p.env.W, byKey); first != nil && p.repeats(c.Message, first) {
			return p.repeat(c, first)
		} else if first != nil {
			return &storepb.Answer{Failure: fault.Store(fault.KeyReused.Errorf(
				"the idempotency key %q was used for another message to %q: give each message its own", c.IdempotencyKey, turn.Stream(c.Message.To)))}, turn.Result{}
		}
		row = p.remember(c.Message)
	}
	answer, result := p.perform(c)
	// A failure that is no rejection may pass, so the caller's key tries afresh. A copy of the same request must not:
	// the caller has been told that nothing was done.
	switch final := answer.Failure == nil || answer.Failure.Rejection; {
	case byKey != "" && final:
		row.Answer = answer
		p.env.W.Insert(byKey, row)
		p.chores.remembered = append(p.chores.remembered, []byte(byKey))
	case byID != "" && !errors.Is(result.Err, turn.ErrBehind):
		p.env.W.Insert(byID, &storepb.Remembered{Answer: answer})
		p.chores.requests = append(p.chores.requests, []byte(byID))
	}
	if c.WantsTurn {
		answer.Turn = result.Turn.Turn
	}
	return answer, result
}

// repeat returns the first answer, and where the stream stands now.
func (p *Partition) repeat(c *Call, first *storepb.Remembered) (*storepb.Answer, turn.Result) {
	a := first.Answer
	if a == nil {
		a = &storepb.Answer{}
	}
	if c.Message == nil {
		return a, turn.Result{}
	}
	if c.WantsTurn && a.First <= a.Seq {
		a.Turn = journal.Load[storepb.Turn](p.env.W, p.env.W.Partition().Turn(turn.Stream(c.Message.To), a.Seq))
	}
	return a, p.deliver(&storepb.Message{Kind: storepb.Message_PROBE, To: c.Message.To})
}
