package billing

import "github.com/baton/baton/process"

var (
	// V3 also sends a reminder three days before each renewal. It keeps version 2's state.
	V3 = process.Define("billing", 3, rulesV3()...)
	// Member is V3 under a new name. It lets a customer who has left subscribe again.
	Member = process.Define("membership", 1, rulesV3()...).Cyclic().Replaces("billing")
)

const reminder process.Timer = "reminder"

func rulesV3() []process.Rule[stateV2] {
	return rulesV2(
		process.StartOnCommand(func(s *stateV2, step *process.Step, c Subscribe) error {
			err := s.subscribe(step, c)
			setReminder(step)
			return err
		}),
		process.OnTimer(renew, func(s *stateV2, step *process.Step) {
			s.bill(step)
			setReminder(step)
		}),
		process.OnTimer(reminder, func(_ *stateV2, step *process.Step) {
			if _, renews := renew.Due(step); renews {
				SendMail.Fire(step, Mail{Customer: step.ID(), Template: "reminder"})
			}
		}),
	)
}

// setReminder sets a time that may have passed. The reminder then goes out at once.
func setReminder(step *process.Step) {
	if at, renews := renew.Due(step); renews {
		reminder.StartAt(step, at.Add(-3*day))
	}
}
