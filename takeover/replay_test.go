package takeover_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/takeover"
)

func TestReplay(t *testing.T) {
	type (
		history = []journal.Record
		pending = []machine.Item
	)
	got := func(message any) journal.Record { return recordOf(t, journal.EventReceived, message) }
	nudged, checked := journal.Record{Kind: journal.TimerFired, Name: "nudge"}, journal.Record{Kind: journal.CallAnswered, Name: "check"}
	checked.Data = []byte(`"fine"`)
	reminded := journal.Record{Kind: journal.TimerFired, Name: "reminder"}
	plain := takeover.Replay(loanV1, loanV2, nil)
	mending := takeover.Replay(loanV1, loanV2, func(h *takeover.Handoff, l loan) (loan, error) {
		reminder.Start(h.Step, time.Hour)
		check.Stop(h.Step)
		return l, nil
	})
	second := takeover.Chain(takeover.Define(loanV1, loanV2, keepLoan).RenameTimer(nudge, reminder), takeover.Replay(loanV2, loanV3, nil))

	for name, c := range map[string]struct {
		plan         takeover.Definition
		history      history
		pending      pending
		hours, stays string
	}{
		"runs inputs at their recorded times": {plain, history{got(lent{Remind: true, Check: true}), checked, reminded}, nil, "[1,2,3]", ""},
		"renames a timer in history":          {plain.RenameTimer(nudge, reminder), history{got(lent{Remind: true}), nudged}, nil, "[1,2]", ""},
		"renames a pending timer":             {plain.RenameTimer(nudge, reminder), history{got(lent{Remind: true})}, pending{nudgeSet}, "[1]", ""},
		"follows an earlier link's renames":   {second, history{got(lent{Remind: true}), nudged}, nil, "[1,2]", ""},
		"leaves out what is dropped":          {plain.Drop(renewed{}, nudge, check), history{got(lent{}), got(renewed{}), nudged, checked}, nil, "[1]", ""},
		"lets adopt mend what is open":        {mending, history{got(lent{Remind: true})}, pending{checkOpen}, "[1]", ""},

		"no rule for an input":       {plain, history{got(lent{}), got(renewed{})}, nil, "", "no rule for event test.Renewed"},
		"a timer that it never set":  {plain, history{got(lent{}), reminded}, nil, "", "timer reminder, which the replay never started"},
		"a call that it never made":  {plain, history{got(lent{}), checked}, nil, "", "call check, which the replay never started"},
		"a timer only in the replay": {plain, history{got(lent{Remind: true})}, nil, "", "the replay leaves timer reminder open"},
		"a call only in the replay":  {plain, history{got(lent{Check: true})}, nil, "", "the replay leaves call check open"},
		"a claim only in the replay": {plain, history{got(lent{Claim: true})}, nil, "", "the replay leaves claim on shelf"},
		"a timer only in reality":    {plain, history{got(lent{})}, pending{reminderSet}, "", "the instance has timer reminder open"},
		"a replay that ends":         {plain, history{got(lent{End: true})}, nil, "", "ends the instance"},
		"no start":                   {plain, nil, nil, "", "no input starts it"},
	} {
		t.Run(name, func(t *testing.T) {
			moved, err := handOff(c.plan, c.history, c.pending...)
			if c.stays != "" {
				require.ErrorContains(t, err, c.stays)
				return
			}
			require.NoError(t, err)
			require.JSONEq(t, `{"Hours":`+c.hours+`}`, string(moved.State))
		})
	}
}
