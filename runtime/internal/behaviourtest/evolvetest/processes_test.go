package evolvetest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
	"github.com/baton/baton/takeover"
)

func lines(s *runtimetest.Scenario, version int, id string) []string {
	return runtimetest.State(s, grams().tally(version, false), id).Lines
}

func TestParkedInputsAreUpcast(t *testing.T) {
	jammed := kilos().tally(1, true)
	s := runtimetest.New(t, runtime.App{kilos().scale(), jammed})
	s.GivenCommand("asks", open{Ask: "x", Kilos: 1})
	s.GivenCommand("sends", open{Send: "y", Kilos: 500})
	s.GivenCommand("listens", open{})
	s.Given(outside(), weighedKilos{"listens", 2}, weighedKilos{"listens", 3})
	require.Equal(t, "scale.Weighed", s.ThenParked(jammed, "listens").Held[1].Type)

	s.Deploy(later(grams().app()...))
	require.Equal(t, "scale.Weighed3", s.ThenParked(jammed, "listens").Held[1].Type)
	require.NoError(t, s.Node().Resume(t.Context(), jammed.Stream("asks"), jammed.Stream("sends"), jammed.Stream("listens")))
	s.Settle()
	require.Equal(t, []string{"answer <nil> 1000"}, lines(s, 1, "asks"))
	require.Equal(t, []string{"rejected 500000"}, lines(s, 1, "sends"))
	require.Equal(t, []string{"event 2000", "event 3000"}, lines(s, 1, "listens"))
}

func TestAPanickingUpcastParksAndLosesNothing(t *testing.T) {
	s := runtimetest.New(t, kilos().app())
	s.Given(outside(), weighedKilos{"t", 1}, weighedKilos{"t", 13}, weighedKilos{"t", 2})
	tally := grams().tally(1, false)
	s.Deploy(faulty(grams().scale(), tally))
	s.When("t", open{})
	in := s.ThenParked(tally, "t")
	require.Contains(t, in.Parking, "unlucky")
	require.Equal(t, "scale.Weighed", in.Held[0].Type)

	s.Deploy(later(grams().scale(), tally))
	require.NoError(t, s.Node().Resume(t.Context(), tally.Stream("t")))
	s.Settle()
	require.Equal(t, []string{"event 1000", "event 13000", "event 2000"}, lines(s, 1, "t"))
}

func TestRetriedProblemsAreUpcast(t *testing.T) {
	unroutable := process.Define("tally", 1,
		process.On(func(e weighedKilos) string { return []string{e.Of}[e.Kilos-1] }, func(*log, *process.Step, weighedKilos) {}))
	s := runtimetest.New(t, runtime.App{unroutable})
	s.Given(outside(), weighedKilos{"expires", 1}, weighedKilos{"unrouted", 2})
	s.Advance(8 * 24 * time.Hour)
	s.Deploy(later(grams().app()...))
	s.GivenCommand("expires", open{})
	s.GivenCommand("unrouted", open{})
	require.Len(t, s.Problems(), 2)
	require.NoError(t, s.Node().Retry(t.Context(), s.Problems()...))
	s.Settle()
	require.Equal(t, []string{"event 1000"}, lines(s, 1, "expires"))
	require.Equal(t, []string{"event 2000"}, lines(s, 1, "unrouted"))
	require.Empty(t, s.Problems())
}

// porter serves the scale's command as a process, and answers an hour later.
func (b build[C, E, Origin]) porter() *process.Version[total] {
	const carrying process.Timer = "carrying"
	return process.Define("porter", 1,
		process.StartOnCommand(func(s *total, step *process.Step, c C) error {
			s.Grams = c.grams()
			carrying.Start(step, time.Hour)
			return nil
		}),
		process.OnTimer(carrying, func(s *total, step *process.Step) {
			step.Emit(b.event("", s.Grams))
			step.End()
		}),
	)
}

func TestAPendingAskIsAnsweredByTheNewForm(t *testing.T) {
	s := runtimetest.New(t, runtime.App{kilos().porter(), kilos().tally(1, false)})
	s.GivenCommand("t", open{Ask: "p", Kilos: 4})
	s.Deploy(later(grams().porter(), grams().tally(1, false)))
	s.GivenCommand("old sender", weighKilos{5})
	s.Advance(time.Hour)
	s.Then(weighedGrams{"", 4000}, weighedGrams{"", 5000})
	require.Equal(t, []string{"answer <nil> 4000"}, lines(s, 1, "t"))
}

func TestAnEventHeldByAKeyIsUpcast(t *testing.T) {
	const label process.Key = "label"
	start := process.StartOnCommand(func(_ *log, step *process.Step, _ open) error {
		label.Claim(step, "L")
		return nil
	})
	s := runtimetest.New(t, runtime.App{process.Define("tally", 1, start, process.On(weighedKilos.id, func(*log, *process.Step, weighedKilos) {}).By(label))})
	s.Given(outside(), weighedKilos{"L", 1})
	s.Deploy(later(process.Define("tally", 1, start, process.On(weighedGrams.id, func(l *log, _ *process.Step, e weighedGrams) { l.add("event", e.Grams) }).By(label))))
	s.When("t", open{})
	require.Equal(t, []string{"event 1000"}, lines(s, 1, "t"))
}

// deployed has an instance take two old events, and then deploys a build in which its version is retired.
func deployed(t *testing.T, to *process.Version[log], plan func(from *process.Version[log]) *takeover.Plan[log, log]) (*runtimetest.Scenario, runtime.Progress) {
	s := runtimetest.New(t, kilos().app())
	s.GivenCommand("t", open{})
	s.Given(outside(), weighedKilos{"t", 1}, weighedKilos{"t", 2})
	// Version 1 never runs with rules for the new forms, so the store remembers only the old names.
	s.Deploy(append(kilos().app(), process.Define("tally", 2, process.StartOnCommand(func(*log, *process.Step, open) error { return nil }))))
	s.Promote(to)
	retired := process.Define[log]("tally", 1)
	s.Deploy(later(grams().scale(), retired, to, plan(retired)))
	return s, s.TakeOver(plan(retired))
}

func TestAHandoffReadsItsHistoryUpcast(t *testing.T) {
	v2 := grams().tally(2, false)
	s, _ := deployed(t, v2, func(from *process.Version[log]) *takeover.Plan[log, log] {
		return takeover.Replay(from, v2, func(h *takeover.Handoff, l log) (log, error) {
			for r, err := range h.History() {
				if require.NoError(t, err); r.Kind == journal.EventReceived {
					l.Lines = append(l.Lines, r.Type)
				}
			}
			first, err := takeover.First[weighedGrams](h)
			l.add("first", first.Grams)
			return l, err
		})
	})
	require.Equal(t, []string{"event 1000", "event 2000", "scale.Weighed3", "scale.Weighed3", "first 1000"}, lines(s, 2, "t"))
}

func TestAHandoffChecksRulesByTheNewestNames(t *testing.T) {
	deaf := process.Define("tally", 2, process.StartOnCommand(func(*log, *process.Step, open) error { return nil }))
	_, progress := deployed(t, deaf, func(from *process.Version[log]) *takeover.Plan[log, log] { return takeover.Replay(from, deaf, nil) })
	require.Equal(t, 1, progress.Stayed)
	_, progress = deployed(t, deaf, func(from *process.Version[log]) *takeover.Plan[log, log] {
		return takeover.Replay(from, deaf, nil).Drop(weighedKilos{})
	})
	require.Equal(t, 1, progress.Moved)
}
