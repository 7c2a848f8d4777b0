package runtimetest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// ThenRejected checks that the last When, WhenEvent or Deploy gave an error that errors.Is matches with want.
func (s *Scenario) ThenRejected(want error) {
	s.t.Helper()
	got := s.refusal
	if s.refusal = nil; got == nil {
		s.t.Fatalf("ThenRejected: %s was accepted, want the error: %v", s.latest, want)
	} else if !errors.Is(got, want) {
		s.t.Fatalf("ThenRejected: %s gave another error\n got: %v\nwant: %v", s.latest, got, want)
	}
}

// ThenRunning checks that an instance is running on a version, and returns it.
func (s *Scenario) ThenRunning(v process.Definition, id string) runtime.Instance {
	s.t.Helper()
	return s.then("ThenRunning", v, id, runtime.Running, nil)
}

// ThenEnded checks that an instance has ended on a version, by End and not by Fail, and returns it.
func (s *Scenario) ThenEnded(v process.Definition, id string) runtime.Instance {
	s.t.Helper()
	return s.then("ThenEnded", v, id, runtime.Ended, nil)
}

// ThenFailed checks that an instance has ended on a version with a rejection, and returns it.
func (s *Scenario) ThenFailed(v process.Definition, id string, want error) runtime.Instance {
	s.t.Helper()
	return s.then("ThenFailed", v, id, runtime.Ended, want)
}

// ThenParked checks that an instance is parked on a version, and returns it: Parking has the reason.
// It may then be left parked for that reason.
func (s *Scenario) ThenParked(v process.Definition, id string) runtime.Instance {
	s.t.Helper()
	in := s.then("ThenParked", v, id, runtime.Parked, nil)
	s.parkings[in.Stream] = in.Parking
	return in
}

func (s *Scenario) then(check string, v process.Definition, id string, status runtime.Status, failure error) runtime.Instance {
	s.t.Helper()
	s.ready()
	in, err := s.node.Inspect(s.ctx, journal.Stream{Name: v.Machine().Process, ID: id})
	if err != nil {
		s.t.Fatalf("%s: %v%s", check, err, s.hints())
	}
	got, want := runtime.VersionName{Process: in.Process, Number: in.Version}, nameOf(v.Machine())
	sameEnd := status != runtime.Ended || errors.Is(in.Err, failure)
	if in.Status != status || !sameEnd || got != want && !s.landing.joins(got, want) {
		wanted := fmt.Sprintf("%s on %s", status, v.Machine())
		if failure != nil {
			wanted += fmt.Sprintf(" with the rejection %q", failure)
		} else if status == runtime.Ended {
			wanted += " with no rejection"
		}
		s.t.Fatalf("%s: want %s %s, but it is %s", check, in.Stream, wanted, describe(in))
	}
	return in
}

// describe says where an instance stands, and what it waits for.
func describe(in runtime.Instance) string {
	lines := []string{fmt.Sprintf("%s on %s %d", in.Status, in.Process, in.Version)}
	if in.Status == runtime.NotStarted {
		lines[0] = "not started"
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(in.Err != nil, "failed with: %v", in.Err)
	add(in.Parking != "", "parked because: %s", in.Parking)
	add(in.Stayed != "", "stayed because: %s", in.Stayed)
	add(in.State != nil, "state: %s", in.State)
	for _, t := range in.Timers {
		add(true, "timer %s %q is due at %s", t.Name, t.Tag, t.Due)
	}
	for _, c := range in.Calls {
		add(true, "call %s %q is open after %d attempts %s", c.Name, c.Tag, c.Attempts, c.LastError)
	}
	for _, h := range in.Held {
		add(true, "holds: %s %s%s", h.Kind, h.Type, h.Name)
	}
	return strings.Join(lines, "\n  ")
}

// State returns the state of an instance, running or ended, that is on this version.
func State[S any](s *Scenario, v *process.Version[S], id string) S {
	s.t.Helper()
	s.ready()
	state, err := runtime.StateOf(s.ctx, s.node, v, id)
	if err != nil {
		s.t.Fatalf("State: %v", err)
	}
	return state
}

// EntityState returns the state of an entity.
func EntityState[S any](s *Scenario, e *actors.Entity[S], id string) S {
	s.t.Helper()
	s.ready()
	state, _, err := e.Load(s.ctx, s.node, id)
	if err != nil {
		s.t.Fatalf("EntityState: %v", err)
	}
	return state
}

// Problems returns what needs an operator: parked instances, unmatched events, and failed calls and schedules.
func (s *Scenario) Problems() []runtime.Problem {
	s.t.Helper()
	s.ready()
	all, err := s.problems()
	s.must(err)
	return all
}

func (s *Scenario) problems() (all []runtime.Problem, _ error) {
	for p, err := range s.node.Problems(s.ctx) {
		if err != nil {
			return all, err
		}
		all = append(all, p)
	}
	return all, nil
}

func (s *Scenario) leftParked() error {
	all, err := s.problems()
	for _, p := range all {
		if p.Kind == runtime.ParkedInstance && s.parkings[p.Stream] != p.Reason {
			err = errors.Join(err, fmt.Errorf("%s is left parked, and no ThenParked expects that: %s", p.Stream, p.Reason))
		}
	}
	return err
}

// hints lists the problems, which often explain why something has not happened.
func (s *Scenario) hints() string {
	var text strings.Builder
	all, _ := s.problems() // The test is failing already.
	for _, p := range all {
		fmt.Fprintf(&text, "\nproblem (%s) at %s: %s", p.Kind, p.Stream, p.Reason)
	}
	return text.String()
}
