package browser

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto/page"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/wait"
)

// maxScreenshotHeight bounds the picture of an endless page, in pixels.
const maxScreenshotHeight = 6000

type pageContent struct {
	URL, HTML     string
	Width, Height float64
	Scrolls       bool
}

func (t *tab) readHTML(ctx context.Context) (pageContent, error) {
	shown, err := run[pageContent](ctx, t, "() => snapshot()")
	if err == nil {
		t.change(func(s *tabState) { s.html = []byte(shown.HTML) })
	}
	return shown, err
}

// snapshot returns the page's HTML and a screenshot. A page that is loading or is
// behind a dialog cannot be read. Then it returns the last HTML that was read, and no
// screenshot.
func (t *tab) snapshot(ctx context.Context) evidence.Page {
	ctx, cancel := context.WithTimeout(ctx, t.site.cfg.Timeout/2)
	defer cancel()
	shown, err := t.readHTML(ctx)
	for errors.Is(err, errInterrupted) && t.usable() && t.state().documents > 0 && wait.Sleep(ctx, pollEvery) == nil {
		shown, err = t.readHTML(ctx)
	}
	s := t.state()
	if s.navigation != "" {
		return evidence.Page{URL: s.coming.url, Method: s.coming.method, HTML: s.html}
	}
	snapshot := evidence.Page{URL: s.shown.url, Method: s.shown.method, Status: s.shown.status, HTML: s.html}
	if err != nil {
		return snapshot
	}
	if (hosts{anyHost}).allow(shown.URL) {
		snapshot.URL = shown.URL
	}
	params := page.CaptureScreenshotParams{Format: page.CaptureScreenshotFormatPng, OptimizeForSpeed: new(true)}
	if shown.Scrolls {
		params.CaptureBeyondViewport = new(true)
		params.Clip = &page.Viewport{Width: shown.Width, Height: min(shown.Height, maxScreenshotHeight), Scale: 1}
	}
	// A window that cannot be drawn, as when it is minimised, is still a good window.
	quick, done := context.WithTimeout(ctx, t.site.cfg.Timeout/3)
	defer done()
	if image, err := callPage(quick, t, page.CaptureScreenshot, params); err == nil {
		snapshot.PNG = image.Data
	}
	return snapshot
}
