// Package checkout is a saga: it reserves, charges and ships, each recorded durably before the next.
package checkout

import "github.com/baton/baton/process"

// Process is the saga.
var Process = process.Define("checkout", 1,
	process.StartOnCommand(place),
	process.OnCall(Reserve, then(Charge)),
	process.OnCall(Charge, then(Ship)),
	process.OnCall(Ship, then(nil)),
)

// The saga's calls. Each takes the order's ID, and returns the service's reference.
var (
	Reserve = process.NewCall[string, string]("checkout.reserve", process.Retry{})
	Charge  = process.NewCall[string, string]("checkout.charge", process.Retry{})
	Ship    = process.NewCall[string, string]("checkout.ship", process.Retry{})
)

// Place starts a checkout. The payload stays in the instance's history.
type Place struct {
	Payload string `json:"payload"`
}

// MessageName implements messages.Named.
func (Place) MessageName() string { return "checkout.Place" }

// State counts the calls that have succeeded.
type State struct {
	Done int `json:"done"`
}

func place(_ *State, step *process.Step, _ Place) error {
	Reserve.Start(step, step.ID())
	return nil
}

// then returns the rule for a call that next follows, or with nil, for the last.
func then(next *process.Call[string, string]) func(*State, *process.Step, string, error) {
	return func(s *State, step *process.Step, _ string, err error) {
		if err != nil {
			step.Fail(err)
			return
		}
		if s.Done++; next == nil {
			step.End()
			return
		}
		next.Start(step, step.ID())
	}
}
