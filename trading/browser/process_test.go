package browser

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/trading"
)

func TestABrowserThatCrashesIsStartedAgain(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	c := rig.confirmed(t, confirmation(totalRow, orderForm, ""))
	must(t, c.process.browser.Process().Kill())
	<-c.process.root.Done()

	_, err := c.Submit(t.Context(), leave(4510))
	if wantError(t, err, trading.ErrNotPressed); errors.Is(err, context.Canceled) {
		t.Errorf("the crash looks like the caller's own cancellation: %v", err)
	}
	must(t, c.Close(t.Context()))
	rig.wantOrders(t, 0)

	_, err = rig.confirmed(t, confirmation(totalRow, orderForm, "")).Submit(t.Context(), leave(4510))
	must(t, err)
	rig.wantOrders(t, 1)
}

func TestAReadingWindowThatAPersonClosesIsOpenedAgain(t *testing.T) {
	t.Parallel()
	rig := borrowDemo(t)
	reader := rig.site.reader
	must(t, reader.process.closeWindow(t.Context(), reader.id))
	eventually(t, "the window is known to be gone", func() bool { return !reader.usable() })
	must(t, rig.site.Ready(t.Context()))
}

func TestASignInOutlastsItsWindowAndWorksWithoutAProfile(t *testing.T) {
	t.Parallel()
	var signedIn atomic.Bool
	waiting, leaveWindow := context.WithCancel(t.Context())
	defer leaveWindow()
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/login":
			// With no expiry, this is a cookie that a browser drops as it stops.
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "owner", HttpOnly: true})
			http.Redirect(w, r, "/welcome", http.StatusSeeOther)
		case "/welcome":
			signedIn.Store(true)
			<-waiting.Done()
			_, _ = io.WriteString(w, "<script>window.close()</script>")
		default:
			_, _ = io.WriteString(w, "cookies: "+r.Header.Get("Cookie"))
		}
	}))
	t.Cleanup(shop.Close)
	site := ownSite(t, nil, shop.URL)

	ended := make(chan error, 1)
	go func() { ended <- site.login(t.Context(), "/login", true) }()
	eventually(t, "the owner has signed in", signedIn.Load)
	second := newSite(t, nil, shop.URL, site.cfg.DataDir)
	_, err := second.Load(t.Context(), Visit{URL: "/"})
	wantError(t, err, ErrInUse, site.cfg.DataDir)
	leaveWindow()
	must(t, <-ended)

	doc, err := site.Load(t.Context(), Visit{URL: "/"})
	if must(t, err); string(doc.Body) != "cookies: session=owner" {
		t.Errorf("after a restart the shop says %q", doc.Body)
	}
	must(t, site.Close())
	_, err = site.Load(t.Context(), Visit{URL: "/"})
	wantError(t, err, errClosed)
}

func TestOnlyAProfileThatWasRehearsedAsItStandsMayPress(t *testing.T) {
	t.Parallel()
	rig := ownDemo(t)
	site, ctx := rig.site, t.Context()
	c, press := confirmed(t, site, rig.intent("tea"))
	_, err := c.Submit(ctx, press)
	wantError(t, err, ErrNotRehearsed)
	wantError(t, err, trading.ErrNotPressed)
	wantError(t, c.HandOver(ctx, press), ErrNotRehearsed)
	must(t, c.Close(ctx))

	// The line that this checkout left is not the rehearsal's to remove.
	_, err = site.Rehearse(ctx, site, rig.intent("tea"))
	if wantError(t, err, nil, "did not add"); len(rig.shop.Cart(rig.account)) != 1 {
		t.Errorf("the cart holds %+v", rig.shop.Cart(rig.account))
	}
	rig.signIn(t)
	failed, err := site.Rehearse(ctx, site, rig.intent(demoshop.ItemOtherAddress))
	if wantError(t, err, trading.ErrMismatch); !failed.Removed || failed.Digest != "" {
		t.Errorf("a failed rehearsal gave %+v", failed)
	}
	_, err = site.Rehearsed()
	wantError(t, err, ErrNotRehearsed)

	rehearsal, err := site.Rehearse(ctx, site, rig.intent(demoshop.ItemOffer))
	must(t, err)
	var report strings.Builder
	_, err = rehearsal.WriteTo(&report)
	must(t, err)
	for _, want := range []string{
		`item.add "Add to cart"`, `cart.rows "1 line"`, `checkout.steps[2].click "No thanks"`, `checkout.total "1,000円"`, `submit.button "Place order"`,
		`cart.remove "Remove"`, `history.rows "0 orders"`, "Cart: 1 x " + rig.shop.ItemURL(demoshop.ItemOffer), "Total: 1,000 yen", site.profile.Digest(),
	} {
		if !strings.Contains(normalizeText(report.String()), want) {
			t.Errorf("the report lacks %q:\n%s", want, &report)
		}
	}
	if lines := rig.shop.Cart(rig.account); len(lines) > 0 {
		t.Errorf("the rehearsal left %+v", lines)
	}
	rig.wantShopSaw(t, 0, 0)

	for _, tc := range []struct {
		profile *Profile
		url     string
		want    error
	}{
		{demoProfile(t, "version: 1", "# A new comment.\nversion: '1'"), rig.shop.URL(), nil},
		{demoProfile(t, "#place-order", "#buy-now"), rig.shop.URL(), ErrNotRehearsed},
		{demoProfile(t), "http://127.0.0.1:1", ErrNotRehearsed},
	} {
		if _, err := newSite(t, tc.profile, tc.url, site.cfg.DataDir).Rehearsed(); !errors.Is(err, tc.want) {
			t.Errorf("Rehearsed gave %v for %s at %s, want %v", err, tc.profile.Digest(), tc.url, tc.want)
		}
	}
}
