package browser

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/orderonce/orderonce/evidence"
)

// Visit names a page for [Site.Load].
type Visit struct {
	URL string
	// WaitFor is a CSS selector for something that the page's scripts draw. If it
	// never shows, the page is returned as it is.
	WaitFor string
	// WaitForURL is how the address of the wanted page starts. A page elsewhere,
	// such as one that renews the sign-in by itself, is given time to move on. If
	// it stays, it is returned as it is.
	WaitForURL string
}

// Document is a page as it was served, and as it was shown.
type Document struct {
	// URL is the address after redirects.
	URL    string
	Status int
	Header http.Header
	// Body is the bytes that were served, in the site's own encoding.
	Body []byte
	// Page is what the browser made of them. Its HTML is UTF-8.
	Page evidence.Page
}

// Throttled returns a [trading.ThrottledError] if the status is 429 or 503, and otherwise nil.
func (d Document) Throttled(now time.Time) error { return throttled(d.Status, d.Header, now) }

// Load opens a page in the signed-in browser, for a Site that has readers of its
// own. It leaves an open checkout alone, and does not judge the page: a 403 is a
// Document too. If a redirect leaves the allowed hosts, the error wraps
// [ErrHostNotAllowed] and the Document's URL is the one that was refused.
func (s *Site) Load(ctx context.Context, visit Visit) (Document, error) {
	var doc Document
	err := s.read(ctx, func(ctx context.Context, t *tab) error {
		err := t.navigate(ctx, s.resolve(visit.URL))
		if err == nil {
			err = t.awaitDrawn(ctx, visit)
		}
		if refusal, ok := errors.AsType[*refusedNavigation](err); ok {
			doc.URL, doc.Page = refusal.url, evidence.Page{URL: refusal.url, Method: http.MethodGet}
		}
		if err != nil {
			return err
		}
		shown := t.state().shown
		doc = Document{URL: shown.url, Status: shown.status, Header: shown.header, Body: shown.body, Page: t.snapshot(ctx)}
		if doc.Page.HTML == nil {
			return errors.Join(errors.New("the page went away while it was read"), ctx.Err())
		}
		doc.URL = doc.Page.URL
		return nil
	})
	return doc, err
}

func (t *tab) awaitDrawn(ctx context.Context, visit Visit) error {
	var drawn marks
	css := visit.WaitFor
	if css != "" {
		drawn = marks{{Element: &locator{CSS: css, Place: "Visit.WaitFor"}}}
	}
	err := t.retry(ctx, func() error {
		if !t.trafficStopped() {
			return errInterrupted
		}
		v, err := t.readView(ctx, drawn)
		if err == nil && !strings.HasPrefix(v.url, visit.WaitForURL) && v.status < http.StatusBadRequest {
			return notYet("the page is not at %s", visit.WaitForURL)
		}
		if err == nil && drawn != nil && !v.shows(drawn) && v.status < http.StatusBadRequest {
			return notYet("the page does not show %s", css)
		}
		return err
	})
	if isNotYet(err) && !errors.Is(err, errInterrupted) {
		return nil
	}
	return err
}
