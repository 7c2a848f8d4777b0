package billing

import (
	"time"

	"github.com/baton/baton/process"
)

// V1 bills and chases.
var V1 = process.Define("billing", 1,
	process.StartOnCommand((*stateV1).subscribe),
	process.OnCommand((*stateV1).cancel),
	process.OnTimer(renew, (*stateV1).bill),
	process.OnTimer(dunning, (*stateV1).chargeAgain),
	process.OnCall(Charge, (*stateV1).charged),
	process.On(Settled.ChargeID, (*stateV1).settled).By(chargeID),
)

const dunning process.Timer = "dunning"

type stateV1 struct {
	Anchor time.Time
	Zone   string
	Cycle  int
	Cents  int64
	Open   invoices
}

func (s *stateV1) subscribe(step *process.Step, c Subscribe) error {
	if err := c.check(); err != nil {
		return err
	}
	*s = stateV1{Anchor: step.Now(), Zone: c.Zone, Cents: c.Cents, Open: invoices{}}
	s.bill(step)
	return nil
}

func (s *stateV1) cancel(step *process.Step, _ Cancel) error {
	s.Open.cancel(step)
	return nil
}

func (s *stateV1) bill(step *process.Step) {
	s.Open.bill(step, calendar{s.Anchor, s.Zone, s.Cycle}, s.Cents)
	s.Cycle++
}

func (s *stateV1) chargeAgain(step *process.Step) { s.Open.charge(step, step.Tag()) }

func (s *stateV1) charged(step *process.Step, charge string, err error) {
	s.Open.charged(step, dunning, charge, err)
}

func (s *stateV1) settled(step *process.Step, e Settled) { s.Open.settled(step, dunning, e) }
