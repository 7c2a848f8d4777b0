package browsertest

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/takeover"
)

func TestMarkupStaysText(t *testing.T) {
	const (
		id    = `<img src=x onerror="window.ran=1">/?#%`
		depot = `<script>window.ran=1</script><marquee>`
	)
	s := start(t, httpapi.Options{})
	must(s.node.Publish(t.Context(), journal.Stream{Name: "depot", ID: id}, sample.Booked{Parcel: id, Zone: depot}, runtime.CorrelationID(id)))
	must(s.node.Send(t.Context(), id, counter.Add{By: 1}))
	s.settle()
	s.publish(sample.Scanned{Parcel: id, Depot: depot, Unknown: true})

	tab, escaped := s.open("#/"), url.PathEscape(id)
	for link, shows := range map[string][]string{
		"#/":                                   {id, depot},
		"#/problems":                           {id, depot},
		"#/instances":                          {id},
		"#/instances/delivery/" + escaped:      {id, depot},
		"#/correlations/" + escaped:            {"depot/" + id, depot},
		"#/search?q=" + url.QueryEscape(id):    {id, "This is a correlation ID"},
		"#/takeover/delivery/1/2":              {id, depot},
		"#/entities?kind=counter":              {id},
		"#/entities/counter/" + escaped:        {id},
		"#/streams/depot/" + escaped:           {id, depot},
		"#/projections/parcels-by-zone":        {"zone-" + depot},
		"#/processes/" + url.PathEscape(depot): {"Not found", depot},
	} {
		tab.visit(link)
		eval[bool](tab, `document.querySelectorAll("details").forEach(d => d.open = true), true`)
		tab.sees(shows...)
		require.False(t, eval[bool](tab, `Boolean(window.ran || document.body.querySelector("main img, script, marquee"))`), link)
	}
	tab.visit("#/instances")
	tab.click(id)
	tab.click("Terminate")
	tab.sees("Terminate " + id + "?")
	require.Empty(t, tab.logged())

	// The policy is in force, and a breach of it would have been noticed.
	require.Equal(t, "TypeError", eval[string](tab, `try { document.body.innerHTML = "<i>"; "" } catch (e) { e.name }`))
	require.Eventually(t, func() bool { return len(tab.logged()) > 0 }, patience, patience/1000)
}

func TestOddIDsAndLargeNumbersShowAsTheyAre(t *testing.T) {
	s := start(t, httpapi.Options{})
	ids := []string{".", "..", "-", "a/b", "a%2Fb", "注文 😀"}
	for i, id := range ids {
		s.publish(sample.Booked{Parcel: id, Grams: 9007199254740993 + 2*int64(i)})
	}
	s.publish(sample.Booked{Parcel: "a\u202eb\x00"})
	tab := s.open("#/instances")
	tab.sees(`a\u202eb\u0000`)
	for i, id := range ids {
		tab.visit("#/instances/delivery/" + url.PathEscape(id))
		tab.sees(`"grams": ` + strconv.Itoa(9007199254740993+2*i))
	}
	tab.visit("#/instances/delivery/..")
	tab.confirm("Terminate")
	require.Equal(t, []any{runtime.Ended, len(ids)}, []any{s.delivery("..").Status, s.count(1, runtime.Running)})
}

// standing is all that the console could change.
func (s *site) standing() (all []any) {
	for p := range s.node.Partitions() {
		for r, err := range s.node.Feed(s.Context(), journal.Position{Partition: p}) {
			all = append(all, must(r, err).ID)
		}
	}
	return append(all, must(s.node.Processes(s.Context())), must(s.node.Projections(s.Context())), s.progress("rollout-1"), len(must(s.node.Rollouts(s.Context()))))
}

func TestAReadOnlyTokenChangesNothing(t *testing.T) {
	s := start(t, httpapi.Options{Token: fullToken, ReadToken: readToken})
	s.book(2)
	s.park("p-0")
	must(s.node.Rollout(t.Context(), s.app.Plan, takeover.Options{IDs: []string{"p-1"}}))
	s.settle()
	s.app.Mended.Store(true)
	before := s.standing()

	tab := s.open("#/problems")
	require.NotContains(t, tab.text(), "p-0")
	tab.signIn("wrong")
	tab.sees("did not accept that token")
	tab.check("sign-in")
	tab.signIn(readToken)
	tab.sees("Read-only", "p-0")
	tab.click("Live") // A refresh would disable the buttons again.

	for _, link := range []string{"#/problems", "#/instances/delivery/p-0", "#/processes/delivery", "#/takeover/delivery/1/2", "#/rollouts/rollout-1", "#/projections"} {
		tab.visit(link)
		labels := eval[[]string](tab, `[...new Set([...document.querySelectorAll("main [data-changes]")].map(b => b.innerText))]`)
		require.NotEmpty(t, labels, link)
		require.Zero(t, eval[int](tab, `document.querySelectorAll("main [data-changes]:enabled").length`), link)
		for _, label := range labels {
			tab.force(label)
		}
	}
	s.settle()
	require.Equal(t, before, s.standing())

	tab.click("Sign out")
	tab.sees("Sign in")
	require.Zero(t, eval[int](tab, "sessionStorage.length"))
}

// force presses a disabled button and confirms, as a page that had forgotten to disable it would let one, and waits for the node's refusal.
func (t *tab) force(label string) {
	eval[bool](t, `(b => { b.disabled = false; b.click(); document.querySelector("dialog form")?.requestSubmit(); return true })`+
		`([...document.querySelectorAll("main [data-changes]")].find(b => b.innerText === %s))`, label)
	t.sees("This route needs the full token")
	eval[bool](t, `document.querySelectorAll("dialog, .toast").forEach(e => e.remove()), true`)
}

func TestPersonalFieldsAreMaskedUntilAskedFor(t *testing.T) {
	const address = "12 Mill Lane"
	s := start(t, httpapi.Options{})
	for _, id := range []string{"p-0", "p-1"} {
		s.publish(sample.Booked{Parcel: id, Zone: "south", Address: messages.NewPersonal("c-1", address)})
	}
	must(s.node.Rollout(t.Context(), s.app.Plan, takeover.Options{IDs: []string{"p-0"}}))
	s.settle()

	tab := s.open("#/")
	// Masking is the node's: until the operator asks, no answer holds the value.
	eval[bool](tab, `window.answers = ""; { const real = fetch; fetch = async (...a) => { const r = await real(...a); const t = await r.clone().text(); answers += t; return r } }; true`)
	for _, link := range []string{"#/instances/delivery/p-0", "#/takeover/delivery/1/2", "#/streams/depot/d-1", "#/correlations/depot%2Fd-1%2F1"} {
		eval[string](tab, `answers = ""`)
		tab.visit(link)
		eval[bool](tab, `document.querySelectorAll("details").forEach(d => d.open = true), true`)
		tab.sees("••••••")
		require.NotContains(t, eval[string](tab, "document.body.textContent + answers"), address, link)
		require.NotContains(t, tab.text(), "$personal", link)

		tab.click("Show personal data")
		tab.sees(address)
	}
	tab.click("Hide personal data")
	tab.until(`!document.body.textContent.includes(%s)`, address)

	require.NoError(t, s.node.Erase(t.Context(), "c-1"))
	tab.visit("#/instances/delivery/p-1")
	tab.sees(`"address": erased`)
}
