package browser

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/orderonce/orderonce/trading"
)

func TestAMistakeInAProfileIsNamedWithItsLine(t *testing.T) {
	good := demoProfileText(t)
	for _, tc := range []struct{ old, with, says string }{
		{"version: 1", "version: 2", `version: this program reads version 1, not "2"`},
		{"site: demo", "site: demo shop", "site: use only letters"},
		{"base_url: http://127.0.0.1:31110", "base_url: http://shop.example.com", "base_url: host not allowed: shop.example.com needs https"},
		{"account:", "hosts: [https://cart.example.com]\naccount:", "hosts[1]: \"https://cart.example.com\" is not a host"},
		{"account:", "hosts: ['*.com']\naccount:", "hosts[1]: \"*.com\" is not a host"},
		{"account:", "hosts: '*'\naccount:", "hosts: name the shop's hosts"},
		{"  url: /cart", "  url: https://other.example.com/cart", "cart.url: host not allowed"},
		{`  add: "#add-to-cart"`, "  add: #add-to-cart", "item.add: has no value; fill it in, with quotes if it starts with #"},
		{`  add: "#add-to-cart"`, "  add: [name=add]", "item.add: must be a set of keys"},
		{`  add: "#add-to-cart"`, `  add: {within: form}`, "item.add: needs one of css"},
		{`  add: "#add-to-cart"`, `  add: button:contains("Add")`, "item.add: this is not plain CSS"},
		{`  add: "#add-to-cart"`, `  add: //button`, "item.add: this is not plain CSS"},
		{`  add: "#add-to-cart"`, `  add: button[name="add]`, "item.add: a quote or a bracket"},
		{`  add: "#add-to-cart"`, `  add: button[name=“add”]`, "item.add: use straight quotes"},
		{`  add: "#add-to-cart"`, "\tadd: button", `indent with plain spaces, not '\t'`},
		{`  add: "#add-to-cart"`, "\u3000add: button", `indent with plain spaces, not '\u3000'`},
		{`  add: "#add-to-cart"`, "  add: {text: \x82\xa0}", "this is not UTF-8"},
		{`  add: "#add-to-cart"`, "  add:\u00a0button", "write a plain colon and a plain space"},
		{`  add: "#add-to-cart"`, "  add：button", "write a plain colon and a plain space"},
		{"version: 1", "```yaml\nversion: 1", "remove this Markdown fence"},
		{`  add: "#add-to-cart"`, "  add: a: b", "not valid YAML"},
		{`  added:`, "  title: h1\n  added:", "item.title: is given twice"},
		{`  added:`, "  aded:", "item.aded: is not a key here; the keys are add, added,"},
		{"  path: ^/item/[^/]+/$", "  path: ^/item/(", "item.path: error parsing regexp"},
		{`  empty: {element: "#cart-empty"}`, `  empty: {absent: tr}`, "cart.empty: needs one of url"},
		{`  blocked: {element: "#blocked"}`, `  blocked: {status: 40}`, `pages.blocked.status: "40" is not an HTTP status`},
		{"cart:\n  url: /cart", "cart:\n  state: app.lines.*\n  url: /cart", "cart: needs either rows or state"},
		{"    rows: .option", "    state: options.*", "cart.options.state: a list inside rows needs rows"},
		{`    - click: "#checkout"`, `    - choose: "#slot"`, "checkout.steps[1].value: is missing"},
		{"      optional: true", "      optional: maybe", "checkout.steps[2].optional: write true or false"},
		{`  address: {css: "#address", expect: "1-1 Example Street"}`, `  address: {css: "#address"}`, "checkout.address.expect: is missing"},
		{"submit:\n  button: \"#place-order\"", "submit:", "submit.button: is missing"},
		{"  payment: at_submit", "  payment: card", "submit.payment: write at_submit, on_delivery or by_person"},
		{`  done: {element: "#order-complete"}`, "  done: []", "submit.done: is empty"},
		{"  url: /orders?page={page}", "  url: /orders", "history.url: must contain {page}"},
		{"    Paid: paid", "    Paid: failed", "history.stages.Paid: write ordered,"},
		{"  stage: .state", "  utc_offset: JST\n  stage: .state", "history.utc_offset: write an offset"},
		{"site: demo", "currency: $\nsite: demo", `currency: "$" is not an ISO 4217`},
		{"site: demo", "number_format: 1,000\nsite: demo", "number_format: write one of"},
		{"site: demo", "time_zone: Mars/Olympus\nsite: demo", "time_zone: write a zone"},
		{"site: demo", "days: [Heute]\nsite: demo", "days: give the shop's two words"},
		{"  placed_at: {css: .placed-at, attribute: datetime}", "  placed_at: {css: time, format: Today DD/MM}", "history.placed_at.format: write the date with YYYY"},
		{"site: demo", "months: [Jan]\nsite: demo", "months: give the names of all 12"},
		{"  placed_at: {css: .placed-at, attribute: datetime}", "  placed_at: {css: time, format: dd/mm/yyyy}", "history.placed_at.format: write the date with YYYY"},
		{"  placed_at: {css: .placed-at, attribute: datetime}", "  placed_at: {css: time, format: DD/MM/YYYY hh:mm}", "history.placed_at.format: h counts to 12"},
		{"  stage: .state", "  sort: ascending\n  stage: .state", "history.sort: write newest_first or"},
		{"history:", "history:\n  next: a.next", "history: give only one of"},
		{"  url: /orders/{number}", "  url: /orders/{id}", "order.url: has {id}, which needs history.id"},
		{"  steps:", "  values: {city: {shown: unchecked}}\n  steps:", "checkout.values.city: goes nowhere"},
		{"  steps:", "  values: {city: {default: Kobe}}\n  steps:", "checkout.values.city.shown: is missing"},
		{"  steps:\n    - click: \"#checkout\"", "  steps: {click: '#{city}'}\n  values: {city: {shown: p}}\n  x:", "checkout.steps: a checkout value cannot stand in a selector"},
		{"  steps:\n    - click: \"#checkout\"", "  steps: {choose: p, value: '{town}'}\n  values: {city: {shown: p}}\n  x:", "checkout.steps: {town} is not among checkout.values"},
		{"  steps:\n    - click: \"#checkout\"", "  steps: {click: {text: '{city}'}}\n  values: {city: {shown: p}}\n  x:", "checkout.steps: a task could name anything"},
		{"history:\n", "---\nhistory:\n", "a second YAML document"},
	} {
		line := 1 + strings.Count(good[:strings.Index(good, "\n"+tc.old)+1], "\n")
		_, err := ParseProfile("shop.yaml", []byte(edited(t, good, "\n"+tc.old, "\n"+tc.with)))
		if want := fmt.Sprintf("shop.yaml:%d: %s", line, tc.says); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q the error is\n%v\nwant %s", tc.with, err, want)
		}
	}
}

func TestEveryMistakeIsListedAtOnceInTheOrderOfTheFile(t *testing.T) {
	text := edited(t, demoProfileText(t), "payment: at_submit", "payment:", "check_url: /account", "check_url: &a /account", "url: /cart", "url: *a")
	_, err := ParseProfile("shop.yaml", []byte(text))
	if err == nil || !regexp.MustCompile(`^shop.yaml:\d+: cart.url: aliases .*\nshop.yaml:\d+: submit.payment: has no value.*$`).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestAProfileMeansTheSameHoweverAnEditorSavesIt(t *testing.T) {
	text := demoProfileText(t)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, saved := range map[string]string{
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":          string(wide),
		"trailing blanks": strings.ReplaceAll(text, "\n", " \t\n"),
		"keys moved":      "---\n" + edited(t, text, "site: demo\n", "") + "site: 'demo' # moved\n",
	} {
		if profile, err := ParseProfile(name, []byte(saved)); err != nil || profile.Digest() != demoProfile(t).Digest() {
			t.Errorf("%s: another digest, or the error %v", name, err)
		}
	}
}

func TestKanaThatWerePastedInPartsAreComposed(t *testing.T) {
	if got := demoProfile(t, `"#add-to-cart"`, "{text: かこ\u3099に追加}").item.add.Text; got != "かごに追加" {
		t.Errorf("got %+q", got)
	}
}

func TestANoBreakSpaceInASelectorIsASpace(t *testing.T) {
	if got := demoProfile(t, `"#add-to-cart"`, "form\u00a0button").item.add.CSS; got != "form button" {
		t.Errorf("got %+q", got)
	}
}

func TestForbiddingPreconnectKeepsTheBrowsersOtherPreferences(t *testing.T) {
	for before, want := range map[string]string{
		`{"id":9007199254740993,"net":{"a":[1]}}`: `{"id":9007199254740993,"net":{"a":[1],"network_prediction_options":2}}`,
		`{"cut short`: `{"net":{"network_prediction_options":2}}`,
	} {
		dataDir := t.TempDir()
		path := filepath.Join(dataDir, "Default", "Preferences")
		must(t, forbidPreconnect(dataDir))
		must(t, os.WriteFile(path, []byte(before), 0o600))
		must(t, forbidPreconnect(dataDir))
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s became %s, %v", before, got, err)
		}
	}
}

func TestEveryFinishedExampleProfileLoads(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(demoProfilePath), "*.yaml"))
	must(t, err)
	for _, path := range paths {
		if _, err := LoadProfile(path); err != nil && !strings.HasSuffix(path, ".draft.yaml") {
			t.Error(err)
		}
	}
}

func FuzzParseProfile(f *testing.F) {
	for _, seed := range []string{demoProfileText(f), stageProfile, plainProfile, stateProfile, "", "version: 1", "- a", "version: 1\n? [a]\n: &x {b: *x}", "\xff\xfev\x00"} {
		f.Add([]byte(strings.NewReplacer("BASE", "https://shop.example.com", "BANK", "bank.example.com").Replace(seed)))
	}
	named := regexp.MustCompile(`^p:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ParseProfile("p", data)
		if err != nil {
			if !named.MatchString(err.Error()) {
				t.Fatalf("the error names no line: %v", err)
			}
			return
		}
		if p.submit.button == nil || p.submit.done == nil || p.checkout.total == nil || p.item.add == nil || p.cart.remove == nil || p.amounts == nil {
			t.Fatalf("a profile passed without a required part: %+v", p)
		}
		if _, err := New(Config{Profile: p, DataDir: "unused"}); err != nil {
			t.Fatalf("New refuses a profile that passed: %v", err)
		}
	})
}

func TestNormalizeGivesOneFormAndRefusesWhatIsNotAnItemOfTheShop(t *testing.T) {
	profile := demoProfile(t, "account:", "hosts: ['*.cdn.example.com']\naccount:", "  variant_param:", "  keep_params: [id]\n  variant_param:")
	site, err := New(Config{Profile: profile, BaseURL: "https://shop.example.com", DataDir: t.TempDir()})
	must(t, err)
	for pasted, want := range map[string]string{
		"https://SHOP.example.com:443/item/tea?utm_source=x#top": "https://shop.example.com/item/tea/ ",
		"https://shop.example.com/item/お茶/?variant=m&id=7":       "https://shop.example.com/item/%E3%81%8A%E8%8C%B6/?id=7 m",
		"https://shop.example.com/item/%e3%81%8a/":               "https://shop.example.com/item/%E3%81%8A/ ",
		"https://a.cdn.example.com/item/tea/":                    "https://a.cdn.example.com/item/tea/ ",
		"https://shop.example.com/item/../":                      "",
		"https://shop.example.com/item/%2e%2e/":                  "",
		"https://shop.example.com/checkout/place":                "",
		"http://shop.example.com/item/tea/":                      "",
		"https://shop.example.com:8443/item/tea/":                "",
		"https://shop.example.com.evil.example/item/tea/":        "",
		"https://evilcdn.example.com/item/tea/":                  "",
		"https://shop.example.com@evil.example/item/tea/":        "",
		`https://evil.example\@shop.example.com/item/tea/`:       "",
		"javascript://shop.example.com/item/tea/":                "",
	} {
		intent, err := site.Normalize(trading.Intent{ItemURL: " " + pasted + "\n"})
		if got := intent.ItemURL + " " + intent.VariantID; want == "" && !errors.Is(err, trading.ErrInvalidIntent) || want != "" && (err != nil || got != want) {
			t.Errorf("%q gave %q, %v; want %q", pasted, got, err, want)
		}
	}
	_, err = site.Normalize(trading.Intent{ItemURL: "https://shop.example.com/item/tea/?variant=m", VariantID: "l"})
	wantError(t, err, trading.ErrInvalidIntent, `"m"`, `"l"`)
}

func TestWithoutAProfileNothingCanBeBoughtAndNoBrowserStarts(t *testing.T) {
	site, err := New(Config{Hosts: []string{"127.0.0.1:1"}, DataDir: t.TempDir(), ExecPath: "no-such-browser"})
	must(t, err)
	_, errOpen := site.Open(t.Context(), trading.Intent{})
	_, errBegin := site.Begin(t.Context(), Plan{})
	_, errCart := site.Cart(t.Context())
	_, errRehearse := site.Rehearse(t.Context(), site, trading.Intent{})
	for _, err := range []error{errOpen, errBegin, errCart, errRehearse, site.Remove(t.Context(), trading.Line{})} {
		wantError(t, err, trading.ErrNotImplemented)
	}
	site.cfg.Headless = true
	_, err = site.Load(t.Context(), Visit{URL: "http://127.0.0.1:1/"})
	wantError(t, err, nil, "start the browser no-such-browser")
}

func TestAConfigsMistakeNamesItsField(t *testing.T) {
	for field, cfg := range map[string]Config{
		"Config.DataDir": {},
		"Config.Timeout": {DataDir: "d", Timeout: -1},
		"Config.BaseURL": {DataDir: "d", BaseURL: "shop.example.com"},
		"Config.Hosts":   {DataDir: "d", Hosts: []string{"*"}},
		"Config.Profile": {DataDir: "d"},
	} {
		_, err := New(cfg)
		wantError(t, err, nil, field)
	}
}
