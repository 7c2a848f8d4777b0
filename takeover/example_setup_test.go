package takeover_test

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	Rent struct {
		Bike  string
		Euros int
	}
	Tip struct{ Euros int }
)

func (Rent) MessageName() string { return "rental.Rent" }
func (Tip) MessageName() string  { return "rental.Tip" }

const dueBack, overdue process.Timer = "due", "overdue"

// InEuros is the state of version 1. InCents is that of the later ones.
type (
	InEuros struct{ Euros int }
	InCents struct {
		Bike  string
		Cents int
	}
)

var RentalV1 = process.Define("rental", 1,
	process.StartOnCommand(func(s *InEuros, step *process.Step, c Rent) error {
		s.Euros = c.Euros
		dueBack.Start(step, 3*time.Hour)
		return nil
	}),
	process.OnCommand(func(s *InEuros, _ *process.Step, c Tip) error {
		s.Euros += c.Euros
		return nil
	}),
	process.OnTimer(dueBack, func(_ *InEuros, step *process.Step) { step.End() }),
)

var (
	rentInCents = process.StartOnCommand(func(s *InCents, step *process.Step, c Rent) error {
		*s = InCents{Bike: c.Bike, Cents: 100 * c.Euros}
		overdue.Start(step, 3*time.Hour)
		return nil
	})
	tipInCents = process.OnCommand(func(s *InCents, _ *process.Step, c Tip) error {
		s.Cents += 100 * c.Euros
		return nil
	})
	endWhenOverdue = process.OnTimer(overdue, func(_ *InCents, step *process.Step) { step.End() })

	RentalV2 = process.Define("rental", 2, rentInCents, tipInCents, endWhenOverdue)
	// RentalV3 takes no tips.
	RentalV3 = process.Define("rental", 3, rentInCents, endWhenOverdue)
)

var RentalV1ToV2 = takeover.Define(RentalV1, RentalV2, toCents).RenameTimer(dueBack, overdue)

func toCents(h *takeover.Handoff, old InEuros) (InCents, error) {
	rent, err := takeover.First[Rent](h) // Version 1's state lacks the bike, but its history has it.
	return InCents{Bike: rent.Bike, Cents: 100 * old.Euros}, err
}

func keepCents(_ *takeover.Handoff, s InCents) (InCents, error) { return s, nil }

// exampleDeploy starts the rentals r-1 and r-2, for 10 and 20 euros, on version 1, and promotes version 2.
// It then runs the next build on the same store, which is in memory.
func exampleDeploy(next runtime.App) (context.Context, *runtime.Node) {
	ctx, clock := context.Background(), runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	config := runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock}
	node := exampleMust(runtime.Open(ctx, runtime.App{RentalV1, RentalV2}, config))
	exampleCheck(node.Promote(ctx, RentalV1))
	exampleMust(node.Send(ctx, "r-1", Rent{Bike: "tandem", Euros: 10}))
	exampleMust(node.Send(ctx, "r-2", Rent{Bike: "cargo", Euros: 20}))
	exampleCheck(node.Promote(ctx, RentalV2))
	exampleCheck(node.Close())
	return ctx, exampleMust(runtime.Open(ctx, next, config))
}

// exampleRollOut moves every instance, and prints them.
func exampleRollOut(ctx context.Context, node *runtime.Node, plan takeover.Definition) {
	exampleMust(exampleMust(node.Rollout(ctx, plan, takeover.Options{})).Wait(ctx))
	examplePrint(ctx, node)
}

func examplePrint(ctx context.Context, node *runtime.Node) {
	exampleCheck(node.Settle(ctx))
	for listed, err := range node.Instances(ctx, runtime.Query{}) {
		exampleCheck(err)
		in := exampleMust(node.Inspect(ctx, listed.Stream))
		fmt.Printf("%s on %s %d: %s, %s at %s\n", in.Stream.ID, in.Process, in.Version, in.State, in.Timers[0].Name, in.Timers[0].Due.Format("15:04"))
	}
}

func exampleCheck(err error) {
	if err != nil {
		panic(err)
	}
}

func exampleMust[T any](value T, err error) T {
	exampleCheck(err)
	return value
}

func exampleClose(node io.Closer) { exampleCheck(node.Close()) }
