package billing

import (
	"errors"
	"time"

	"github.com/baton/baton/process"
)

const (
	renew    process.Timer = "renew"
	chargeID process.Key   = "charge"

	day = 24 * time.Hour
)

// backoff is the wait after each failed try. It outlasts a month, so several invoices can be open at once.
var backoff = [...]time.Duration{3 * day, 7 * day, 14 * day, 14 * day}

// invoices is the open invoices by name. Every version collects them in the same way.
type invoices map[string]invoice

type invoice struct {
	Cents    int64
	Failures int
	// Charge is the one whose webhook has yet to come, or "".
	Charge string
}

// bill opens a cycle's invoice, and sets the timer for the next.
func (open invoices) bill(step *process.Step, c calendar, cents int64) {
	id := cycleStart(c.Anchor, c.Zone, c.Cycle).Format(time.DateOnly)
	open[id] = invoice{Cents: cents}
	step.Emit(Invoiced{Invoice: id, Cents: cents})
	open.charge(step, id)
	renew.StartAt(step, cycleStart(c.Anchor, c.Zone, c.Cycle+1))
}

func (open invoices) charge(step *process.Step, id string) {
	Charge.For(id).Start(step, Payment{Customer: step.ID(), Invoice: id, Cents: open[id].Cents})
}

func (open invoices) charged(step *process.Step, again process.Timer, charge string, err error) {
	switch id := step.Tag(); {
	case errors.Is(err, process.ErrGaveUp):
		step.Park(err) // A new try could charge twice. Resume repeats this one under its key.
	case err != nil:
		open.failed(step, again, id)
	default:
		inv := open[id]
		inv.Charge = charge
		open[id] = inv
		chargeID.Claim(step, charge) // A webhook that came first is delivered next.
	}
}

// settled returns what has been paid. A repeated webhook finds no invoice, and does nothing.
func (open invoices) settled(step *process.Step, again process.Timer, e Settled) (cents int64) {
	for id, inv := range open {
		switch {
		case inv.Charge != e.Charge:
		case e.Paid:
			delete(open, id)
			step.Emit(Paid{Invoice: id, Cents: inv.Cents})
			open.closeIfDone(step)
			return inv.Cents
		default:
			open.failed(step, again, id)
			return 0
		}
	}
	return 0
}

func (open invoices) failed(step *process.Step, again process.Timer, id string) {
	inv := open[id]
	if inv.Failures == len(backoff) {
		delete(open, id)
		step.Emit(WrittenOff{Invoice: id})
		SendMail.Fire(step, Mail{Customer: step.ID(), Template: "suspended", Invoice: id})
		open.cancel(step)
		return
	}
	again.For(id).Start(step, backoff[inv.Failures]) // One timer for each invoice.
	SendMail.Fire(step, Mail{Customer: step.ID(), Template: "dunning", Invoice: id})
	open[id] = invoice{Cents: inv.Cents, Failures: inv.Failures + 1}
}

func (open invoices) cancel(step *process.Step) {
	renew.Stop(step)
	open.closeIfDone(step)
}

func (open invoices) closeIfDone(step *process.Step) {
	if _, renews := renew.Due(step); !renews && len(open) == 0 {
		step.Emit(Closed{})
		step.End()
	}
}
