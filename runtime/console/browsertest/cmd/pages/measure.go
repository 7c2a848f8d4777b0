package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/runtime/console/browsertest/browser"
)

// page is a link, and something that it must show.
type page struct{ link, shows string }

func pages(s settings) []page {
	middle, late := s.history/2, s.history-500 // The latest snapshot is too late for either.
	return []page{
		{"#/", "which is on no route"},
		{"#/problems", "which is on no route"},
		{"#/instances", "delivery v"},
		{"#/instances?process=delivery&version=1&status=running&order=asc", "running"},
		{"#/instances?status=parked&age=last-day", "parked"},
		{"#/instances?q=p-99", "p-990"},
		{"#/search?q=p-99", "p-990"},
		{"#/instances/delivery/long", "delivery.Scanned"},
		{fmt.Sprint("#/instances/delivery/long?at=", middle), "delivery.Scanned"},
		{"#/correlations/long", "It has more than these"},
		{"#/processes/delivery?version=delivery+1&beside=delivery+2", "overdue"},
		{"#/takeover", "rollout-1"},
		{"#/takeover/delivery/1/2", "route.zone"},
		{"#/rollouts/rollout-1", "Moved"},
		{"#/entities?kind=counter", "long"},
		{"#/entities/counter/long", fmt.Sprint(`"total": `, s.history)},
		{fmt.Sprintf("#/entities/counter/long?seq=%d&at=%[1]d", late), fmt.Sprint(`"total": `, late)},
		{"#/projections", "serves"},
		{"#/projections/parcels-by-zone", "zone-islands"},
		{"#/cluster", "This node runs alone"},
	}
}

// shown is a script that ends once the page has been painted with its data, and gives the time since began.
const shown = `new Promise(done => {
	const look = () => document.querySelector("main:not([aria-busy]) .page")
		? setTimeout(() => done({ms: performance.now() - began, text: document.body.innerText}))
		: requestAnimationFrame(look);
	requestAnimationFrame(look);
})`

type showing struct {
	MS   float64 `json:"ms"`
	Text string  `json:"text"`
}

// open times a page from the change of the link to the first frame that has its data.
func open(tab context.Context, p page) (time.Duration, error) {
	script := fmt.Sprintf(`(async () => {
		const began = performance.now();
		await new Promise(done => { addEventListener("hashchange", done, {once: true}); location.hash = %q });
		return %s;
	})()`, p.link, shown)
	s, err := chromedp.Run(tab, chromedp.Evaluate[showing](script, chromedp.EvalAwaitPromise))
	if err == nil && !strings.Contains(s.Text, p.shows) {
		err = fmt.Errorf("%s does not show %q, but:\n%s", p.link, p.shows, s.Text)
	}
	return time.Duration(s.MS * float64(time.Millisecond)), err
}

func measure(ctx context.Context, url string, s settings) error {
	tab, stop, err := browser.Start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if err := chromedp.Do(tab, chromedp.EmulateViewport(1280, 800)); err != nil {
		return err
	}
	for _, cache := range []string{"an empty", "a warm"} {
		if err := chromedp.Do(tab, chromedp.Navigate("about:blank"), chromedp.Navigate(url+"/#/cluster")); err != nil {
			return err
		}
		s, err := chromedp.Run(tab, chromedp.Evaluate[showing]("(began => "+shown+")(0)", chromedp.EvalAwaitPromise))
		if err != nil {
			return err
		}
		fmt.Printf("Loading the console itself, with %s cache, took %.0f ms.\n", cache, s.MS)
	}
	all := pages(s)
	times := make([][]time.Duration, len(all))
	for range s.runs {
		for i, p := range all {
			took, err := open(tab, p)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	return report(all, times, s.limit)
}

func report(all []page, times [][]time.Duration, limit time.Duration) (slow error) {
	fmt.Println("\n| Page | First, ms | Median, ms | Slowest, ms |\n|---|--:|--:|--:|")
	for i, p := range all {
		sorted := slices.Sorted(slices.Values(times[i]))
		median := sorted[len(sorted)/2]
		fmt.Printf("| `%s` | %d | %d | %d |\n", p.link, times[i][0].Milliseconds(), median.Milliseconds(), sorted[len(sorted)-1].Milliseconds())
		if median > limit {
			slow = errors.Join(slow, fmt.Errorf("%s took %s, and the limit is %s", p.link, median.Round(time.Millisecond), limit))
		}
	}
	return slow
}
