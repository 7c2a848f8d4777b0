package billing

import "github.com/baton/baton/process"

// V2 has another state, knows what a customer has paid, and calls the dunning timer "retry".
var V2 = process.Define("billing", 2, rulesV2(
	process.StartOnCommand((*stateV2).subscribe),
	process.OnTimer(renew, (*stateV2).bill),
)...)

const retry process.Timer = "retry"

// rulesV2 adds the rules that later versions keep.
func rulesV2(own ...process.Rule[stateV2]) []process.Rule[stateV2] {
	return append(own,
		process.OnCommand((*stateV2).cancel),
		process.OnCommand((*stateV2).balance),
		process.OnTimer(retry, (*stateV2).chargeAgain),
		process.OnCall(Charge, (*stateV2).charged),
		process.On(Settled.ChargeID, (*stateV2).settled).By(chargeID),
	)
}

type stateV2 struct {
	Calendar              calendar
	PriceCents, PaidCents int64
	Open                  invoices
}

func (s *stateV2) subscribe(step *process.Step, c Subscribe) error {
	if err := c.check(); err != nil {
		return err
	}
	*s = stateV2{Calendar: calendar{Anchor: step.Now(), Zone: c.Zone}, PriceCents: c.Cents, Open: invoices{}}
	s.bill(step)
	return nil
}

func (s *stateV2) cancel(step *process.Step, _ Cancel) error {
	s.Open.cancel(step)
	return nil
}

func (s *stateV2) balance(step *process.Step, _ GetBalance) error {
	b := Balance{PaidCents: s.PaidCents}
	for _, inv := range s.Open {
		b.OpenCents += inv.Cents
	}
	step.Emit(b)
	return nil
}

func (s *stateV2) bill(step *process.Step) {
	s.Open.bill(step, s.Calendar, s.PriceCents)
	s.Calendar.Cycle++
}

func (s *stateV2) chargeAgain(step *process.Step) { s.Open.charge(step, step.Tag()) }

func (s *stateV2) charged(step *process.Step, charge string, err error) {
	s.Open.charged(step, retry, charge, err)
}

func (s *stateV2) settled(step *process.Step, e Settled) {
	s.PaidCents += s.Open.settled(step, retry, e)
}
