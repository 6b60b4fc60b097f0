package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/version"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/rakuten"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

const rakutenSite = "rakuten"

// config is the settings, in the form that the packages take them.
type config struct {
	worker  trading.Config
	gateway httpapi.ClientConfig
	browser browser.Config
	rakuten rakuten.Config

	journalPath, evidenceDir string
	demoShopURL              string
}

func readConfig(s *settings.Source) config {
	c := config{
		gateway:     cli.ReadGateway(s, "", "RAKUTEN_WORKER_TOKEN"),
		journalPath: s.Path("RAKUTEN_TRADING_DB_PATH", "data/trading.db"),
		evidenceDir: s.Path("RAKUTEN_EVIDENCE_DIR", "data/evidence"),
	}
	c.readIdentity(s)
	c.readSite(s)
	c.readPurchase(s)
	c.readPace(s)
	c.worker.KeepJournal = readRetention(s, "RAKUTEN_JOURNAL_RETENTION_SECONDS")
	c.worker.KeepEvidence = readRetention(s, "RAKUTEN_EVIDENCE_RETENTION_SECONDS")
	c.worker.Queries = trading.QueryConfig{
		Timeout:         s.Seconds("RAKUTEN_ACCOUNT_QUERY_TIMEOUT_SECONDS", 2*time.Minute),
		DefaultMaxPages: s.Int("RAKUTEN_ACCOUNT_QUERY_DEFAULT_MAX_PAGES", 3, 1, 20),
		MaxResultBytes:  s.Int("RAKUTEN_QUERY_RESULT_MAX_BYTES", 1<<20, 1, math.MaxInt32),
		OmitRaw:         s.Bool("RAKUTEN_QUERY_OMIT_RAW", false),
	}
	return c
}

func readRetention(s *settings.Source, name string) time.Duration {
	keep := s.Seconds(name, 0)
	if keep != 0 && keep < trading.MinKeep {
		s.Failf(name, "must be at least %.0f (8 days), as an order is checked for a week", trading.MinKeep.Seconds())
	}
	return keep
}

func (c *config) readIdentity(s *settings.Source) {
	w := &c.worker
	w.Version = version.String()
	w.Name = s.String("RAKUTEN_WORKER_NAME", "")
	w.Account = s.String("RAKUTEN_ACCOUNT", "")
	switch w.Account {
	case "":
	case orderqueue.AnyAccount:
		s.Failf("RAKUTEN_ACCOUNT", "must name one account, as a worker serves one")
	default:
		s.Check("RAKUTEN_ACCOUNT", ids.CheckName("the account", w.Account))
	}
	w.WorkerID = s.String("RAKUTEN_WORKER_ID", "")
	if w.WorkerID == "" {
		host, err := os.Hostname()
		s.Check("RAKUTEN_WORKER_ID", err)
		w.WorkerID = defaultWorkerID(host, w.Account)
	}
	s.Check("RAKUTEN_WORKER_ID", ids.Check("the id", w.WorkerID))
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9._:-]+`)

// defaultWorkerID joins the host's name and the account. Where they do not fit
// in an id, a digest keeps two accounts on one machine apart.
func defaultWorkerID(host, account string) string {
	id := host
	if account != "" {
		id += "-" + account
	}
	if ids.Check("", id) == nil {
		return id
	}
	readable := strings.Trim(notInID.ReplaceAllString(id, "-"), "._:-")
	digest := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%.100s-%x", cmp.Or(readable, "worker"), digest[:4])
}

func (c *config) readSite(s *settings.Source) {
	site := s.String("RAKUTEN_SITE", rakutenSite)
	if path := s.String("RAKUTEN_SITE_PROFILE", ""); path != "" {
		profile, err := browser.LoadProfile(path)
		s.Check("RAKUTEN_SITE_PROFILE", err)
		if err == nil {
			if s.Has("RAKUTEN_SITE") && site != profile.Site() {
				s.Failf("RAKUTEN_SITE", "is %q, but RAKUTEN_SITE_PROFILE is for %q", site, profile.Site())
			}
			site, c.browser.Profile = profile.Site(), profile
		}
	} else if site != rakutenSite && site != demoshop.SiteName {
		s.Failf("RAKUTEN_SITE", "must be rakuten or demo, not %q, unless RAKUTEN_SITE_PROFILE describes that site", site)
	}
	c.worker.SiteName = site

	c.demoShopURL = s.String("RAKUTEN_DEMO_SHOP_URL", "http://127.0.0.1:31110")
	if site == demoshop.SiteName && s.Has("RAKUTEN_DEMO_SHOP_URL") {
		_, err := demoshop.NewSite(demoshop.SiteConfig{URL: c.demoShopURL})
		s.Check("RAKUTEN_DEMO_SHOP_URL", err)
		c.browser.BaseURL = c.demoShopURL
	}
	c.rakuten.ScraperURL = s.String("RAKUTEN_SCRAPER_BASE_URL", "")
	if c.rakuten.ScraperURL != "" && httpapi.CheckURL(c.rakuten.ScraperURL, true) != nil {
		s.Failf("RAKUTEN_SCRAPER_BASE_URL", "must be an http or https address with no user, query or fragment")
	}
	c.rakuten.ScraperToken = cmp.Or(s.String("RAKUTEN_SCRAPER_TOKEN", ""), s.String("RAKUTEN_API_TOKEN", ""))

	c.browser.ExecPath = s.String("RAKUTEN_BROWSER_PATH", "")
	c.browser.DataDir = s.Path("RAKUTEN_BROWSER_DATA_DIR", "data/browser")
	c.browser.Timeout = s.Seconds("RAKUTEN_BROWSER_TIMEOUT_SECONDS", 30*time.Second)
	c.browser.Headless = !hasDisplay(s)
	if !strings.EqualFold(s.String("RAKUTEN_BROWSER_HEADLESS", "auto"), "auto") {
		c.browser.Headless = s.Bool("RAKUTEN_BROWSER_HEADLESS", false)
	}
}

func hasDisplay(s *settings.Source) bool {
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" || s.Has("DISPLAY") || s.Has("WAYLAND_DISPLAY")
}

// usesBrowser is false only for the demo shop without a profile.
func (c *config) usesBrowser() bool {
	return c.worker.SiteName != demoshop.SiteName || c.browser.Profile != nil
}

func (c *config) readPurchase(s *settings.Source) {
	w := &c.worker
	w.Mode = orderqueue.Mode(s.Choice("RAKUTEN_PURCHASE_MODE", "dry_run", "dry_run", "live"))
	w.MaxTotalYen = int64(s.Int("RAKUTEN_ORDER_MAX_TOTAL_YEN", 0, 1, math.MaxInt))
	w.DailyMaxTotalYen = int64(s.Int("RAKUTEN_DAILY_MAX_TOTAL_YEN", 0, 1, math.MaxInt))
	w.MaxTotal = readLimit(s, "RAKUTEN_ORDER_MAX_TOTAL", w.MaxTotalYen)
	w.DailyMaxTotal = readLimit(s, "RAKUTEN_DAILY_MAX_TOTAL", w.DailyMaxTotalYen)
	w.Location = s.TimeZone()
	w.Recover = s.Bool("RAKUTEN_RECOVER", false)
	w.PersonWait = s.Seconds("RAKUTEN_PERSON_WAIT_SECONDS", 10*time.Minute)
	w.SubmitByPerson = s.Choice("RAKUTEN_SUBMIT_BY", "worker", "worker", "person") == "person"
}

// readLimit reads an amount. yen is the same limit from its older setting, or 0.
func readLimit(s *settings.Source, name string, yen int64) orderqueue.Money {
	text := s.String(name, "")
	if text == "" {
		return orderqueue.Money{}
	}
	limit, err := orderqueue.ParseMoney(text)
	switch {
	case err != nil:
		s.Check(name, err)
	case limit.Minor == 0:
		s.Failf(name, "must be above 0")
	case yen != 0 && limit != orderqueue.Yen(yen):
		s.Failf(name, "is %s, but %s_YEN is %d: set one of them", limit, name, yen)
	}
	return limit
}

func (c *config) readPace(s *settings.Source) {
	w := &c.worker
	w.SettleTime = s.Seconds("RAKUTEN_SETTLE_SECONDS", 15*time.Minute)
	w.StepTimeout = s.Seconds("RAKUTEN_STEP_TIMEOUT_SECONDS", 90*time.Second)
	w.LeaseWait = s.Seconds("RAKUTEN_LEASE_WAIT_SECONDS", 30*time.Second)
	w.Patience = secondsOrOff(s, "RAKUTEN_THROTTLE_PATIENCE_SECONDS", 2*time.Minute)
	w.OrderGap = secondsOrOff(s, "RAKUTEN_ORDER_GAP_SECONDS", 0)
	w.ReadGap = secondsOrOff(s, "RAKUTEN_READ_GAP_SECONDS", time.Second)
	if w.SiteName == demoshop.SiteName && !s.Has("RAKUTEN_READ_GAP_SECONDS") {
		w.ReadGap = trading.Off // the demo shop is our own, so reads need no gap
	}
	w.DailyReads = s.Int("RAKUTEN_DAILY_READS", 5000, 1, math.MaxInt32)
	w.MonitorEvery = s.Seconds("RAKUTEN_MONITOR_SECONDS", 5*time.Minute)
	w.SyncEvery = s.Seconds("RAKUTEN_SYNC_SECONDS", 5*time.Minute)
	w.SpotCheckEvery = secondsOrOff(s, "RAKUTEN_SPOT_CHECK_SECONDS", 2*time.Hour)
	w.OrphanScanEvery = secondsOrOff(s, "RAKUTEN_ORPHAN_SCAN_SECONDS", time.Hour)
}

// secondsOrOff reads a time that 0 switches off.
func secondsOrOff(s *settings.Source, name string, fallback time.Duration) time.Duration {
	shown := ""
	if fallback > 0 {
		shown = fmt.Sprint(fallback.Seconds())
	}
	if s.String(name, shown) == "0" {
		return trading.Off
	}
	return s.Seconds(name, fallback)
}
