package sim

import (
	"errors"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	// book adds to an account, or takes from it. Ref is the operation's ID, or a transfer's with its leg.
	book struct {
		Ref, Transfer string
		Cents         int
	}
	// booked has the balance and the count after it, so an event that was decided on a stale state shows.
	booked struct {
		Account, Ref, Transfer string
		Cents, Balance, Count  int
	}
	move struct {
		From, To string
		Cents    int
	}
	confirmed struct{ Code string }
)

func (book) MessageName() string      { return "sim.Book" }
func (booked) MessageName() string    { return "sim.Booked" }
func (move) MessageName() string      { return "sim.Move" }
func (confirmed) MessageName() string { return "sim.Confirmed" }

var errOverdrawn = messages.Reject("sim.overdrawn", "the account has too little")

type balance struct{ Cents, Count int }

var account = actors.Define("account",
	actors.Decide(func(b balance, d *actors.Decision, c book) error {
		if b.Cents+c.Cents < 0 {
			return errOverdrawn
		}
		d.Emit(booked{d.ID(), c.Ref, c.Transfer, c.Cents, b.Cents + c.Cents, b.Count + 1})
		return nil
	}),
	actors.Apply(func(b *balance, e booked) { b.Cents, b.Count = b.Cents+e.Cents, b.Count+1 }),
)

// mirrored is what an account's mirror, in another partition, has seen of it.
type mirrored struct{ Count, OutOfOrder int }

func (m *mirrored) see(_ *process.Step, e booked) {
	if m.Count++; m.Count != e.Count {
		m.OutOfOrder++
	}
}

func mirrorID(e booked) string { return "mirror-of-" + e.Account }

var mirror = process.Define("mirror", 1, process.StartOn(mirrorID, (*mirrored).see), process.On(mirrorID, (*mirrored).see))

// A transfer takes from one account, has that screened, and waits for a confirmation under a second key.
// It then pays the other account, or at its deadline pays back. It ends only once its audit timer has fired too.
type transfer struct {
	Move             move
	Settled, Audited bool
}

// screening has the time of its step, so a call that a lost step has started shows.
type screening struct {
	Transfer string
	At       time.Time
}

var screen = process.NewCall[screening, string]("screen", process.Retry{Attempts: -1, First: 50 * time.Millisecond, Max: time.Second, Timeout: time.Second})

const (
	deadline process.Timer = "deadline"
	audit    process.Timer = "audit"
	code     process.Key   = "code"
)

func (t *transfer) begin(step *process.Step, c move) error {
	t.Move = c
	step.Send(c.From, book{step.ID() + "/take", step.ID(), -c.Cents})
	audit.Start(step, 3*time.Second)
	return nil
}

func (t *transfer) taken(step *process.Step, _ booked) {
	screen.Start(step, screening{step.ID(), step.Now()})
}

func (t *transfer) screened(step *process.Step, _ string, _ error) {
	code.Claim(step, "code-of-"+step.ID())
	deadline.Start(step, 2*time.Second)
}

func (t *transfer) settle(step *process.Step, to string) {
	if deadline.Stop(step); !t.Settled && to != "" {
		step.Send(to, book{Ref: step.ID() + "/pay", Cents: t.Move.Cents})
	}
	if t.Settled = true; t.Audited {
		step.End()
	}
}

func transferRules[S any](of func(*S) *transfer) []process.Rule[S] {
	return []process.Rule[S]{
		process.StartOnCommand(func(s *S, step *process.Step, c move) error { return of(s).begin(step, c) }),
		process.On(func(e booked) string { return e.Transfer }, func(s *S, step *process.Step, e booked) { of(s).taken(step, e) }),
		process.OnRejected(func(s *S, step *process.Step, _ book, _ error) { of(s).settle(step, "") }),
		process.OnCall(screen, func(s *S, step *process.Step, out string, err error) { of(s).screened(step, out, err) }),
		process.On(func(e confirmed) string { return e.Code }, func(s *S, step *process.Step, _ confirmed) { of(s).settle(step, of(s).Move.To) }).By(code),
		process.OnTimer(deadline, func(s *S, step *process.Step) { of(s).settle(step, of(s).Move.From) }),
		process.OnTimer(audit, func(s *S, step *process.Step) {
			t := of(s)
			if t.Audited {
				step.Park(errors.New("the audit timer has fired twice"))
			} else if t.Audited = true; t.Settled {
				step.End()
			}
		}),
	}
}

type transferV2 struct{ Transfer transfer }

var (
	v1     = process.Define("transfer", 1, transferRules(func(t *transfer) *transfer { return t })...)
	v2     = process.Define("transfer", 2, transferRules(func(t *transferV2) *transfer { return &t.Transfer })...)
	v1ToV2 = takeover.Define(v1, v2, func(_ *takeover.Handoff, old transfer) (transferV2, error) { return transferV2{old}, nil })
	v2ToV1 = takeover.Define(v2, v1, func(_ *takeover.Handoff, old transferV2) (transfer, error) { return old.Transfer, nil })
)

// total is a row that every account feeds. Counts has each one's latest, if they came in order.
type total struct {
	Cents  int
	Counts map[string]int
}

func totals(version int) *projection.View[total] {
	return projection.Define("totals", version, projection.On(func(booked) string { return "all" }, func(t *total, e booked) {
		if t.Counts == nil {
			t.Counts = map[string]int{}
		}
		if t.Cents += e.Cents; t.Counts[e.Account]+1 == e.Count {
			t.Counts[e.Account]++
		}
	}))
}

func oldBuild() runtime.App { return runtime.App{account, mirror, v1, totals(1), notebook, dropJunk} }
func newBuild() runtime.App { return append(oldBuild(), v2, v1ToV2, v2ToV1, totals(2)) }
