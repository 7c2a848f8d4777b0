package process_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

var (
	ErrNotYours = messages.Reject("approval.not_yours", "you were not asked")
	ErrLapsed   = messages.Reject("approval.lapsed", "nobody approved in time")
)

const lapse process.Timer = "lapse"

type Request struct{ Approvers []string }

var Approval = process.Define("approval", 1,
	process.StartOnCommand((*Request).submit),
	process.OnCommand((*Request).approve),
	process.OnTimer(lapse, (*Request).lapsed),
)

func (r *Request) submit(step *process.Step, c Submit) error {
	r.Approvers = c.Approvers
	lapse.Start(step, 48*time.Hour)
	return nil
}

func (r *Request) approve(step *process.Step, c Approve) error {
	if !slices.Contains(r.Approvers, c.By) {
		return ErrNotYours // The sender gets it, and the step is discarded.
	}
	step.Emit(Approved(c))
	step.End()
	return nil
}

func (*Request) lapsed(step *process.Step) { step.Fail(ErrLapsed) }

// A command's answer is an event, or a rejection.
func Example() {
	ctx, node := exampleOpen(runtime.App{Approval})
	defer exampleClose(node)

	node.send("r-1", Submit{Approvers: []string{"legal"}})
	for _, by := range []string{"sales", "legal", "legal"} {
		answer, err := runtime.Ask[Approved](ctx, node.Node, "r-1", Approve{By: by})
		fmt.Printf("%+v %v\n", answer, err)
	}
	// Output:
	// {By:} you were not asked
	// {By:legal} <nil>
	// {By:} the instance has ended
}

// Whoever waits for an instance's answer gets the rejection, however long after.
func ExampleStep_Fail() {
	ctx, node := exampleOpen(runtime.App{Approval})
	defer exampleClose(node)

	node.send("r-1", Submit{Approvers: []string{"legal"}})
	node.advance(72 * time.Hour)
	_, err := runtime.Await[Approved](ctx, node.Node, Approval.Stream("r-1"), 0)
	fmt.Println(errors.Is(err, ErrLapsed), err)
	// Output: true nobody approved in time
}

// The rejection of a command that an instance sent comes back to it as an input.
func ExampleOnRejected() {
	desk := actors.Define("desk", actors.Decide(func(struct{}, *actors.Decision, Approve) error { return ErrNotYours }))
	order := process.Define("order", 1,
		process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, _ Ordered) { step.Send("d-1", Approve{By: "sales"}) }),
		process.OnRejected(func(_ *struct{}, step *process.Step, c Approve, err error) {
			step.Emit(Noted{c.By + ": " + err.Error()})
		}),
	)
	_, node := exampleOpen(runtime.App{desk, order})
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	node.printEvents(order.Stream("o-1"))
	// Output: Jan 1 09:00 {"Text":"sales: you were not asked"}
}

// An event that comes before its instance is held, and delivered right after the start.
func ExampleOn() {
	order := process.Define("order", 1,
		process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, _ Ordered) { step.Emit(Noted{"ordered"}) }),
		process.On(Packed.OrderID, func(_ *struct{}, step *process.Step, _ Packed) { step.Emit(Noted{"packed"}) }),
	)
	_, node := exampleOpen(runtime.App{order})
	defer exampleClose(node)

	node.publish(Packed{Order: "o-1"})
	node.advance(time.Hour)
	node.publish(Ordered{Order: "o-1"})
	node.printEvents(order.Stream("o-1"))
	// Output:
	// Jan 1 10:00 {"Text":"ordered"}
	// Jan 1 10:00 {"Text":"packed"}
}

// NoHold suits events of which most are for no instance.
func ExampleRule_NoHold() {
	order := process.Define("order", 1,
		process.StartOn(Ordered.OrderID, func(*struct{}, *process.Step, Ordered) {}),
		process.On(Packed.OrderID, func(_ *struct{}, step *process.Step, _ Packed) { step.End() }).NoHold(),
	)
	ctx, node := exampleOpen(runtime.App{order})
	defer exampleClose(node)

	node.publish(Packed{Order: "o-1"}, Ordered{Order: "o-1"})
	info, err := node.Process(ctx, "order")
	fmt.Println(info.Current().Running, "running,", info.Current().Skipped, "skipped", err)
	// Output: 1 running, 1 skipped <nil>
}

// A scan knows only its parcel. It finds the order that has claimed the parcel, even if it comes before the claim.
func ExampleKey() {
	const parcel process.Key = "parcel"
	order := process.Define("order", 1,
		process.StartOn(Packed.OrderID, func(_ *struct{}, step *process.Step, e Packed) { parcel.Claim(step, e.Parcel) }),
		process.On(Scanned.ParcelID, func(_ *struct{}, step *process.Step, e Scanned) {
			step.Emit(Noted{step.ID() + " is at the " + e.Place})
		}).By(parcel),
	)
	_, node := exampleOpen(runtime.App{order})
	defer exampleClose(node)

	node.publish(Scanned{Parcel: "p-9", Place: "depot"}, Packed{Order: "o-1", Parcel: "p-9"}, Scanned{Parcel: "p-9", Place: "door"})
	node.printEvents(order.Stream("o-1"))
	// Output:
	// Jan 1 09:00 {"Text":"o-1 is at the depot"}
	// Jan 1 09:00 {"Text":"o-1 is at the door"}
}

// After the end, a start begins a new run in the same stream.
func ExampleVersion_Cyclic() {
	_, node := exampleOpen(runtime.App{Approval.Cyclic()})
	defer exampleClose(node)

	for _, by := range []string{"legal", "finance"} {
		node.send("r-1", Submit{Approvers: []string{by}})
		node.send("r-1", Approve{By: by})
	}
	node.printEvents(Approval.Stream("r-1"))
	// Output:
	// Jan 1 09:00 {"By":"legal"}
	// Jan 1 09:00 {"By":"finance"}
}
