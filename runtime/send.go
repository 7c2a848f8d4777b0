package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/turn"
)

// Send sends a command to the entity or instance with this ID. The command's type says of which kind.
// It returns once the turn is durable. A rejection discards the turn and is returned.
func (n *Node) Send(ctx context.Context, id string, command any, options ...Option) (journal.Receipt, error) {
	return n.start(ctx, Command(id, command, options...)).receipt(ctx)
}

// Publish appends an event from outside to a stream, from which it reaches the processes that listen.
// It refuses the stream of an entity or a process.
func (n *Node) Publish(ctx context.Context, to journal.Stream, event any, options ...Option) (journal.Receipt, error) {
	return n.start(ctx, Event(to, event, options...)).receipt(ctx)
}

// Input is a command or an event for Submit.
type Input struct {
	to      journal.Stream
	event   bool
	message any
	options []Option
}

// Command returns the Input that does what Send does.
func Command(id string, command any, options ...Option) Input {
	return Input{to: journal.Stream{ID: id}, message: command, options: options}
}

// Event returns the Input that does what Publish does.
func Event(to journal.Stream, event any, options ...Option) Input {
	return Input{to: to, event: true, message: event, options: options}
}

// Result is what came of one Input.
type Result struct {
	journal.Receipt
	Err error
}

// Submit sends and publishes many at once, sharing fsyncs. Inputs for one stream are taken in order.
// Each is a turn of its own, so some may fail while others succeed: the results say which, in the
// order of the inputs, and the error is the first of theirs.
func (n *Node) Submit(ctx context.Context, inputs ...Input) ([]Result, error) {
	all := make([]sent, len(inputs))
	unreachable := n.fetchKeys(ctx, inputs...)
	for i, in := range inputs {
		if all[i].err = unreachable; unreachable == nil {
			all[i] = n.enter(ctx, n.engine.App, in)
		}
	}
	results := make([]Result, len(inputs))
	for i, s := range all {
		results[i].Receipt, results[i].Err = s.receipt(ctx)
	}
	if i := slices.IndexFunc(results, func(r Result) bool { return r.Err != nil }); i >= 0 {
		return results, fmt.Errorf("input %d of %d: %w", i+1, len(inputs), results[i].Err)
	}
	return results, nil
}

// sent is a request that the node has taken, or why it has not.
type sent struct {
	host      *machine.Host
	to        journal.Stream
	partition keys.Partition
	options   []Option
	ticket    *engine.Ticket
	err       error
}

func (s sent) answer(ctx context.Context) (*storepb.Answer, error) {
	if s.err != nil {
		return nil, s.err
	}
	var patience context.Context
	for _, o := range s.options {
		if o.patience != nil {
			patience = o.patience
		}
	}
	a, err := s.ticket.Wait(ctx, patience)
	for _, o := range s.options {
		if o.read != nil && (err == nil || a.GetAccepted()) {
			o.read(s, a)
		}
	}
	return a, err
}

func (s sent) receipt(ctx context.Context) (journal.Receipt, error) {
	a, err := s.answer(ctx)
	if err != nil && !a.GetAccepted() {
		return journal.Receipt{}, err
	}
	return journal.Receipt{Stream: s.to, Seq: journal.Seq(a.Seq), First: journal.Seq(a.First), Time: nanos.Time(a.Time)}, err
}

func (n *Node) start(ctx context.Context, in Input) sent {
	if s := n.enter(ctx, n.engine.AtHand, in); !errors.Is(s.err, fault.KeysAway) {
		return s
	} else if err := n.fetchKeys(ctx, in); err != nil {
		return sent{err: err}
	}
	return n.enter(ctx, n.engine.App, in)
}

func (n *Node) enter(ctx context.Context, host *app.App, in Input) sent {
	erasures := n.engine.Catalog.Load().Erasures().GetDone()
	r, err := n.request(host, in)
	if err != nil {
		return sent{err: err}
	}
	if !n.keepsKeys() && messages.HasSealed(r.Message.Record.Data) {
		r.ErasuresKnown = new(erasures)
	}
	s := n.post(ctx, r)
	s.options = in.options
	return s
}

func (n *Node) post(ctx context.Context, r *storepb.Request) sent {
	s := sent{host: &n.engine.App.Host, to: turn.Stream(r.Message.To)}
	s.partition = n.engine.Store.PartitionOf(s.to)
	s.ticket, s.err = n.engine.Start(ctx, s.partition, r)
	return s
}

func (n *Node) request(host *app.App, in Input) (*storepb.Request, error) {
	encoded, err := host.Encode(in.message)
	if err != nil {
		return nil, err
	}
	m := &storepb.Message{Kind: storepb.Message_COMMAND, Record: journal.NewRecord(storepb.Record_COMMAND_RECEIVED, encoded)}
	if in.event {
		m.Kind, m.Record.Kind, err = storepb.Message_PUBLISH, storepb.Record_EVENT, cmp.Or(n.checkPublisher(in.to.Name), host.CheckEvent(encoded.Type))
	} else {
		in.to.Name, err = host.Owner(encoded.Type)
		if state := n.engine.Catalog.Load(); err == nil && state.Mixed() {
			err = state.Require(app.CommandPart(encoded.Type))
		}
	}
	if err == nil {
		err = host.CheckID("ID", in.to.ID)
	}
	r := &storepb.Request{Message: m}
	m.To = turn.Address(in.to)
	for _, o := range in.options {
		if err == nil && o.apply != nil {
			err = o.apply(&host.Host, r)
		}
	}
	if err == nil && r.Wait != nil && r.Wait.Event == "" && host.Families[in.to.Name] == nil {
		err = fault.Invalid.Errorf("UntilEnded fits only a command to a process, and %s is not one", in.to.Name)
	}
	return r, err
}

func (n *Node) checkPublisher(name string) error {
	_, entity := slices.BinarySearch(n.engine.Catalog.Load().Catalog().GetEntities(), name)
	switch {
	case entity && !n.publishesToEntities:
		return fault.Invalid.Errorf("%s is an entity, whose events only its commands can add: publish to a stream of another name", name)
	case n.engine.App.Families[name] != nil || n.engine.Catalog.Load().Family(name) != nil:
		return fault.Invalid.Errorf("%s is a process, whose stream only its steps can add to: publish to a stream of another name", name)
	case strings.HasPrefix(name, turn.InternalPrefix):
		return fault.Invalid.Errorf("stream names that start with %s are Baton's own", turn.InternalPrefix)
	}
	return n.engine.App.CheckID("stream's name", name)
}
