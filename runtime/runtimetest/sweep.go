package runtimetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// Swept is what a sweep found.
type Swept struct {
	// Points counts those at which the takeover landed, and Moved those at which it moved an instance.
	Points, Moved int
	// Stayed counts, by reason, the instances that did not move at their first offer.
	Stayed map[string]int
}

// Point makes a sweep try one point alone, to debug a failure there. Points count from 1.
func Point(n int) Option { return Option{func(s *settings) { s.point = n }} }

// Sweep runs a scenario twice for every point at which a takeover could land: before each verb, and after each step of
// the engine that commits, delivers or attempts something. In the second run the node crashes at that point, both before
// and after the handoffs. It stops at the first failure, and names the point. It also fails if no instance ever moves.
//
// Each run starts with the plan's old version promoted. The takeover promotes the new one and runs a rollout, while
// messages between partitions and attempts of calls are held up. So the scenario's checks must hold on either version,
// and ThenEnded and its like take one for the other. If the scenario calls TakeOver with the plan, that is the last point.
//
// The scenario must make its fakes and variables afresh, and must not keep Node across a verb.
func Sweep(t testing.TB, app runtime.App, plan takeover.Definition, scenario func(*Scenario), options ...Option) Swept {
	t.Helper()
	set, swept := settingsOf(options), Swept{Stayed: map[string]int{}}
	if plan == nil || scenario == nil || set.point < 0 {
		t.Fatalf("Sweep needs a plan and a scenario, and its points count from 1")
	}
	if t.Failed() {
		t.Fatalf("Sweep cannot tell its own failures in a test that has failed already")
	}
	for point := max(set.point, 1); set.point == 0 || point == set.point; point++ {
		plain := &landing{plan: plan, point: point}
		if plain.try(t, app, set, scenario); plain.where == "" {
			break
		}
		(&landing{plan: plan, point: point, crash: true}).try(t, app, set, scenario)
		swept.add(plain)
	}
	if set.point > 0 && swept.Points == 0 {
		t.Fatalf("the scenario has no point %d", set.point)
	} else if set.point == 0 && swept.Moved == 0 {
		t.Fatalf("the %s moved no instance at any of %d points, so the sweep shows nothing; those that stayed, by reason: %v", plan.Describe(), swept.Points, swept.Stayed)
	}
	return swept
}

func (s *Swept) add(l *landing) {
	if s.Points++; l.moved > 0 {
		s.Moved++
	}
	for _, reason := range l.stayed {
		s.Stayed[reason]++
	}
}

// landing is the takeover of one run.
type landing struct {
	plan  takeover.Definition
	point int
	crash bool

	// armed is set while the scenario can be interrupted, and over once the takeover is under way.
	armed, over bool
	passed      int
	// where describes the point, once it has been reached.
	where  string
	moved  int
	stayed []string
}

// try runs the scenario, and ends the test if that fails.
func (l *landing) try(t testing.TB, app runtime.App, set settings, scenario func(*Scenario)) {
	t.Helper()
	s, returned := newScenario(t, app, set), false
	defer func() {
		t.Helper()
		if s.Close(); t.Failed() || !returned && !t.Skipped() {
			t.Errorf("%s", l.account())
		}
		if returned && t.Failed() {
			t.FailNow()
		}
	}()
	s.must(l.promote(s, l.plan.Machine().From))
	s.landing = l
	scenario(s)
	returned = true
}

func (l *landing) account() string {
	if l.where == "" {
		return "the sweep failed before its takeover landed: the scenario must also hold when the takeover comes last"
	}
	crash := "with no crash"
	if l.crash {
		crash = "with a crash"
	}
	return fmt.Sprintf("the sweep failed with the takeover at point %d, %s, %s (%d moved, %d stayed): runtimetest.Point(%d) repeats it",
		l.point, l.where, crash, l.moved, len(l.stayed), l.point)
}

// pass counts a point, and lands the takeover if it is the one.
func (s *Scenario) pass(when string) {
	l := s.landing
	if l == nil || !l.armed || l.over {
		return
	}
	if l.passed++; l.passed == l.point {
		l.over, l.where = true, fmt.Sprintf("%s verb %d, %s", when, s.verbs, s.latest)
		if err := l.land(s); err != nil {
			s.faults = append(s.faults, fmt.Errorf("the sweep's takeover: %w", err))
		}
	}
}

// land holds up what is under way, or that would finish during the rollout's own steps, and every point would be the same.
func (l *landing) land(s *Scenario) error {
	s.work.holding = true
	defer func() { s.work.release() }()
	if !l.crash {
		return l.takeOver(s)
	}
	if err := s.crash(); err != nil {
		return err
	}
	return errors.Join(l.takeOver(s), s.crash())
}

func (l *landing) takeOver(s *Scenario) error {
	if err := l.promote(s, l.plan.Machine().To); err != nil {
		return err
	}
	r, err := s.node.Rollout(s.ctx, l.plan, takeover.Options{})
	if err != nil {
		return err
	}
	if err := s.node.Settle(s.ctx); err != nil {
		return err
	}
	for stay, err := range r.Stayed(s.ctx) {
		if err != nil {
			return err
		}
		l.stayed = append(l.stayed, stay.Reason)
	}
	progress, err := r.Progress(s.ctx)
	s.rollout, l.moved = r.ID, progress.Moved
	return err
}

func (*landing) promote(s *Scenario, version *machine.Version) error {
	v, err := s.node.FindVersion(nameOf(version))
	if err != nil {
		return err
	}
	return s.node.Promote(s.ctx, v)
}

// overtake notes that the scenario has started a rollout itself. There are no points after one with the sweep's plan.
func (l *landing) overtake(plan takeover.Definition) {
	if l != nil && plan.Describe() == l.plan.Describe() {
		l.over = true
	}
}

// joins reports whether two versions are the ends of the sweep's plan.
func (l *landing) joins(a, b runtime.VersionName) bool {
	if l == nil {
		return false
	}
	from, to := nameOf(l.plan.Machine().From), nameOf(l.plan.Machine().To)
	return a == from && b == to || a == to && b == from
}

func nameOf(v *machine.Version) runtime.VersionName {
	return runtime.VersionName{Process: v.Process, Number: int(v.Number)}
}
