package billing_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/billing"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
)

const day = 24 * time.Hour

var (
	psp         = journal.Stream{Name: "psp", ID: "webhooks"}
	subscribe   = billing.Subscribe{Zone: "Europe/Berlin", Cents: 900}
	errDeclined = messages.Reject("psp.declined", "the card was declined")
)

// world is a scenario with the outside world faked.
type world struct {
	*runtimetest.Scenario
	charge *runtimetest.Faked[billing.Payment, string]
	mail   *runtimetest.Faked[billing.Mail, struct{}]
}

// fakeWorld begins every charge, and names it after its invoice.
func fakeWorld(s *runtimetest.Scenario) world {
	return world{s, runtimetest.Fake(s, billing.Charge, accept), runtimetest.Fake(s, billing.SendMail, func(billing.Mail) (struct{}, error) {
		return struct{}{}, nil
	})}
}

func onV1(t testing.TB, options ...runtimetest.Option) world {
	w := fakeWorld(runtimetest.New(t, billing.App, options...))
	w.Promote(billing.V1)
	return w
}

func accept(p billing.Payment) (string, error) { return "ch-" + p.Invoice, nil }
func decline(billing.Payment) (string, error)  { return "", errDeclined }

func (w world) settle(invoice string, paid bool) {
	w.WhenEvent(psp, billing.Settled{Charge: "ch-" + invoice, Paid: paid})
}

func invoiced(invoice string) billing.Invoiced { return billing.Invoiced{Invoice: invoice, Cents: 900} }
func paid(invoice string) billing.Paid         { return billing.Paid{Invoice: invoice, Cents: 900} }

func TestAWebhookThatComesFirstIsHeld(t *testing.T) {
	s := runtimetest.New(t, billing.App)
	charge := runtimetest.Fake(s, billing.Charge, nil) // With no function, attempts stay in flight.
	s.GivenCommand("ada", billing.Subscribe{Zone: "Europe/Berlin", Cents: 900})

	s.WhenEvent(journal.Stream{Name: "psp", ID: "ch-1"}, billing.Settled{Charge: "ch-1", Paid: true})
	s.Then()
	s.Restart()
	charge.Answer("ch-1", nil)
	s.Then(billing.Paid{Invoice: "2030-01-01", Cents: 900})
}

func TestCyclesStartAtLocalMidnight(t *testing.T) {
	for name, c := range map[string]struct {
		zone, start string
		renewals    []string
	}{
		"the 31st comes back, in summer time": {"Europe/Berlin", "2030-01-30T23:30:00Z",
			[]string{"2030-02-28T00:00:00+01:00", "2030-03-31T00:00:00+01:00", "2030-04-30T00:00:00+02:00", "2030-05-31T00:00:00+02:00"}},
		"a leap year":        {"UTC", "2031-12-30T12:00:00Z", []string{"2032-01-30T00:00:00Z", "2032-02-29T00:00:00Z", "2032-03-30T00:00:00Z"}},
		"a skipped midnight": {"America/Havana", "2030-02-10T12:00:00Z", []string{"2030-03-10T01:00:00-04:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := onV1(t, runtimetest.StartAt(parse(t, c.start)))
			w.GivenCommand("ada", billing.Subscribe{Zone: c.zone, Cents: 900})
			for _, renewal := range c.renewals {
				w.AdvanceTo(parse(t, renewal).Add(-time.Second))
				w.Then()
				w.Advance(time.Second)
				w.Then(invoiced(renewal[:10]))
			}
		})
	}
}

func parse(t *testing.T, text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at
}

func TestBadTermsStartNothing(t *testing.T) {
	w := onV1(t)
	w.When("ada", billing.Subscribe{Zone: "Mars/Olympus", Cents: 900})
	w.ThenRejected(billing.ErrZone)
	w.When("ada", billing.Subscribe{Zone: "UTC"})
	w.ThenRejected(billing.ErrPrice)
	w.When("ada", subscribe)
	w.Then(invoiced("2030-01-01"))
}

func TestEachInvoiceIsChasedOnItsOwn(t *testing.T) {
	w := onV1(t)
	start := w.Now()
	w.charge.Do(decline)
	w.GivenCommand("ada", subscribe)
	w.Advance(38 * day)
	w.Then(invoiced("2030-02-01"), billing.WrittenOff{Invoice: "2030-01-01"})

	var tries []time.Duration
	for _, a := range w.charge.For("2030-01-01").Attempts() {
		tries = append(tries, a.Time.Sub(start)/day)
	}
	require.Equal(t, []time.Duration{0, 3, 10, 24, 38}, tries)
	mails := w.mail.Inputs()
	require.Len(t, mails, 4+2+1)
	require.Equal(t, billing.Mail{Customer: "ada", Template: "suspended", Invoice: "2030-01-01"}, mails[6])

	w.charge.Do(accept)
	w.Advance(60 * day)
	w.settle("2030-02-01", true)
	w.Then(paid("2030-02-01"), billing.Closed{})
	w.ThenEnded(billing.V1, "ada")
}

func TestARepeatedWebhookCountsOnce(t *testing.T) {
	w := onV1(t)
	w.GivenCommand("ada", subscribe)
	w.settle("2030-01-01", false)
	w.settle("2030-01-01", false)
	require.Len(t, w.mail.Inputs(), 1)
	require.Empty(t, w.Problems())
}

func TestAChargeOfUnknownEffectWaitsForAnOperator(t *testing.T) {
	w := onV1(t)
	w.charge.Do(func(billing.Payment) (string, error) { return "", errors.New("connection reset") })
	w.GivenCommand("ada", subscribe)
	w.Advance(day)
	parked := w.ThenParked(billing.V1, "ada")

	w.charge.Do(accept)
	require.NoError(t, w.Node().Resume(t.Context(), parked.Stream))
	w.settle("2030-01-01", true)
	w.Then(paid("2030-01-01"))
	require.Len(t, w.charge.Inputs(), 1, "every attempt has the same key")
}

func TestAMemberCanComeBack(t *testing.T) {
	w := fakeWorld(runtimetest.New(t, billing.App))
	w.GivenCommand("ada", subscribe, billing.Cancel{})
	w.settle("2030-01-01", true)
	w.Advance(40 * day)
	w.Then(paid("2030-01-01"), billing.Closed{})
	require.Empty(t, w.mail.Inputs())

	w.When("ada", subscribe)
	w.When("ada", billing.GetBalance{})
	w.Then(invoiced("2030-02-10"), billing.Balance{OpenCents: 900})
}

// year bills twelve months, each of whose first charges is declined.
func year(t testing.TB) {
	w := fakeWorld(runtimetest.New(t, runtime.App{billing.V3}))
	defer w.Close()
	w.charge.Do(decline)
	w.When("ada", subscribe)
	for month := time.January; month <= time.December; month++ {
		w.charge.Do(decline)
		w.AdvanceTo(time.Date(2030, month, 2, 0, 0, 0, 0, time.UTC))
		w.charge.Do(accept)
		w.Advance(3 * day)
		invoice := fmt.Sprintf("2030-%02d-01", month)
		w.settle(invoice, true)
		w.Then(invoiced(invoice), paid(invoice))
	}
	w.When("ada", billing.GetBalance{})
	w.Then(billing.Balance{PaidCents: 12 * 900})
	require.Len(t, w.mail.Inputs(), 12+11, "a notice for each failure, and a reminder before each renewal")
}

func TestAYearOfBilling(t *testing.T) { year(t) }

func BenchmarkAYearOfBilling(b *testing.B) {
	for b.Loop() {
		year(b)
	}
}
