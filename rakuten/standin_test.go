package rakuten_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/chromium/chromiumtest"
	"github.com/orderonce/orderonce/internal/rig/appshop"
	"github.com/orderonce/orderonce/rakuten"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// standIn is a Site in real Chromium, and the test shop that takes Rakuten's
// place. As the only allowed host is loopback, the browser can reach no other.
type standIn struct {
	site *rakuten.Site
	shop *appshop.Shop
}

func startStandIn(t *testing.T, cfg rakuten.Config) standIn {
	t.Helper()
	cfg.Browser.ExecPath, cfg.Browser.DataDir, cfg.Browser.Headless = chromiumtest.Path(t), t.TempDir(), true
	shop := appshop.Start()
	t.Cleanup(shop.Close)
	cfg.StandInURL = shop.URL()
	site, err := rakuten.New(cfg)
	must(t, err)
	t.Cleanup(func() { must(t, site.Close()) })
	return standIn{site, shop}
}

// startRehearsed returns a stand-in that may buy.
func startRehearsed(t *testing.T) standIn {
	t.Helper()
	profile, err := browser.ParseProfile("profile.yaml", []byte(appshop.Profile))
	must(t, err)
	s := startStandIn(t, rakuten.Config{Browser: browser.Config{Profile: profile}})
	_, err = s.site.Rehearse(t.Context(), trading.Intent{ItemURL: appshop.ItemURL(appshop.Plate), Quantity: 1})
	must(t, err)
	if len(s.shop.Cart())+len(s.shop.Ledger()) > 0 {
		t.Fatalf("the rehearsal left the cart %+v and the orders %+v", s.shop.Cart(), s.shop.Ledger())
	}
	return s
}

// run gives a subtest a fresh shop behind the same browser, which is slow to start.
func (s standIn) run(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		s.shop.Reset()
		test(t)
	})
}

func plate() appshop.Line { return appshop.Line{Code: appshop.Plate, Quantity: 1} }

// twoMugs needs every kind of choice that an item page has.
func twoMugs() trading.Intent {
	return trading.Intent{
		ItemURL:  "マグカップ #器\n" + appshop.ItemURL(appshop.Mug) + "?scid=share&variantId=ai-l",
		Quantity: 2,
		Options:  map[string]string{"ラッピング": "あり", "名入れ": `"]');<b>祝</b>`},
	}
}

const twoMugsYen = 2*2480 + appshop.ShippingYen

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantKind(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want %q with %q in it", err, kind, words)
	}
}
