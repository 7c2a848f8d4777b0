// Package app is what the nodes under test run. Every effect leaves a mark of its own in a tally,
// so one that is lost, repeated or overtaken shows in that tally's history.
package app

import (
	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/runtime"
)

// The variables that the node program reads.
const (
	// EnvBuild is the highest version of the errand that the node has, 1 or 2, or is WithBank.
	EnvBuild = "FAULTTEST_BUILD"
	// EnvCalls is the file in which each attempt of a call leaves a line: the errand's ID and the idempotency key.
	EnvCalls = "FAULTTEST_CALLS"
)

// The names of the streams.
const (
	Tally  = "tally"
	Errand = "errand"
)

// WithBank is the build that has the errand's first version, and the bank.
const WithBank = 3

// Build returns one of the builds.
func Build(number int) runtime.App {
	app := runtime.App{household.Entity, tally, errandV1}
	switch number {
	case 2:
		app = append(app, errandV2, errandV1ToV2)
	case WithBank:
		app = append(app, bank()...)
	}
	return app
}

var tally = actors.Define(Tally, actors.Decide(Count.add), actors.Apply((*Count).added))

// Add asks a tally to take a mark. It takes the same one any number of times.
type Add struct{ Mark string }

// Added is a mark in a tally. Number counts from the state that the decision saw.
type Added struct {
	Mark   string
	Number uint64
}

// MessageName implements messages.Named.
func (Add) MessageName() string { return "tally.Add" }

// MessageName implements messages.Named.
func (Added) MessageName() string { return "tally.Added" }

// Count is a tally's state.
type Count struct{ Marks uint64 }

func (c Count) add(d *actors.Decision, a Add) error {
	d.Emit(Added{a.Mark, c.Marks + 1})
	return nil
}

func (c *Count) added(Added) { c.Marks++ }
