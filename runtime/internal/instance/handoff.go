package instance

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/messages/takeoverpb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/turn"
)

func (i *Instance) takeover() *storepb.Takeover {
	if i.Head.Takeover == nil {
		i.Head.Takeover = &storepb.Takeover{}
	}
	return i.Head.Takeover
}

// handOff moves the instance, or records why it stays. reserved is the key values that it has secured for this.
func (i *Instance) handOff(r *storepb.Rollout, reserved []*storepb.Securing_Value) {
	if securing := i.Head.Takeover.GetSecuring(); securing != nil {
		if securing.Rollout != r.Id {
			i.stay(r, errors.New("another rollout's handoff is under way"))
		}
		return
	}
	h, err := i.Prepare(i.env.Node, r, i.env.Now)
	if err != nil {
		i.stay(r, err)
		return
	}
	securing := &storepb.Securing{Rollout: r.Id, Values: reserved}
	for _, claim := range h.Claims() {
		if !slices.ContainsFunc(reserved, func(v *storepb.Securing_Value) bool { return v.Key == claim.Name && v.Value == claim.Tag }) {
			securing.Values = append(securing.Values, &storepb.Securing_Value{Key: claim.Name, Value: claim.Tag})
			securing.Awaited++
			i.tellKey(storepb.Message_RESERVE, claim.Name, claim.Tag, nil)
		}
	}
	if securing.Awaited > 0 {
		i.takeover().Securing = securing
		i.report(r, &storepb.Offer{Result: storepb.Offer_SECURING})
		return
	}
	i.move(r, h)
}

// reserved takes a key's answer. After the last, the handoff is worked out afresh, since the instance has gone on meanwhile.
func (i *Instance) reserved(m *storepb.Message) {
	securing := i.Head.Takeover.Securing
	if failure := m.Record.Failure; failure != nil {
		securing.Refusal = failure.Text
	}
	if securing.Awaited--; securing.Awaited > 0 {
		return
	}
	i.Head.Takeover.Securing = nil
	switch r := i.env.Catalog.Load().Rollout(securing.Rollout); {
	case securing.Refusal != "":
		i.stay(r, errors.New(securing.Refusal))
	case r.Status == storepb.Rollout_STOPPED:
		i.stay(r, errors.New("the rollout was stopped"))
	default:
		i.handOff(r, securing.Values)
	}
	if i.Head.Takeover.GetSecuring().GetRollout() != securing.Rollout {
		for _, v := range securing.Values { // This does nothing to a value that has just been claimed.
			i.tellKey(storepb.Message_UNRESERVE, v.Key, v.Value, nil)
		}
	}
	i.env.Announce(securing.Rollout)
}

// move commits a handoff: one turn of the old version and one of the new, in one batch.
func (i *Instance) move(r *storepb.Rollout, h *Handoff) {
	from, to := i.Version(), catalog.Version(r.To)
	started := i.Head.Phase == storepb.Head_RUNNING
	last := i.record(&storepb.Turn{Causation: r.Id, Records: []*storepb.Record{
		i.takeoverRecord(&takeoverpb.EndYourselfDueToTakeover{Process: from.Process, Version: from.Number, Rollout: r.Id}),
		i.takeoverRecord(&takeoverpb.TakeoverRequested{Process: to.Process, Version: to.Number, State: i.Head.State}),
	}})

	i.setVersion(to)
	i.Head.State, i.Head.Parking = h.State, nil
	i.Head.Takeover = &storepb.Takeover{
		MovedBy: r.Id, RequestedSeq: uint64(last.Last), Pinned: !started,
		Reshaped:   i.env.Catalog.Load().Deployed(r.Family, from).GetReshaped(),
		Reversible: !slices.ContainsFunc(h.Outputs, func(r *storepb.Record) bool { return r.Kind != storepb.Record_TIMER_RENAMED }),
	}
	completed := &takeoverpb.TakeoverCompleted{Process: from.Process, Version: from.Number, RenamedTimers: h.Renamed, Restored: h.Restored}
	first := i.record(&storepb.Turn{
		Correlation: last.Correlation, Causation: journal.MessageID(i.Stream, last.Last),
		Records: append([]*storepb.Record{i.takeoverRecord(completed)}, h.Outputs...),
	})
	done := 0
	for _, cut := range h.Cuts {
		i.act(first, 1+done, 1+cut)
		done = cut
	}
	i.unmatchDropped(h.Dropped)
	i.inbox.Rewind()
	i.report(r, &storepb.Offer{Result: storepb.Offer_MOVED})
	i.entered()
}

func (i *Instance) takeoverRecord(m proto.Message) *storepb.Record {
	encoded, err := i.env.App.Context.Encode(m)
	i.env.W.Fail(err)
	return journal.NewRecord(storepb.Record_TAKEOVER, encoded)
}

func (i *Instance) unmatchDropped(dropped map[string]bool) {
	if len(dropped) == 0 || i.Head.InboxRows == 0 {
		return
	}
	for key, m := range journal.Rows[storepb.Message](i.env.W, i.env.W.Partition().Inbox(i.Stream), journal.Ascending) {
		if m.Kind == storepb.Message_EVENT && dropped[i.typeOf(m)] {
			i.inbox.Unmatch(turn.Row{N: keys.LastNumber(key), Message: m}, fmt.Sprint("the plan to ", machine.Label(i.Version()), " drops its type"))
			i.Head.Takeover.Reversible = false
		}
	}
}

func (i *Instance) stay(r *storepb.Rollout, reason error) {
	if _, panicked := errors.AsType[*fault.Panic](reason); panicked {
		i.env.LogFailure("a handoff panicked", i.Stream, reason)
	}
	if i.Live() && i.Version() == catalog.Version(r.From) {
		t := i.takeover()
		if t.StayReason = fault.Text(reason); !slices.Contains(t.StayedIn, r.Id) {
			t.StayedIn = append(t.StayedIn, r.Id)
		}
	}
	i.report(r, &storepb.Offer{Result: storepb.Offer_STAYED, Reason: fault.Text(reason)})
}

// report records what came of an offer, in place of what came of the one before.
func (i *Instance) report(r *storepb.Rollout, offer *storepb.Offer) {
	key, progress := i.env.W.Partition().Offer(r.Id, i.Stream.ID), i.env.Progress(r.Id, true)
	counts := [...]*int64{storepb.Offer_MOVED: &progress.Moved, storepb.Offer_STAYED: &progress.Stayed, storepb.Offer_SECURING: &progress.Securing}
	if old := journal.Load[storepb.Offer](i.env.W, key); old != nil {
		*counts[old.Result]--
	}
	*counts[offer.Result]++
	i.env.W.Put(key, offer)
}
