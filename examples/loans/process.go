package main

import (
	"strings"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// The activities that the process acts on, whatever a row's lifecycle. Any other is only journalled.
const (
	submitted = "A_SUBMITTED"
	declined  = "A_DECLINED"
	cancelled = "A_CANCELLED"
	activated = "A_ACTIVATED"
	offerSent = "O_SENT"
)

const (
	patience               = 720 * time.Hour
	overdue  process.Timer = "overdue"
)

var app = runtime.App{reminders, v1, v2, v1ToV2}

// row is one line of the log, and the process's only event.
type row struct {
	Case      string    `json:"case"`
	Activity  string    `json:"activity"`
	Lifecycle string    `json:"lifecycle,omitzero"`
	Time      time.Time `json:"time"`
	Amount    string    `json:"amount,omitzero"`
}

func (row) MessageName() string { return "loans.Row" }

func (r row) is(activity string) bool { return strings.EqualFold(r.Activity, activity) }
func (r row) caseID() string          { return r.Case }

func (r row) newCaseID() string {
	if r.is(submitted) {
		return r.Case
	}
	return ""
}

// Both rules take a row. So a second submission is an ordinary row, and rows before the first are held until it comes.
var v1 = process.Define("loan", 1,
	process.StartOn(row.newCaseID, start[stateV1]),
	process.On(row.caseID, func(s *stateV1, step *process.Step, r row) { s.Outcome = decide(step, r) }),
	process.OnTimer(overdue, sendReminder[stateV1]),
)

type stateV1 struct {
	Outcome string `json:"outcome,omitzero"`
}

var v2 = process.Define("loan", 2,
	process.StartOn(row.newCaseID, start[stateV2]),
	process.On(row.caseID, (*stateV2).logged),
	process.OnTimer(overdue, sendReminder[stateV2]),
)

type stateV2 struct {
	Decision string `json:"decision,omitzero"`
	Offers   int    `json:"offers"`
}

func (s *stateV2) logged(step *process.Step, r row) {
	if r.is(offerSent) {
		s.Offers++
	}
	s.Decision = decide(step, r)
}

// Version 1 never counted offers, but it journalled every row.
var v1ToV2 = takeover.Define(v1, v2, func(h *takeover.Handoff, _ stateV1) (s stateV2, _ error) {
	for r, err := range takeover.All[row](h) {
		if err != nil {
			return s, err
		}
		if r.is(offerSent) {
			s.Offers++
		}
	}
	return s, nil
})

// start counts from the row's own time, since the rows of a batch share one reading of the clock.
func start[S any](_ *S, step *process.Step, r row) { overdue.StartAt(step, r.Time.Add(patience)) }

func sendReminder[S any](_ *S, step *process.Step) { step.Send(step.ID(), remind{}) }

// decide ends the case if the row is a decision, and returns which.
func decide(step *process.Step, r row) string {
	for _, outcome := range [...]string{declined, cancelled, activated} {
		if r.is(outcome) {
			step.End()
			return outcome
		}
	}
	return ""
}

// reminders has an entity for each case. It takes every command, so a repeated one would show in the totals.
var reminders = actors.Define("reminder",
	actors.Decide(func(_ reminderState, d *actors.Decision, _ remind) error {
		d.Emit(reminded{})
		return nil
	}),
	actors.Apply(func(s *reminderState, _ reminded) { s.Sent++ }),
)

type (
	remind        struct{}
	reminded      struct{}
	reminderState struct {
		Sent int `json:"sent"`
	}
)

func (remind) MessageName() string   { return "loans.Remind" }
func (reminded) MessageName() string { return "loans.Reminded" }
