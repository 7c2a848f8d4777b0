package browsertest

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/runtime/httpapi"
)

func TestTheKeyboardReachesAnInstance(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(12)
	tab := s.open("#/")
	tab.keys("gi")
	tab.sees("12 instances")
	tab.keys("/\bp-1\r") // chromedp types the slash, though the page has taken the key.
	tab.sees("IDs that begin with p-1")
	tab.keys("jjjk\r")
	tab.sees("p-10 v1 running")
	require.Equal(t, "#/instances/delivery/p-10", eval[string](tab, "location.hash"))
}

func TestSearchTakesAnIDAsItIsPasted(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(2)
	s.publish(sample.Booked{Parcel: " p-0", Zone: "south"})
	tab := s.open("#/instances?q=p-1&status=parked")
	require.Empty(t, eval[string](tab, `document.querySelector("[name=status]").value`))
	for q, id := range map[string]string{"+p-0": " p-0", "+p-1+": "p-1", "delivery/p-0": "p-0", "nobody/p-0": ""} {
		tab.visit("#/search?q=" + q)
		require.Equal(t, id, eval[string](tab, `[...document.querySelectorAll("tbody .id")].map(a => a.innerText).join()`))
	}
}

func TestFiltersAndPagesLiveInTheLink(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(60)
	s.park("p-5")
	tab := s.open("#/instances?process=delivery&order=asc")
	tab.click("Next page")
	tab.sees("First page", "p-59")
	require.Equal(t, 10, eval[int](tab, `document.querySelectorAll("tbody tr").length`))

	eval[bool](tab, `document.querySelector("[name=status]").focus(), true`)
	tab.keys("P")
	tab.sees("1 instance ")
	require.Equal(t, "status", eval[string](tab, "document.activeElement.name"))
	s.open(eval[string](tab, "location.hash")).sees("1 instance ", "p-5 delivery v1 parked")
}

func TestALongTimelineIsPaged(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(1)
	for i := range 80 {
		s.publish(sample.Scanned{Parcel: "p-0", Depot: "D" + strconv.Itoa(i) + "."})
	}
	tab := s.open("#/instances/delivery/p-0")
	tab.sees("D79.", "D30.")
	require.NotContains(t, tab.text(), "D29.")
	tab.click("Next page")
	tab.sees("D29.", "delivery.Booked")
	tab.fill("at", "40\r")
	tab.until(`document.querySelector(".marked")?.innerText.includes("#40")`)
}

func TestARefreshKeepsWhatTheOperatorIsDoing(t *testing.T) {
	s := start(t, httpapi.Options{})
	s.book(1)
	tab := s.open("#/instances/delivery/p-0")
	tab.click("Called")
	tab.fill("at", "12")
	s.park("p-0")
	tab.sees("Parked:", "Correlation depot/d-1/1")
	require.Equal(t, "12", eval[string](tab, "document.activeElement.value"))

	s.server.Close()
	tab.sees("This page is out of date: it is as of", "Parked:")
	tab.check("stale")
	tab.visit("#/problems")
	tab.sees("The node cannot be reached")
}

func TestASlowNodeIsNotShownAsLive(t *testing.T) {
	tab := start(t, httpapi.Options{}).open("#/problems")
	eval[bool](tab, `{ const real = fetch; fetch = (...a) => new Promise(go => window.release = () => { fetch = real; go(real(...a)) }) }; dispatchEvent(new Event("refresh"))`)
	tab.sees("The node is slow to answer", "Stale")
	eval[string](tab, `location.hash = "#/"`)
	tab.until(`document.querySelector("main[aria-busy]:empty")`)
	eval[bool](tab, "release(), true")
	tab.sees("Live")
}

func TestAnEntityShowsItsStateAsOfAnyPoint(t *testing.T) {
	s := start(t, httpapi.Options{})
	for _, by := range []int64{1, 10, 100} {
		must(s.node.Send(t.Context(), "c", counter.Add{By: by}))
		s.pass(time.Hour)
	}
	tab := s.open("#/entities/counter/c")
	tab.sees(`"total": 111`)
	tab.fill("seq", "2\r")
	tab.sees(`"total": 11 }`, "as of #2")
	tab.visit("#/entities/counter/c?time=2030-03-14T10:00:00Z")
	tab.sees(`"total": 1 }`, "as of #1")
	tab.visit("#/entities/counter/c?time=2020-01-01T00:00:00Z")
	tab.sees("No state at this point")
	tab.click("Show the present")
	tab.sees(`"total": 111`)
}

type split struct{}

func (split) MessageName() string { return "basket.Split" }

func TestAParentAndItsChildrenLinkToEachOther(t *testing.T) {
	basket := process.Define("basket", 1, process.StartOnCommand(func(_ *struct{}, step *process.Step, _ split) error {
		for i := range 12 {
			step.Send("k-"+strconv.Itoa(i), checkout.Place{})
		}
		return nil
	}))
	s := start(t, httpapi.Options{}, basket)
	must(s.node.Send(t.Context(), "b-1", split{}))
	s.settle()
	tab := s.open("#/instances/basket/b-1")
	tab.sees("Children 12")
	tab.click("4 more")
	tab.check("children")
	tab.click("checkout/k-11")
	tab.sees("k-11 v1 ended", "Parent basket/b-1")
}
