package takeover

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
)

// Handoff is the new version's first step, with the instance's past. It is valid until adopt returns.
type Handoff struct {
	*process.Step
	move *machine.Move
}

// History yields the records of the instance's present run, oldest first, each message in its newest form.
func (h *Handoff) History() iter.Seq2[journal.Record, error] {
	return h.move.Host.Newest(h.move.History)
}

// ErrNotInHistory is what First returns when there is no such message.
var ErrNotInHistory = errors.New("not in the instance's history")

// All yields each message E that the instance's present run has handled, emitted or sent, oldest first.
// It leaves out those that were late or skipped.
func All[E any](h *Handoff) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		var zero E
		name, err := messages.Name(zero)
		if err != nil {
			yield(zero, err)
			return
		}
		c := h.move.Host.Context
		for r, err := range h.move.History {
			if err != nil {
				yield(zero, err)
				return
			}
			taken := !r.Late && r.Kind != journal.Skipped && r.Kind != journal.CommandRejected
			if taken && c.Latest(r.Type) == c.Latest(name) && !yield(messages.Decode[E](c.Bind(r.Encoded))) {
				return
			}
		}
	}
}

// First returns the first message that All yields.
func First[E any](h *Handoff) (first E, err error) {
	for first, err = range All[E](h) {
		return first, err
	}
	name, _ := messages.Name(first)
	return first, fmt.Errorf("%s is %w", name, ErrNotInHistory)
}

// run is the handoff as a pure function.
func run(stages []stage, move *machine.Move) (_ *machine.Moved, err error) {
	defer fault.Recover(&err)
	stages = withLatestDrops(stages, move.Host.Context)
	moved, to := &machine.Moved{}, stages[len(stages)-1].to
	for _, s := range stages {
		for dropped := range s.drops {
			if dropped.On == machine.OnEvent && !takes(to, dropped.Name) {
				moved.Dropped = put(moved.Dropped, dropped.Name, true)
			}
		}
	}
	if move.Start != nil {
		if starts := to.Rules[*move.Start] != nil && (to.Cyclic || !move.Again); !starts && !moved.Dropped[move.Start.Name] {
			return nil, fmt.Errorf("it is parked on its first input, and %s would not start on %s", to, move.Start.Name)
		}
		return moved, stranded(to, move, moved, false)
	}
	state, err := stages[0].from.Decode(move.Host.Context, move.State)
	if err != nil && !stages[0].replay {
		return nil, err
	}
	ended := false
	for i := range stages {
		if ended {
			return nil, fmt.Errorf("the plan ends the instance on %s, before the end of its chain", stages[i].from)
		}
		if state, ended, err = runStage(stages[:i+1], move, moved, state); err != nil {
			return nil, err
		}
	}
	if err := stranded(to, move, moved, ended); err != nil {
		return nil, err
	}
	moved.State, err = to.Finish(state, machine.NewStep(move.Host, move.ID, move.Now, move.Pending))
	return moved, err
}

// withLatestDrops returns the stages with each dropped message named by its newest form, as rules are.
func withLatestDrops(stages []stage, c *messages.Context) []stage {
	stages = slices.Clone(stages)
	for i, s := range stages {
		for dropped := range s.drops {
			if latest := c.Latest(dropped.Name); dropped.On == machine.OnEvent && latest != dropped.Name {
				stages[i].drops = maps.Clone(stages[i].drops)
				delete(stages[i].drops, dropped)
				stages[i].drops[message(latest)] = true
			}
		}
	}
	return stages
}

// runStage runs the last of the stages.
func runStage(stages []stage, move *machine.Move, moved *machine.Moved, state any) (_ any, ended bool, err error) {
	s := stages[len(stages)-1]
	if err := s.carryTimers(move.Pending, moved); err != nil {
		return nil, false, err
	}
	var replayed *machine.Set
	if s.replay {
		if state, replayed, err = replay(stages, move); err != nil {
			return nil, false, err
		}
	}
	step := machine.NewStep(move.Host, move.ID, move.Now, move.Pending)
	if state, err = s.adopt(&Handoff{(*process.Step)(step), move}, state); err != nil {
		return nil, false, err
	}
	outputs, err := step.Outputs()
	if err != nil {
		return nil, false, err
	}
	ended = move.Pending.Apply(outputs)
	moved.Outputs = append(moved.Outputs, outputs...)
	moved.Cuts = append(moved.Cuts, len(moved.Outputs))
	if s.replay && !ended {
		err = sameOpen(replayed, move.Pending)
	}
	return state, ended, err
}

// carryTimers stops the timers that the stage drops, and renames those that it renames, all at once.
func (s stage) carryTimers(pending *machine.Set, moved *machine.Moved) error {
	if len(s.drops) == 0 && len(s.renames) == 0 {
		return nil
	}
	var renames []*storepb.Record
	for _, item := range pending.Items() {
		entry, _ := pending.Lookup(item)
		trigger, _ := item.Trigger()
		switch to, renamed := s.renames[item.Name]; {
		case item.Kind != storepb.Pending_TIMER:
		case s.drops[trigger]:
			pending.Delete(item)
			moved.Outputs = append(moved.Outputs, &storepb.Record{Kind: storepb.Record_TIMER_STOPPED, Name: item.Name, Tag: item.Tag})
		case renamed:
			pending.Delete(item)
			renames = append(renames, &storepb.Record{Kind: storepb.Record_TIMER_RENAMED, Name: to, Former: item.Name, Tag: item.Tag, Due: entry.Due})
		}
	}
	earlier := maps.Clone(moved.Renamed)
	for _, r := range renames {
		delete(moved.Renamed, machine.RenameKey(r.Former, r.Tag))
	}
	for _, r := range renames {
		item := machine.Item{Kind: storepb.Pending_TIMER, Name: r.Name, Tag: r.Tag}
		if _, taken := pending.Lookup(item); taken {
			return fmt.Errorf("timer %s cannot be renamed, because timer %s is set too", r.Former, r.Name)
		}
		pending.Put(item, machine.Entry{Due: r.Due})
		moved.Renamed = put(moved.Renamed, machine.RenameKey(r.Name, r.Tag), cmp.Or(earlier[machine.RenameKey(r.Former, r.Tag)], r.Former))
	}
	moved.Outputs = append(moved.Outputs, renames...)
	return nil
}

// stranded returns an error that names everything the instance has, or may get, that the new version cannot handle.
func stranded(to *machine.Version, move *machine.Move, moved *machine.Moved, ended bool) error {
	if ended {
		return nil
	}
	var lacks []string
	latest := move.Host.Context.Latest // The store remembers the names that an earlier build used.
	for _, name := range move.Inputs {
		if name = latest(name); !takes(to, name) && !moved.Dropped[name] {
			lacks = append(lacks, "message "+name)
		}
	}
	for _, name := range move.Rejections {
		if name = latest(name); to.Rule(machine.OnRejected, name) == nil && !moved.Dropped[name] {
			lacks = append(lacks, "the rejection of "+name)
		}
	}
	if lacks = append(lacks, to.Unserved(move.Pending)...); len(lacks) == 0 {
		return nil
	}
	return fmt.Errorf("%s has no rule for %s: add the rules, or rename or drop these in the plan", to, strings.Join(lacks, ", "))
}

func takes(v *machine.Version, messageType string) bool {
	return v.Rule(machine.OnEvent, messageType) != nil || v.Rule(machine.OnCommand, messageType) != nil
}

func put[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
