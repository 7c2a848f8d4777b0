// Package entity is the actors of entities and of published streams.
package entity

import (
	"bytes"
	"context"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/turn"
)

// Entity is the actor of one stream of events.
type Entity struct {
	env *turn.Env
	// def is nil for a published stream.
	def  *machine.Entity
	tail *journal.Tail
	// loaded is nil until a command needs it.
	loaded *machine.Loaded
	// snapshotCost is what a replay must cost before the next snapshot is worth taking.
	snapshotCost int
	// snapshotSeq is that of the last snapshot that this actor has taken, or zero.
	snapshotSeq journal.Seq
	// unwatched is set when an entity that expires has got an event.
	unwatched bool
}

// Load returns the actor of an entity, or with a nil definition, of a published stream.
func Load(env *turn.Env, def *machine.Entity, s journal.Stream) *Entity {
	return &Entity{env: env, def: def, tail: journal.TailOf(env.W, s)}
}

// Weight implements turn.Actor. It is the size of the snapshot and the events that made the state.
func (e *Entity) Weight() int {
	if e.loaded == nil {
		return 0
	}
	return e.loaded.Bytes
}

// take handles a message that need not wait.
func (e *Entity) take(m *storepb.Message) turn.Result {
	if e.tail.Hold.GetInvalidated() && isInput(m) {
		return e.refuse(m)
	}
	var (
		events []*storepb.Record
		t      journal.Turn
		more   bool
		err    error
	)
	if m.Expect != nil {
		err = e.tail.Expect(journal.Seq(*m.Expect))
	}
	switch {
	case err != nil:
	case m.Kind == storepb.Message_PUBLISH:
		events, e.loaded = []*storepb.Record{m.Record}, nil
	case m.Kind == storepb.Message_COMMAND:
		events, err = e.decide(m)
	case m.Kind == storepb.Message_TRUNCATE:
		more, err = e.truncate(journal.Seq(m.Id))
	case m.Kind == storepb.Message_SNAPSHOT:
		err = e.refresh()
	}
	if len(events) > 0 {
		t, e.unwatched = e.env.Append(e.tail, turn.Caused(m, events...)), e.def != nil && e.def.Lifetime > 0
	}
	if m.Kind == storepb.Message_COMMAND {
		e.reply(m, t, err)
	}
	e.snapshotIfDue()
	result := turn.ResultOf(e.tail, t, e.env.TimeFor(e.tail), err)
	result.More = more
	return result
}

func (e *Entity) decide(m *storepb.Message) ([]*storepb.Record, error) {
	if e.def == nil {
		return nil, fault.UnknownType.Errorf("this build has no entity %s to take %s", m.To.Name, m.Record.Type)
	}
	out := e.newOutput()
	err := e.load()
	if err == nil && e.env.CheckDecisions {
		err = e.checkPure(m)
	}
	if err == nil {
		err = e.def.Decide(e.loaded, out, e.env.App.Payload(m.Record))
	}
	if state := e.env.Catalog.Load(); state.Mixed() { // A node that cannot apply an event would load a wrong state.
		for _, r := range out.Records() {
			if err == nil && e.def.Events[e.env.App.Context.Latest(r.Type)] != nil {
				err = state.Require(app.EventPart(e.def.Name, r.Type))
			}
		}
	}
	if err != nil {
		if !fault.IsRejection(err) {
			e.loaded = nil // It may be half changed.
			e.env.LogFailure("a decision failed", e.tail.Stream, err)
		}
		return nil, err
	}
	return out.Records(), nil
}

func (e *Entity) newOutput() *machine.Output {
	out := machine.NewOutput(&e.env.App.Host, e.tail.Stream.ID, e.env.TimeFor(e.tail))
	out.View = e.env.W
	return out
}

func (e *Entity) load() error {
	if e.loaded != nil {
		return nil
	}
	if e.tail.Seq == 0 {
		e.loaded = &machine.Loaded{State: e.def.State.New()}
		return nil
	}
	loaded, err := e.def.Load(context.Background(), e.env.App.Reader(e.env.W), e.tail.Stream.ID, machine.Latest)
	if err == nil {
		e.loaded, e.snapshotCost = &loaded, loaded.Bytes-loaded.Replay.Bytes
	}
	return err
}

// checkPure runs the rule once more, without applying its events, and fails if that changed the state.
func (e *Entity) checkPure(m *storepb.Message) (err error) {
	defer fault.Recover(&err)
	rule := e.def.Commands[e.env.App.Context.Latest(m.Record.Type)]
	before, err := e.def.State.Marshal(e.env.App.Context, e.loaded.State)
	if rule == nil || err != nil {
		return err
	}
	_ = rule.Decide(e.loaded.State, e.newOutput(), e.env.App.Payload(m.Record))
	after, err := e.def.State.Marshal(e.env.App.Context, e.loaded.State)
	if err == nil && !bytes.Equal(before.Data, after.Data) {
		return fault.Failed.Errorf("the rule for %s changed the state, which only events may do: from %s to %s", m.Record.Type, before.Data, after.Data)
	}
	return err
}

func (e *Entity) reply(m *storepb.Message, t journal.Turn, err error) {
	if m.Ask == nil || err != nil {
		e.env.Reply(m, err)
		return
	}
	if i := slices.IndexFunc(t.GetRecords(), func(r *storepb.Record) bool { return e.env.App.Answers(r.Type, m.Ask.Event) }); i >= 0 {
		e.env.Answer(m.Ask, t.Records[i], journal.MessageID(t.Stream, t.First()+journal.Seq(i)), nil)
	} else {
		e.env.Answer(m.Ask, nil, "", turn.NoAnswer(nil))
	}
}
