package process_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

var PrintLabel = process.NewCall[Ordered, string]("post.label", process.Retry{Attempts: 3})

var Shipping = process.Define("shipping", 1,
	process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, e Ordered) { PrintLabel.Start(step, e) }),
	process.OnCall(PrintLabel, func(_ *struct{}, step *process.Step, parcel string, err error) {
		if err != nil { // A rejection, or process.ErrGaveUp.
			step.Fail(err)
			return
		}
		step.Emit(Packed{Order: step.ID(), Parcel: parcel})
		step.End()
	}),
)

// A call is retried under one idempotency key until it has an outcome.
func ExampleNewCall() {
	keys := map[string]bool{}
	label := PrintLabel.Bind(func(_ context.Context, a process.Attempt, _ Ordered) (string, error) {
		if keys[a.IdempotencyKey] = true; a.Number < 3 {
			return "", errors.New("connection reset")
		}
		return "p-9", nil
	})
	_, node := exampleOpen(runtime.App{Shipping}, label)
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	node.advance(time.Minute)
	node.printEvents(Shipping.Stream("o-1"))
	fmt.Println(len(keys), "key")
	// Output:
	// Jan 1 09:00 {"Order":"o-1","Parcel":"p-9"}
	// 1 key
}

// When the attempts run out, the outcome is ErrGaveUp: the effect is unknown.
func ExampleRetry() {
	label := PrintLabel.Bind(func(context.Context, process.Attempt, Ordered) (string, error) {
		return "", errors.New("connection reset")
	})
	ctx, node := exampleOpen(runtime.App{Shipping}, label)
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	node.advance(time.Minute)
	err := node.Wait(ctx, Shipping.Stream("o-1"))
	fmt.Println(errors.Is(err, process.ErrGaveUp), err)
	// Output: true call post.label gave up after 3 attempts, and its effect is unknown: connection reset
}

// Calls over a limit wait on disk, and hold up no other call.
func ExampleBinding_PerSecond() {
	label := PrintLabel.Bind(func(context.Context, process.Attempt, Ordered) (string, error) { return "p-9", nil })
	ctx, node := exampleOpen(runtime.App{Shipping}, label.Concurrency(4).PerSecond(2))
	defer exampleClose(node)

	for i := range 5 {
		node.publish(Ordered{Order: fmt.Sprint("o-", i)})
	}
	for range 3 {
		fmt.Println(node.Count(ctx, runtime.Query{Status: runtime.Ended}))
		node.advance(time.Second)
	}
	// Output:
	// 1 <nil>
	// 3 <nil>
	// 5 <nil>
}

// A fired call needs no rule. One that fails is listed.
func ExampleCall_Fire() {
	thank := process.NewCall[string, struct{}]("mail.thank", process.Retry{})
	order := process.Define("order", 1, process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, e Ordered) {
		thank.Fire(step, e.Order)
		step.End()
	}))
	ctx, node := exampleOpen(runtime.App{order}, thank.Bind(func(context.Context, process.Attempt, string) (struct{}, error) {
		return struct{}{}, messages.Reject("mail.bounced", "no such mailbox")
	}))
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	for p, err := range node.Problems(ctx) {
		fmt.Println(p.Kind, p.Stream, p.Reason, err)
	}
	// Output: failed_call order/o-1 fired call mail.thank failed: no such mailbox <nil>
}

// A stopped call has an outcome too.
func ExampleCall_Stop() {
	const patience process.Timer = "patience"
	locate := process.NewCall[string, string]("post.locate", process.Retry{Attempts: -1})
	search := process.Define("search", 1,
		process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, e Ordered) {
			locate.Start(step, e.Order)
			patience.Start(step, time.Hour)
		}),
		process.OnTimer(patience, func(_ *struct{}, step *process.Step) { locate.Stop(step) }),
		process.OnCall(locate, func(_ *struct{}, step *process.Step, _ string, err error) { step.Emit(Noted{fmt.Sprint(err)}) }),
	)
	_, node := exampleOpen(runtime.App{search}, locate.Bind(func(context.Context, process.Attempt, string) (string, error) {
		return "", errors.New("connection refused")
	}))
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	node.advance(2 * time.Hour)
	node.printEvents(search.Stream("o-1"))
	// Output: Jan 1 10:00 {"Text":"call post.locate was stopped, and its effect is unknown"}
}

// An ask that starts an instance makes it a child. The tag is the child's ID.
func ExampleNewAsk() {
	approval := process.NewAsk[Submit, Approved]("order.approval")
	order := process.Define("order", 1,
		process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, _ Ordered) {
			for _, approver := range []string{"legal", "finance"} {
				approval.For(step.ID()+"-"+approver).Start(step, Submit{Approvers: []string{approver}})
			}
		}),
		process.OnCall(approval, func(_ *struct{}, step *process.Step, e Approved, err error) {
			step.Emit(Noted{fmt.Sprintf("%s: %+v %v", step.Tag(), e, err)})
		}),
	)
	ctx, node := exampleOpen(runtime.App{order, Approval})
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	node.send("o-1-legal", Approve{By: "legal"})
	node.advance(72 * time.Hour)
	node.printEvents(order.Stream("o-1"))
	child, err := node.Inspect(ctx, Approval.Stream("o-1-legal"))
	fmt.Println("parent:", child.Parent, err)
	// Output:
	// Jan 1 09:00 {"Text":"o-1-legal: {By:legal} <nil>"}
	// Jan 3 09:00 {"Text":"o-1-finance: {By:} nobody approved in time"}
	// parent: order/o-1 <nil>
}
