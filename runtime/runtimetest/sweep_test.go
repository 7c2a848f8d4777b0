package runtimetest_test

import (
	"errors"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/runtimetest"
	"github.com/baton/baton/takeover"
)

// reserveAgain is wrong: an order that is not yet reserved has its command under way, and a handoff carries that.
var reserveAgain = takeover.Define(v1, v2, func(h *takeover.Handoff, s order) (order, error) {
	if !s.Reserved {
		h.Send("main", reserve{h.ID()})
	}
	return s, nil
})

// shipOnce calls between before each verb.
func shipOnce(s *runtimetest.Scenario, between func()) {
	f := runtimetest.Fake(s, charge, nil)
	between()
	s.WhenEvent(shop, placed{"a"})
	between()
	f.Answer("r-1", nil)
	between()
	s.Then(reserved{"a"}, shipped{"r-1"})
}

func TestTheSweepFindsAWrongAdoptThatNoSinglePointShows(t *testing.T) {
	for point := range 3 {
		s, passed := runtimetest.New(t, appWith(reserveAgain)), 0
		s.Promote(v1)
		shipOnce(s, func() {
			if passed++; passed == point+1 {
				s.TakeOver(reserveAgain)
			}
		})
	}
	sweep := func(options ...runtimetest.Option) string {
		return failureOf(t, func(t testing.TB) {
			runtimetest.Sweep(t, appWith(reserveAgain), reserveAgain, func(s *runtimetest.Scenario) { shipOnce(s, func() {}) }, options...)
		})
	}
	failure := sweep()
	require.Contains(t, failure, "the events differ")
	named := regexp.MustCompile(`at point (\d+), during verb 1, WhenEvent\(shop/web, \S+\), with (no|a) crash \(1 moved, 0 stayed\)`).FindStringSubmatch(failure)
	require.NotNil(t, named)
	point, err := strconv.Atoi(named[1])
	require.NoError(t, err)
	require.Contains(t, sweep(runtimetest.Point(point)), named[0])
}

func TestARightAdoptHoldsAtEveryPoint(t *testing.T) {
	var adopted [2]int // By whether the order was reserved.
	counting := takeover.Define(v1, v2, func(_ *takeover.Handoff, s order) (order, error) {
		adopted[map[bool]int{true: 1}[s.Reserved]]++
		return s, nil
	})
	runs, repeats := 0, 0
	swept := runtimetest.Sweep(t, appWith(counting), counting, func(s *runtimetest.Scenario) {
		f := runtimetest.Fake(s, charge, nil)
		s.WhenEvent(shop, placed{"a"})
		f.Answer("", errors.New("down"))
		f.Do(func(string) (string, error) { return "r-1", nil })
		s.Advance(time.Minute)
		s.Then(reserved{"a"}, shipped{"r-1"})
		s.ThenEnded(v2, "a")
		require.Equal(t, []string{"a"}, f.Inputs())
		runs, repeats = runs+1, repeats+len(f.Attempts())-2
	})
	require.Equal(t, 2*swept.Points+1, runs)
	require.Greater(t, swept.Points, swept.Moved, "some points come before the start or after the end")
	require.NotContains(t, adopted, 0)
	require.Positive(t, repeats, "a crash makes an attempt again")
}

func TestTheSweepFindsWhatOnlyACrashShows(t *testing.T) {
	require.Contains(t, failureOf(t, func(t testing.TB) {
		runtimetest.Sweep(t, app, keep, func(s *runtimetest.Scenario) {
			f := runtimetest.Fake(s, charge, nil)
			s.WhenEvent(shop, placed{"a"})
			if n := len(f.Attempts()); n != 1 {
				t.Errorf("a service that ignores keys has charged %d times", n)
			}
		})
	}), "with a crash")
}

func TestASweepThatShowsNothingFails(t *testing.T) {
	never := takeover.Define(v1, v2, func(*takeover.Handoff, order) (order, error) { return order{}, errors.New("not today") })
	scenario := func(s *runtimetest.Scenario) { shipOnce(s, func() {}) }
	require.Regexp(t, "moved no instance .*not today", failureOf(t, func(t testing.TB) { runtimetest.Sweep(t, appWith(never), never, scenario) }))
	require.Contains(t, failureOf(t, func(t testing.TB) { runtimetest.Sweep(t, app, keep, scenario, runtimetest.Point(999)) }), "no point 999")
	require.Contains(t, failureOf(t, func(t testing.TB) { runtimetest.Sweep(t, app, nil, scenario) }), "needs a plan")
}
