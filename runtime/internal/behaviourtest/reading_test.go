package behaviourtest

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

// pages returns the IDs that a query chooses, read page by page.
func (f *fixture) pages(q runtime.Query) (ids []string) {
	for {
		page, err := f.List(f.ctx, q)
		require.NoError(f.t, err)
		require.LessOrEqual(f.t, len(page.Instances), q.Limit)
		ids = append(ids, each(page.Instances, func(s runtime.Summary) string { return s.Stream.ID })...)
		if q.After = page.Next; page.Next == "" {
			return ids
		}
		require.Len(f.t, page.Instances, q.Limit)
	}
}

func (both) TestListingAndCountingAgreeWithWhatHappened(t suite.T) {
	s := script{"parked": park, "ended": end}
	versions := []*process.Version[texts]{s.version(1), s.version(2)}
	f := start(t, runtime.App{list, versions[0], versions[1]})
	var all []runtime.Summary
	for i := range 60 {
		id, status := fmt.Sprintf("a%02d", i), []runtime.Status{runtime.Running, runtime.Parked, runtime.Ended}[i%3]
		f.clock.Set(epoch().Add(time.Duration(i/5) * time.Minute))
		f.done(f.Promote(f.ctx, versions[i%2]))
		f.publish(Begin{id, "begin"}, Note{id, string(status)})
		all = append(all, runtime.Summary{Stream: flow(id), Version: 1 + i%2, Status: status, Started: f.clock.Now()})
	}
	f.publish(Note{"not started", ""})
	f.restart(0)

	from, to := epoch().Add(2*time.Minute), epoch().Add(9*time.Minute)
	for _, status := range []runtime.Status{"", runtime.Running, runtime.Parked, runtime.Ended} {
		for version := range 3 {
			for _, q := range []runtime.Query{{Limit: 7}, {Limit: 1, StartedAfter: from, StartedBefore: to}} {
				q.Process, q.Version, q.Status = "flow", version, status
				var want []string
				for _, in := range all {
					if (status == "" || in.Status == status) && (version == 0 || in.Version == version) &&
						(q.StartedAfter.IsZero() || in.Started.After(from) && in.Started.Before(to)) {
						want = append(want, in.Stream.ID)
					}
				}
				require.Equal(t, want, f.pages(q), "%+v", q)
				require.Equal(t, len(want), f.count(q), "%+v", q)
			}
		}
	}
}

func (both) TestABadQueryIsRefused(t suite.T) {
	f := script{}.start(t)
	for q, want := range map[runtime.Query]error{
		{Process: "other"}: runtime.ErrNotFound, {Process: "flow", Version: 9}: runtime.ErrNotFound,
		{Version: 1}: runtime.ErrInvalid, {Status: "odd"}: runtime.ErrInvalid, {Limit: -1}: runtime.ErrInvalid, {After: "!"}: runtime.ErrInvalid,
	} {
		_, err := f.List(f.ctx, q)
		assert.ErrorIs(t, err, want, "%+v", q)
	}
}

func (both) TestEnvelopesChainEverythingThatFollowsFromAnInput(t suite.T) {
	s := script{"set": startAlarm, "alarm": startWork, "work=ok": func(step *process.Step) { step.Send("l", Add{"x"}) }}
	for want, options := range map[string][]runtime.Option{"outside/world/1": nil, "mine": {runtime.CorrelationID("mine")}} {
		f, metadata := s.start(t), map[string]string{"user": "u-1"}
		_, err := f.Publish(f.ctx, outside(), Begin{"a", "set"}, append(options, runtime.Metadata(metadata))...)
		f.done(err)
		f.publish(Note{"a", "unrelated"})
		f.restart(time.Hour)

		records, err := f.Correlated(f.ctx, want)
		require.NoError(t, err)
		assert.Equal(t, []string{
			"outside/world/1 Event", "flow/a/1 EventReceived", "flow/a/2 TimerStarted", "flow/a/4 TimerFired",
			"flow/a/5 CallStarted", "flow/a/6 CallAnswered", "flow/a/7 CommandSent", "list/l/1 Event",
		}, each(records, func(r journal.Record) string { return fmt.Sprint(r.ID, " ", r.Kind) }))
		cause := ""
		for _, r := range records {
			assert.Equal(t, cause, r.CausationID)
			assert.Equal(t, want, r.CorrelationID)
			assert.Equal(t, metadata, r.Metadata)
			cause = r.ID
		}
		attempt := f.service.made()[0]
		assert.Equal(t, want, attempt.CorrelationID)
		assert.Equal(t, metadata, attempt.Metadata)
	}
}

func (both) TestAStreamReadsBothWaysAcrossPages(t suite.T) {
	f := script{}.start(t)
	f.publish(each(numbered("t", 700), func(text string) any { return Done{text} })...)
	forward, backward := f.history(outside()), collect(t, f.Backward(f.ctx, outside(), 0))
	slices.Reverse(backward)
	require.Len(t, forward, 700)
	assert.Equal(t, forward, backward)
	assert.Equal(t, forward, f.everything())
}

func (both) TestAnOriginStopsTheBackwardRead(t suite.T) {
	var applied atomic.Int32
	cyclic := actors.Define("list",
		actors.Decide(add), actors.Decide(func(_ texts, d *actors.Decision, c Open) error { d.Emit(Done(c)); return nil }),
		actors.Origin(func(e Done) texts { applied.Add(1); return texts{[]string{e.Text}} }),
		actors.Apply(func(s *texts, e Added) { applied.Add(1); s.Texts = append(s.Texts, e.Text) }))
	f := start(t, runtime.App{cyclic})
	for _, command := range []any{Add{"1"}, Open{"monday"}, Add{"2"}, Add{"3"}, Open{"tuesday"}, Add{"4"}} {
		f.send("l", command)
	}
	f.restart(0)
	applied.Store(0)
	f.send("l", Add{"5"})
	assert.EqualValues(t, 3, applied.Load())

	state, seq, err := cyclic.Load(f.ctx, f.Node, "l")
	require.NoError(t, err)
	assert.Equal(t, []string{"tuesday", "4", "5"}, state.Texts)
	assert.EqualValues(t, 7, seq)
}

func (both) TestRetentionRemovesOnlyWhatEndedLongAgo(t suite.T) {
	f := script{"end": end}.start(t, func(c *runtime.Config) { c.RetainEndedFor = day })
	f.publish(Begin{"old", "begin"}, Begin{"recent", "begin"}, Begin{"live", "begin"})
	f.publish(slices.Repeat([]any{Note{"old", ""}}, 600)...) // More turns than one purge takes.
	f.publish(Note{"old", "end"})
	f.advance(day - time.Second)
	require.NotEmpty(t, f.history(flow("old")))
	f.publish(Note{"recent", "end"})
	f.advance(day / 2)

	assert.Empty(t, f.history(flow("old")))
	f.saw("old")
	f.saw("recent", "begin", "end")
	f.saw("live", "begin")
	assert.Equal(t, 2, f.count(runtime.Query{}))
	assert.ErrorIs(t, f.try("old", Open{"again"}), process.ErrEnded)
	assert.False(t, slices.ContainsFunc(f.everything(), func(r journal.Record) bool { return r.Stream == flow("old") }))
}
