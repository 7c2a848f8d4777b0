// Package process defines process managers, in versions that run side by side.
//
// A process reacts: each input runs one rule, as one step. The step's input, outputs and new state commit
// together, and recovery runs no old step again, so rules may change freely and have no replay
// constraints. Rules do no I/O; calls do.
package process

import (
	"errors"
	"fmt"
	"math"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
)

// The rejections that Baton gives on behalf of a process.
var (
	// ErrNotStarted rejects a command for an instance that has not started. A command is never held.
	ErrNotStarted error = fault.NotStarted
	// ErrNoRule rejects a command that only another version has a rule for.
	ErrNoRule error = fault.NoRule
	// ErrStarted rejects a second start.
	ErrStarted error = fault.Started
	// ErrEnded rejects a command for an instance that has ended.
	ErrEnded error = fault.Ended
	// ErrNoAnswer means that the receiver of an ask ended, or finished its turn, without the event.
	ErrNoAnswer error = fault.NoAnswer
	// ErrGaveUp is the outcome of a call that ran out of attempts or was stopped. It may have taken effect.
	ErrGaveUp error = fault.GaveUp
	// ErrSkipped rejects a command that an operator skipped.
	ErrSkipped error = fault.Skipped
	// ErrTerminated is what those who wait on a terminated instance get.
	ErrTerminated error = fault.Terminated
)

// Definition is a version of a process, whatever its state type.
type Definition interface {
	messages.Definition
	// Machine is what the runtime drives.
	Machine() *machine.Version
}

// Version is one version of a process, whose state has type S.
type Version[S any] struct{ machine *machine.Version }

// Define returns a version of a process. Versions count from 1. The state is stored as JSON, or as protobuf
// if S is a protobuf message. runtime.Open reports what is wrong with a definition.
//
// A version with no rules is retired: a plan can still name its state, and its instances hold their inputs until they move.
func Define[S any](name string, version int, rules ...Rule[S]) *Version[S] {
	v := &machine.Version{
		Version: keys.Version{Process: name, Number: uint32(version)},
		State:   machine.StateOf[S](), Rules: map[machine.Trigger]*machine.Rule{},
	}
	if version < 1 || version > math.MaxInt32 {
		v.Faults = append(v.Faults, fmt.Errorf("versions count from 1, and this one is %d", version))
	}
	for _, r := range rules {
		switch {
		case r.fault != nil:
			v.Faults = append(v.Faults, r.fault)
		case r.rule.React == nil:
			v.Faults = append(v.Faults, errors.New("a rule is the zero Rule"))
		case v.Rules[r.rule.Trigger] != nil:
			v.Faults = append(v.Faults, fmt.Errorf("it has two rules for %s", r.rule.Trigger))
		default:
			v.Rules[r.rule.Trigger] = &r.rule
		}
	}
	return &Version[S]{v}
}

// Cyclic returns the version with IDs that can be used again: after the end, a start message begins
// a new run in the same stream, from the zero state.
func (v *Version[S]) Cyclic() *Version[S] {
	m := *v.machine
	m.Cyclic = true
	return &Version[S]{&m}
}

// Replaces returns the version as the successor of a process with another name. The two are one family,
// with one stream for each ID and one promoted version, and either name finds an instance.
func (v *Version[S]) Replaces(name string) *Version[S] {
	m := *v.machine
	m.Replaces = name
	return &Version[S]{&m}
}

// Describe implements messages.Definition.
func (v *Version[S]) Describe() string { return "process " + v.machine.String() }

// Machine implements Definition.
func (v *Version[S]) Machine() *machine.Version { return v.machine }

// Name returns the process's name.
func (v *Version[S]) Name() string { return v.machine.Process }

// Number returns the version's number.
func (v *Version[S]) Number() int { return int(v.machine.Number) }

// Stream returns the stream of the instance with this ID. It is the same for every version.
func (v *Version[S]) Stream(id string) journal.Stream {
	return journal.Stream{Name: v.machine.Process, ID: id}
}
