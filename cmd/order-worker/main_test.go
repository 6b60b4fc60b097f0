package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/settings/settingstest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/trading"
)

const (
	token       = "a-token-for-the-tests"
	demoProfile = "../../examples/profiles/demoshop.yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a worker's machine: a folder, settings, and a demo shop to buy at.
type machine struct {
	*testing.T
	dir, envFile string
	env          []string
	shop         *demoshop.Shop
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	shop, err := demoshop.Start("127.0.0.1:0", demoshop.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, shop.Close()) })
	m := &machine{T: t, dir: t.TempDir(), shop: shop}
	m.envFile = m.write("empty.env", "")
	m.set("RAKUTEN_SITE=demo", "RAKUTEN_DEMO_SHOP_URL="+shop.URL(), "RAKUTEN_WORKER_ID=w1",
		"RAKUTEN_TRADING_DB_PATH="+m.path("trading.db"), "RAKUTEN_EVIDENCE_DIR="+m.path("evidence"),
		"RAKUTEN_BROWSER_DATA_DIR="+m.path("browser"))
	return m
}

func (m *machine) set(settings ...string) { m.env = append(m.env, settings...) }

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) write(name, text string) string {
	must(m.T, os.WriteFile(m.path(name), []byte(text), 0o600))
	return m.path(name)
}

// run runs a command to its end, and checks its exit code and what it printed.
func (m *machine) run(args string, code int, says ...string) string {
	m.Helper()
	var out strings.Builder
	got := run(m.Context(), append(strings.Fields(args), "--env-file", m.envFile), m.env, &out, &out)
	if got != code {
		m.Fatalf("%q exited with %d, not %d:\n%s", args, got, code, &out)
	}
	for _, want := range says {
		if !strings.Contains(out.String(), want) {
			m.Errorf("%q did not say %q:\n%s", args, want, &out)
		}
	}
	return out.String()
}

func (m *machine) app() *app {
	source, err := settings.Load(m.env, m.envFile)
	must(m.T, err)
	a, err := newApp(source, m.Output(), m.Output())
	must(m.T, err)
	return a
}

// gateway serves a queue over TLS, with a certificate that only the settings make trusted.
func (m *machine) gateway() *orderqueue.Queue {
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	must(m.T, err)
	handler, err := orderhttp.NewHandler(queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: "not-" + token, Worker: token}})
	must(m.T, err)
	server := httptest.NewTLSServer(handler)
	m.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	m.set("RAKUTEN_ORDER_GATEWAY_URL="+server.URL, "RAKUTEN_GATEWAY_CA_FILE="+m.write("ca.pem", string(certificate)),
		"RAKUTEN_API_TOKEN=not-"+token, "RAKUTEN_WORKER_TOKEN="+token, "RAKUTEN_ORDER_MAX_TOTAL_YEN=5000")
	return queue
}

// serve has the app serve until the task has ended.
func serve(t *testing.T, a *app, queue *orderqueue.Queue, itemURL string) orderqueue.Task {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	intent, err := json.Marshal(trading.Intent{ItemURL: itemURL})
	must(t, err)
	_, err = queue.Submit(ctx, orderqueue.Request{ID: "t1", Site: a.worker.SiteName, Mode: a.worker.Mode, Intent: intent})
	must(t, err)
	served := make(chan error)
	go func() {
		err := new(serveCommand).Run(ctx, a)
		stop()
		served <- err
	}()
	task, err := queue.Wait(ctx, "t1")
	stop()
	must(t, <-served)
	must(t, err)
	return task
}

func TestTheDocsAndTheExampleFileHaveEverySetting(t *testing.T) {
	source := settings.FromEnviron(nil)
	readConfig(source)
	source.Logger(t.Output())
	must(t, source.Err())
	settingstest.Check(t, "../..", "Worker", source.Asked())
}

func TestHelpAndVersionNeedNoGoodSettings(t *testing.T) {
	m := newMachine(t)
	m.set("RAKUTEN_PURCHASE_MODE=perhaps")
	m.run("--help", 0, "login", "rehearse", "status", "reclaim", "evidence")
	m.run("rehearse --help", 0, "--variant")
	m.run("--version", 0, name)
	m.run("buy", 2, "--help")
	m.run("rehearse x --quantity 0", 2, "--quantity")
}

func TestABadSettingStopsTheWorkerWithItsName(t *testing.T) {
	for setting, says := range map[string]string{
		"RAKUTEN_PURCHASE_MODE=yes":                        "dry_run, live",
		"RAKUTEN_ORDER_MAX_TOTAL_YEN=30,000":               "plain digits",
		"RAKUTEN_DAILY_MAX_TOTAL_YEN=0":                    "1 or more",
		"RAKUTEN_ORDER_GATEWAY_URL=http://gateway.example": "RAKUTEN_ALLOW_PLAIN_HTTP",
		"RAKUTEN_WORKER_TOKEN=short":                       "16",
		"RAKUTEN_WORKER_ID=my laptop":                      "id",
		"RAKUTEN_ACCOUNT=*":                                "one account",
		"RAKUTEN_SITE=elsewhere":                           "RAKUTEN_SITE_PROFILE",
		"RAKUTEN_SITE_PROFILE=no-such.yaml":                "no-such.yaml",
		"RAKUTEN_DEMO_SHOP_URL=127.0.0.1:31110":            "http://",
		"RAKUTEN_SCRAPER_BASE_URL=scraper":                 "http",
		"RAKUTEN_SUBMIT_BY=robot":                          "worker, person",
		"RAKUTEN_BROWSER_HEADLESS=sometimes":               "true or false",
		"RAKUTEN_GATEWAY_CA_FILE=main.go":                  "no PEM",
		"RAKUTEN_SPOT_CHECK_SECONDS=-1":                    "seconds",
		"RAKUTEN_ACCOUNT_QUERY_DEFAULT_MAX_PAGES=21":       "1 to 20",
	} {
		m := newMachine(t)
		m.set(setting)
		settingName, _, _ := strings.Cut(setting, "=")
		m.run("status --offline", 2, settingName+":", says) // it calls nobody, should a check let the value by
	}
}

func TestWithoutAGatewayTheWorkerSaysSoAndItsOtherCommandsWork(t *testing.T) {
	m := newMachine(t)
	m.set("RAKUTEN_PURCHASE_MOD=live")
	m.run("", 2, "RAKUTEN_ORDER_GATEWAY_URL is not set", "did you mean RAKUTEN_PURCHASE_MODE")
	m.run("status", 0, "signed in", "none yet")
	m.run("login", 0, "Signed in")
	m.run("rehearse --variant m --quantity 2 --option Wrapping=None --option Message=a;b=c "+m.shop.ItemURL(demoshop.ItemVariants), 0, "4,400 yen")
	m.run("rehearse "+m.shop.ItemURL(demoshop.ItemSoldOut), 1, "sold out")
	if cart := m.shop.Cart(demoshop.DefaultAccount); len(cart) > 0 || m.shop.Presses() > 0 {
		t.Errorf("rehearsals left the cart %v, after %d presses", cart, m.shop.Presses())
	}
	m.shop.SetConditions(demoshop.Conditions{SignInRefused: true})
	m.run("status --json", 0, `"sign_in": "signed_out"`)
	m.run("status --offline", 0, "not asked")
}

func TestAPersonCannotBeAskedToPressWithoutAWindow(t *testing.T) {
	m := newMachine(t)
	m.set("RAKUTEN_SUBMIT_BY=person")
	m.run("serve", 2, "RAKUTEN_SUBMIT_BY", "window")
	m.set("RAKUTEN_SITE_PROFILE="+demoProfile, "RAKUTEN_BROWSER_HEADLESS=true")
	m.run("serve", 2, "RAKUTEN_SUBMIT_BY", "window")
	m.run("status --offline", 0, "not been rehearsed")
}

func TestTheWorkerBuysNothingUntilItIsLive(t *testing.T) {
	m := newMachine(t)
	queue := m.gateway()
	if task := serve(t, m.app(), queue, m.shop.ItemURL("tea")); task.Status != orderqueue.StatusSucceeded || task.Mode != orderqueue.ModeDryRun || m.shop.Presses() > 0 {
		t.Errorf("the task is %s as %s, after %d presses", task.Status, task.Mode, m.shop.Presses())
	}
}

func TestAfterAPurchaseStatusShowsItAndEvidenceNoticesAChange(t *testing.T) {
	m := newMachine(t)
	queue := m.gateway()
	m.set("RAKUTEN_PURCHASE_MODE=live", "RAKUTEN_ACCOUNT=ops")
	task := serve(t, m.app(), queue, m.shop.ItemURL("tea"))
	if orders := m.shop.Orders(); len(orders) != 1 || orders[0].Number != task.SiteOrderID || orders[0].Account != "ops" {
		t.Fatalf("the task is %s (%s), and the shop has %+v", task.Status, task.Detail, orders)
	}
	m.run("status", 0, task.SiteOrderID, "1,000", "Outbox")

	report := m.path("report.html")
	m.run("evidence t1 -o "+report, 0, "Every file matches")
	if page, err := os.ReadFile(report); err != nil || !strings.Contains(string(page), task.SiteOrderID) {
		t.Errorf("the report does not show the order: %v", err)
	}
	m.write(filepath.Join("evidence", task.EvidenceRef+".html"), "no order here")
	m.run("evidence t1 -o "+report, 1, task.EvidenceRef+".html")
	m.run("evidence t2 -o "+report, 1, "t2")

	m.set("RAKUTEN_ACCOUNT=another")
	m.run("serve", 2, "its own RAKUTEN_TRADING_DB_PATH")
	m.run("status", 0, `belongs to account "ops"`)
}

func TestTheDefaultWorkerIDIsValidAndKeepsAccountsApart(t *testing.T) {
	if id := defaultWorkerID("laptop.local", "ops"); id != "laptop.local-ops" {
		t.Errorf("id = %q", id)
	}
	seen := map[string]bool{}
	for _, host := range []string{"laptop", "事務所のPC", strings.Repeat("h", 200)} {
		for _, account := range []string{"", "本店", "支店", "a@example", "a example"} {
			id := defaultWorkerID(host, account)
			if err := ids.Check("id", id); err != nil || seen[id] {
				t.Errorf("%q and %q give %q: %v", host, account, id, err)
			}
			seen[id] = true
		}
	}
}
