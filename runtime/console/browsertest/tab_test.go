package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// patience bounds a wait for something that should happen at once.
const patience = 30 * time.Second

// tab is the console in a browser's tab. A script error, or a breach of the content security policy, fails its test.
type tab struct {
	*site
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

func (s *site) open(link string) *tab {
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	t := &tab{site: s, ctx: ctx}
	var listening sync.WaitGroup
	said := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range said {
			// The browser also logs each answer of the API that is an error, which pages expect.
			if err == nil && (m.IsException() || m.Type == "error") && !strings.HasPrefix(m.Text, "Failed to load resource") {
				t.mu.Lock()
				t.errors = append(t.errors, m.String())
				t.mu.Unlock()
			}
		}
	})
	s.Cleanup(func() {
		closeTab()
		listening.Wait()
		require.Empty(s, t.logged())
	})
	t.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(s.url+link))
	t.loaded()
	return t
}

// logged returns the errors so far, and forgets them.
func (t *tab) logged() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	logged := slices.Clone(t.errors)
	t.errors = nil
	return logged
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	require.NoError(t, chromedp.Do(ctx, steps...))
}

// script fills a format with values as JavaScript literals.
func script(format string, values ...string) string {
	literals := make([]any, len(values))
	for i, v := range values {
		literals[i] = must(json.Marshal(v))
	}
	return fmt.Sprintf(format, literals...)
}

func eval[T any](t *tab, format string, values ...string) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](script(format, values...), chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return value
}

func (t *tab) text() string { return eval[string](t, "document.body.innerText") }

// until waits for an expression to hold.
func (t *tab) until(format string, values ...string) {
	t.Helper()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !eval[bool](t, "Boolean("+format+")", values...); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("it never held that %s\nerrors: %q\nthe page says:\n%s", script(format, values...), t.logged(), t.text())
		}
	}
}

func (t *tab) loaded() {
	t.Helper()
	t.until(`document.querySelector("main:not([aria-busy]) .page")`)
}

// sees waits until the page shows each text, whatever the white space.
func (t *tab) sees(texts ...string) {
	t.Helper()
	for _, text := range texts {
		t.until(`document.body.innerText.replace(/\s+/g, " ").includes(%s)`, text)
	}
}

// visit follows a link within the console.
func (t *tab) visit(link string) {
	t.Helper()
	eval[bool](t, `location.hash === %[1]s || new Promise(done => { addEventListener("hashchange", () => done(true), {once: true}); location.hash = %[1]s })`, link)
	t.loaded()
}

// click clicks, with the mouse, the first button, link or summary that begins with a label: in the dialog, if one is open.
func (t *tab) click(label string) {
	t.Helper()
	const control = `[...(document.querySelector("dialog[open]") ?? document.querySelector("main:not([aria-busy])")?.closest("body"))?.querySelectorAll("button, a, summary") ?? []]` +
		`.find(e => e.innerText.trim().startsWith(%s) && !e.disabled)`
	t.until(control, label)
	at := eval[[2]float64](t, `(e => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0]; return [r.x + r.width/2, r.y + r.height/2] })(`+control+`)`, label)
	t.do(chromedp.MouseClickXY(at[0], at[1]))
}

// confirm clicks a button that asks first, and then the one in its dialog.
func (t *tab) confirm(label string) {
	t.Helper()
	t.click(label)
	t.until(`document.querySelector("dialog[open]")`)
	t.click(label)
	t.until(`!document.querySelector("dialog")`)
}

// fill types over what a field holds.
func (t *tab) fill(name, text string) {
	t.Helper()
	t.until(`(e => e && (e.focus(), e.select(), true))((document.querySelector("dialog[open]") ?? document.querySelector("main")).querySelector("[name=" + %s + "]"))`, name)
	t.keys(text)
}

func (t *tab) keys(keys string) {
	t.Helper()
	t.do(chromedp.KeyEvent(keys))
}

func (t *tab) signIn(token string) {
	t.Helper()
	t.fill("token", token+"\r")
}
