package runtimetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
	"github.com/baton/baton/takeover"
)

var shop = journal.Stream{Name: "shop", ID: "web"}

func words(all ...string) (events []any) {
	for _, word := range all {
		events = append(events, wrapperspb.String(word))
	}
	return events
}

func TestAnOpenCallSurvivesTakeoverAndRestarts(t *testing.T) {
	s := runtimetest.New(t, app)
	f := runtimetest.Fake(s, charge, nil)
	s.Promote(v1)
	s.Given(shop, placed{"b"}, placed{"a"})
	require.Equal(t, 2, s.TakeOver(keep).Moved)
	s.Restart()
	s.Crash()
	require.Equal(t, []string{"b", "a"}, f.InFlight())
	require.Equal(t, []string{"b", "a"}, f.Inputs())
	require.Len(t, f.Attempts(), 6)

	f.Answer("r-1", nil)
	s.Then(shipped{"r-1"})
	s.ThenEnded(v2, "b")
	require.Equal(t, order{Reserved: true}, runtimetest.State(s, v2, "a"))
	f.Answer("", errSoldOut)
	s.ThenFailed(v2, "a", errSoldOut)
}

func TestAStoppedCallIsNotInFlightAfterARestart(t *testing.T) {
	s := runtimetest.New(t, app)
	f := runtimetest.Fake(s, charge, nil)
	s.Given(shop, placed{"a"})
	s.Advance(time.Hour)
	require.Len(t, f.InFlight(), 1)
	s.Restart()
	require.Empty(t, f.InFlight())
}

func TestGivenEventsAreAnEntitysPast(t *testing.T) {
	s := runtimetest.New(t, runtime.App{stock})
	s.GivenCommand("main", reserve{"a"})
	s.Given(stock.Stream("main"), reserved{"b"})
	s.When("main", reserve{"c"})
	s.ThenRejected(errSoldOut)
	s.Then()
	require.Equal(t, shelf{[]string{"a", "b"}}, runtimetest.EntityState(s, stock, "main"))
}

func TestThenTakesAnyInterleavingOfStreams(t *testing.T) {
	for _, want := range [][]any{words("x", "a", "x", "b"), words("x", "b", "x", "a"), words("x", "x", "b", "a")} {
		s := runtimetest.New(t, app)
		s.When("1", say{[]string{"x", "a"}})
		s.When("2", say{[]string{"x", "b"}})
		s.Then(want...)
		s.Then()
	}
}

func TestThenFailsInTimeOnManyLikeStreams(t *testing.T) {
	require.Contains(t, failureOf(t, func(t testing.TB) {
		s := runtimetest.New(t, app)
		for i := range 40 {
			s.When(fmt.Sprint(i), say{[]string{"x"}})
		}
		s.Then(append(slices.Repeat(words("x"), 39), words("y")...)...)
	}), "the events differ")
}

func TestTimersFireAtTheirTimeUnlessTheNodeIsDown(t *testing.T) {
	s := runtimetest.New(t, app)
	runtimetest.Fake(s, charge, nil)
	start := time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	require.Equal(t, start, s.Now())
	s.Given(shop, placed{"a"})
	s.Advance(5 * time.Hour)
	s.Then(expired{start.Add(time.Hour)})
	s.Given(shop, placed{"b"})
	s.Downtime(5 * time.Hour)
	s.Then(expired{start.Add(10 * time.Hour)})
}

func TestASeedRepeatsItsJitter(t *testing.T) {
	retries := func(seed uint64) []runtimetest.Attempt[string] {
		s := runtimetest.New(t, app, runtimetest.Seed(seed))
		f := runtimetest.Fake(s, charge, func(string) (string, error) { return "", errors.New("down") })
		s.Given(shop, placed{"a"}, placed{"b"})
		s.Advance(time.Minute)
		return f.Attempts()
	}
	require.Equal(t, retries(7), retries(7))
	require.NotEqual(t, retries(7), retries(8))
}

func TestConfigBindsCallsAndSetsLimits(t *testing.T) {
	bound := charge.Bind(func(context.Context, process.Attempt, string) (string, error) { return "real", nil })
	s := runtimetest.New(t, app, runtimetest.Config(runtime.Config{Calls: []process.Binding{bound}, HoldFor: time.Minute}))
	s.WhenEvent(shop, placed{"a"})
	s.Then(reserved{"a"}, shipped{"real"})
	s.When("main", reserve{"never placed"})
	s.Advance(time.Minute)
	require.Equal(t, runtime.Unmatched, s.Problems()[0].Kind)
}

func TestACanaryIsRolledBack(t *testing.T) {
	s := runtimetest.New(t, runtime.App{stock, v1})
	runtimetest.Fake(s, charge, nil)
	s.Given(shop, placed{"a"}, placed{"b"})
	s.Deploy(app)
	s.TakeOver(keep, takeover.Options{IDs: []string{"a"}})
	s.ThenRunning(v2, "a")
	s.ThenRunning(v1, "b")
	require.Equal(t, 1, s.Rollback().Moved)
	s.ThenRunning(v1, "a")
}

func TestAParkingThatIsExpectedPasses(t *testing.T) {
	s := runtimetest.New(t, app)
	s.GivenCommand("main", reserve{"x"}, reserve{"y"})
	s.Given(shop, placed{"a"})
	require.Contains(t, s.ThenParked(v2, "a").Parking, "sold out")
}

func TestFailuresSayWhatIsWrong(t *testing.T) {
	type scenario = *runtimetest.Scenario
	soldOut := func(s scenario) { s.GivenCommand("main", reserve{"x"}, reserve{"y"}) }
	charging := func(s scenario) *runtimetest.Faked[string, string] {
		f := runtimetest.Fake(s, charge, nil)
		s.Given(shop, placed{"a"})
		return f
	}
	for name, c := range map[string]struct {
		run  func(scenario)
		want []string
	}{
		"another field": {func(s scenario) { s.When("main", reserve{"a"}); s.Then(reserved{"b"}) },
			[]string{"(-want +got)", `Order: "b"`, `Order: "a"`, "emitted by stock/main", "Seed(1)"}},
		"another protobuf field":  {func(s scenario) { s.When("1", say{[]string{"a"}}); s.Then(words("b")...) }, []string{`"a"`, `"b"`}},
		"out of order":            {func(s scenario) { s.When("1", say{[]string{"a", "b"}}); s.Then(words("b", "a")...) }, []string{"the events differ"}},
		"an event too many":       {func(s scenario) { charging(s).Answer("r-1", nil); s.Then() }, []string{"test.Shipped", "r-1"}},
		"an event too few":        {func(s scenario) { soldOut(s); s.Given(shop, placed{"a"}); s.Then(reserved{"a"}) }, []string{"problem (parked) at order/a"}},
		"no message":              {func(s scenario) { s.Then(42) }, []string{"int is not a message"}},
		"a call with no fake":     {func(s scenario) { s.Given(shop, placed{"a"}) }, []string{"order/a made the call test.charge, which is not faked"}},
		"two fakes":               {func(s scenario) { charging(s); charging(s) }, []string{"faked already"}},
		"nothing in flight":       {func(s scenario) { charging(s).For("x").Answer("", nil) }, []string{`test.charge for "x": no attempt is in flight`}},
		"left parked":             {func(s scenario) { soldOut(s); s.Given(shop, placed{"a"}) }, []string{"order/a is left parked", "sold out"}},
		"a decision that writes":  {func(s scenario) { soldOut(s); s.When("main", scribble{}) }, []string{"test.Scribble changed the state"}},
		"an unchecked rejection":  {func(s scenario) { soldOut(s); s.When("main", reserve{"a"}); s.Then() }, []string{"no ThenRejected expects that: sold out"}},
		"a rejected given":        {func(s scenario) { soldOut(s); soldOut(s) }, []string{"GivenCommand", "sold out"}},
		"no rejection":            {func(s scenario) { s.When("main", reserve{"a"}); s.ThenRejected(errSoldOut) }, []string{"was accepted"}},
		"another rejection":       {func(s scenario) { soldOut(s); s.When("main", reserve{"a"}); s.ThenRejected(process.ErrEnded) }, []string{"got: sold out"}},
		"not ended":               {func(s scenario) { charging(s); s.ThenEnded(v2, "a") }, []string{"it is running on order 2", "timer deadline", "call test.charge"}},
		"another version":         {func(s scenario) { charging(s); s.ThenRunning(v1, "a") }, []string{"running on order 1, but it is running on order 2"}},
		"failed, not ended":       {func(s scenario) { charging(s).Answer("", errSoldOut); s.ThenEnded(v2, "a") }, []string{"failed with: sold out"}},
		"ended, not failed":       {func(s scenario) { charging(s).Answer("", nil); s.ThenFailed(v2, "a", errSoldOut) }, []string{`with the rejection "sold out"`}},
		"no instance":             {func(s scenario) { s.ThenEnded(v2, "a") }, []string{"there is no instance"}},
		"a clock that goes back":  {func(s scenario) { s.Advance(-time.Second) }, []string{"cannot go back"}},
		"nothing to roll back":    {func(s scenario) { s.Rollback() }, []string{"there has been no TakeOver"}},
		"a refused deploy":        {func(s scenario) { charging(s); s.Deploy(runtime.App{stock, v1}) }, []string{"Deploy was refused", "order 2"}},
		"an event for an entity":  {func(s scenario) { s.WhenEvent(stock.Stream("main"), reserved{}) }, []string{"stock is an entity"}},
		"a verb after the finish": {func(s scenario) { s.Close(); s.Restart() }, []string{"the scenario is closed"}},
	} {
		t.Run(name, func(t *testing.T) {
			failure := failureOf(t, func(t testing.TB) { c.run(runtimetest.New(t, app)) })
			for _, want := range c.want {
				require.Contains(t, failure, want)
			}
		})
	}
}

func TestAFaultyAppFailsTheTest(t *testing.T) {
	require.Contains(t, failureOf(t, func(t testing.TB) { runtimetest.New(t, runtime.App{process.Define[order]("order", 0)}) }), "versions count from 1")
}

func TestEndlessMessagesFailTheTest(t *testing.T) {
	bounce := func(_ *order, step *process.Step, _ scribble) error {
		step.Send(map[string]string{"ping": "pong", "pong": "ping"}[step.ID()], scribble{})
		return nil
	}
	require.Contains(t, failureOf(t, func(t testing.TB) {
		s := runtimetest.New(t, runtime.App{process.Define("echo", 1, process.StartOnCommand(bounce), process.OnCommand(bounce))}, runtimetest.MaxSteps(1000))
		s.When("ping", scribble{})
	}), "still busy after 1000 steps")
}
