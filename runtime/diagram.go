package runtime

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/internal/catalog"
)

// Diagram is what one version of a process takes, and what it has been seen to do.
// Rules are code, so the outputs come from history: a branch that no sampled instance took is missing.
type Diagram struct {
	Version VersionName
	// Inputs has those that start an instance first, and then each after the one that leads to it.
	Inputs []DiagramInput
}

// DiagramInput is one thing that makes a version take a step.
type DiagramInput struct {
	// Kind is EventReceived, CommandReceived, CommandRejected, TimerFired, CallAnswered or Takeover.
	Kind journal.Kind
	// Name is the message's type, the timer, the call, or the version that a handoff came from.
	Name string
	// Starts is set if it can start an instance.
	Starts bool
	// Seen counts its steps in the sample.
	Seen    int
	Outputs []DiagramOutput
}

// DiagramOutput is something that was seen to follow an input.
type DiagramOutput struct {
	Kind journal.Kind
	// Name is the message's type, the timer, the call, the key, or the code that an instance failed with.
	Name string
	// AfterFailure is set if it followed a call that had failed.
	AfterFailure bool
	// Seen counts the steps that gave it.
	Seen int
}

// Diagrams returns a diagram of each version of a process. It reads the first and last steps of a few hundred
// instances, however many there are.
func (n *Node) Diagrams(ctx context.Context, process string) ([]Diagram, error) {
	f, err := n.family(process)
	if err != nil {
		return nil, err
	}
	samples, err := n.sampleSteps(ctx, f.Name)
	if err != nil {
		return nil, err
	}
	var diagrams []Diagram
	for _, d := range n.engine.Catalog.Load().Family(f.Name).GetVersions() {
		name, inputs := nameOf(d.Version), inputsOf(n.engine.App.Version(catalog.Version(d.Version)))
		for _, s := range samples {
			if s.version == name {
				inputs.add(s)
			}
		}
		diagrams = append(diagrams, Diagram{name, inputs.ordered()})
	}
	return diagrams, nil
}

// mark is a record without its payload.
type mark struct {
	kind journal.Kind
	name string
}

// diagramInputs is a diagram in the making.
type diagramInputs map[mark]*DiagramInput

// inputsOf returns what a version has rules for. The version is nil if this build lacks it.
func inputsOf(v *machine.Version) diagramInputs {
	inputs := diagramInputs{}
	if v == nil {
		return inputs
	}
	kinds := map[machine.On]journal.Kind{
		machine.StartOnEvent: journal.EventReceived, machine.OnEvent: journal.EventReceived,
		machine.StartOnCommand: journal.CommandReceived, machine.OnCommand: journal.CommandReceived,
		machine.OnRejected: journal.CommandRejected, machine.OnTimer: journal.TimerFired, machine.OnCall: journal.CallAnswered,
	}
	for t := range v.Rules {
		in := inputs.at(mark{kinds[t.On], t.Name})
		in.Starts = in.Starts || t.On == machine.StartOnEvent || t.On == machine.StartOnCommand
	}
	return inputs
}

func (d diagramInputs) at(m mark) *DiagramInput {
	if d[m] == nil {
		d[m] = &DiagramInput{Kind: m.kind, Name: m.name}
	}
	return d[m]
}

func (d diagramInputs) add(s sampledStep) {
	in := d.at(s.input)
	in.Seen++
	for _, m := range s.outputs {
		i := slices.IndexFunc(in.Outputs, func(o DiagramOutput) bool { return mark{o.Kind, o.Name} == m && o.AfterFailure == s.failed })
		if i < 0 {
			i, in.Outputs = len(in.Outputs), append(in.Outputs, DiagramOutput{Kind: m.kind, Name: m.name, AfterFailure: s.failed})
		}
		in.Outputs[i].Seen++
	}
}

// ordered lists the inputs so that a run reads from the top: starts, then messages, with the answer
// to each call after the step that makes it. Timers and handoffs come last.
func (d diagramInputs) ordered() (inputs []DiagramInput) {
	rank := func(in *DiagramInput) int {
		if in.Starts {
			return -1
		}
		return slices.Index(inputKinds(), in.Kind)
	}
	done := map[*DiagramInput]bool{nil: true}
	var visit func(*DiagramInput)
	visit = func(in *DiagramInput) {
		if done[in] {
			return
		}
		slices.SortStableFunc(in.Outputs, byOutcome)
		done[in], inputs = true, append(inputs, *in)
		for _, o := range in.Outputs {
			if o.Kind == journal.CallStarted {
				visit(d[mark{journal.CallAnswered, o.Name}])
			} else if o.Kind == journal.CommandSent {
				visit(d[mark{journal.CommandRejected, o.Name}])
			}
		}
	}
	for _, in := range slices.SortedFunc(maps.Values(d), func(a, b *DiagramInput) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	}) {
		visit(in)
	}
	return inputs
}

// byOutcome puts what follows a success first, and the end last. The rest is by kind and name, so that the order does not depend on the sample.
func byOutcome(a, b DiagramOutput) int {
	if a.AfterFailure != b.AfterFailure {
		if a.AfterFailure {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// inputKinds returns the kinds of record that begin a step, in the order of a diagram.
func inputKinds() []journal.Kind {
	return []journal.Kind{journal.EventReceived, journal.CommandReceived, journal.CallAnswered, journal.CommandRejected, journal.TimerFired, journal.Takeover}
}
