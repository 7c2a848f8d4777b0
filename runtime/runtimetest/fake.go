package runtimetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/calls"
)

// Faked stands in for the service behind a call, or for the receiver of an ask.
type Faked[In, Out any] struct {
	s    *Scenario
	call *process.Call[In, Out]
	fake *fake
	// tag narrows the attempts that the methods see, unless it is nil.
	tag *string
}

// Attempt is one attempt that a fake saw.
type Attempt[In any] struct {
	process.Attempt
	Input In
	Time  time.Time
}

// Fake answers a call's attempts with do. As from a real service, a rejection is final and any other error is retried.
// With a nil do, attempts stay in flight until Answer, and never time out. Fake a call before a step starts it.
func Fake[In, Out any](s *Scenario, call *process.Call[In, Out], do func(In) (Out, error)) *Faked[In, Out] {
	s.t.Helper()
	if s.fakes[call.Name()] != nil {
		s.t.Fatalf("call %s is faked already: change what it does with Faked.Do", call.Name())
	}
	f := &Faked[In, Out]{s: s, call: call, fake: &fake{}}
	s.fakes[call.Name()] = f.fake
	f.Do(do)
	return f
}

// Do replaces the function that answers new attempts, whatever their tag.
func (f *Faked[In, Out]) Do(do func(In) (Out, error)) {
	if f.fake.do = nil; do != nil {
		f.fake.do = func(input messages.Encoded) (outcome, error) {
			in, err := messages.Decode[In](input)
			if err != nil {
				return outcome{}, err
			}
			return f.outcome(do(in))
		}
	}
}

func (f *Faked[In, Out]) outcome(out Out, failure error) (o outcome, err error) {
	if o.err = failure; failure == nil {
		o.result, err = messages.Marshal(f.s.node.Context(), &out)
	}
	if m := f.call.Machine(); m.Ask {
		o.result.Type = m.Out.Name
	}
	return o, err
}

// For returns the fake with Answer, Attempts, Inputs and InFlight narrowed to the calls that have a tag.
func (f *Faked[In, Out]) For(tag string) *Faked[In, Out] {
	return &Faked[In, Out]{f.s, f.call, f.fake, &tag}
}

// Answer is a verb that ends the oldest attempt in flight. A restart keeps an attempt's place.
func (f *Faked[In, Out]) Answer(out Out, err error) {
	f.s.t.Helper()
	verb := "Answer to " + f.call.Name()
	if f.tag != nil {
		verb += fmt.Sprintf(" for %q", *f.tag)
	}
	f.s.begin(verb)
	f.s.must(f.s.node.Settle(f.s.ctx)) // A sweep may just have crashed the node.
	i := slices.IndexFunc(f.fake.flights, func(fl *flight) bool { return fl.outcome == nil && f.covers(fl.attempt) })
	if i < 0 {
		f.s.t.Fatalf("%s: no attempt is in flight (it has seen %d)%s", verb, len(f.Attempts()), f.s.hints())
	}
	o, err := f.outcome(out, err)
	f.s.must(err)
	f.fake.flights[i].end(o)
	f.s.settle()
}

// Attempts returns every attempt so far, oldest first, with retries and the repeats after a restart.
func (f *Faked[In, Out]) Attempts() []Attempt[In] {
	f.s.t.Helper()
	var all []Attempt[In]
	for _, a := range f.fake.attempts {
		if f.covers(a) {
			all = append(all, Attempt[In]{a.Attempt, f.decode(a), a.Time})
		}
	}
	return all
}

// Inputs returns one input for each idempotency key, oldest first: what a service that honours the keys has been asked to do.
func (f *Faked[In, Out]) Inputs() []In {
	f.s.t.Helper()
	var inputs []In
	seen := map[string]bool{}
	for _, a := range f.Attempts() {
		if !seen[a.IdempotencyKey] {
			inputs, seen[a.IdempotencyKey] = append(inputs, a.Input), true
		}
	}
	return inputs
}

// InFlight returns the inputs of the attempts that wait for Answer, oldest first.
func (f *Faked[In, Out]) InFlight() []In {
	f.s.t.Helper()
	var inputs []In
	for _, fl := range f.fake.flights {
		if fl.outcome == nil && f.covers(fl.attempt) {
			inputs = append(inputs, f.decode(fl.attempt))
		}
	}
	return inputs
}

func (f *Faked[In, Out]) covers(a attempt) bool { return f.tag == nil || *f.tag == a.Tag }

func (f *Faked[In, Out]) decode(a attempt) In {
	f.s.t.Helper()
	in, err := messages.Decode[In](f.s.node.Context().Bind(a.Input))
	f.s.must(err)
	return in
}

type attempt = Attempt[messages.Encoded]

// fake is a Faked with its types erased.
type fake struct {
	do       func(messages.Encoded) (outcome, error)
	attempts []attempt
	// flights keeps an attempt until its outcome is durable, so that one repeated after a crash gets the same.
	flights []*flight
}

type outcome struct {
	result messages.Encoded
	err    error
}

type flight struct {
	attempt attempt
	// by is the node that made the attempt, and finish tells it the outcome.
	by      *work
	finish  func(messages.Encoded, error)
	outcome *outcome
}

func (fl *flight) end(o outcome) {
	fl.outcome = &o
	fl.finish(o.result, o.err)
}

// intercept implements calls.Interceptor.
func (w *work) intercept(a *calls.Attempt, finish func(messages.Encoded, error)) bool {
	s, f := w.s, w.s.fakes[a.Call]
	if f == nil {
		bound := slices.ContainsFunc(s.config.Calls, func(b process.Binding) bool { return b.Machine().Call.Name == a.Call })
		if !bound {
			s.faults = append(s.faults, fmt.Errorf("%s made the call %s, which is not faked: pass it to runtimetest.Fake first", a.Instance, a.Call))
		}
		return !bound
	}
	w.unlessHeld(func() {
		if err := f.take(&flight{attempt: attempt{a.Attempt, a.Input, s.Now()}, by: w, finish: finish}); err != nil {
			s.faults = append(s.faults, fmt.Errorf("the fake of %s: %w", a.Call, err))
		}
	})
	return true
}

func (f *fake) take(fl *flight) error {
	f.attempts = append(f.attempts, fl.attempt)
	i := slices.IndexFunc(f.flights, func(old *flight) bool {
		return old.by != fl.by && old.attempt.IdempotencyKey == fl.attempt.IdempotencyKey
	})
	if i >= 0 { // It goes on as the attempt that the last node left.
		if fl.outcome, f.flights[i] = f.flights[i].outcome, fl; fl.outcome != nil {
			fl.end(*fl.outcome)
		}
		return nil
	}
	if f.flights = append(f.flights, fl); f.do == nil {
		return nil
	}
	o, err := f.do(fl.attempt.Input)
	if err == nil {
		fl.end(o)
	}
	return err
}

// settled forgets the attempts whose outcomes are durable, and those that the node has not made again after a restart.
func (f *fake) settled(node *work) {
	f.flights = slices.DeleteFunc(f.flights, func(fl *flight) bool { return fl.outcome != nil || fl.by != node })
}
