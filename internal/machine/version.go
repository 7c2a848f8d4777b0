package machine

import (
	"fmt"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Version is one version of a process.
type Version struct {
	keys.Version
	State    *State
	Rules    map[Trigger]*Rule
	Cyclic   bool
	Replaces string
	Faults   []error
}

// Trigger is what a rule reacts to. Name is a message type, a timer or a call.
type Trigger struct {
	On   On
	Name string
}

// On is a kind of rule.
type On uint8

// The kinds of rule.
const (
	StartOnEvent On = iota
	StartOnCommand
	OnEvent
	OnCommand
	OnRejected
	OnTimer
	OnCall
)

func (t Trigger) String() string {
	return [...]string{"a start on event", "a start on command", "event", "command", "the rejection of", "timer", "call"}[t.On] + " " + t.Name
}

// Rule is a process's reaction to one trigger.
type Rule struct {
	Trigger
	// Type is the message's. It is nil for a timer or a call.
	Type *messages.Type
	Call *Call
	// Route gives the instance's ID or, if Key is set, a value of that key.
	Route  func(event messages.Encoded) (string, error)
	Key    string
	NoHold bool
	React  func(state any, step *Step, input *storepb.Record) error
}

func (v *Version) String() string { return Label(v.Version) }

// Label returns a version's name for people, such as "fulfil 2".
func Label(v keys.Version) string { return fmt.Sprintf("%s %d", v.Process, v.Number) }

// Rule returns the rule for a trigger, or nil.
func (v *Version) Rule(on On, name string) *Rule { return v.Rules[Trigger{on, name}] }

// Retired reports whether the version's steps have been deleted.
func (v *Version) Retired() bool { return len(v.Rules) == 0 }

// Handled returns the sorted names that the version has these kinds of rule for.
func (v *Version) Handled(kinds ...On) []string {
	var names []string
	for t := range v.Rules {
		if slices.Contains(kinds, t.On) {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Decode returns the state that data holds. With no data it is the zero state.
func (v *Version) Decode(c *messages.Context, data []byte) (any, error) {
	state := v.State.New()
	if len(data) == 0 && v.State.Codec == messages.JSON {
		return state, nil
	}
	return state, v.State.Unmarshal(c, data, state)
}

// Run takes one step from the stored state, and returns the state to store. step.Outputs gives the rest.
// The state is decoded for every step, so a step does the same whether or not its instance was in memory.
func (v *Version) Run(rule *Rule, stored []byte, step *Step, input *storepb.Record) (_ []byte, err error) {
	defer fault.Recover(&err)
	state, err := v.Decode(step.host.Context, stored)
	if err != nil {
		return nil, err
	}
	if err := step.verdict(rule.React(state, step, input)); err != nil {
		return nil, err
	}
	return v.Finish(state, step)
}

// Finish checks that the version can serve what the step leaves open, and returns the state to store.
func (v *Version) Finish(state any, step *Step) ([]byte, error) {
	for _, c := range step.changes {
		if t, needed := c.item.Trigger(); needed && c.open && !step.ended && v.Rules[t] == nil {
			step.Ok(fmt.Errorf("%s has no rule for %s, which the step started", v, t))
		}
	}
	encoded, err := v.State.Marshal(step.host.Context, state)
	if step.Ok(err) {
		step.Ok(step.host.CheckState("the state", encoded))
	}
	return encoded.Data, step.verdict(nil)
}

// Unserved names the timers and calls in pending that the version has no rule for.
func (v *Version) Unserved(pending *Set) []string {
	var names []string
	for item := range pending.items {
		if t, needed := item.Trigger(); needed && v.Rules[t] == nil {
			names = append(names, t.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
