package app

import (
	"errors"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// The names of the bank's streams.
const (
	Account  = "account"
	Transfer = "transfer"
)

// Book changes an account's balance, unless that would overdraw it. It takes the same booking any number of times.
type Book struct {
	For   string
	Cents int
}

// Booked is a change of a balance.
type Booked Book

// Move starts a transfer, which debits one account, holds the money for a while, and credits another.
type Move struct {
	From, To      string
	Cents, Millis int
}

// MessageName implements messages.Named.
func (Book) MessageName() string { return "account.Book" }

// MessageName implements messages.Named.
func (Booked) MessageName() string { return "account.Booked" }

// MessageName implements messages.Named.
func (Move) MessageName() string { return "transfer.Move" }

var errOverdrawn = messages.Reject("account.overdrawn", "the account has too little")

// Balance is an account's state.
type Balance struct{ Cents int }

func (b Balance) book(d *actors.Decision, c Book) error {
	if b.Cents+c.Cents < 0 {
		return errOverdrawn
	}
	d.Emit(Booked(c))
	return nil
}

func (b *Balance) booked(e Booked) { b.Cents += e.Cents }

// The versions keep the amount in different forms, so a state that is read by the wrong one changes the money.
type (
	inCents struct {
		To            string
		Cents, Millis int
	}
	inEuros struct {
		Payee                string
		Euros, Cents, Millis int
	}
)

func (s inCents) euros() inEuros { return inEuros{s.To, s.Cents / 100, s.Cents % 100, s.Millis} }
func (s inEuros) cents() inCents { return inCents{s.Payee, 100*s.Euros + s.Cents, s.Millis} }
func same(s inCents) inCents     { return s }

// bank has a plan each way, so that transfers can be handed to and fro.
func bank() runtime.App {
	v1, v2 := defineTransfer(1, same, same), defineTransfer(2, inCents.euros, inEuros.cents)
	return runtime.App{
		actors.Define(Account, actors.Decide(Balance.book), actors.Apply((*Balance).booked)), v1, v2,
		takeover.Define(v1, v2, func(_ *takeover.Handoff, old inCents) (inEuros, error) { return old.euros(), nil }),
		takeover.Define(v2, v1, func(_ *takeover.Handoff, old inEuros) (inCents, error) { return old.cents(), nil }),
	}
}

const hold process.Timer = "hold"

var (
	debit  = process.NewAsk[Book, Booked]("transfer.debit")
	credit = process.NewAsk[Book, Booked]("transfer.credit")
)

func defineTransfer[S any](version int, store func(inCents) S, load func(S) inCents) *process.Version[S] {
	return process.Define(Transfer, version,
		process.StartOnCommand(func(s *S, step *process.Step, c Move) error {
			*s = store(inCents{c.To, c.Cents, c.Millis})
			debit.For(c.From).Start(step, Book{step.ID(), -c.Cents})
			return nil
		}),
		process.OnCall(debit, func(s *S, step *process.Step, _ Booked, err error) {
			switch {
			case errors.Is(err, errOverdrawn):
				step.End()
			case err != nil:
				step.Park(err)
			default:
				hold.Start(step, time.Duration(load(*s).Millis)*time.Millisecond)
			}
		}),
		process.OnTimer(hold, func(s *S, step *process.Step) {
			credit.For(load(*s).To).Start(step, Book{step.ID(), load(*s).Cents})
		}),
		process.OnCall(credit, func(_ *S, step *process.Step, _ Booked, err error) {
			if err != nil {
				step.Park(err)
				return
			}
			step.End()
		}),
	)
}
