package takeover_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/takeover"
)

func TestAdoptReadsWhatTheInstanceTookOrEmitted(t *testing.T) {
	late := recordOf(t, journal.EventReceived, renewed{1})
	late.Late = true
	history := []journal.Record{
		late, recordOf(t, journal.Skipped, renewed{2}), recordOf(t, journal.EventReceived, renewed{3}), recordOf(t, journal.Event, renewed{4}),
	}
	moved, err := handOff(takeover.Define(loanV1, loanV2, func(h *takeover.Handoff, l loan) (loan, error) {
		for e, err := range takeover.All[renewed](h) {
			require.NoError(t, err)
			l.Hours = append(l.Hours, e.Days)
		}
		_, err := takeover.First[lent](h)
		require.ErrorIs(t, err, takeover.ErrNotInHistory)
		first, err := takeover.First[renewed](h)
		return loan{append(l.Hours, first.Days)}, err
	}), history)
	require.NoError(t, err)
	require.JSONEq(t, `{"Hours":[23,3,4,3]}`, string(moved.State))
}

func TestAnInstanceStaysIfAdoptLeavesItUnfit(t *testing.T) {
	for want, act := range map[string]func(*takeover.Handoff, *loan){
		"no rule for timer nudge":      func(h *takeover.Handoff, _ *loan) { nudge.Start(h.Step, time.Hour) },
		"already open":                 func(h *takeover.Handoff, _ *loan) { check.Start(h.Step, "") },
		"neither answered nor stopped": func(h *takeover.Handoff, _ *loan) { h.End() },
		"test.Renewed":                 func(h *takeover.Handoff, _ *loan) { h.Send("nobody takes it", renewed{}) },
		"Limits.State":                 func(_ *takeover.Handoff, l *loan) { l.Hours = make([]int, 100) },
		"a bug":                        func(*takeover.Handoff, *loan) { panic("a bug") },
	} {
		_, err := handOff(takeover.Define(loanV1, loanV2, func(h *takeover.Handoff, l loan) (loan, error) {
			act(h, &l)
			return l, nil
		}), nil, checkOpen)
		require.ErrorContains(t, err, want)
	}
}

func TestAChainMayNotEndTheInstanceBeforeItsLastLink(t *testing.T) {
	ending := takeover.Define(loanV1, loanV2, func(h *takeover.Handoff, l loan) (loan, error) {
		h.End()
		return l, nil
	})
	_, err := handOff(takeover.Chain(ending, takeover.Define(loanV2, loanV3, keepLoan)), nil)
	require.ErrorContains(t, err, "before the end of its chain")
}

func TestRenameTimerAndDropLeaveTheFirstPlanAlone(t *testing.T) {
	plan := takeover.Define(loanV1, loanV2, keepLoan)
	for _, derived := range []takeover.Definition{plan.RenameTimer(nudge, reminder), plan.Drop(nudge)} {
		_, err := handOff(derived, nil, nudgeSet)
		require.NoError(t, err)
	}
	_, err := handOff(plan, nil, nudgeSet)
	require.ErrorContains(t, err, "no rule for timer nudge")
}

func TestAWrongPlanCarriesItsFault(t *testing.T) {
	plan := takeover.Define(loanV1, loanV2, keepLoan)
	for _, c := range []struct {
		want string
		plan takeover.Definition
	}{
		{"adopt function is nil", takeover.Define(loanV1, loanV2, nil)},
		{"versions is nil", takeover.Define(nil, loanV2, keepLoan)},
		{"links do not meet", takeover.Chain(plan, plan)},
		{"leave out For", plan.RenameTimer(nudge.For("tag"), reminder)},
		{"clashes", plan.RenameTimer(nudge, reminder).RenameTimer(nudge, "other")},
		{"clashes", plan.RenameTimer(nudge, reminder).RenameTimer("other", reminder)},
		{"MessageName", plan.Drop(loan{})},
	} {
		require.ErrorContains(t, errors.Join(c.plan.Machine().Faults...), c.want)
	}
	require.Empty(t, plan.Machine().Faults)
}

func TestASummaryKeepsABoundedNumberOfReasons(t *testing.T) {
	var s takeover.Summary
	s.Add(takeover.Result{})
	for i := range 150 {
		s.Add(takeover.Result{Reason: fmt.Sprint(i)})
	}
	s.Add(takeover.Result{Reason: "0"})
	require.Equal(t, []int{1, 151, 101, 2, 50}, []int{s.Moves, s.Stays, len(s.Reasons), s.Reasons["0"], s.Reasons[takeover.OtherReasons]})
}
