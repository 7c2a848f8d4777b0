package partition

import (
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
	// Reply gets the durable answer and, if that says Waiting, one more. It does not block.
	Reply func(*storepb.Answer)

	waiter *turn.Waiter
	// abandoned is set on a call that only ends another's wait. It queues behind that one.
	abandoned *Call
	unwanted  bool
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

// unqueue puts the commands that wait for their instances back among the calls, ahead of the others.
func (p *Partition) unqueue() {
	for _, calls := range p.behind {
		p.freed = append(p.freed, calls...)
	}
	p.waiting.calls, p.freed = append(p.freed, p.waiting.calls...), nil
	clear(p.behind)
}

func (p *Partition) refuseAll() {
	closed := fault.Store(fault.Closed)
	p.unqueue()
	p.waiting.calls = takeWhile(p.waiting.calls, func() bool { return true }, func(c *Call) {
		if c.abandoned == nil {
			c.Reply(&storepb.Answer{Failure: closed})
		}
	})
	p.env.Waiters.Close(closed)
	p.projections.Close()
}

// serveFreed serves the commands that came before any that wait, and reports whether there is room for more.
func (p *Partition) serveFreed() bool {
	for len(p.freed) > 0 && !p.stalled() {
		c := p.freed[0]
		p.freed = p.freed[1:]
		p.serve(c)
	}
	return !p.stalled()
}

func (p *Partition) serve(c *Call) {
	if c.abandoned != nil {
		c.abandoned.unwanted = true
		p.env.Waiters.Remove(turn.Stream(c.abandoned.Message.To), c.abandoned.waiter)
		return
	}
	if c.Projecting != nil {
		p.active.turns++
		p.projections.Serve(c.Projecting, c.Reply)
		return
	}
	answer, result := p.once(c)
	if errors.Is(result.Err, turn.ErrBehind) {
		stream := turn.Stream(c.Message.To)
		p.behind[stream] = append(p.behind[stream], c)
		p.deliverLocal()
		return
	}
	if c.Message != nil && !c.unwanted {
		p.await(c, answer, result)
	}
	p.then(func() { c.Reply(answer) })
	p.deliverLocal()
}

func (p *Partition) perform(c *Call) (*storepb.Answer, turn.Result) {
	var result turn.Result
	switch {
	case p.sealedUnaware(c.Request):
		result.Err = errSealedUnaware
	case c.Message != nil:
		result = p.deliver(c.Message)
		return &storepb.Answer{
			Failure: fault.Store(result.Err), First: uint64(result.Turn.First()), Seq: uint64(result.Turn.Last), Time: result.Time,
			More: result.More, Stepped: result.Stepped,
		}, result
	case c.Slice != nil:
		return rollout.Slice(&p.env, c.Slice, func(m *storepb.Message) bool {
			p.handle(m)
			return !p.stalled()
		}), result
	case c.Document != nil:
		result.Err = p.document(c.Document)
	case c.Resolution != nil:
		result.Err = p.resolve(c.Resolution)
	}
	return &storepb.Answer{Failure: fault.Store(result.Err)}, result
}

// await completes the answer of a call that waits, if what it waits for has happened or cannot.
// Otherwise it marks the answer as the first of two.
func (p *Partition) await(c *Call, answer *storepb.Answer, now turn.Result) {
	if answer.Phase, answer.Parked = now.Phase, now.Parked; c.Wait == nil || answer.Failure != nil {
		return
	}
	answer.Accepted = true
	if p.search(c, answer, now) {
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

// search looks for what a call waits for in the stream's past, and reports whether that settles the answer.
// A command's search covers its own turn and, for an instance, the rest of that run.
func (p *Partition) search(c *Call, answer *storepb.Answer, now turn.Result) bool {
	from, to, command := journal.Seq(answer.First), now.End, c.Message.Kind != storepb.Message_PROBE
	if !command {
		from = journal.Seq(c.Wait.After + 1)
	} else if !now.Instance {
		to = journal.Seq(answer.Seq)
	}
	if c.Wait.Event == "" { // Only the end of an earlier run is past: the present one's may not be complete.
		to = now.RunSeq
	}
	if from > to || c.Wait.Event == "" && !command && !c.Wait.SameRun {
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
			case seq < from, t.Copied && c.Wait.After > 0: // A copy is no news to one who has seen a part of the stream.
			case r.Kind == storepb.Record_EVENT && p.App.Answers(r.Type, c.Wait.Event):
				answer.Event = r
				return true
			case r.Kind == storepb.Record_ENDED && c.Wait.Event == "":
				answer.Failure, answer.Phase, answer.Parked = r.Failure, storepb.Head_ENDED, false
				return true
			case r.Kind == storepb.Record_ENDED && (command || c.Wait.SameRun):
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
