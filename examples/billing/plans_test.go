package billing_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/billing"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
	"github.com/baton/baton/takeover"
)

// inArrears leaves January paid, and February with its second failure and a timer that is due on the 11th.
func inArrears(t *testing.T) world {
	w := fakeWorld(runtimetest.New(t, runtime.App{billing.V1}))
	w.When("ada", subscribe)
	w.settle("2030-01-01", true)
	w.charge.Do(decline)
	w.Advance(35 * day)
	w.Then(invoiced("2030-01-01"), paid("2030-01-01"), invoiced("2030-02-01"))
	w.charge.Do(accept)
	return w
}

func (w world) thenFebruaryIsCollected(t *testing.T) {
	t.Helper()
	w.Advance(10 * day)
	w.settle("2030-02-01", true)
	w.Then(paid("2030-02-01"))
	tries := w.charge.For("2030-02-01").Attempts()
	require.Len(t, tries, 3)
	require.Equal(t, 7*day, tries[2].Time.Sub(tries[1].Time))
}

func TestEveryPlanCarriesAnInvoiceInArrears(t *testing.T) {
	for name, c := range map[string]struct {
		app       runtime.App
		plans     []takeover.Definition
		to        process.Definition
		reminders int
	}{
		"state":   {billing.App, []takeover.Definition{billing.V1ToV2}, billing.V2, 0},
		"replay":  {runtime.App{billing.V1, billing.V2, billing.Replayed}, []takeover.Definition{billing.Replayed}, billing.V2, 0},
		"retired": {runtime.App{billing.Retired, billing.V2, billing.RetiredToV2}, []takeover.Definition{billing.RetiredToV2}, billing.V2, 0},
		"chain":   {billing.App, []takeover.Definition{billing.V1ToV3}, billing.V3, 1},
		"renamed": {billing.App, []takeover.Definition{billing.V1ToV3, billing.Renamed}, billing.Member, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := inArrears(t)
			w.Deploy(runtime.App{billing.V1, billing.V2})
			w.Promote(billing.V2)
			w.Deploy(c.app)
			for _, plan := range c.plans {
				w.TakeOver(plan)
			}
			w.ThenRunning(c.to, "ada")
			w.When("ada", billing.GetBalance{})
			w.Then(billing.Balance{PaidCents: 900, OpenCents: 900})
			w.thenFebruaryIsCollected(t)
			w.Advance(14 * day)
			w.Then(invoiced("2030-03-01"))
			require.Len(t, w.mail.Inputs(), 2+c.reminders)
		})
	}
}

func TestARollbackAfterAStepTakesTheReversePlan(t *testing.T) {
	w := inArrears(t)
	w.Deploy(billing.App)
	w.TakeOver(billing.V1ToV2)
	w.GivenCommand("ada", billing.GetBalance{})
	require.Equal(t, 1, w.Rollback().Moved)
	w.ThenRunning(billing.V1, "ada")
	w.thenFebruaryIsCollected(t)
}

func TestABuildWithoutTheLiveVersionIsRefused(t *testing.T) {
	w := inArrears(t)
	w.Deploy(runtime.App{billing.V2})
	w.ThenRejected(runtime.ErrIncompatible)
	w.thenFebruaryIsCollected(t)
}

func TestTheTakeoverCanLandAnywhere(t *testing.T) {
	swept := runtimetest.Sweep(t, billing.App, billing.V1ToV2, func(s *runtimetest.Scenario) {
		charge := runtimetest.Fake(s, billing.Charge, nil)
		mail := runtimetest.Fake(s, billing.SendMail, func(billing.Mail) (struct{}, error) { return struct{}{}, nil })
		s.GivenCommand("ada", subscribe)
		charge.Answer("", errDeclined)
		s.Advance(3 * day)
		s.WhenEvent(psp, billing.Settled{Charge: "ch-1", Paid: true})
		charge.Answer("ch-1", nil)
		s.Then(billing.Paid{Invoice: "2030-01-01", Cents: 900})
		require.Len(t, charge.Inputs(), 2)
		require.Len(t, mail.Inputs(), 1)

		s.TakeOver(billing.V1ToV2) // The last point. What follows may count on version 2.
		s.When("ada", billing.GetBalance{})
		s.Then(billing.Balance{PaidCents: 900})
	})
	require.Empty(t, swept.Stayed)
}
