package runtimetest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// Given adds events to a publisher's or an entity's stream. Processes react to them,
// but the next Then leaves out everything that has been emitted by the time Given returns.
func (s *Scenario) Given(stream journal.Stream, events ...any) {
	s.t.Helper()
	for _, event := range events {
		s.must(s.input(fmt.Sprintf("Given(%s, %T)", stream, event), nil, func(options []runtime.Option) (journal.Receipt, error) {
			return s.node.Publish(s.ctx, stream, event, options...)
		}))
	}
	s.emitted()
}

// GivenCommand is Given for commands, which must be accepted.
func (s *Scenario) GivenCommand(id string, commands ...any) {
	s.t.Helper()
	for _, command := range commands {
		s.must(s.send("GivenCommand", id, command, nil))
	}
	s.emitted()
}

// When sends a command. If that gives an error, ThenRejected must follow.
func (s *Scenario) When(id string, command any, options ...runtime.Option) {
	s.t.Helper()
	s.refusal = s.send("When", id, command, options)
}

// WhenEvent publishes an event. Then does not count it as emitted. If it gives an error, ThenRejected must follow.
func (s *Scenario) WhenEvent(stream journal.Stream, event any, options ...runtime.Option) {
	s.t.Helper()
	if s.isEntity(stream.Name) {
		s.t.Fatalf("WhenEvent: %s is an entity: send it a command with When, or give it a past with Given", stream.Name)
	}
	s.refusal = s.input(fmt.Sprintf("WhenEvent(%s, %T)", stream, event), options, func(options []runtime.Option) (journal.Receipt, error) {
		return s.node.Publish(s.ctx, stream, event, options...)
	})
}

func (s *Scenario) send(verb, id string, command any, options []runtime.Option) error {
	s.t.Helper()
	return s.input(fmt.Sprintf("%s(%q, %T)", verb, id, command), options, func(options []runtime.Option) (journal.Receipt, error) {
		return s.node.Send(s.ctx, id, command, options...)
	})
}

// input runs a verb that brings a message. As a real caller would, it repeats under one idempotency key after a crash.
func (s *Scenario) input(verb string, options []runtime.Option, bring func([]runtime.Option) (journal.Receipt, error)) error {
	s.t.Helper()
	options = slices.Insert(slices.Clone(options), 0, runtime.IdempotencyKey(fmt.Sprint("runtimetest-", s.verbs)))
	return s.run(verb, func() error {
		_, err := bring(options)
		return err
	})
}

// Advance moves the clock forward. Each timer, retry and schedule on the way fires at its own time.
func (s *Scenario) Advance(d time.Duration) {
	s.t.Helper()
	s.advance(fmt.Sprintf("Advance(%s)", d), s.Now().Add(d))
}

// AdvanceTo is Advance up to a time.
func (s *Scenario) AdvanceTo(at time.Time) {
	s.t.Helper()
	s.advance(fmt.Sprintf("AdvanceTo(%s)", at.Format(time.RFC3339)), at)
}

func (s *Scenario) advance(verb string, to time.Time) {
	s.t.Helper()
	if to.Before(s.Now()) {
		s.t.Fatalf("%s: the clock shows %s, and cannot go back", verb, s.Now().Format(time.RFC3339))
	}
	s.must(s.run(verb, func() error { return s.clock.RunUntil(s.ctx, s.node, to) }))
}

// Settle runs what calls on Node have left to do.
func (s *Scenario) Settle() {
	s.t.Helper()
	s.must(s.run("Settle", func() error { return nil }))
}

// Restart closes the node and opens it again. Attempts that were in flight are made again, under their keys.
func (s *Scenario) Restart() {
	s.t.Helper()
	s.must(s.operate("Restart", func() error { return s.reopen(s.app, 0) }))
}

// Crash is Restart after a power loss: the new node has only what was fsynced.
func (s *Scenario) Crash() {
	s.t.Helper()
	s.must(s.operate("Crash", s.crash))
}

// Downtime is Restart with time passing while the node is down. What fell due meanwhile happens at its end.
func (s *Scenario) Downtime(d time.Duration) {
	s.t.Helper()
	if d < 0 {
		s.t.Fatalf("Downtime(%s): the clock cannot go back", d)
	}
	s.must(s.operate(fmt.Sprintf("Downtime(%s)", d), func() error { return s.reopen(s.app, d) }))
}

// Deploy is Restart with another build's app. If that refuses to open, the old one runs again, and ThenRejected must follow.
func (s *Scenario) Deploy(app runtime.App) {
	s.t.Helper()
	var refusal error
	s.must(s.operate("Deploy", func() error {
		if err := s.stop(); err != nil {
			return err
		}
		if refusal = s.open(app, false); refusal != nil {
			return s.open(s.app, false)
		}
		return nil
	}))
	s.refusal = refusal
}

func (s *Scenario) reopen(app runtime.App, downtime time.Duration) error {
	if err := errors.Join(s.node.Settle(s.ctx), s.stop()); err != nil {
		return err
	}
	s.clock.Advance(downtime)
	return s.open(app, false)
}

// Promote makes new instances start on a version. Until then they start on the highest.
func (s *Scenario) Promote(v process.Definition, options ...runtime.PromoteOption) {
	s.t.Helper()
	s.must(s.operate("Promote", func() error { return s.node.Promote(s.ctx, v, options...) }))
}

// TakeOver starts a rollout, with at most one Options, and returns how far it comes before the clock moves.
// It does not promote. An instance that stays is no failure: check Stayed in the result.
func (s *Scenario) TakeOver(plan takeover.Definition, options ...takeover.Options) runtime.Progress {
	s.t.Helper()
	if len(options) > 1 {
		s.t.Fatalf("TakeOver takes one Options, not %d", len(options))
	}
	s.must(s.operate("TakeOver", func() error {
		r, err := s.node.Rollout(s.ctx, plan, append(slices.Clip(options), takeover.Options{})[0])
		if err == nil {
			s.rollout = r.ID
			s.landing.overtake(plan)
		}
		return err
	}))
	return s.Progress()
}

// Rollback undoes the latest TakeOver, and returns the progress of the rollout that does so.
func (s *Scenario) Rollback() runtime.Progress {
	s.t.Helper()
	s.must(s.operate("Rollback", func() error {
		r, err := s.latestRollout()
		if err == nil {
			r, err = r.Rollback(s.ctx)
		}
		if err == nil {
			s.rollout = r.ID
		}
		return err
	}))
	return s.Progress()
}

// Progress returns that of the latest TakeOver or Rollback.
func (s *Scenario) Progress() runtime.Progress {
	s.t.Helper()
	s.ready()
	r, err := s.latestRollout()
	s.must(err)
	p, err := r.Progress(s.ctx)
	s.must(err)
	return p
}

func (s *Scenario) latestRollout() (*runtime.Rollout, error) {
	if s.rollout == "" {
		return nil, errors.New("there has been no TakeOver")
	}
	return s.node.FindRollout(s.ctx, s.rollout)
}

// operate runs a verb whose own part cannot be repeated, and so is not interrupted by a sweep.
func (s *Scenario) operate(verb string, do func() error) error {
	s.t.Helper()
	s.begin(verb)
	if err := do(); err != nil {
		return err
	}
	s.settle()
	return nil
}

// run runs a verb until nothing is left to do, and returns the error of its own part.
func (s *Scenario) run(verb string, do func() error) error {
	s.t.Helper()
	s.begin(verb)
	err := s.interruptibly(do)
	s.settle()
	return err
}

func (s *Scenario) begin(verb string) {
	s.t.Helper()
	s.ready()
	s.verbs, s.latest = s.verbs+1, verb
	s.must(s.interruptibly(func() error {
		s.pass("before")
		return nil
	}))
}

func (s *Scenario) settle() {
	s.t.Helper()
	err := s.interruptibly(func() error { return s.node.Settle(s.ctx) })
	s.must(errors.Join(append(s.faults, err)...))
}

// interruptibly runs do, which a sweep may interrupt. If that replaces the node, it runs do again.
func (s *Scenario) interruptibly(do func() error) error {
	if s.landing == nil {
		return do()
	}
	s.landing.armed = true
	defer func() { s.landing.armed = false }()
	for {
		node := s.node
		err := do()
		if len(s.faults) > 0 {
			return errors.Join(s.faults...)
		} else if s.node == node {
			return err
		}
	}
}
