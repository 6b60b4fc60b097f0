package browser

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto/page"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/wait"
)

// tallestScreenshot bounds the picture of an endless page, in pixels.
const tallestScreenshot = 6000

type picture struct {
	URL, HTML     string
	Width, Height float64
	Scrolls       bool
}

func (t *tab) readHTML(ctx context.Context) (picture, error) {
	shown, err := run[picture](ctx, t, "() => snapshot()")
	if err == nil {
		t.change(func(s *tabState) { s.html = []byte(shown.HTML) })
	}
	return shown, err
}

// snapshot gives what it can. A page that waits for an answer, or behind a
// dialog, cannot be asked: it is given as it was last read, with no screenshot.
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
		params.Clip = &page.Viewport{Width: shown.Width, Height: min(shown.Height, tallestScreenshot), Scale: 1}
	}
	// A window that cannot be drawn, as when it is minimised, is still a good window.
	quick, done := context.WithTimeout(ctx, t.site.cfg.Timeout/3)
	defer done()
	if image, err := ask(quick, t, page.CaptureScreenshot, params); err == nil {
		snapshot.PNG = image.Data
	}
	return snapshot
}
