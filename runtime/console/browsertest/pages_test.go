package browsertest

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/httpapi"
)

var (
	shots   = flag.String("shots", "", "write a screenshot of each page to this `directory`")
	picture = flag.String("picture", "", "write the picture for the docs to this `file`")
)

// view is a link, and something that its page shows of the sample's data.
type view struct{ name, link, shows string }

func everyView() []view {
	return []view{
		{"overview", "#/", "parcel … was scanned at …, which is on no route"},
		{"problems", "#/problems", "the carrier answered 503"},
		{"instances", "#/instances?process=delivery", "300 instances"},
		{"instance", "#/instances/delivery/p-1001", "Taken over from v1 to v2 by rollout-1"},
		{"instance-ended", "#/instances/fulfil/o-1130", "payments.charge"},
		{"correlation", "#/correlations/order%2Fo-1130%2F1", "in 3 streams"},
		{"search", "#/search?q=o-100", "o-1009"},
		{"process", "#/processes/delivery", "carrier.label"},
		{"compare", "#/processes/fulfil?version=fulfil+1&beside=fulfil+2", "only here"},
		{"takeover", "#/takeover", "25% and 1 listed instance"},
		{"plan", "#/takeover/delivery/1/2", "version 2 has no ferry routes"},
		{"rollout", "#/rollouts/rollout-1", "version 2 has no ferry routes"},
		{"entities", "#/entities?kind=household", "h-42"},
		{"entity", "#/entities/household/h-20?seq=1&at=1", "as of #1"},
		{"stream", "#/streams/depot/p-1001", "delivery.Booked"},
		{"projections", "#/projections", "no tariff for the islands"},
		{"projection", "#/projections/parcels-by-zone?version=2", "zone-south"},
		{"cluster", "#/cluster", "This node runs alone"},
		{"missing", "#/instances/delivery/nobody", "Not found"},
	}
}

func filled(t *testing.T, o httpapi.Options) *site {
	s := start(t, o)
	require.NoError(t, s.app.Fill(t.Context(), s.node, s.clock))
	return s
}

func (t *tab) shoot(name string) {
	if *shots != "" {
		shot := must(chromedp.Run(t.ctx, chromedp.FullScreenshot(100)))
		require.NoError(t, os.WriteFile(filepath.Join(*shots, name+".png"), shot, 0o644))
	}
}

// check looks at the present page, wide and light, then narrow and dark.
func (t *tab) check(name string) {
	for _, screen := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "dark", 390}, {"wide", "light", 1280}} {
		t.do(chromedp.EmulateViewport(screen.width, 760))
		eval[string](t, "document.documentElement.dataset.theme = %s", screen.theme)
		require.LessOrEqual(t, eval[int64](t, "document.documentElement.scrollWidth"), screen.width, "%s overflows", name)
		require.NotRegexp(t, `undefined|NaN|\[object|\bfalse\b[^,}]`, eval[string](t, `document.querySelector("body").innerText`), name)
		t.shoot(name + "-" + screen.name)
	}
}

func TestEveryPageShowsItsDataAndFitsTheScreen(t *testing.T) {
	tab := filled(t, httpapi.Options{}).open("#/")
	for _, v := range everyView() {
		tab.visit(v.link)
		tab.sees(v.shows)
		tab.check(v.name)
	}
	require.Empty(t, eval[[]string](tab, `performance.getEntriesByType("resource").map(r => r.name).filter(url => !url.startsWith(%s))`, tab.url))
}

func TestThePictureForTheDocs(t *testing.T) {
	if *picture == "" {
		t.Skip("it needs -picture")
	}
	tab := filled(t, httpapi.Options{}).open("#/")
	tab.do(chromedp.EmulateViewport(1280, 740))
	eval[string](tab, `document.documentElement.dataset.theme = "light"`)
	tab.until(`document.querySelector(".sparkline path")`)
	require.NoError(t, os.WriteFile(*picture, must(chromedp.Run(tab.ctx, chromedp.CaptureScreenshot())), 0o644))
}

func TestAnEmptyStoreSaysWhatToDo(t *testing.T) {
	tab := start(t, httpapi.Options{}).open("#/")
	for _, v := range []view{
		{"overview", "#/", "Nothing is stuck"},
		{"problems", "#/problems", "appear here, grouped by cause"},
		{"instances", "#/instances", "Send a command or publish an event"},
		{"takeover", "#/takeover", "Preview a plan to start one"},
		{"plan", "#/takeover/delivery/1/2", "Nothing to move"},
		{"process", "#/processes/delivery", "not seen yet"},
		{"entities", "#/entities", "Send one a command"},
		{"link", "#/no/such/page", "no page at this link"},
		{"invalid", "#/instances?status=asleep", "This link is not valid"},
	} {
		tab.visit(v.link)
		tab.sees(v.shows)
		tab.check("empty-" + v.name)
	}
}
