package takeover_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// A loan notes the hour of each input. Lent may set a reminder, start a check, claim a shelf or end it.

type loan struct{ Hours []int }

type (
	lent    struct{ Remind, Check, Claim, End bool }
	renewed struct{ Days int }
)

func (lent) MessageName() string    { return "test.Lent" }
func (renewed) MessageName() string { return "test.Renewed" }

const (
	reminder, nudge process.Timer = "reminder", "nudge"
	shelf           process.Key   = "shelf"
)

var (
	check = process.NewCall[string, string]("check", process.Retry{})

	loanV1, loanV2, loanV3 = loanVersion(1), loanVersion(2), loanVersion(3)

	reminderSet = machine.Item{Kind: storepb.Pending_TIMER, Name: reminder.Name()}
	nudgeSet    = machine.Item{Kind: storepb.Pending_TIMER, Name: nudge.Name()}
	checkOpen   = machine.Item{Kind: storepb.Pending_CALL, Name: check.Name()}
)

func (l *loan) note(step *process.Step) { l.Hours = append(l.Hours, step.Now().Hour()) }

func (l *loan) lent(step *process.Step, e lent) {
	if l.note(step); e.Remind {
		reminder.Start(step, time.Hour)
	}
	if e.Check {
		check.Start(step, "")
	}
	if e.Claim {
		shelf.Claim(step, "top")
	}
	if e.End {
		step.End()
	}
}

func loanVersion(number int) *process.Version[loan] {
	return process.Define("loan", number,
		process.StartOn(func(lent) string { return "l-1" }, (*loan).lent),
		process.OnTimer(reminder, (*loan).note),
		process.OnCall(check, func(l *loan, step *process.Step, _ string, _ error) { l.note(step) }),
	)
}

func keepLoan(_ *takeover.Handoff, l loan) (loan, error) { return l, nil }

func recordOf(t *testing.T, kind journal.Kind, message any) journal.Record {
	encoded, err := messages.Encode(message)
	require.NoError(t, err)
	return journal.Record{Kind: kind, Encoded: encoded}
}

// handOff runs a plan on a loan with these items pending. Record i of its history is from hour i+1.
func handOff(plan takeover.Definition, history []journal.Record, pending ...machine.Item) (*machine.Moved, error) {
	move := &machine.Move{
		Host: &machine.Host{Limits: machine.WithDefaults(machine.Limits{State: 100})},
		ID:   "l-1", State: []byte(`{"Hours":[23]}`), Pending: &machine.Set{},
		History: func(yield func(journal.Record, error) bool) {
			for i, r := range history {
				if r.Time = time.Date(2030, 1, 1, i+1, 0, 0, 0, time.UTC); !yield(r, nil) {
					return
				}
			}
		},
	}
	for _, item := range pending {
		move.Pending.Put(item, machine.Entry{})
	}
	return plan.Machine().Run(move)
}
