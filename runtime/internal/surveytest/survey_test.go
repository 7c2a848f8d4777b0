package surveytest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

const day = 24 * 60 * 60 * 1000

func (f fixture) search(s runtime.Search) (found []string) {
	for s.Limit = 2; ; {
		page := must(f.node.Search(f.Context(), s))
		for _, in := range page.Instances {
			found = append(found, strings.TrimSpace(fmt.Sprint(in.Stream, " ", in.Status)))
		}
		if s.After = page.Next; s.After == "" {
			return found
		}
	}
}

func (both) TestSearchFindsEveryIDWithAPrefixAndNoOther(t suite.T) {
	f := start(t)
	ids := []string{"o", "n-1", "o-", "o-1", "o-2", "o.1", "p-1", "o-10", "o-11", "o-20", "n-100", "o-1é", "é", "o-1" + strings.Repeat("x", 200), "o-2" + strings.Repeat("x", 300)}
	for _, id := range ids {
		f.send(id, counter.Add{By: 1})
	}
	for _, prefix := range []string{"", "o", "o-", "o-1", "o-10", "o-2x", "n", "é", "z", "a"} {
		var want []string
		for _, id := range ids {
			if strings.HasPrefix(id, prefix) {
				want = append(want, "counter/"+id)
			}
		}
		require.ElementsMatch(t, want, f.search(runtime.Search{Name: "counter", Prefix: prefix}), prefix)
	}

	f.publish("a", payment.Placed{Order: "o-2", WithinMS: day})
	f.publish("b", payment.Paid{Order: "o-21"})
	f.publish("c", jam{Job: "o-2", Reason: "jammed"})
	f.settle()
	require.Equal(t, []string{"counter/o-2", "job/o-2 parked", "payment/o-2 running", "counter/o-20", "payment/o-21 not_started", "counter/" + ids[len(ids)-1]},
		f.search(runtime.Search{Prefix: "o-2"}))
	require.Equal(t, []string{"job/o-2 parked", "payment/o-2 running", "payment/o-21 not_started"}, f.search(runtime.Search{Prefix: "o-2", OnlyInstances: true}))

	_, err := f.node.Search(t.Context(), runtime.Search{Name: "nothing"})
	require.ErrorIs(t, err, runtime.ErrNotFound)
	_, err = f.node.Search(t.Context(), runtime.Search{Prefix: strings.Repeat("x", 513)})
	require.ErrorIs(t, err, runtime.ErrTooLarge)
}

func (both) TestNewestFirstIsTheReverseAcrossPages(t suite.T) {
	f := start(t)
	for i := range 12 {
		id := fmt.Sprint("o-", i)
		f.publish(id, payment.Placed{Order: id, WithinMS: day})
		f.publish(id, jam{Job: id, Reason: "jammed"}) // The same ID at the same time, in another process.
		if i%3 == 0 {
			f.publish(id, payment.Paid{Order: id})
			f.pass(time.Second)
		}
	}
	f.settle()
	list := func(newestFirst bool) (all []runtime.Summary) {
		for in, err := range f.node.Instances(t.Context(), runtime.Query{NewestFirst: newestFirst, Limit: 5}) {
			all = append(all, must(in, err))
		}
		return all
	}
	want := list(false)
	slices.Reverse(want)
	require.Len(t, want, 24)
	require.Equal(t, want, list(true))
}

func (both) TestCausesGroupReasonsThatDifferInIDsAndNumbers(t suite.T) {
	f := start(t)
	for id, reason := range map[string]string{
		"ann": `job ann: status 503 from "tax" after 1.5s`, "bob": `job bob: status 503 from "rates a" after 2s`, "c-1": `job c-1: status 503 from "tax" after 12s`,
		"dan": "no address",
	} {
		f.publish(id, jam{id, reason})
	}
	f.publish("x", payment.Paid{Order: "o-1"})
	f.publish("x", payment.Paid{Order: "o-2"})
	f.pass(2 * time.Hour)

	all := must(f.node.Causes(t.Context()))
	require.Len(t, all.Causes, 3)
	require.Equal(t, 4, all.Parked)
	require.False(t, all.Cut)
	top, unmatched := all.Causes[0], all.Causes[1]
	require.Equal(t, "job …: status 503 from … after …", top.Reason)
	require.Equal(t, []any{runtime.ParkedInstance, runtime.VersionName{Process: "job", Number: 1}, "job.Jam", 3}, []any{top.Kind, top.Version, top.Message, len(top.Examples)})
	require.Equal(t, []any{runtime.Unmatched, "payment", "payment.Paid", 2}, []any{unmatched.Kind, unmatched.Process, unmatched.Message, len(unmatched.Members)})

	for _, m := range top.Members {
		require.NoError(t, f.node.SkipAt(t.Context(), journal.Stream{Name: "job", ID: m.ID}, m.Seq))
	}
	for _, m := range unmatched.Members {
		require.NoError(t, f.node.Dismiss(t.Context(), runtime.Problem{ID: m.Problem}))
	}
	left := must(f.node.Causes(t.Context())).Causes
	require.Len(t, left, 1)
	require.Equal(t, "no address", left[0].Reason)
}

func TestCausesReadABoundedPartAndSaySo(t *testing.T) {
	f := start(suite.Embedded(t))
	var g errgroup.Group
	for i := range 1500 {
		g.Go(func() error {
			id := fmt.Sprint(i)
			_, err := f.node.Publish(t.Context(), journal.Stream{Name: "web", ID: id}, jam{id, "jammed"})
			return err
		})
	}
	require.NoError(t, g.Wait())
	f.settle()
	all := must(f.node.Causes(t.Context()))
	require.True(t, all.Cut)
	require.Equal(t, 1500, all.Parked)
	require.Len(t, all.Causes[0].Members, 1024)
	require.Len(t, all.Causes[0].Examples, runtime.MaxExamples)
}

func (both) TestCausesNameTheCallsThatKeepFailing(t suite.T) {
	f := start(t)
	f.send("b", get{})
	f.pass(time.Minute)
	f.send("a", get{})
	f.settle()
	require.Equal(t, []runtime.FailingCall{{Process: "fetch", Call: "fetch.get", Count: 2, Attempts: 2, LastError: "b is down", IDs: []string{"b", "a"}}},
		must(f.node.Causes(t.Context())).Failing)
	f.pass(time.Minute)
	f.pass(time.Minute)
	require.Empty(t, must(f.node.Causes(t.Context())).Failing)
}

func lines(d runtime.Diagram) (all []string) {
	for _, in := range d.Inputs {
		line := fmt.Sprint(in.Kind, " ", in.Name, " ", in.Seen, map[bool]string{true: " starts"}[in.Starts], ":")
		for _, o := range in.Outputs {
			line += strings.TrimRight(fmt.Sprint(" ", map[bool]string{true: "!"}[o.AfterFailure], o.Kind, " ", o.Name), " ")
		}
		all = append(all, line)
	}
	return all
}

func (both) TestDiagramsShowRulesAndWhatFollowedThem(t suite.T) {
	f := start(t)
	require.NoError(t, f.node.Promote(t.Context(), payment.V1))
	f.publish("a", payment.Placed{Order: "o-1", WithinMS: day})
	for i := range 40 { // The handoff is found at the far end of a long history.
		f.publish("a", payment.ItemAdded{Order: "o-1", Item: int64(i)})
	}
	f.settle()
	must(must(f.node.Rollout(t.Context(), payment.V1ToV2, takeover.Options{})).Wait(t.Context()))
	f.settle()
	f.publish("a", payment.Paid{Order: "o-1"})
	f.send("o-2", &shoppb.PlaceOrder{HouseholdId: "h", Bags: 1, Cents: 1, Country: shop.SuspectCountry})
	f.settle()

	diagrams := must(f.node.Diagrams(t.Context(), "payment"))
	require.Len(t, diagrams, 2)
	require.Equal(t, "EventReceived payment.Placed 1 starts: TimerStarted deadline", lines(diagrams[0])[0], "version 1 has no instance left")
	require.Less(t, diagrams[0].Inputs[1].Seen, 40)
	require.Equal(t, []string{
		"EventReceived payment.Placed 0 starts:", "EventReceived payment.ItemAdded 0:", "EventReceived payment.Paid 1: CommandSent counter.Add Ended",
		"CallAnswered fraud.check_order 1:", "TimerFired deadline 0:", "Takeover payment 1 1: CallStarted fraud.check_order",
	}, lines(diagrams[1]))
	require.Contains(t, lines(must(f.node.Diagrams(t.Context(), "fulfil"))[1]),
		"CallAnswered fraud.check 1: !CommandSent household.Release !CommandSent shop.CancelOrder !Ended")
}

func (both) TestThroughputCoversTheLastMinuteOrLessWhenBusy(t suite.T) {
	f := start(t)
	rate := func() float64 { return must(f.node.Throughput(t.Context())).ByName["counter"] }
	f.send("old", counter.Add{By: 1})
	f.pass(2 * time.Minute)
	require.Zero(t, rate())
	for i := range 30 {
		f.send(fmt.Sprint(i), counter.Add{By: 1})
	}
	require.InDelta(t, 0.5, rate(), 1e-9)

	f.pass(2 * time.Minute)
	for range 150 {
		f.send("hot", counter.Add{By: 1})
		f.clock.Advance(100 * time.Millisecond)
	}
	require.InDelta(t, 10, rate(), 0.01)
}

func (both) TestSomeCorrelatedStartsAtTheRootAndKeepsItsLimit(t suite.T) {
	f := start(t)
	f.send("o-1", &shoppb.PlaceOrder{HouseholdId: "h", Bags: 1, Cents: 1})
	f.settle()
	all := must(f.node.Correlated(t.Context(), "order/o-1/1"))
	require.Greater(t, len(all), 10)
	require.Equal(t, all, must(f.node.SomeCorrelated(t.Context(), "order/o-1/1", 100)))
	some := must(f.node.SomeCorrelated(t.Context(), "order/o-1/1", 3))
	require.Len(t, some, 3)
	require.Equal(t, all[0], some[0])
	require.Subset(t, all, some)
}
