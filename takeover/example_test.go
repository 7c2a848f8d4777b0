package takeover_test

import (
	"fmt"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// With no plan, versions run side by side: new instances start on the promoted one, and old ones finish where they are.
func Example_sideBySide() {
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2})
	defer exampleClose(node)

	exampleMust(node.Send(ctx, "r-3", Rent{Bike: "folding", Euros: 5}))
	examplePrint(ctx, node)
	fmt.Println(node.Live(ctx, RentalV1))
	// Output:
	// r-1 on rental 1: {"Euros":10}, due at 12:00
	// r-2 on rental 1: {"Euros":20}, due at 12:00
	// r-3 on rental 2: {"Bike":"folding","Cents":500}, overdue at 12:00
	// 2 <nil>
}

// adopt turns the old state into the new, and a renamed timer keeps its deadline.
func ExampleDefine() {
	plan := takeover.Define(RentalV1, RentalV2, toCents).RenameTimer(dueBack, overdue)
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, plan})
	defer exampleClose(node)

	exampleRollOut(ctx, node, plan)
	// Output:
	// r-1 on rental 2: {"Bike":"tandem","Cents":1000}, overdue at 12:00
	// r-2 on rental 2: {"Bike":"cargo","Cents":2000}, overdue at 12:00
}

// The new version rebuilds its state from the instance's inputs.
func ExampleReplay() {
	plan := takeover.Replay(RentalV1, RentalV2, nil).RenameTimer(dueBack, overdue)
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, plan})
	defer exampleClose(node)

	exampleMust(node.Send(ctx, "r-1", Tip{Euros: 2}))
	exampleRollOut(ctx, node, plan)
	// Output:
	// r-1 on rental 2: {"Bike":"tandem","Cents":1200}, overdue at 12:00
	// r-2 on rental 2: {"Bike":"cargo","Cents":2000}, overdue at 12:00
}

// A chain is one handoff. Version 3 has no rule for tips, so the plan must drop them.
func ExampleChain() {
	plan := takeover.Chain(RentalV1ToV2, takeover.Define(RentalV2, RentalV3, keepCents).Drop(Tip{}))
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, RentalV3, plan})
	defer exampleClose(node)

	exampleRollOut(ctx, node, plan)
	// Output:
	// r-1 on rental 3: {"Bike":"tandem","Cents":1000}, overdue at 12:00
	// r-2 on rental 3: {"Bike":"cargo","Cents":2000}, overdue at 12:00
}

// Instances can move to a process of another name.
func Example_replaces() {
	hire := process.Define("hire", 1, rentInCents, tipInCents, endWhenOverdue).Replaces("rental")
	plan := takeover.Define(RentalV1, hire, toCents).RenameTimer(dueBack, overdue)
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, hire, plan})
	defer exampleClose(node)

	exampleRollOut(ctx, node, plan)
	// Output:
	// r-1 on hire 1: {"Bike":"tandem","Cents":1000}, overdue at 12:00
	// r-2 on hire 1: {"Bike":"cargo","Cents":2000}, overdue at 12:00
}

// A retired version keeps its state type and has no steps. Its instances wait until they move.
func Example_retired() {
	retired := process.Define[InEuros]("rental", 1)
	plan := takeover.Define(retired, RentalV2, toCents).RenameTimer(dueBack, overdue)
	ctx, node := exampleDeploy(runtime.App{retired, RentalV2, plan})
	defer exampleClose(node)

	fmt.Println(exampleMust(node.Health(ctx))[0])
	exampleRollOut(ctx, node, plan)
	// Output:
	// 2 instances are on the retired rental 1, and hold their inputs until a rollout moves them
	// r-1 on rental 2: {"Bike":"tandem","Cents":1000}, overdue at 12:00
	// r-2 on rental 2: {"Bike":"cargo","Cents":2000}, overdue at 12:00
}

// An instance that stays is offered the handoff again after its next step.
func Example_stay() {
	plan := takeover.Define(RentalV1, RentalV2, func(h *takeover.Handoff, old InEuros) (InCents, error) {
		if old.Euros < 15 {
			return InCents{}, takeover.ErrStay
		}
		return toCents(h, old)
	}).RenameTimer(dueBack, overdue)
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, plan})
	defer exampleClose(node)

	exampleRollOut(ctx, node, plan)
	exampleMust(node.Send(ctx, "r-1", Tip{Euros: 5}))
	fmt.Println(node.Live(ctx, RentalV1))
	// Output:
	// r-1 on rental 1: {"Euros":10}, due at 12:00
	// r-2 on rental 2: {"Bike":"cargo","Cents":2000}, overdue at 12:00
	// 0 <nil>
}
