package partition

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/rollout"
	"github.com/baton/baton/runtime/internal/turn"
)

// Call is a request with the way back to its caller.
type Call struct {
	*storepb.Request
	// Cost is the room that it takes in the node until its turn is durable.
	Cost int64
	// Reply gets the durable answer and, if that says Waiting, one more. It does not block.
	Reply func(*storepb.Answer)

	waiter *turn.Waiter
	// abandoned is set on a call that only ends another's wait. It queues behind that one.
	abandoned *Call
}

// Submit hands the partition a call.
func (p *Partition) Submit(c *Call) {
	p.mu.Lock()
	p.arrived.calls = append(p.arrived.calls, c)
	p.mu.Unlock()
	p.Wake()
}

// Abandon tells the partition that nobody waits for a call any more. Its request may still take effect.
func (p *Partition) Abandon(c *Call) {
	if c.Wait != nil {
		p.Submit(&Call{abandoned: c})
	}
}

func (p *Partition) refuseAll() {
	closed := fault.Store(fault.Closed)
	p.waiting.calls = takeWhile(p.waiting.calls, func() bool { return true }, func(c *Call) {
		if p.Admitted(c.Cost); c.abandoned == nil {
			c.Reply(&storepb.Answer{Failure: closed})
		}
	})
	p.env.Waiters.Close(closed)
}

func (p *Partition) serve(c *Call) {
	if c.abandoned != nil {
		p.env.Waiters.Remove(turn.Stream(c.abandoned.Message.To), c.abandoned.waiter)
		return
	}
	var answer *storepb.Answer
	switch {
	case c.Slice != nil:
		answer = rollout.Slice(&p.env, c.Slice, func(m *storepb.Message) bool {
			p.handle(m)
			return !p.stalled()
		})
	case c.Document != nil:
		answer = &storepb.Answer{Failure: fault.Store(p.document(c.Document))}
	case c.Resolution != nil:
		answer = &storepb.Answer{Failure: fault.Store(p.resolve(c.Resolution))}
	default:
		answer = p.message(c)
	}
	p.open.cost += c.Cost
	p.then(func() { c.Reply(answer) })
	p.deliverLocal()
}

func (p *Partition) message(c *Call) *storepb.Answer {
	var key string
	var hash []byte
	if c.IdempotencyKey != "" {
		key, hash = p.env.W.Partition().Remembered(turn.Stream(c.Message.To), c.IdempotencyKey), hashOf(c.Message.Record)
		if first := journal.Load[storepb.Remembered](p.env.W, key); first != nil {
			return p.repeat(c, first, hash)
		}
	}
	result := p.deliver(c.Message)
	answer := &storepb.Answer{
		Failure: fault.Store(result.Err), First: uint64(result.Turn.First()), Seq: uint64(result.Turn.Last), Time: result.Time,
	}
	// Other failures did nothing and may pass, so the same key tries afresh.
	if key != "" && (answer.Failure == nil || answer.Failure.Rejection) {
		p.env.W.Insert(key, &storepb.Remembered{Hash: hash, Answer: answer})
		p.chores.remembered = append(p.chores.remembered, []byte(key))
	}
	if c.WantsTurn {
		answer.Turn = result.Turn.Turn
	}
	p.await(c, answer, result)
	return answer
}

func hashOf(r *storepb.Record) []byte {
	h := sha256.New()
	h.Write([]byte(r.Type + "\x00"))
	h.Write(r.Data)
	return h.Sum(nil)[:16]
}

func (p *Partition) repeat(c *Call, first *storepb.Remembered, hash []byte) *storepb.Answer {
	if !bytes.Equal(first.Hash, hash) {
		return &storepb.Answer{Failure: fault.Store(fault.KeyReused.Errorf(
			"the idempotency key %q was used for another message to %q: give each message its own", c.IdempotencyKey, turn.Stream(c.Message.To)))}
	}
	if first.Answer == nil {
		first.Answer = &storepb.Answer{}
	}
	if a := first.Answer; c.WantsTurn && a.First <= a.Seq {
		a.Turn = journal.Load[storepb.Turn](p.env.W, p.env.W.Partition().Turn(turn.Stream(c.Message.To), a.Seq))
	}
	p.await(c, first.Answer, p.deliver(&storepb.Message{Kind: storepb.Message_PROBE, To: c.Message.To}))
	return first.Answer
}

// await completes the answer of a call that waits, if what it waits for has happened or cannot.
// Otherwise it marks the answer as the first of two.
func (p *Partition) await(c *Call, answer *storepb.Answer, now turn.Result) {
	if answer.Phase, answer.Parked = now.Phase, now.Parked; c.Wait == nil || answer.Failure != nil {
		return
	}
	answer.Accepted = true
	if c.Wait.Event != "" && p.search(c, answer, now) {
		return
	}
	ended := now.Phase == storepb.Head_ENDED
	switch {
	case c.Wait.Event == "" && ended:
		answer.Failure = now.Failure
	case c.Wait.Event != "" && (ended || now.Phase == storepb.Head_ENDING || !now.Instance && c.Message.Kind != storepb.Message_PROBE):
		answer.Failure = turn.NoAnswer(now.Failure)
	default:
		last := &storepb.Answer{First: answer.First, Seq: answer.Seq, Time: answer.Time, Turn: answer.Turn, Accepted: true, Phase: storepb.Head_RUNNING}
		answer.Waiting, c.waiter = true, &turn.Waiter{Event: c.Wait.Event, After: journal.Seq(c.Wait.After), Done: func(event *storepb.Record, failure *storepb.Failure) {
			if last.Event, last.Failure = event, failure; c.Wait.Event == "" && !errors.Is(fault.Load(failure), fault.Closed) {
				last.Phase = storepb.Head_ENDED
			}
			p.then(func() { c.Reply(last) })
		}}
		p.env.Waiters.Add(turn.Stream(c.Message.To), c.waiter)
	}
}

// search looks for the event that a call waits for, and reports whether that settles the answer.
// A command's search covers its own turn and, for an instance, the rest of that run.
func (p *Partition) search(c *Call, answer *storepb.Answer, now turn.Result) bool {
	from, to, command := journal.Seq(answer.First), now.End, c.Message.Kind != storepb.Message_PROBE
	if !command {
		from = journal.Seq(c.Wait.After + 1)
	} else if !now.Instance {
		to = journal.Seq(answer.Seq)
	}
	if from > to {
		return false
	}
	turns := journal.Turns(p.env.W, now.Turn.Stream, from, journal.Ascending)
	if now.Turn.First() == from && now.Turn.Last == to {
		turns = slices.Values([]journal.Turn{now.Turn})
	}
	for t := range turns {
		for i, r := range t.Records {
			switch seq := t.First() + journal.Seq(i); {
			case seq > to:
				return false
			case seq < from:
			case r.Kind == storepb.Record_EVENT && r.Type == c.Wait.Event:
				answer.Event = r
				return true
			case r.Kind == storepb.Record_ENDED && command:
				answer.Failure = turn.NoAnswer(r.Failure)
				return true
			}
		}
	}
	return false
}

func (p *Partition) document(d *storepb.Document) error {
	key := keys.Document(catalog.Name(d))
	if journal.Load[storepb.Document](p.env.W, key).GetRevision()+1 != d.Revision {
		return fault.WrongSeq
	}
	p.env.W.Put(key, d)
	p.then(func() { p.Documented(d) })
	return nil
}

func (p *Partition) resolve(r *storepb.Resolution) error {
	key := p.env.W.Partition().Problem(r.Number)
	problem := journal.Load[storepb.Problem](p.env.W, key)
	switch {
	case problem == nil:
		return fault.NotFound.Errorf("the problem is no longer listed")
	case r.Retry && problem.Kind == storepb.Problem_LATE_SUCCESS:
		return fault.Conflict.Errorf("a call that succeeded late cannot be retried: check its effect, then dismiss the problem")
	}
	if p.env.W.Delete(key); r.Retry {
		p.deliver(problem.Message)
	}
	return nil
}
