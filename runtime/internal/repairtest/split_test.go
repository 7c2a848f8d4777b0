package repairtest

import (
	"testing"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

type Audit struct{}

func (Audit) MessageName() string { return "t.Audit" }

// auditor notes the total of the account with its ID.
var auditor = actors.Define("auditor", actors.Decide(func(_ struct{}, d *actors.Decision, _ Audit) error {
	d.Emit(WasReset{account.Read(d).Total})
	return nil
}))

func (both) TestASecondStreamExpiresWholeAndOnItsOwn(t suite.T) {
	app := runtime.App{account.ExpireAfter(time.Hour), auditor, totals}
	f := start(t, app)
	seen := func() int {
		e, err := runtime.Ask[WasReset](f.ctx, f.Node, "a", Audit{})
		f.NoError(err)
		return e.To
	}
	f.submit(deposits("a", 120, 0)...)
	f.clock.Advance(59 * time.Minute)
	f.send("a", Deposit{N: 40})
	f.deploy(app)
	f.clock.Advance(59 * time.Minute)
	f.Equal(7300, seen(), "an event keeps all that came before it")
	f.settle()

	f.clock.Advance(time.Minute)
	f.Zero(seen())
	f.Equal([]string{"122 baton.StreamExpired"}, f.history("a"))
	f.clock.Advance(24 * time.Hour)
	f.send("a", Deposit{N: 1})
	f.Equal(1, seen())
	f.Equal([]string{"122 baton.StreamExpired", "123 t.Deposited"}, f.history("a"))
	f.verify()
}

func TestADecisionFailsIfItsSecondStreamCannotBeRead(t *testing.T) {
	f := start(suite.Embedded(t), bank(auditor))
	f.send("a", Deposit{N: 1})
	f.repair(moved(rename, "a"))
	_, err := f.Send(f.ctx, "a", Audit{})
	f.ErrorIs(err, runtime.ErrFailed)
	f.ErrorContains(err, "account/new-a")
}

func TestTwoKindsKeepTheirStatesThroughSnapshotsAndClosings(t *testing.T) {
	type largest struct{ N int }
	record := actors.Define("account", actors.Apply(func(l *largest, e Deposited) { l.N = max(l.N, e.N) }),
		actors.Decide(func(l largest, d *actors.Decision, _ Audit) error {
			d.Emit(Deposited{N: -l.N})
			return nil
		}))
	type shared = actors.Both[balance, largest]
	f := start(suite.Embedded(t), runtime.App{cyclic})
	f.send("closed", Deposit{N: 5})
	f.repair(closing("closed"))

	def := actors.Share(cyclic, record, actors.Reshape(func(old balance) shared { return shared{First: old, Second: largest{old.Total}} }))
	f.deploy(runtime.App{def})
	f.submit(deposits("a", 150, 0)...)
	f.send("a", Reset{1000}, Deposit{N: 1}) // It is an origin of one kind alone.
	f.deploy(runtime.App{def})
	f.send("a", Audit{})
	f.repair(fixing("a", 153, repair.Cancel(152)))
	f.repair(closing("a"))
	for id, want := range map[string]shared{"a": {First: balance{1, 850, 0}, Second: largest{150}}, "closed": {First: balance{1, 5, 0}, Second: largest{5}}} {
		got, _, err := def.Load(f.ctx, f.Node, id)
		f.NoError(err)
		f.Equal(want, got)
	}

	for want, wrong := range map[string]messages.Definition{
		"the same name": actors.Share(account, auditor), "two rules for t.Deposit": actors.Share(account, cyclic), "no time at all": account.ExpireAfter(0),
	} {
		_, err := runtime.Open(f.ctx, runtime.App{wrong}, f.config)
		f.ErrorContains(err, want)
	}
}
