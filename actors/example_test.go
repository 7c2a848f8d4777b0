package actors_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

type (
	Withdraw  struct{ Euros int }
	Withdrawn struct{ Euros int }
	DayBegun  struct {
		Day   string
		Limit int
	}
)

func (Withdraw) MessageName() string  { return "card.Withdraw" }
func (Withdrawn) MessageName() string { return "card.Withdrawn" }
func (DayBegun) MessageName() string  { return "card.DayBegun" }

var ErrDailyLimit = messages.Reject("card.daily_limit", "that is over the daily limit")

// Card is a cash card with a daily limit.
type Card struct {
	Day  string
	Left int
}

func (c Card) withdraw(d *actors.Decision, w Withdraw) error {
	if today := d.Now().Format(time.DateOnly); today > c.Day {
		begun := DayBegun{Day: today, Limit: 500}
		d.Emit(begun)
		c = beginDay(begun)
	}
	if w.Euros < 1 || w.Euros > c.Left {
		return ErrDailyLimit // An error discards what was emitted.
	}
	d.Emit(Withdrawn(w))
	return nil
}

func (c *Card) withdrawn(e Withdrawn) { c.Left -= e.Euros }
func beginDay(e DayBegun) Card        { return Card{Day: e.Day, Left: e.Limit} }

var Cards = actors.Define("card", actors.Decide(Card.withdraw), actors.Apply((*Card).withdrawn), actors.Origin(beginDay))

// exampleNode runs in memory. A program sets only Config.Dir.
func exampleNode() (context.Context, *runtime.Node, *runtime.ManualClock) {
	ctx, clock := context.Background(), runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	node, err := runtime.Open(ctx, runtime.App{Cards}, runtime.Config{Dir: "data", FS: vfs.NewMem(), Clock: clock})
	if err != nil {
		panic(err)
	}
	return ctx, node, clock
}

// An entity decides on a command, and applies the events that it emits.
func Example() {
	ctx, node, _ := exampleNode()
	defer exampleClose(node)

	receipt, err := node.Send(ctx, "c-1", Withdraw{Euros: 400})
	fmt.Println(receipt.Stream, receipt.Seq, err)

	_, err = node.Send(ctx, "c-1", Withdraw{Euros: 200})
	fmt.Println(errors.Is(err, ErrDailyLimit), err)
	// Output:
	// card/c-1 2 <nil>
	// true that is over the daily limit
}

// The state is the events from the latest origin on, however long the stream is.
func ExampleOrigin() {
	ctx, node, clock := exampleNode()
	defer exampleClose(node)

	for _, euros := range []int{500, 500, 100} {
		if _, err := node.Send(ctx, "c-1", Withdraw{Euros: euros}); err != nil {
			panic(err)
		}
		clock.Advance(24 * time.Hour)
	}
	fmt.Println(Cards.Load(ctx, node, "c-1"))
	// Output: {2030-01-03 400} 6 <nil>
}

// The sequence that Load returns lets a command count on the state that its sender saw.
func ExampleEntity_Load() {
	ctx, node, _ := exampleNode()
	defer exampleClose(node)

	_, seq, err := Cards.Load(ctx, node, "c-1")
	fmt.Println(seq, err)
	for range 2 {
		_, err = node.Send(ctx, "c-1", Withdraw{Euros: 50}, runtime.Expect(seq))
		fmt.Println("stale:", errors.Is(err, runtime.ErrWrongSeq))
	}
	// Output:
	// 0 <nil>
	// stale: false
	// stale: true
}

func ExampleID() {
	fmt.Println(actors.ID("bank-1", "c-1"))
	fmt.Println(actors.ID("ab", "c") == actors.ID("a", "bc"))
	// Output:
	// 5c82fdaa-9540-5214-b300-2d0854335435
	// false
}

func exampleClose(node *runtime.Node) {
	if err := node.Close(); err != nil {
		panic(err)
	}
}
