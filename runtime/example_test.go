package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

type (
	exampleOpenTicket struct{}
	exampleOpened     struct{ Due time.Time }
	exampleReplied    struct{ Ticket, Text string }
	exampleTicket     struct{ Replies []string }
)

func (exampleOpenTicket) MessageName() string { return "ticket.Open" }
func (exampleOpened) MessageName() string     { return "ticket.Opened" }
func (exampleReplied) MessageName() string    { return "mail.Replied" }

const exampleSilence process.Timer = "silence"

// exampleTickets gathers replies, and ends after a day. An empty reply parks the ticket.
var exampleTickets = process.Define("ticket", 1,
	process.StartOnCommand(func(_ *exampleTicket, step *process.Step, _ exampleOpenTicket) error {
		exampleSilence.Start(step, 24*time.Hour)
		step.Emit(exampleOpened{Due: step.Now().Add(24 * time.Hour)})
		return nil
	}),
	process.On(func(e exampleReplied) string { return e.Ticket }, func(s *exampleTicket, step *process.Step, e exampleReplied) {
		if s.Replies = append(s.Replies, e.Text); e.Text == "" {
			step.Park(errors.New("the reply is empty"))
		}
	}),
	process.OnTimer(exampleSilence, func(_ *exampleTicket, step *process.Step) { step.End() }),
)

// exampleNode runs in memory, on a clock that starts at 2030-01-01 09:00 UTC. A program sets only Config.Dir and Calls.
type exampleNode struct {
	*runtime.Node
	clock *runtime.ManualClock
}

func exampleOpen(app runtime.App, calls ...process.Binding) (context.Context, exampleNode) {
	ctx, clock := context.Background(), runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	config := runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock, Calls: calls}
	return ctx, exampleNode{exampleMust(runtime.Open(ctx, app, config)), clock}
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

func (n exampleNode) reply(ticket string, texts ...string) {
	for _, text := range texts {
		exampleMust(n.Publish(context.Background(), journal.Stream{Name: "mail", ID: "inbox"}, exampleReplied{ticket, text}))
	}
	n.advance(0)
}

func (n exampleNode) advance(d time.Duration) {
	exampleCheck(n.clock.RunUntil(context.Background(), n.Node, n.Now().Add(d)))
}

func ExampleAsk() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)

	fmt.Println(runtime.Ask[exampleOpened](ctx, node.Node, "t-1", exampleOpenTicket{}))
	// Output: {2030-01-02 09:00:00 +0000 UTC} <nil>
}

// A repeat under the same key gets the first answer. Without the key it is a second start.
func ExampleIdempotencyKey() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)

	for _, key := range []string{"request-1", "request-1", "request-2"} {
		receipt, err := node.Send(ctx, "t-1", exampleOpenTicket{}, runtime.IdempotencyKey(key))
		fmt.Println(receipt.Seq, err)
	}
	// Output:
	// 3 <nil>
	// 3 <nil>
	// 0 the instance has already started
}

func ExampleNode_Inspect() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{}))
	node.reply("t-1", "hello")

	in := exampleMust(node.Inspect(ctx, exampleTickets.Stream("t-1")))
	fmt.Println(in.Status, string(in.State), in.Timers[0].Name, in.Timers[0].Due)
	// Output: running {"Replies":["hello"]} silence 2030-01-02 09:00:00 +0000 UTC
}

// A listing is paged, oldest first.
func ExampleNode_List() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	for _, id := range []string{"t-1", "t-2", "t-3", "t-4"} {
		node.advance(10 * time.Hour)
		exampleMust(node.Send(ctx, id, exampleOpenTicket{}))
	}

	query := runtime.Query{Process: "ticket", Status: runtime.Running, Limit: 2}
	fmt.Println(exampleMust(node.Count(ctx, query)), "running")
	for number := 1; number == 1 || query.After != ""; number++ {
		page := exampleMust(node.List(ctx, query))
		for _, in := range page.Instances {
			fmt.Println("page", number, in.Stream)
		}
		query.After = page.Next
	}
	// Output:
	// 3 running
	// page 1 ticket/t-2
	// page 1 ticket/t-3
	// page 2 ticket/t-4
}

// Everything that followed from one input, across streams, each record after its cause.
func ExampleNode_Correlated() {
	ctx, node := exampleOpen(runtime.App{exampleTickets})
	defer exampleClose(node)
	exampleMust(node.Send(ctx, "t-1", exampleOpenTicket{}))
	exampleMust(node.Publish(ctx, journal.Stream{Name: "mail", ID: "inbox"}, exampleReplied{"t-1", "hello"}, runtime.CorrelationID("mail-7")))
	exampleCheck(node.Settle(ctx))

	for _, r := range exampleMust(node.Correlated(ctx, "mail-7")) {
		fmt.Printf("%s %s %s, caused by %q\n", r.ID, r.Kind, r.Type, r.CausationID)
	}
	// Output:
	// mail/inbox/1 Event mail.Replied, caused by ""
	// ticket/t-1/4 EventReceived mail.Replied, caused by "mail/inbox/1"
}

func exampleClose(node io.Closer) { exampleCheck(node.Close()) }
