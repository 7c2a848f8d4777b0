package repair_test

import (
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
)

type (
	Deposit   struct{ Cents int }
	Deposited struct{ Cents int }
	Account   struct{ Cents int }
)

func (Deposit) MessageName() string   { return "account.Deposit" }
func (Deposited) MessageName() string { return "account.Deposited" }

var Accounts = actors.Define("account",
	actors.Decide(func(_ Account, d *actors.Decision, c Deposit) error {
		d.Emit(Deposited(c))
		return nil
	}),
	actors.Apply(func(a *Account, e Deposited) { a.Cents += e.Cents }),
)

var Compact = repair.Define("compact",
	repair.Merge(func(a, b Deposited) (Deposited, bool) { return Deposited{a.Cents + b.Cents}, b.Cents < 100 }),
	repair.Drop(func(e Deposited) bool { return e.Cents == 0 }),
)

var ToEurope = repair.Define("to-europe",
	repair.Move(func(r journal.Record) journal.Stream { return Accounts.Stream("eu-" + r.Stream.ID) }),
)

var request = repair.Request{Operator: repair.Operator{Who: "support", Why: "ticket 4711"}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// exampleNode runs in memory, and has an account a-1 with deposits of 500, 20 and 9,000 cents.
func exampleNode() (context.Context, *runtime.Node) {
	ctx := context.Background()
	node := must(runtime.Open(ctx, runtime.App{Accounts, Compact, ToEurope}, runtime.Config{Dir: "data", FS: vfs.NewMem()}))
	for _, cents := range []int{500, 20, 9000} {
		must(node.Send(ctx, "a-1", Deposit{cents}))
	}
	return ctx, node
}

func ExampleCorrection() {
	ctx, node := exampleNode()
	defer node.Close() //nolint:errcheck // The store is in memory.

	changes := repair.List(repair.Correction{
		Stream: Accounts.Stream("a-1"), Expect: 3,
		Fixes: []repair.Fix{repair.Cancel(2), repair.Correct(3, Deposited{Cents: 900})},
	})
	for preview, err := range node.PreviewRepair(ctx, request, changes) {
		fmt.Printf("%s becomes %s %v\n", preview.Effects[0].Before, preview.Effects[0].After, err)
	}
	job := must(node.Repair(ctx, request, changes))
	progress, err := job.Wait(ctx)
	fmt.Println(progress.Status, err)
	fmt.Println(Accounts.Load(ctx, node, "a-1"))
	for entry, err := range node.AuditTrail(ctx, 0) {
		fmt.Println(must(entry, err).Audited)
	}
	// Output:
	// {"Cents":9520} becomes {"Cents":1400} <nil>
	// done <nil>
	// {1400} 5 <nil>
	// {{support ticket 4711} correct repair-1 account/a-1 }
	// {{support ticket 4711} correct repair-1 account/a-1 made 1 of 1 changes}
}

// A one-off projection works out the correction of each stream that a bug has touched.
func ExampleCorrection_bulk() {
	ctx, node := exampleNode()
	defer node.Close() //nolint:errcheck // The store is in memory.

	find := projection.Define("tenfold", 1, projection.OnAt(projection.ByStream, func(c *repair.Correction, e Deposited, at projection.At) {
		if c.Stream, c.Expect = at.Stream, at.Seq; e.Cents >= 5000 {
			c.Fixes = append(c.Fixes, repair.Correct(at.Seq, Deposited{e.Cents / 10}))
		}
	}))
	var changes []repair.Change
	for _, c := range must(find.Run(ctx, node)) {
		if len(c.Fixes) > 0 {
			changes = append(changes, *c)
		}
	}
	must(must(node.Repair(ctx, request, repair.List(changes...))).Wait(ctx))
	fmt.Println(Accounts.Load(ctx, node, "a-1"))
	// Output: {1420} 4 <nil>
}

func ExampleReplacement() {
	ctx, node := exampleNode()
	defer node.Close() //nolint:errcheck // The store is in memory.

	streams := []journal.Stream{Accounts.Stream("a-1")}
	for _, change := range []repair.Change{
		repair.Replacement{Transform: Compact, Streams: streams, InPlace: true},
		repair.Replacement{Transform: ToEurope, Streams: streams},
	} {
		must(must(node.Repair(ctx, request, repair.List(change))).Wait(ctx))
	}
	for r, err := range node.Forward(ctx, Accounts.Stream("a-1"), 0) {
		fmt.Println(r.Seq, must(r, err).Type)
	}
	fmt.Println(Accounts.Load(ctx, node, "eu-a-1"))
	_, err := node.Send(ctx, "a-1", Deposit{1})
	fmt.Println(err)
	// Output:
	// 4 baton.StreamRewritten
	// 5 account.Deposited
	// 6 account.Deposited
	// 7 baton.StreamInvalidated
	// {9520} 3 <nil>
	// stream "account/a-1" has been invalidated, and its events have moved to ["account/eu-a-1"]
}

func ExampleClosing() {
	ctx, node := exampleNode()
	defer node.Close() //nolint:errcheck // The store is in memory.

	stream := Accounts.Stream("a-1")
	job := must(node.Repair(ctx, request, repair.List(repair.Closing{Stream: stream})))
	must(job.Wait(ctx))
	fmt.Println(Accounts.Load(ctx, node, "a-1"))

	file := must(job.OpenArchive(ctx, stream))
	defer file.Close()
	for r, err := range repair.ReadArchive(file, node.Context()) {
		fmt.Println(r.Seq, string(r.Data), err)
	}
	// Output:
	// {9520} 4 <nil>
	// 1 {"Cents":500} <nil>
	// 2 {"Cents":20} <nil>
	// 3 {"Cents":9000} <nil>
}

// A transform and a projection each have a rule for the state that stands in for archived events.
func ExampleMapState() {
	times100 := repair.Define("times-100",
		repair.Map(func(e Deposited) Deposited { return Deposited{e.Cents * 100} }),
		repair.MapState("account", func(a Account) Account { return Account{a.Cents * 100} }),
	)
	balances := projection.Define("balances", 1,
		projection.OnAt(projection.ByStream, func(row *Account, e Deposited, _ projection.At) { row.Cents += e.Cents }),
		projection.OnState("account", projection.ByStream, func(row *Account, a Account, _ projection.At) { row.Cents += a.Cents }),
	)
	ctx, stream := context.Background(), Accounts.Stream("a-1")
	node := must(runtime.Open(ctx, runtime.App{Accounts, times100, balances}, runtime.Config{Dir: "data", FS: vfs.NewMem()}))
	defer node.Close() //nolint:errcheck // The store is in memory.

	for _, change := range []repair.Change{
		repair.Closing{Stream: stream},
		repair.Replacement{Transform: times100, Streams: []journal.Stream{stream}, InPlace: true},
	} {
		must(node.Send(ctx, "a-1", Deposit{3}))
		must(must(node.Repair(ctx, request, repair.List(change))).Wait(ctx))
	}
	for row, err := range balances.Scan(ctx, node, projection.Query{}) {
		fmt.Println(row.Key, row.Value, err)
	}
	// Output: a-1 {600} <nil>
}
