package process_test

import (
	"fmt"
	"time"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// A tag keeps one timer for each approver.
func ExampleTimer_For() {
	const nudge process.Timer = "nudge"
	signoff := process.Define("signoff", 1,
		process.StartOnCommand(func(_ *struct{}, step *process.Step, c Submit) error {
			for _, approver := range c.Approvers {
				nudge.For(approver).Start(step, time.Hour)
			}
			return nil
		}),
		process.OnCommand(func(_ *struct{}, step *process.Step, c Approve) error {
			nudge.For(c.By).Stop(step)
			return nil
		}),
		process.OnTimer(nudge, func(_ *struct{}, step *process.Step) { step.Emit(Noted{"waiting for " + step.Tag()}) }),
	)
	_, node := exampleOpen(runtime.App{signoff})
	defer exampleClose(node)

	node.send("r-1", Submit{Approvers: []string{"legal", "finance"}})
	node.send("r-1", Approve{By: "legal"})
	node.advance(24 * time.Hour)
	node.printEvents(signoff.Stream("r-1"))
	// Output: Jan 1 10:00 {"Text":"waiting for finance"}
}

// Work out calendar time with package time. Midnight in Berlin is an hour earlier in UTC once summer time begins.
func ExampleTimer_StartAt() {
	berlin, err := time.LoadLocation("Europe/Berlin")
	exampleCheck(err)
	const monthly process.Timer = "monthly"
	setNext := func(step *process.Step) {
		year, month, _ := step.Now().In(berlin).Date()
		monthly.StartAt(step, time.Date(year, month+1, 1, 0, 0, 0, 0, berlin))
	}
	refill := process.Define("refill", 1,
		process.StartOn(Ordered.OrderID, func(_ *struct{}, step *process.Step, _ Ordered) { setNext(step) }),
		process.OnTimer(monthly, func(_ *struct{}, step *process.Step) {
			step.Emit(Noted{step.Now().In(berlin).Month().String()})
			setNext(step)
		}),
	)
	_, node := exampleOpen(runtime.App{refill})
	defer exampleClose(node)

	node.publish(Ordered{Order: "o-1"})
	node.advance(100 * 24 * time.Hour)
	node.printEvents(refill.Stream("o-1"))
	// Output:
	// Jan 31 23:00 {"Text":"February"}
	// Feb 28 23:00 {"Text":"March"}
	// Mar 31 22:00 {"Text":"April"}
}

var nightlyApproval = process.NewSchedule("nightly", "30 2 * * *", "Europe/Berlin", func(at time.Time) (string, Submit) {
	return at.Format(time.DateOnly), Submit{Approvers: []string{"finance"}}
})

// A schedule starts an instance for each night.
func ExampleNewSchedule() {
	ctx, node := exampleOpen(runtime.App{Approval, nightlyApproval})
	defer exampleClose(node)

	node.advance(48 * time.Hour)
	for in, err := range node.Instances(ctx, runtime.Query{Process: "approval"}) {
		fmt.Println(in.Stream, in.Started.Format(time.RFC3339), err)
	}
	// Output:
	// approval/2030-01-02 2030-01-02T01:30:00Z <nil>
	// approval/2030-01-03 2030-01-03T01:30:00Z <nil>
}

// After downtime a schedule runs only its latest time, unless it catches up.
func ExampleSchedule_CatchUp() {
	for _, schedule := range []*process.Schedule{nightlyApproval, nightlyApproval.CatchUp()} {
		ctx, node := exampleOpen(runtime.App{Approval, schedule})
		node.clock.Advance(72 * time.Hour) // A jump, as after downtime.
		exampleCheck(node.Settle(ctx))
		fmt.Println(node.Count(ctx, runtime.Query{Process: "approval"}))
		exampleCheck(node.Close())
	}
	// Output:
	// 1 <nil>
	// 3 <nil>
}
