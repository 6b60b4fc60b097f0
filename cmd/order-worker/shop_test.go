package main

import (
	"errors"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"github.com/orderonce/orderonce/internal/chromium/chromiumtest"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/internal/rig/appshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading/browser"
)

func (m *machine) useBrowser() {
	// Not in t.TempDir, which fails a test if the browser's helpers still write as it is removed.
	dir, err := os.MkdirTemp("", "orderonce-browser-")
	must(m.T, err)
	m.Cleanup(func() { os.RemoveAll(dir) })
	m.set("RAKUTEN_BROWSER_PATH="+chromiumtest.Path(m), "RAKUTEN_BROWSER_DATA_DIR="+dir,
		"RAKUTEN_BROWSER_HEADLESS=true", "RAKUTEN_PURCHASE_MODE=live", "RAKUTEN_READ_GAP_SECONDS=0", "RAKUTEN_SITE=")
}

// signedInShop returns an address at which every visitor of the demo shop is
// signed in, as no person is here to do it.
func (m *machine) signedInShop() string {
	shopURL, err := url.Parse(m.shop.URL())
	must(m.T, err)
	jar, err := cookiejar.New(nil)
	must(m.T, err)
	resp, err := (&http.Client{Jar: jar}).PostForm(m.shop.URL()+"/login",
		url.Values{"account": {demoshop.DefaultAccount}, "password": {demoshop.Password}})
	must(m.T, err)
	must(m.T, resp.Body.Close())
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(shopURL)
		r.Out.AddCookie(jar.Cookies(shopURL)[0])
	}})
	m.Cleanup(front.Close)
	return front.URL
}

func TestWithAProfileTheWorkerBuysInABrowserOnceItHasRehearsed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.useBrowser()
	queue, shopURL := m.gateway(), m.signedInShop()
	m.set("RAKUTEN_SITE_PROFILE="+demoProfile, "RAKUTEN_DEMO_SHOP_URL="+shopURL)

	m.run("serve", 2, "rehearse ITEM_URL")
	m.run("rehearse --checkout coupon=SAVE "+shopURL+"/item/tea/", 1, "takes no values")
	m.run("rehearse "+shopURL+"/item/tea/", 0, "1,000")
	m.run("status --offline", 0, "rehearsed 20")
	task := serve(t, m.app(), queue, shopURL+"/item/tea/")
	if ledger := m.shop.Ledger(); task.Status != orderqueue.StatusSucceeded || len(ledger) != 1 || ledger[0].OrderNumber != task.SiteOrderID {
		t.Errorf("the task is %s (%s), and the shop has %v", task.Status, task.Detail, ledger)
	}
	if _, err := os.Stat(m.path("evidence/" + task.EvidenceRef + ".png")); err != nil {
		t.Errorf("no screenshot: %v", err)
	}

	m.run("rehearse --history", 0, "history.lines.item_url")

	m.set("RAKUTEN_SITE=rakuten")
	m.run("status --offline", 2, "RAKUTEN_SITE_PROFILE is for")
}

func TestLoginAndRehearseNameWhatTheyCannotUse(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run("login shop.example.com", 2, "is not a URL")
	m.run("rehearse", 2, "either ITEM_URL or --history")
	m.run("rehearse --history", 2, "needs a RAKUTEN_SITE_PROFILE")
}

func TestRakutenIsTheDefaultSiteAndBuysOnlyThroughARehearsedProfile(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.useBrowser()
	standIn := appshop.Start()
	defer standIn.Close()
	atStandIn := func() *app {
		a := m.app()
		a.rakuten.StandInURL = standIn.URL()
		return a
	}
	itemURL := appshop.ItemURL(appshop.Plate)

	queue := m.gateway()
	if task := serve(t, atStandIn(), queue, itemURL); task.ErrorCode != orderqueue.ReasonNotImplemented || len(standIn.Cart()) > 0 {
		t.Errorf("without a profile the task has code %d (%s), and the cart %v", task.ErrorCode, task.Detail, standIn.Cart())
	}

	queue = m.gateway()
	m.set("RAKUTEN_SITE_PROFILE="+m.write("profile.yaml", appshop.Profile), "RAKUTEN_TRADING_DB_PATH="+m.path("second.db"))
	if err := new(serveCommand).Run(t.Context(), atStandIn()); !errors.Is(err, browser.ErrNotRehearsed) {
		t.Fatalf("serving before a rehearsal: %v", err)
	}
	must(t, (&rehearseCommand{ItemURL: itemURL, Quantity: 1}).Run(t.Context(), atStandIn()))
	task := serve(t, atStandIn(), queue, itemURL)
	if ledger := standIn.Ledger(); task.Status != orderqueue.StatusSucceeded || len(ledger) != 1 || ledger[0].Number != task.SiteOrderID {
		t.Errorf("the task is %s (%s), and the shop has %v", task.Status, task.Detail, ledger)
	}
}
