// Package takeover defines plans, which move running instances from one version of a process to another.
//
// A handoff is one instance's move. It lands between two steps, and commits EndYourselfDueToTakeover,
// TakeoverRequested and TakeoverCompleted together under one correlation ID. It carries everything that the
// instance has or is owed, or it changes nothing and the instance stays. A rollout is many handoffs.
package takeover

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/takeoverpb"
	"github.com/baton/baton/process"
)

// The records of a handoff, as they appear in an instance's history.
type (
	// EndYourselfDueToTakeover tells an instance to leave its version.
	EndYourselfDueToTakeover = takeoverpb.EndYourselfDueToTakeover
	// Requested is the old version's last record. It holds the old state.
	Requested = takeoverpb.TakeoverRequested
	// Completed is the new version's first record.
	Completed = takeoverpb.TakeoverCompleted
)

// ErrStay is what adopt returns to leave an instance on its version for now. Wrap it to give a reason.
var ErrStay = errors.New("the plan chose to leave the instance where it is")

// Definition is a plan, whatever its state types.
type Definition interface {
	messages.Definition
	// Machine is what the runtime drives.
	Machine() *machine.Plan
}

// Plan is a way from a version whose state is A to one whose state is B. Add it to the app.
type Plan[A, B any] struct{ stages []stage }

// stage is one link of a chain. Its states are pointers to the state types.
type stage struct {
	from, to *machine.Version
	replay   bool
	adopt    func(h *Handoff, state any) (any, error)
	renames  map[string]string
	drops    map[machine.Trigger]bool
	faults   []error
}

// Define returns a plan that hands the old state to adopt, which returns the new one.
//
// adopt is the new version's first step: through h.Step it may send, claim, and start or stop timers and calls.
// If it returns an error or panics, the instance stays. A preview runs it too, and it may run more than once.
func Define[A, B any](from *process.Version[A], to *process.Version[B], adopt func(*Handoff, A) (B, error)) *Plan[A, B] {
	s := newStage(from, to, adopt)
	if adopt == nil {
		s.faults = append(s.faults, errors.New("its adopt function is nil"))
	}
	return &Plan[A, B]{[]stage{s}}
}

// Replay returns a plan that passes no state. It feeds the inputs of the instance's present run, at their
// recorded times, through the new version's rules, and discards the outputs. adopt, which may be nil, gets the result.
//
// The instance stays if an input has no rule and is not dropped, or comes from a timer or call that the replay
// never started, or if the timers, calls and claims that the replay leaves open are not the real ones after adopt.
func Replay[A, B any](from *process.Version[A], to *process.Version[B], adopt func(*Handoff, B) (B, error)) *Plan[A, B] {
	s := newStage(from, to, adopt)
	s.replay = true
	return &Plan[A, B]{[]stage{s}}
}

func newStage[A, B, In any](from *process.Version[A], to *process.Version[B], adopt func(*Handoff, In) (B, error)) stage {
	s := stage{adopt: func(_ *Handoff, state any) (any, error) { return state, nil }}
	if from == nil || to == nil {
		s.from, s.to = &machine.Version{}, &machine.Version{}
		s.faults = append(s.faults, errors.New("one of its versions is nil"))
		return s
	}
	s.from, s.to = from.Machine(), to.Machine()
	if adopt != nil {
		s.adopt = func(h *Handoff, state any) (any, error) {
			next, err := adopt(h, *state.(*In))
			return &next, err
		}
	}
	return s
}

// Chain returns a plan that runs two in turn, as one handoff. Only the last version needs rules for what is pending.
func Chain[A, B, C any](first *Plan[A, B], second *Plan[B, C]) *Plan[A, C] {
	p := &Plan[A, C]{slices.Concat(first.stages, second.stages)}
	if end, start := first.stages[len(first.stages)-1].to, second.stages[0].from; end.Version != start.Version {
		return p.with(func(*stage) error {
			return fmt.Errorf("its links do not meet: one ends at %s, and the next starts at %s", end, start)
		})
	}
	return p
}

// RenameTimer returns the plan with a timer known by another name in the new version. Every tag keeps its deadline.
func (p *Plan[A, B]) RenameTimer(from, to process.Timer) *Plan[A, B] {
	return p.with(func(s *stage) error {
		if from.Tag() != "" || to.Tag() != "" {
			return fmt.Errorf("RenameTimer renames every tag of timer %s: leave out For", from.Name())
		}
		if _, twice := s.renames[from.Name()]; twice || slices.Contains(slices.Collect(maps.Values(s.renames)), to.Name()) {
			return fmt.Errorf("renaming timer %s to %s clashes with another rename", from.Name(), to.Name())
		}
		s.renames[from.Name()] = to.Name()
		return errors.Join(messages.CheckName(from.Name()), messages.CheckName(to.Name()))
	})
}

// Drop returns the plan with things that the new version gives up. Each example is one of:
//
//   - a message: the new version needs no rule for its type, and held ones are listed as unmatched;
//   - a process.Timer: the handoff stops it, whatever its tag;
//   - a call: a replay leaves out its recorded outcomes. An open call is never dropped.
func (p *Plan[A, B]) Drop(examples ...any) *Plan[A, B] {
	return p.with(func(s *stage) error {
		for _, example := range examples {
			switch e := example.(type) {
			case process.Timer:
				s.drops[machine.Trigger{On: machine.OnTimer, Name: e.Name()}] = true
			case interface{ Machine() *machine.Call }:
				s.drops[machine.Trigger{On: machine.OnCall, Name: e.Machine().Name}] = true
			default:
				name, err := messages.Name(example)
				if err != nil {
					return err
				}
				s.drops[message(name)] = true
			}
		}
		return nil
	})
}

// message stands for a message type among the drops, whichever rule would take it.
func message(name string) machine.Trigger { return machine.Trigger{On: machine.OnEvent, Name: name} }

// with returns a copy of the plan whose last stage has been changed.
func (p *Plan[A, B]) with(change func(*stage) error) *Plan[A, B] {
	stages := slices.Clone(p.stages)
	last := &stages[len(stages)-1]
	renames, drops := map[string]string{}, map[machine.Trigger]bool{}
	maps.Copy(renames, last.renames)
	maps.Copy(drops, last.drops)
	last.renames, last.drops = renames, drops
	if err := change(last); err != nil {
		last.faults = append(slices.Clone(last.faults), err)
	}
	return &Plan[A, B]{stages}
}

// Describe implements messages.Definition.
func (p *Plan[A, B]) Describe() string {
	return fmt.Sprintf("plan from %s to %s", p.stages[0].from, p.stages[len(p.stages)-1].to)
}

// Machine implements Definition.
func (p *Plan[A, B]) Machine() *machine.Plan {
	m := &machine.Plan{From: p.stages[0].from, To: p.stages[len(p.stages)-1].to}
	m.Run = func(move *machine.Move) (*machine.Moved, error) { return run(p.stages, move) }
	for i, s := range p.stages {
		m.Faults = append(m.Faults, s.faults...)
		if i > 0 {
			m.Via = append(m.Via, s.from)
		}
	}
	return m
}
