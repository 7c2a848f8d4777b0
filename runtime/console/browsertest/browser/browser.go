// Package browser starts headless Chromium for the console's tests and benchmark.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/chromedp/chromedp"
)

// Start returns the context of a new browser, from which chromedp.NewContext opens tabs. The browser is
// $CHROMIUM, or else chromium on the PATH. It resolves no name, so it can reach nothing but an address that it is given.
func Start(ctx context.Context) (_ context.Context, stop func(), _ error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, end := chromedp.NewContext(ctx)
	stop = func() {
		end()
		release()
	}
	if err := chromedp.Do(ctx); err != nil {
		stop()
		return nil, nil, fmt.Errorf("cannot start Chromium: install it, or name it in CHROMIUM: %w", err)
	}
	return ctx, stop, nil
}
