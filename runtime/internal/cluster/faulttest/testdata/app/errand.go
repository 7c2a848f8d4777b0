package app

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// Begin starts an errand. It marks a tally at once, when its timer has fired, and when its call is answered.
type Begin struct {
	Tally  string
	Millis int
}

// Hurry has an errand's timer fire now.
type Hurry struct{}

// MessageName implements messages.Named.
func (Begin) MessageName() string { return "errand.Begin" }

// MessageName implements messages.Named.
func (Hurry) MessageName() string { return "errand.Hurry" }

// Marks returns what an errand leaves in its tally, in order.
func Marks(id string) []string { return []string{id + " begun", id + " woken", id + " answered"} }

const nap process.Timer = "nap"

var (
	phone = process.NewCall[string, string]("errand.phone", process.Retry{First: 100 * time.Millisecond, Max: time.Second})
	sign  = process.NewAsk[Add, Added]("errand.sign")
)

// Phone binds the errand's call to an outside world that notes each attempt, and takes a while to answer.
func Phone(attempts io.Writer) process.Binding {
	return phone.Bind(func(_ context.Context, a process.Attempt, id string) (string, error) {
		_, err := fmt.Fprintln(attempts, id, a.IdempotencyKey)
		time.Sleep(100 * time.Millisecond)
		return id, err
	})
}

type stateV1 struct{ Tally string }

func (s *stateV1) tally() *string { return &s.Tally }

type stateV2 struct{ ReportsTo string }

func (s *stateV2) tally() *string { return &s.ReportsTo }

var (
	errandV1     = define(1, (*stateV1).tally)
	errandV2     = define(2, (*stateV2).tally)
	errandV1ToV2 = takeover.Define(errandV1, errandV2, func(_ *takeover.Handoff, old stateV1) (stateV2, error) {
		return stateV2{ReportsTo: old.Tally}, nil
	})
)

// define returns a version of the errand. Versions differ only in their state.
func define[S any](version int, tally func(*S) *string) *process.Version[S] {
	return process.Define(Errand, version,
		process.StartOnCommand(func(s *S, step *process.Step, c Begin) error {
			*tally(s) = c.Tally
			step.Send(c.Tally, Add{Marks(step.ID())[0]})
			nap.Start(step, time.Duration(c.Millis)*time.Millisecond)
			return nil
		}),
		process.OnCommand(func(_ *S, step *process.Step, _ Hurry) error {
			nap.Start(step, 0)
			return nil
		}),
		process.OnTimer(nap, func(s *S, step *process.Step) {
			step.Send(*tally(s), Add{Marks(step.ID())[1]})
			phone.Start(step, step.ID())
		}),
		process.OnCall(phone, func(s *S, step *process.Step, id string, err error) {
			if err != nil {
				step.Park(err)
				return
			}
			sign.For(*tally(s)).Start(step, Add{Marks(id)[2]})
		}),
		process.OnCall(sign, func(_ *S, step *process.Step, _ Added, err error) {
			if err != nil {
				step.Park(err)
				return
			}
			step.End()
		}),
	)
}
