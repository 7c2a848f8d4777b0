package repairtest

import (
	"fmt"
	"strings"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

type (
	Deposit struct {
		Tag string
		N   int
		Pad string `json:",omitempty"`
	}
	// Deposited has in Seen how many entries its decision saw, which shows one that was made on a partial state.
	Deposited struct {
		Tag     string
		N, Seen int
		Pad     string `json:",omitempty"`
	}
	// Credited is what transforms make of a Deposited.
	Credited Deposited
	Note     struct{ Text string }
	Noted    struct{ Text string }
	Reset    struct{ To int }
	WasReset struct{ To int }
	Pay      struct {
		Account, Tag string
		N            int
	}
)

func (Deposit) MessageName() string   { return "t.Deposit" }
func (Deposited) MessageName() string { return "t.Deposited" }
func (Credited) MessageName() string  { return "t.Credited" }
func (Note) MessageName() string      { return "t.Note" }
func (Noted) MessageName() string     { return "t.Noted" }
func (Reset) MessageName() string     { return "t.Reset" }
func (WasReset) MessageName() string  { return "t.WasReset" }
func (Pay) MessageName() string       { return "t.Pay" }

type balance struct{ Entries, Total, Notes int }

func (b *balance) add(n int) {
	if n == poison {
		panic("a poisoned amount")
	}
	b.Entries, b.Total = b.Entries+1, b.Total+n
}

// poison cannot be applied, and indigestible cannot be folded.
const poison, indigestible = -666, -777

func accountRules() []actors.Rule[balance] {
	return []actors.Rule[balance]{
		actors.Decide(func(b balance, d *actors.Decision, c Deposit) error {
			d.Emit(Deposited{c.Tag, c.N, b.Entries, c.Pad})
			return nil
		}),
		actors.Decide(func(_ balance, d *actors.Decision, c Note) error { d.Emit(Noted(c)); return nil }),
		actors.Apply(func(b *balance, e Deposited) { b.add(e.N) }),
		actors.Apply(func(b *balance, e Credited) { b.add(e.N) }),
		actors.Apply(func(b *balance, _ Noted) { b.Notes++ }),
	}
}

var (
	account = actors.Define("account", accountRules()...)
	// cyclic is account with an origin.
	cyclic = actors.Define("account", append(accountRules(),
		actors.Decide(func(_ balance, d *actors.Decision, c Reset) error { d.Emit(WasReset(c)); return nil }),
		actors.Origin(func(e WasReset) balance { return balance{Total: e.To} }),
	)...)

	payer = process.Define("payer", 1, process.StartOnCommand(func(_ *struct{}, step *process.Step, c Pay) error {
		step.Send(c.Account, Deposit{Tag: c.Tag, N: c.N})
		step.End()
		return nil
	}))
	// watcher starts once for each deposit that has a tag. A copy that reached it would be counted as late.
	watcher = process.Define("watcher", 1,
		process.StartOn(func(e Deposited) string { return e.Tag }, func(_ *struct{}, step *process.Step, _ Deposited) { step.End() }),
		process.StartOn(func(e Credited) string { return e.Tag }, func(_ *struct{}, step *process.Step, _ Credited) { step.End() }),
	)

	// totals can be rebuilt after a closing, and plain cannot.
	totals = projection.Define("totals", 1, append(sumRules(), projection.OnState("account", projection.ByStream, func(r *sum, b balance, _ projection.At) {
		r.Entries, r.Total = r.Entries+b.Entries, r.Total+b.Total
	}))...)
	plain = projection.Define("plain", 1, sumRules()...)

	// tidy drops notes, and gives deposits their new type.
	tidy = repair.Define("tidy", tidyRules()...)
	// rename is tidy into the account with "new-" before its ID.
	rename = repair.Define("rename", append(tidyRules(), repair.Move(func(r journal.Record) journal.Stream { return account.Stream("new-" + r.Stream.ID) }))...)
)

type sum struct{ Entries, Total int }

func (r *sum) add(n int) {
	if n == indigestible {
		panic("an indigestible amount")
	}
	r.Entries, r.Total = r.Entries+1, r.Total+n
}

func sumRules() []projection.Rule[sum] {
	return []projection.Rule[sum]{
		projection.OnAt(projection.ByStream, func(r *sum, e Deposited, _ projection.At) { r.add(e.N) }),
		projection.OnAt(projection.ByStream, func(r *sum, e Credited, _ projection.At) { r.add(e.N) }),
	}
}

func tidyRules() []repair.Rule {
	return []repair.Rule{repair.Drop[Noted](nil), repair.Map(func(e Deposited) Credited { return Credited(e) })}
}

func bank(more ...messages.Definition) runtime.App {
	return append(runtime.App{account, payer, watcher, totals, tidy, rename}, more...)
}

// deposits returns commands of 1, 2, 3 and so on, each padded by some bytes.
func deposits(id string, n, pad int) (inputs []runtime.Input) {
	for i := 1; i <= n; i++ {
		inputs = append(inputs, runtime.Command(id, Deposit{N: i, Pad: strings.Repeat("x", pad)}, runtime.IdempotencyKey(fmt.Sprint("seed-", i))))
	}
	return inputs
}

func inPlace(t *repair.Transform, ids ...string) repair.Replacement {
	r := moved(t, ids...)
	r.InPlace = true
	return r
}

func moved(t *repair.Transform, ids ...string) repair.Replacement {
	r := repair.Replacement{Transform: t}
	for _, id := range ids {
		r.Streams = append(r.Streams, account.Stream(id))
	}
	return r
}

func fixing(id string, expect journal.Seq, fixes ...repair.Fix) repair.Correction {
	return repair.Correction{Stream: account.Stream(id), Expect: expect, Fixes: fixes}
}

func closing(id string) repair.Closing { return repair.Closing{Stream: account.Stream(id)} }
