package repairer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// stageBytes is how much of copies is gathered before they are staged. It bounds a turn of copies too.
const stageBytes = 256 << 10

// copier turns a replacement's sources into checked turns of copies. A preview and the replacement both run it.
type copier struct {
	engine              *engine.Engine
	transform           *repair.Transform
	inPlace, acceptLoss bool
	// open is told of each new stream before its first copy, and stage takes a target's turns.
	open  func(journal.Stream) error
	stage func(*target) error

	sources []*source
	// targets is in the order of their first copies.
	targets  []*target
	byStream map[journal.Stream]*target
	gathered int
	events   uint64
}

// target is a stream that gets copies.
type target struct {
	stream journal.Stream
	from   []journal.Stream
	// def is nil for a published stream. Otherwise state is what the copies so far give.
	def   *machine.Entity
	state machine.Loaded
	types []string
	// turns is those that are not staged yet, after as many as staged says.
	turns          []*storepb.Turn
	staged, events uint64
	// last is the source's record that the last copy came of.
	last string
}

func newCopier(e *engine.Engine, c *storepb.Change, acceptLoss bool, read readFunc) (*copier, error) {
	transform := e.App.Transforms[c.Transform]
	if transform == nil {
		return nil, fault.NotFound.Errorf("this build has no transform %q", c.Transform)
	}
	k := &copier{engine: e, transform: transform, inPlace: c.InPlace, acceptLoss: acceptLoss, byStream: map[journal.Stream]*target{}}
	for _, stored := range c.Streams {
		s := turn.Stream(stored)
		k.sources = append(k.sources, &source{
			stream: s, context: e.App.Context, run: transform.Start(e.App.Encode), next: 1,
			read: func(use func(journal.View) error) error { return read(e.Store.PartitionOf(s), use) },
		})
	}
	return k, nil
}

// copy takes the sources up to their ends. With last those are the streams' ends for good, and everything is staged.
func (k *copier) copy(last bool, horizon int64) error {
	for {
		s, err := earliest(k.sources, last, horizon)
		if err != nil {
			return err
		} else if s == nil {
			break
		}
		if err := k.add(s.stream, s.copies[0]); err != nil {
			return fmt.Errorf("the copy of %s: %w", s.copies[0].ID, err)
		}
		if s.copies = s.copies[1:]; k.gathered >= stageBytes {
			if err := k.flush(); err != nil {
				return err
			}
		}
	}
	for _, s := range k.sources { // In place, a stream whose events are all dropped is left empty.
		if last && k.inPlace && len(k.heirs(s.stream)) == 0 {
			if _, err := k.target(s.stream); err != nil {
				return err
			}
		}
	}
	if err := k.checkStates(); err != nil {
		return err
	}
	return k.flush()
}

// checkStates refuses to change or split a stream whose closed state would not follow.
func (k *copier) checkStates() error {
	for _, s := range k.sources {
		if k.acceptLoss || !slices.Contains(s.types, repair.InitializedType) || k.transform.TakesState(s.stream.Name) {
			continue
		}
		if err := k.transform.CheckState(s.stream); err != nil {
			return err
		} else if len(k.heirs(s.stream)) > 1 {
			return fault.Truncated.Errorf("the books of %q are closed, so a split would give one stream its whole state: "+
				"give the transform a rule for repair.Initialized, or accept the loss", s.stream)
		}
	}
	return nil
}

func (k *copier) flush() error {
	for _, t := range k.targets {
		if len(t.turns) > 0 {
			if err := k.stage(t); err != nil {
				return err
			}
			t.staged, t.turns = t.staged+uint64(len(t.turns)), nil
		}
	}
	k.gathered = 0
	return nil
}

func (k *copier) isSource(s journal.Stream) bool {
	return slices.ContainsFunc(k.sources, func(other *source) bool { return other.stream == s })
}

// heirs returns the streams that get copies of a source's events.
func (k *copier) heirs(source journal.Stream) (heirs []journal.Stream) {
	for _, t := range k.targets {
		if slices.Contains(t.from, source) {
			heirs = append(heirs, t.stream)
		}
	}
	return heirs
}

// types returns those of the events whose history the replacement changes.
func (k *copier) types() []string {
	var types []string
	for _, s := range k.sources {
		if types = mend.Union(types, s.types...); k.byStream[s.stream] == nil {
			types = mend.Union(types, repair.InvalidatedType)
		}
	}
	for _, t := range k.targets {
		types = mend.Union(mend.Union(types, repair.RewrittenType), t.types...)
	}
	return types
}

func (k *copier) target(s journal.Stream) (*target, error) {
	if t := k.byStream[s]; t != nil {
		return t, nil
	}
	var err error
	switch source := k.isSource(s); {
	case source && !k.inPlace:
		err = fault.Invalid.Errorf("it stays in %q, which would be invalidated: have the transform move it, or replace in place", s)
	case source:
	case len(k.sources)+len(k.targets) >= repair.MaxStreams:
		err = fault.TooLarge.Errorf("a replacement has up to %d streams, sources and new ones together", repair.MaxStreams)
	default:
		if err = CheckStream(k.engine, s); err == nil {
			err = k.open(s)
		}
	}
	if err != nil {
		return nil, err
	}
	t := &target{stream: s, def: k.engine.App.Entities[s.Name]}
	if t.def != nil {
		t.state = machine.Loaded{State: t.def.State.New(), Types: []string{repair.RewrittenType}}
	}
	k.targets, k.byStream[s] = append(k.targets, t), t
	return t, nil
}

// add applies a copy to its entity's state, so that a replacement cannot leave a stream that does not load.
func (k *copier) add(from journal.Stream, r journal.Record) error {
	t, err := k.target(r.Stream)
	switch {
	case err != nil:
	case r.Type != repair.InitializedType:
		err = k.engine.App.CheckEvent(r.Type)
	case t.events > 0:
		err = fault.Conflict.Errorf("a %s would wipe out the copies before it in %q: map it to events", r.Type, t.stream)
	}
	if err == nil && t.def != nil {
		err = t.def.Apply(&t.state, r.Encoded)
	}
	if err != nil {
		return err
	}
	if !slices.Contains(t.from, from) {
		t.from = append(t.from, from)
	}
	t.gather(r)
	k.gathered, k.events = k.gathered+len(r.Data)+len(r.Type)+len(r.CorrelationID)+64, k.events+1
	return nil
}

// gather keeps the copies of one turn together.
func (t *target) gather(r journal.Record) {
	next := &storepb.Turn{Time: nanos.Of(r.Time), Correlation: r.CorrelationID, Causation: r.CausationID, Metadata: r.Metadata}
	if n := len(t.turns); n == 0 || r.StartsTurn && r.ID != t.last || !sameEnvelope(t.turns[n-1], next) {
		t.turns = append(t.turns, next)
	}
	last := t.turns[len(t.turns)-1]
	last.Records = append(last.Records, journal.NewRecord(storepb.Record_EVENT, r.Encoded))
	t.types, t.events, t.last = mend.Union(t.types, r.Type), t.events+1, r.ID
}

func sameEnvelope(a, b *storepb.Turn) bool {
	return a.Time == b.Time && a.Correlation == b.Correlation && a.Causation == b.Causation && maps.Equal(a.Metadata, b.Metadata)
}
