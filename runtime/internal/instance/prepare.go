package instance

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/messages/takeoverpb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/turn"
)

// Handoff is a move that has been worked out and checked, and not committed.
type Handoff struct {
	*machine.Moved
	// Pending is the timers, calls and claims after the move.
	Pending *machine.Set
	// Restored is set if no plan ran, because a rollback could restore the saved state.
	Restored bool
}

// Claims returns the key values that the handoff claims and keeps.
func (h *Handoff) Claims() (claims []machine.Item) {
	for _, r := range h.Outputs {
		if _, kept := h.Pending.Lookup(item(storepb.Pending_CLAIM, r)); kept && r.Kind == storepb.Record_KEY_CLAIMED {
			claims = append(claims, item(storepb.Pending_CLAIM, r))
		}
	}
	return claims
}

// unwinds reports whether an instance is where the rollout that r rolls back has left it: that moved it last,
// or a rollback has since undone a move onward.
func unwinds(state *catalog.State, r *storepb.Rollout, movedBy string) bool {
	last := state.Rollout(movedBy)
	return movedBy == r.Undoes || last.GetUndoes() != "" && catalog.Version(last.From) != catalog.Version(r.To)
}

// Prepare works out what a rollout's handoff would do, and changes nothing. An error is why the instance stays.
// A preview is this with the commit left out.
func (s Stored) Prepare(node *turn.Node, r *storepb.Rollout, now int64) (*Handoff, error) {
	from, to := catalog.Version(r.From), catalog.Version(r.To)
	switch phase := s.Head.Phase; {
	case phase == storepb.Head_ENDING || phase == storepb.Head_ENDED && !s.Live():
		return nil, errors.New("it has ended")
	case !s.Live():
		return nil, errors.New("it has not started")
	case r.Undoes != "" && s.Version() == from && s.Head.Takeover.GetMovedBy() == "":
		return nil, errors.New("the run that was moved has ended")
	case s.Version() != from:
		return nil, fmt.Errorf("it is on %s, not %s", machine.Label(s.Version()), machine.Label(from))
	case r.Undoes != "" && !unwinds(node.Catalog.Load(), r, s.Head.Takeover.GetMovedBy()):
		return nil, fmt.Errorf("%s has moved it since", s.Head.Takeover.GetMovedBy())
	}
	t, plan := s.Head.Takeover, node.App.Plans[[2]keys.Version{from, to}]
	reversible := r.Undoes != "" && t.GetMovedBy() == r.Undoes && t.GetReversible()
	if reversible && t.Reshaped == node.Catalog.Load().Deployed(r.Family, to).GetReshaped() {
		return s.restore(node.App.Context, node.App.Version(to), machine.Label(to))
	}
	if plan == nil && reversible {
		return nil, fmt.Errorf("the state of %s has changed shape since its handoff, and the app has no plan back to it", machine.Label(to))
	} else if plan == nil && r.Undoes != "" {
		return nil, fmt.Errorf("it has changed since its handoff, and the app has no plan from %s to %s", machine.Label(from), machine.Label(to))
	} else if plan == nil {
		return nil, fmt.Errorf("this build has no plan from %s to %s", machine.Label(from), machine.Label(to))
	}
	old := node.Catalog.Load().Deployed(r.Family, from)
	move := &machine.Move{
		Host: &node.App.Host, ID: s.Stream.ID, Now: max(now, s.Head.Time),
		State: s.Head.State, Pending: s.Set(), Inputs: old.GetInputs(),
		History: node.App.Reader(s.View).Forward(context.Background(), s.Stream, journal.Seq(s.Head.RunSeq)),
	}
	if s.Head.Phase != storepb.Head_RUNNING {
		input := journal.Load[storepb.Message](s.View, s.View.Partition().InboxRow(s.Stream, s.Head.Parking.InboxRow))
		move.Start, move.Again = &machine.Trigger{On: machine.StartOnEvent, Name: node.App.Context.Latest(input.GetRecord().GetType())}, s.Head.Phase == storepb.Head_ENDED
		if input.GetKind() == storepb.Message_COMMAND {
			move.Start.On = machine.StartOnCommand
		}
	}
	if s.Head.UnansweredCommands > 0 {
		move.Rejections = old.GetRejections()
	}
	moved, err := plan.Run(move)
	return &Handoff{Moved: moved, Pending: move.Pending}, err
}

// restore undoes the instance's last handoff exactly, from that handoff's own records.
func (s Stored) restore(c *messages.Context, to *machine.Version, label string) (*Handoff, error) {
	if to == nil || to.Retired() {
		return nil, fmt.Errorf("this build lacks the rules of %s", label)
	}
	requested, completed, err := s.lastHandoff()
	if err != nil {
		return nil, err
	}
	if _, err := to.Decode(c, requested.State); err != nil {
		return nil, err
	}
	h := &Handoff{Moved: &machine.Moved{State: requested.State, Renamed: map[string]string{}}, Pending: &machine.Set{}, Restored: true}
	before := s.Set()
	for _, it := range before.Items() {
		entry, _ := before.Lookup(it)
		if old, renamed := completed.RenamedTimers[machine.RenameKey(it.Name, it.Tag)]; renamed && it.Kind == storepb.Pending_TIMER {
			h.Outputs = append(h.Outputs, &storepb.Record{Kind: storepb.Record_TIMER_RENAMED, Name: old, Former: it.Name, Tag: it.Tag, Due: entry.Due})
			h.Renamed[machine.RenameKey(old, it.Tag)], it.Name = it.Name, old
		}
		h.Pending.Put(it, entry)
	}
	if h.Cuts = []int{len(h.Outputs)}; len(to.Unserved(h.Pending)) > 0 {
		return nil, fmt.Errorf("%s has no rule for %s", to, to.Unserved(h.Pending)[0])
	}
	return h, nil
}

func (s Stored) lastHandoff() (requested *takeoverpb.TakeoverRequested, completed *takeoverpb.TakeoverCompleted, err error) {
	for r := range journal.Records(s.View, s.Stream, journal.Seq(s.Head.Takeover.RequestedSeq), journal.Ascending) {
		if requested != nil {
			completed, err = messages.Decode[*takeoverpb.TakeoverCompleted](r.Encoded)
			return requested, completed, err
		}
		if requested, err = messages.Decode[*takeoverpb.TakeoverRequested](r.Encoded); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, fault.Corrupt.Errorf("the records of its handoff are missing")
}
