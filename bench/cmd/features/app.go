package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// appFor has the projection only where it is measured, since following the feed would tax every other feature.
func appFor(g group) runtime.App {
	app := runtime.App{note, account, source, relay, sink, claimant, parent, child, sleeper, ledger}
	if g == stored {
		app = append(app, deposits)
	}
	return app
}

type (
	write   struct{ Text string }
	written write
	// deposit fails unless the account has had at least After before it.
	deposit   struct{ After int }
	deposited struct{ Cents int }
	begin     struct{}
	begun     struct{ ID string }
	pass      struct{}
	passed    struct{}
	claim     struct{}
	settled   struct{ Reference, For string }
	spawn     struct{ Children int }
	work      struct{}
	nap       struct{}
	// done is the last event of every process, each of which ends only if all went well.
	done    struct{}
	noticed struct{ N int }
)

func (write) MessageName() string     { return "note.Write" }
func (written) MessageName() string   { return "note.Written" }
func (deposit) MessageName() string   { return "account.Deposit" }
func (deposited) MessageName() string { return "account.Deposited" }
func (begin) MessageName() string     { return "source.Begin" }
func (begun) MessageName() string     { return "source.Begun" }
func (pass) MessageName() string      { return "sink.Pass" }
func (passed) MessageName() string    { return "sink.Passed" }
func (claim) MessageName() string     { return "claimant.Claim" }
func (settled) MessageName() string   { return "bank.Settled" }
func (spawn) MessageName() string     { return "parent.Spawn" }
func (work) MessageName() string      { return "child.Work" }
func (nap) MessageName() string       { return "sleeper.Nap" }
func (done) MessageName() string      { return "bench.Done" }
func (noticed) MessageName() string   { return "bench.Noticed" }

const (
	smallText = 100
	largeText = 100_000
)

// note stores each text in an event, as a struct or as protobuf.
var note = actors.Define("note",
	actors.Decide(func(_ struct{}, d *actors.Decision, c write) error {
		d.Emit(written(c))
		return checkText(c.Text)
	}),
	actors.Decide(func(_ struct{}, d *actors.Decision, c *shoppb.CancelOrder) error {
		d.Emit(&shoppb.OrderCancelled{Reason: c.Reason})
		return checkText(c.Reason)
	}),
)

func checkText(text string) error {
	if len(text) != smallText && len(text) != largeText {
		return fmt.Errorf("%w: a text of %d bytes", harness.ErrWrong, len(text))
	}
	return nil
}

type balance struct{ Cents int }

func (b *balance) add(e deposited) { b.Cents += e.Cents }

var (
	account = actors.Define("account",
		actors.Decide(func(b balance, d *actors.Decision, c deposit) error {
			if b.Cents < c.After {
				return fmt.Errorf("%w: the account has %d deposits, not %d", harness.ErrWrong, b.Cents, c.After)
			}
			d.Emit(deposited{1})
			return nil
		}),
		actors.Apply((*balance).add))
	deposits = projection.Define("deposits", 1,
		projection.OnAt(projection.ByStream[deposited], func(b *balance, e deposited, _ projection.At) { b.add(e) }))
)

func finish(step *process.Step, err error) {
	if err != nil {
		step.Fail(err)
		return
	}
	step.Emit(done{})
	step.End()
}

// A source's event starts a relay, which sends a command to a sink. That has another ID, and so mostly another partition.
var (
	source = actors.Define("source", actors.Decide(func(_ struct{}, d *actors.Decision, _ begin) error {
		d.Emit(begun{d.ID()})
		return nil
	}))
	toSink = process.NewAsk[pass, passed]("relay.pass")
	relay  = process.Define("relay", 1,
		process.StartOn(func(e begun) string { return e.ID }, func(_ *struct{}, step *process.Step, _ begun) {
			toSink.For("for-"+step.ID()).Start(step, pass{})
		}),
		process.OnCall(toSink, func(_ *struct{}, step *process.Step, _ passed, err error) { finish(step, err) }))
	sink = actors.Define("sink", actors.Decide(func(_ struct{}, d *actors.Decision, _ pass) error {
		d.Emit(passed{})
		return nil
	}))
)

const reference process.Key = "reference"

func referenceOf(id string) string { return "reference-" + id }

var claimant = process.Define("claimant", 1,
	process.StartOnCommand(func(_ *struct{}, step *process.Step, _ claim) error {
		reference.Claim(step, referenceOf(step.ID()))
		return nil
	}),
	process.On(func(e settled) string { return e.Reference }, func(_ *struct{}, step *process.Step, e settled) {
		if e.For == step.ID() {
			finish(step, nil)
		}
	}).By(reference))

var (
	toChild = process.NewAsk[work, done]("parent.work")
	parent  = process.Define("parent", 1,
		process.StartOnCommand(func(left *int, step *process.Step, c spawn) error {
			for *left = 0; *left < c.Children; *left++ {
				toChild.For(step.ID()+"-"+strconv.Itoa(*left)).Start(step, work{})
			}
			return nil
		}),
		process.OnCall(toChild, func(left *int, step *process.Step, _ done, err error) {
			if *left--; *left == 0 || err != nil {
				finish(step, err)
			}
		}))
	child = process.Define("child", 1, process.StartOnCommand(func(_ *struct{}, step *process.Step, _ work) error {
		finish(step, nil)
		return nil
	}))
)

const alarm process.Timer = "alarm"

var sleeper = process.Define("sleeper", 1,
	process.StartOnCommand(func(_ *struct{}, step *process.Step, _ nap) error {
		alarm.Start(step, time.Millisecond)
		return nil
	}),
	process.OnTimer(alarm, func(_ *struct{}, step *process.Step) { finish(step, nil) }))

// ledger lets the interfaces take noticed, which nothing reacts to.
var ledger = process.Define("ledger", 1, process.StartOn(func(noticed) string { return "" }, func(*struct{}, *process.Step, noticed) {}))
