// Package chromiumtest gives a test a real browser, or skips it.
package chromiumtest

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/orderonce/orderonce/internal/chromium"
)

// Path returns the browser's path. Without a browser it skips the test, or
// fails it if ORDERONCE_TEST_NO_SKIP is 1.
func Path(t testing.TB) string {
	t.Helper()
	path, err := chromium.Find()
	if err != nil {
		if os.Getenv("ORDERONCE_TEST_NO_SKIP") == "1" {
			t.Fatalf("this test needs a browser, and ORDERONCE_TEST_NO_SKIP is set: %v", err)
		}
		t.Skipf("this test needs a browser: %v", err)
	}
	return path
}

// Start returns a chromedp context for a fresh headless browser that can reach
// loopback only. The browser stops when the test ends.
func Start(t testing.TB) context.Context {
	t.Helper()
	launch := chromium.Launch{Path: Path(t), Headless: true, LoopbackOnly: true}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), launch.Options()...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start %s: %v", launch.Path, err)
	}
	return ctx
}
