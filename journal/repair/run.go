package repair

import (
	"cmp"
	"fmt"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Copy gathers what takes the place of one event. It is valid until the rule returns.
type Copy struct {
	run    *Run
	source journal.Record
	stored messages.Encoded
	to     journal.Stream
	err    error
}

// Source returns the event's record, with its stream, sequence, time and IDs.
func (c *Copy) Source() journal.Record { return c.source }

// To sends what is emitted or kept from now on to a stream.
func (c *Copy) To(s journal.Stream) *Copy {
	c.to = s
	return c
}

// Keep adds the event as it is.
func (c *Copy) Keep() { c.add(c.stored) }

// Emit adds an event. It has the time and the IDs of the source.
func (c *Copy) Emit(event any) {
	e, err := c.run.encode(event)
	if c.err = cmp.Or(c.err, err); err == nil {
		c.add(e)
	}
}

func (c *Copy) add(e messages.Encoded) {
	r := c.source
	r.Stream, r.Encoded = c.to, e
	c.run.copies = append(c.run.copies, r)
}

// Run is a transform at work on one stream. A copy is its source's record with another Stream and Encoded,
// so its ID and Seq are still the source's.
type Run struct {
	transform *Transform
	encode    func(event any) (messages.Encoded, error)
	// held is the event that may merge with the next.
	held   *journal.Record
	copies []journal.Record
}

// Start begins a run. encode stores the events that rules make, such as messages.Context.Encode.
func (t *Transform) Start(encode func(event any) (messages.Encoded, error)) *Run {
	return &Run{transform: t, encode: encode}
}

// Take takes the stream's next event, and returns the copies that are final, which are valid until the next call.
// An event that may merge with the next is held back. After an error the run is of no more use.
func (r *Run) Take(event journal.Record) (_ []journal.Record, err error) {
	defer r.explain(event, &err)
	defer fault.Recover(&err)
	r.copies = r.copies[:0]
	if r.held != nil {
		if event, err = r.merge(event); err != nil {
			return nil, err
		}
	}
	if r.transform.leads[event.Type] || r.transform.leads[event.Context().Latest(event.Type)] {
		r.held = new(event)
		return r.copies, nil
	}
	err = r.rewrite(event)
	return r.copies, err
}

// Holding reports whether an event is held back.
func (r *Run) Holding() bool { return r.held != nil }

// Held returns the sequence of the event that is held back, or zero.
func (r *Run) Held() journal.Seq {
	if r.held == nil {
		return 0
	}
	return r.held.Seq
}

// Flush returns the copies of the event that is held back, at the end of the stream.
func (r *Run) Flush() (_ []journal.Record, err error) {
	if r.copies = r.copies[:0]; r.held == nil {
		return nil, nil
	}
	held := *r.held
	defer r.explain(held, &err)
	defer fault.Recover(&err)
	r.held = nil
	err = r.rewrite(held)
	return r.copies, err
}

func (r *Run) explain(event journal.Record, err *error) {
	if *err != nil {
		*err = fault.Failed.Errorf("%s failed at %s: %w", r.transform.Describe(), event.ID, *err)
	}
}

// merge returns the held event merged with the next, or rewrites the held one and returns the next.
func (r *Run) merge(next journal.Record) (journal.Record, error) {
	held := *r.held
	r.held = nil
	for _, first := range forms(held.Encoded) {
		for _, second := range forms(next.Encoded) {
			merge := r.transform.merges[[2]string{first, second}]
			if merge == nil {
				continue
			}
			a, errA := as(first, held.Encoded)
			b, errB := as(second, next.Encoded)
			if err := cmp.Or(errA, errB); err != nil {
				return next, err
			}
			if merged, ok, err := merge(a, b); err != nil {
				return next, err
			} else if ok {
				held.Encoded, err = r.encode(merged)
				return held, err
			}
			return next, r.rewrite(held)
		}
	}
	return next, r.rewrite(held)
}

func (r *Run) rewrite(event journal.Record) (err error) {
	c := &Copy{run: r, source: event, stored: event.Encoded, to: event.Stream}
	if r.transform.move != nil {
		if c.source.Encoded, err = event.Context().Upcast(event.Encoded); err != nil {
			return err
		}
		c.to = r.transform.move(c.source)
	}
	for _, name := range forms(event.Encoded) {
		if rule := r.transform.rule(name, event.Stream); rule != nil {
			if c.source.Encoded, err = as(name, event.Encoded); err == nil {
				err = rule(c)
			}
			if err = cmp.Or(c.err, err); err != nil {
				return fmt.Errorf("the rule for %s, given %s: %w", name, event.ID, err)
			}
			return nil
		}
	}
	c.Keep()
	return nil
}

func (t *Transform) rule(eventType string, s journal.Stream) func(*Copy) error {
	if eventType == InitializedType && t.states[s.Name] != nil {
		return t.states[s.Name]
	}
	return t.rules[eventType]
}

// forms returns the names under which a rule takes an event: the stored one, and then the newest.
func forms(e messages.Encoded) [2]string { return [2]string{e.Type, e.Context().Latest(e.Type)} }

// as returns an event in one of its forms.
func as(name string, e messages.Encoded) (messages.Encoded, error) {
	if name == e.Type {
		return e, nil
	}
	return e.Context().Upcast(e)
}
