package process_test

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// The examples' messages.
type (
	Submit   struct{ Approvers []string }
	Approve  struct{ By string }
	Approved struct{ By string }
	Ordered  struct{ Order string }
	Packed   struct{ Order, Parcel string }
	Scanned  struct{ Parcel, Place string }
	Noted    struct{ Text string }
)

func (Submit) MessageName() string   { return "example.Submit" }
func (Approve) MessageName() string  { return "example.Approve" }
func (Approved) MessageName() string { return "example.Approved" }
func (Ordered) MessageName() string  { return "example.Ordered" }
func (Packed) MessageName() string   { return "example.Packed" }
func (Scanned) MessageName() string  { return "example.Scanned" }
func (Noted) MessageName() string    { return "example.Noted" }

func (e Ordered) OrderID() string  { return e.Order }
func (e Packed) OrderID() string   { return e.Order }
func (e Scanned) ParcelID() string { return e.Parcel }

// exampleNode runs in memory, on a clock that starts at 2030-01-01 09:00 UTC. A program sets only Config.Dir and Calls.
type exampleNode struct {
	*runtime.Node
	clock *runtime.ManualClock
}

func exampleOpen(app runtime.App, calls ...process.Binding) (context.Context, exampleNode) {
	ctx, clock := context.Background(), runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	node, err := runtime.Open(ctx, app, runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock, Calls: calls})
	exampleCheck(err)
	return ctx, exampleNode{node, clock}
}

func exampleCheck(err error) {
	if err != nil {
		panic(err)
	}
}

// send and publish wait for all that follows.
func (n exampleNode) send(id string, command any) {
	_, err := n.Send(context.Background(), id, command)
	exampleCheck(err)
	n.advance(0)
}

func (n exampleNode) publish(events ...any) {
	for _, event := range events {
		_, err := n.Publish(context.Background(), journal.Stream{Name: "warehouse", ID: "w-1"}, event)
		exampleCheck(err)
		n.advance(0)
	}
}

func (n exampleNode) advance(d time.Duration) {
	exampleCheck(n.clock.RunUntil(context.Background(), n.Node, n.Now().Add(d)))
}

// printEvents prints what an instance has emitted.
func (n exampleNode) printEvents(s journal.Stream) {
	for r, err := range n.Forward(context.Background(), s, 0) {
		if exampleCheck(err); r.Kind == journal.Event {
			fmt.Printf("%s %s\n", r.Time.Format("Jan 2 15:04"), r.Data)
		}
	}
}

func exampleClose(node io.Closer) { exampleCheck(node.Close()) }
