package erasuretest_test

import (
	"context"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/internal/contactpb"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/personalpb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type email = messages.Personal[string]

// The process "welcome" starts on a registration, has the address checked, and keeps it.
type (
	welcomeV1 struct{ Email, Checked email }
	welcomeV2 struct {
		Contacts []email
		Nudges   int
	}
	nudge struct{}
	// remind sets a timer that nudges.
	remind struct{}
	nudged struct{ Readable int }
	// invited is for an instance that never starts, and so is held.
	invited struct{ Guest email }
	// adopt has a rule make a personal value for a subject that has no key yet.
	adopt   struct{ Subject string }
	adopted struct{ Email email }
	// peek asks an entity what it has in memory.
	peek   struct{}
	peeked struct{ Readable bool }
)

func (nudge) MessageName() string   { return "test.Nudge" }
func (remind) MessageName() string  { return "test.Remind" }
func (nudged) MessageName() string  { return "test.Nudged" }
func (invited) MessageName() string { return "test.Invited" }
func (adopt) MessageName() string   { return "test.Adopt" }
func (adopted) MessageName() string { return "test.Adopted" }
func (peek) MessageName() string    { return "test.Peek" }
func (peeked) MessageName() string  { return "test.Peeked" }

func registrant(e customer.Registered) string { return e.Email.Subject() }
func guest(e invited) string                  { return "guest-of-" + e.Guest.Subject() }

var (
	check = process.NewCall[email, *contactpb.Contact]("test.check", process.Retry{Attempts: 3, First: time.Second, Max: time.Second, Timeout: time.Minute})

	v1 = process.Define("welcome", 1,
		process.StartOn(registrant, func(s *welcomeV1, step *process.Step, e customer.Registered) {
			s.Email = e.Email
			check.Start(step, e.Email)
		}),
		process.OnCall(check, func(s *welcomeV1, step *process.Step, c *contactpb.Contact, _ error) {
			if c.GetEmail() != "" {
				s.Checked = messages.NewPersonal(c.GetCustomerId(), c.GetEmail())
				step.Emit(c)
			}
		}),
		process.On(guest, func(*welcomeV1, *process.Step, invited) {}),
	)
	v2 = process.Define("welcome", 2,
		process.StartOn(registrant, func(s *welcomeV2, _ *process.Step, e customer.Registered) { s.Contacts = []email{e.Email} }),
		process.OnCall(check, func(*welcomeV2, *process.Step, *contactpb.Contact, error) {}),
		process.On(guest, func(*welcomeV2, *process.Step, invited) {}),
		process.OnCommand(func(s *welcomeV2, step *process.Step, _ nudge) error {
			s.nudge(step)
			return nil
		}),
		process.OnCommand(func(_ *welcomeV2, step *process.Step, _ remind) error {
			reminder.Start(step, time.Hour)
			return nil
		}),
		process.OnTimer(reminder, (*welcomeV2).nudge),
	)
	v1ToV2 = takeover.Define(v1, v2, func(_ *takeover.Handoff, old welcomeV1) (welcomeV2, error) {
		return welcomeV2{Contacts: []email{old.Email, old.Checked}}, nil
	})

	shelter = actors.Define("shelter",
		actors.Decide(func(_ adopted, d *actors.Decision, c adopt) error {
			d.Emit(adopted{messages.NewPersonal(c.Subject, addressOf(c.Subject))})
			return nil
		}),
		actors.Decide(func(s adopted, d *actors.Decision, _ peek) error {
			_, ok := s.Email.Get()
			d.Emit(peeked{ok})
			return nil
		}),
		actors.Apply(func(s *adopted, e adopted) { *s = e }),
		actors.Apply(func(*adopted, peeked) {}),
	)

	directory = projection.Define("directory", 1,
		projection.On(registrant, func(row *entry, e customer.Registered) { row.Email = e.Email }),
		projection.On((*personalpb.PersonalDataErased).GetSubject, func(row *entry, _ *personalpb.PersonalDataErased) { row.Erasures++ }),
	)
)

type entry struct {
	Email    email
	Erasures int
}

func app() runtime.App { return runtime.App{customer.Entity, v1, v2, v1ToV2, shelter, directory} }

func checked(_ context.Context, _ process.Attempt, e email) (*contactpb.Contact, error) {
	address, _ := e.Get()
	return &contactpb.Contact{CustomerId: e.Subject(), Email: address}, nil
}

const reminder process.Timer = "reminder"

func (s *welcomeV2) nudge(step *process.Step) {
	var answer nudged
	for _, contact := range s.Contacts {
		if _, ok := contact.Get(); ok {
			answer.Readable++
		}
	}
	s.Nudges++
	step.Emit(answer)
}
