package takeover_test

import (
	"fmt"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// A preview runs the handoff on live data, and changes nothing.
func Example_preview() {
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, RentalV1ToV2})
	defer exampleClose(node)

	for r, err := range node.Preview(ctx, RentalV1ToV2, takeover.Options{IDs: []string{"r-1"}}) {
		exampleCheck(err)
		fmt.Printf("%s moves: %t, from %s to %s\n", r.ID, r.Moves(), r.Before, r.After)
	}
	fmt.Println(node.Live(ctx, RentalV1))
	// Output:
	// r-1 moves: true, from {"Euros":10} to {"Bike":"tandem","Cents":1000}
	// 2 <nil>
}

// This plan forgets to rename the timer, and the preview says so.
func ExampleSummarize() {
	plan := takeover.Define(RentalV1, RentalV2, toCents)
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, plan})
	defer exampleClose(node)

	summary := exampleMust(takeover.Summarize(node.Preview(ctx, plan, takeover.Options{})))
	for reason, count := range summary.Reasons {
		fmt.Println(count, "stay:", reason)
	}
	// Output: 2 stay: rental 2 has no rule for timer due: add the rules, or rename or drop these in the plan
}

// A rollout starts with a canary, and is then widened to all.
func Example_rollout() {
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, RentalV1ToV2})
	defer exampleClose(node)

	rollout := exampleMust(node.Rollout(ctx, RentalV1ToV2, takeover.Options{IDs: []string{"r-1"}}))
	progress := exampleMust(rollout.Wait(ctx))
	fmt.Println(progress.Moved, "moved,", progress.Left, "left")

	exampleCheck(rollout.Widen(ctx, takeover.Options{}))
	progress = exampleMust(rollout.Wait(ctx))
	fmt.Println(progress.Moved, "moved,", progress.Left, "left")
	// Output:
	// 1 moved, 1 left
	// 2 moved, 0 left
}

// A lazy rollout moves an instance just before its next input.
func ExampleOptions_lazy() {
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, RentalV1ToV2})
	defer exampleClose(node)

	exampleMust(node.Rollout(ctx, RentalV1ToV2, takeover.Options{Lazy: true}))
	exampleMust(node.Send(ctx, "r-2", Tip{Euros: 1}))
	examplePrint(ctx, node)
	// Output:
	// r-1 on rental 1: {"Euros":10}, due at 12:00
	// r-2 on rental 2: {"Bike":"cargo","Cents":2100}, overdue at 12:00
}

// r-1 gets its old state back exactly. r-2 has taken a step since it moved, and so goes through the reverse plan.
func Example_rollback() {
	reverse := takeover.Define(RentalV2, RentalV1, func(_ *takeover.Handoff, s InCents) (InEuros, error) {
		return InEuros{Euros: s.Cents / 100}, nil
	}).RenameTimer(overdue, dueBack)
	ctx, node := exampleDeploy(runtime.App{RentalV1, RentalV2, RentalV1ToV2, reverse})
	defer exampleClose(node)

	rollout := exampleMust(node.Rollout(ctx, RentalV1ToV2, takeover.Options{}))
	exampleMust(rollout.Wait(ctx))
	exampleMust(node.Send(ctx, "r-2", Tip{Euros: 1}))

	exampleMust(exampleMust(rollout.Rollback(ctx)).Wait(ctx))
	examplePrint(ctx, node)
	// Output:
	// r-1 on rental 1: {"Euros":10}, due at 12:00
	// r-2 on rental 1: {"Euros":21}, due at 12:00
}
