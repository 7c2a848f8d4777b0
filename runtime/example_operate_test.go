package runtime_test

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// An instance that parks on a call's failure makes the call again, under its key, when it is resumed.
func ExampleNode_Resume() {
	assign := process.NewCall[string, string]("desk.assign", process.Retry{})
	triage := process.Define("triage", 1,
		process.StartOnCommand(func(_ *struct{}, step *process.Step, _ exampleOpenTicket) error {
			assign.Start(step, step.ID())
			return nil
		}),
		process.OnCall(assign, func(_ *struct{}, step *process.Step, _ string, err error) {
			if err != nil {
				step.Park(err)
				return
			}
			step.End()
		}),
	)
	refusal := messages.Reject("desk.closed", "the desk is closed")
	ctx, node := exampleOpen(runtime.App{triage}, assign.Bind(func(context.Context, process.Attempt, string) (string, error) {
		return "desk-1", refusal
	}))
	defer exampleClose(node)
	exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{}))
	exampleCheck(node.Settle(ctx))

	in := exampleMust(node.Inspect(ctx, triage.Stream("t-1")))
	fmt.Println(in.Status, "because", in.Parking)
	refusal = nil
	exampleCheck(node.Resume(ctx, in.Stream))
	fmt.Println("ended:", node.Wait(ctx, in.Stream))
	// Output:
	// parked because the desk is closed
	// ended: <nil>
}

// The inputs behind the one that parked an instance wait in order.
func ExampleNode_Skip() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{}))
	node.reply("t-1", "one", "", "two", "three")
	fmt.Println(runtime.StateOf(ctx, node.Node, exampleTickets, "t-1"))

	exampleCheck(node.Skip(ctx, exampleTickets.Stream("t-1")))
	exampleCheck(node.Settle(ctx))
	fmt.Println(runtime.StateOf(ctx, node.Node, exampleTickets, "t-1"))
	// Output:
	// {[one]} <nil>
	// {[one two three]} <nil>
}

// An event that found no instance is listed after Config.HoldFor, and can still be delivered.
func ExampleNode_Problems() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	node.reply("t-1", "too early")
	node.advance(8 * 24 * time.Hour)
	exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{}))

	for problem, err := range node.Problems(ctx) {
		exampleCheck(err)
		fmt.Println(problem.Kind, problem.Stream, problem.Message.Type)
		exampleCheck(node.Retry(ctx, problem))
	}
	exampleCheck(node.Settle(ctx))
	fmt.Println(runtime.StateOf(ctx, node.Node, exampleTickets, "t-1"))
	// Output:
	// unmatched ticket/t-1 mail.Replied
	// {[too early]} <nil>
}

func ExampleNode_MoveTimer() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	ticket := exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{})).Stream

	exampleCheck(node.MoveTimer(ctx, ticket, exampleSilence, node.Now().Add(72*time.Hour)))
	node.advance(7 * 24 * time.Hour)
	fmt.Println(exampleMust(node.Inspect(ctx, ticket)).Ended)
	// Output: 2030-01-04 09:00:00 +0000 UTC
}

func ExampleNode_Terminate() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	ticket := exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{})).Stream

	exampleCheck(node.Terminate(ctx, ticket))
	fmt.Println(node.Wait(ctx, ticket))
	// Output: an operator terminated the instance
}
