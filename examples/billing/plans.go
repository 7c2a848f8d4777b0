package billing

import (
	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

var (
	// V1ToV2 reshapes the state. Every invoice's timer keeps its deadline.
	V1ToV2 = takeover.Define(V1, V2, reshape).RenameTimer(dunning, retry)
	// Replayed can stand in an app instead of V1ToV2: version 2 rebuilds its state from the history.
	Replayed = takeover.Replay(V1, V2, nil).RenameTimer(dunning, retry)
	// V2ToV1 is what a rollback uses for an instance that has taken a step since it moved.
	V2ToV1 = takeover.Define(V2, V1, unshape).RenameTimer(retry, dunning).Drop(GetBalance{})
	// V2ToV3 sets the first reminder.
	V2ToV3 = takeover.Define(V2, V3, func(h *takeover.Handoff, s stateV2) (stateV2, error) {
		setReminder(h.Step)
		return s, nil
	})
	// V1ToV3 is one handoff, all or nothing.
	V1ToV3 = takeover.Chain(V1ToV2, V2ToV3)
	// Renamed moves instances to the process's new name.
	Renamed = takeover.Define(V3, Member, func(_ *takeover.Handoff, s stateV2) (stateV2, error) { return s, nil })

	// Retired can stand in an app instead of V1, once its steps are to be deleted.
	Retired = process.Define[stateV1]("billing", 1)
	// RetiredToV2 is V1ToV2 for such an app.
	RetiredToV2 = takeover.Define(Retired, V2, reshape).RenameTimer(dunning, retry)
)

func reshape(h *takeover.Handoff, old stateV1) (stateV2, error) {
	s := stateV2{Calendar: calendar{old.Anchor, old.Zone, old.Cycle}, PriceCents: old.Cents, Open: old.Open}
	for paid, err := range takeover.All[Paid](h) { // Version 1's state lacks the total, but its history has it.
		if err != nil {
			return s, err
		}
		s.PaidCents += paid.Cents
	}
	return s, nil
}

func unshape(_ *takeover.Handoff, s stateV2) (stateV1, error) {
	return stateV1{Anchor: s.Calendar.Anchor, Zone: s.Calendar.Zone, Cycle: s.Calendar.Cycle, Cents: s.PriceCents, Open: s.Open}, nil
}
