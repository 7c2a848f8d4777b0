package runtime

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/takeoverpb"
)

// A diagram's sample is the newest sampleInstances of a process, shared between its versions and statuses,
// and sampleTurns from each end of their histories. Large turns end it early, at sampleBytes.
const (
	sampleInstances = 384
	sampleTurns     = 16
	sampleBytes     = 32 << 20
)

// sampledStep is one step of one instance. Each output is listed once.
type sampledStep struct {
	version VersionName
	input   mark
	failed  bool
	outputs []mark
}

// sampleSteps returns steps of every version of a process. Those of an old version are also found in instances that have left it.
func (n *Node) sampleSteps(ctx context.Context, family string) ([]sampledStep, error) {
	sources, err := n.sources(Query{Process: family})
	if err != nil {
		return nil, err
	}
	found, err := gather(ctx, n, func(v journal.View) []sampledStep {
		s := sampler{view: v, bytes: n.share(sampleBytes)}
		filled := slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return s.size(v, "") == 0 })
		for _, source := range filled {
			left := max(n.share(sampleInstances)/len(filled), 1)
			for in := range source.scan(v, Query{NewestFirst: true}, "") {
				s.instance(in.Stream)
				if left--; left == 0 {
					break
				}
			}
		}
		return s.steps
	})
	return slices.Concat(found...), err
}

// sampler reads steps in one partition, until it has read its bytes.
type sampler struct {
	view  journal.View
	bytes int
	steps []sampledStep
}

func (s *sampler) instance(stream journal.Stream) {
	if last, more := s.read(stream, journal.Ascending, 0); more {
		s.read(stream, journal.Descending, last)
	}
}

// read takes turns from one end of a stream, beyond a sequence. It returns the last, and whether more follow.
func (s *sampler) read(stream journal.Stream, order journal.Order, beyond journal.Seq) (last journal.Seq, more bool) {
	if s.bytes <= 0 {
		return 0, false
	}
	turns := 0
	for t := range journal.Turns(s.view, stream, 0, order) {
		if turns++; turns > sampleTurns || t.Last <= beyond || s.bytes <= 0 {
			return last, true
		}
		if step, ok := stepOf(t); ok {
			s.steps = append(s.steps, step)
		}
		last, s.bytes = t.Last, s.bytes-t.SizeVT()
	}
	return last, false
}

// stepOf returns a turn as a step, unless no rule ran in it.
func stepOf(t journal.Turn) (_ sampledStep, ok bool) {
	input := t.Record(0)
	step := sampledStep{
		version: VersionName{input.Process, input.Version}, input: markOf(input),
		failed: input.Kind == journal.CallAnswered && input.Err != nil,
	}
	if input.Late || !slices.Contains(inputKinds(), input.Kind) || step.input.name == "" {
		return step, false
	}
	seen := map[mark]bool{}
	for i := 1; i < len(t.Records); i++ {
		if m := markOf(t.Record(i)); !seen[m] {
			seen[m], step.outputs = true, append(step.outputs, m)
		}
	}
	return step, true
}

func markOf(r journal.Record) mark {
	switch {
	case r.Kind == journal.Takeover:
		return mark{r.Kind, handedFrom(r)}
	case r.Kind == journal.Ended && r.Err != nil:
		return mark{r.Kind, fault.Store(r.Err).GetCode()}
	case r.Kind == journal.Ended:
		return mark{kind: r.Kind}
	}
	return mark{r.Kind, cmp.Or(r.Name, r.Type)}
}

// handedFrom returns the version that a TakeoverCompleted came from, or "" for a handoff's other records.
func handedFrom(r journal.Record) string {
	completed, err := messages.Decode[*takeoverpb.TakeoverCompleted](r.Encoded)
	if err != nil {
		return ""
	}
	return machine.Label(keys.Version{Process: completed.GetProcess(), Number: completed.GetVersion()})
}
