package takeovertest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/takeover"
)

// The scripted process does what each message says, and notes each input with the version that took it.

type diary struct{ Seen []string }

// Do is a script. Each field that is set is one thing to do.
type Do struct {
	ID, Note string
	// Timers are set by their time from the epoch. One whose tag is "poison" panics on version 1.
	Timers map[process.Timer]time.Duration
	// Fetch is a call's tag and input, and Ship an address.
	Fetch, Ship, Claim string
	// Spawn starts a child, Poke sends a command to an instance, and Ask asks one.
	Spawn, Poke, Ask string
	// PanicOn and RejectOn name a version.
	PanicOn, RejectOn int
	Reply, End        bool
}

type (
	Begin   Do // The event that starts an instance.
	Spawn   Do // The command that starts one.
	Poke    Do // A command to a running one.
	Extra   Do // An event that some versions lack a rule for.
	Hit     struct{ Value string }
	Replied struct{ Version int }
)

func (Do) MessageName() string      { return "test.Do" }
func (Begin) MessageName() string   { return "test.Begin" }
func (Spawn) MessageName() string   { return "test.Spawn" }
func (Poke) MessageName() string    { return "test.Poke" }
func (Extra) MessageName() string   { return "test.Extra" }
func (Hit) MessageName() string     { return "test.Hit" }
func (Replied) MessageName() string { return "test.Replied" }

const (
	ping, pong, pang process.Timer = "ping", "pong", "pang"
	ticket           process.Key   = "ticket"
)

type deadlines = map[process.Timer]time.Duration

var (
	question = process.NewAsk[Poke, Replied]("question")
	errNo    = messages.Reject("test.no", "no")
)

// actor is a version's number.
type actor int

func (a actor) note(d *diary, what string) { d.Seen = append(d.Seen, fmt.Sprintf("%d:%s", a, what)) }

func (a actor) run(d *diary, step *process.Step, do Do) {
	if do.PanicOn == int(a) {
		panic("a bug")
	}
	for _, timer := range slices.Sorted(maps.Keys(do.Timers)) {
		timer.StartAt(step, epoch.Add(do.Timers[timer]))
	}
	when := func(argument string, act func()) {
		if argument != "" {
			act()
		}
	}
	when(do.Note, func() { a.note(d, do.Note) })
	when(do.Fetch, func() { fetch.For(do.Fetch).Start(step, do.Fetch) })
	when(do.Ship, func() { step.Send(step.ID(), Ship{do.Ship}) })
	when(do.Claim, func() { ticket.Claim(step, do.Claim) })
	when(do.Spawn, func() { step.Send(do.Spawn, Spawn{}) })
	when(do.Poke, func() { step.Send(do.Poke, Poke{Note: "poked", RejectOn: do.RejectOn}) })
	when(do.Ask, func() { question.For(do.Ask).Start(step, Poke{}) })
	if do.Reply {
		step.Emit(Replied{int(a)})
	}
	if do.End {
		step.End()
	}
}

func (a actor) command(d *diary, step *process.Step, do Do) error {
	if do.RejectOn == int(a) {
		return errNo
	}
	a.run(d, step, do)
	return nil
}

func (a actor) timer(t process.Timer) process.Rule[diary] {
	return process.OnTimer(t, func(d *diary, step *process.Step) {
		if a == 1 && step.Tag() == "poison" {
			panic("a bug")
		}
		a.note(d, t.Name()+"/"+step.Tag())
	})
}

// rules returns the rules, less those with the given names.
func (a actor) rules(without ...string) []process.Rule[diary] {
	type step = *process.Step
	rules := map[string]process.Rule[diary]{
		"Begin": process.StartOn(func(e Begin) string { return e.ID }, func(d *diary, s step, e Begin) { a.run(d, s, Do(e)) }),
		"Do":    process.On(func(e Do) string { return e.ID }, a.run),
		"Extra": process.On(func(e Extra) string { return e.ID }, func(d *diary, s step, e Extra) { a.run(d, s, Do(e)) }),
		"Hit":   process.On(func(e Hit) string { return e.Value }, func(d *diary, _ step, e Hit) { a.note(d, "hit "+e.Value) }).By(ticket),
		"Spawn": process.StartOnCommand(func(d *diary, s step, c Spawn) error { return a.command(d, s, Do(c)) }),
		"Poke":  process.OnCommand(func(d *diary, s step, c Poke) error { return a.command(d, s, Do(c)) }),
		"ping":  a.timer(ping), "pong": a.timer(pong), "pang": a.timer(pang),
		"fetch":         process.OnCall(fetch, func(d *diary, _ step, out string, err error) { a.note(d, fmt.Sprint("fetched ", out, " ", err)) }),
		"question":      process.OnCall(question, func(d *diary, _ step, e Replied, _ error) { a.note(d, fmt.Sprint("replied by ", e.Version)) }),
		"Poke rejected": process.OnRejected(func(d *diary, _ step, _ Poke, _ error) { a.note(d, "rejected") }),
	}
	for _, name := range without {
		delete(rules, name)
	}
	return slices.Collect(maps.Values(rules))
}

// scripted returns a version of the scripted process, less some rules.
func scripted(number int, without ...string) *process.Version[diary] {
	return process.Define("order", number, actor(number).rules(without...)...)
}

var (
	v1, v2, v3 = scripted(1), scripted(2), scripted(3)
	retired1   = process.Define[diary]("order", 1)
	up, down   = takeover.Define(v1, v2, keep), takeover.Define(v2, v1, keep)
)

func keep(_ *takeover.Handoff, d diary) (diary, error) { return d, nil }

// doing returns an adopt function that keeps the state, and takes a step.
func doing(act func(step *process.Step)) func(*takeover.Handoff, diary) (diary, error) {
	return func(h *takeover.Handoff, d diary) (diary, error) {
		act(h.Step)
		return d, nil
	}
}

// onceNoted declines until the instance has noted something.
func onceNoted(_ *takeover.Handoff, d diary) (diary, error) {
	if len(d.Seen) == 0 {
		return d, takeover.ErrStay
	}
	return d, nil
}
