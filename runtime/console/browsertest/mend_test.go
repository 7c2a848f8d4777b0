package browsertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/runtime/httpapi"
)

func TestRetryParkedInstances(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(4)
	tab := s.open("#/")
	tab.sees("Nothing is stuck")
	for _, id := range []string{"p-0", "p-1", "p-2"} {
		s.park(id)
	}
	tab.sees("3 parked parcel … was scanned at YRK-9, which is on no route") // With no reload.
	s.app.Mended.Store(true)

	tab.visit("#/instances/delivery/p-0")
	tab.click("Retry")
	tab.sees("p-0 v1 running", `"depot": "YRK-9"`)
	require.Equal(t, 2, s.count(1, runtime.Parked))

	tab.visit("#/problems")
	tab.click("Retry 2")
	tab.sees("Nothing is stuck")
	require.Equal(t, 4, s.count(1, runtime.Running))
	require.Contains(t, string(s.delivery("p-2").State), "YRK-9")
}

func TestSkipDropsOnlyTheInputThatWasShown(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(1)
	s.park("p-0")
	s.publish(sample.Scanned{Parcel: "p-0", Depot: "HUL-1", Unknown: true})
	tab := s.open("#/problems")
	tab.click("Skip…")
	tab.sees("Skip delivery.Scanned in 1 instance?")
	require.NoError(t, s.node.Skip(t.Context(), s.delivery("p-0").Stream)) // Another operator was quicker.
	s.settle()
	tab.click("Skip")
	tab.sees("It has moved on")
	require.Contains(t, s.delivery("p-0").Parking, "HUL-1")

	tab.click("Cancel")
	tab.sees("scanned at HUL-1")
	tab.click("Skip…")
	tab.click("Skip")
	tab.sees("Nothing is stuck")
	require.Equal(t, runtime.Running, s.delivery("p-0").Status)
}

func TestCausesKeepTheirPlaces(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(3)
	s.publish(sample.Delivered{Parcel: "never-booked"})
	s.pass(time.Hour)
	tab := s.open("#/problems")
	const badges = `[...document.querySelectorAll(".problem header .badge")].map(b => b.innerText).join() === %s`
	s.park("p-0")
	tab.until(badges, "1 unmatched,1 parked")
	s.park("p-1")
	tab.until(badges, "1 unmatched,2 parked")
	const top = `document.querySelectorAll(".problem")[1].offsetTop`
	before := eval[int](tab, top)
	tab.confirm("Dismiss")
	tab.until(badges, "no longer listed,2 parked")
	require.Equal(t, before, eval[int](tab, top))
}

func TestAnInstanceShowsWhichInputASkipDrops(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(1)
	s.park("p-0")
	s.publish(sample.Scanned{Parcel: "p-0", Depot: "HUL-1"})
	tab := s.open("#/instances/delivery/p-0")
	tab.sees(`On the input: delivery.Scanned {"parcel":"p-0","depot":"YRK-9"`)
	marked := eval[[]string](tab, `[...document.querySelectorAll(".record:has(> .badge.warn)")].map(r => r.textContent)`)
	require.Len(t, marked, 1)
	require.Contains(t, marked[0], "YRK-9")
	tab.click("Skip input")
	tab.sees("Skip delivery.Scanned?")
	require.Contains(t, eval[string](tab, `document.querySelector("dialog").innerText`), `"depot": "YRK-9"`)
}

func TestSwitchAndResumeAProjection(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(2)
	s.publish(sample.Booked{Parcel: "p-far", Zone: sample.Islands})
	zones := func() runtime.Projection { return must(s.node.Projections(t.Context()))[1] }
	require.Equal(t, 3, zones().Current)
	tab := s.open("#/projections")
	tab.sees("v3 stopped", "no tariff for the islands")
	tab.confirm("Switch")
	tab.sees("v1 serves")
	require.Equal(t, 1, zones().Current)

	tab.confirm("Skip event")
	tab.sees("skips 1 of the events")
	require.Equal(t, []string{"depot/d-1/3"}, zones().Versions[2].Skipped)
}

func TestMoveATimerPromoteAndDismiss(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(1)
	s.publish(sample.Delivered{Parcel: "never-booked"})
	s.pass(time.Hour)
	tab := s.open("#/instances/delivery/p-0")
	tab.click("Move")
	eval[string](tab, `document.querySelector("[name=due]").value = "2030-03-01T08:00"`)
	tab.click("Move")
	tab.sees("p-0 v1 ended", "Timer fired overdue")

	tab.visit("#/processes/delivery")
	tab.click("Promote")
	tab.fill("percent", "30\r")
	tab.sees("70% of new", "30% of new")

	tab.visit("#/problems")
	tab.sees("1 unmatched", "never-booked")
	tab.confirm("Dismiss")
	tab.sees("Nothing is stuck")
	require.Empty(t, must(s.node.Causes(t.Context())).Causes)
}
