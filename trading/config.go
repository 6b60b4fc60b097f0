package trading

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/iso4217"
	"github.com/orderonce/orderonce/orderqueue"
)

// Off switches off a [Config] duration that says it can be.
const Off time.Duration = -1

// Config sets up a [Worker]. A zero value is the default, unless the field is required.
type Config struct {
	// Site is the older form of Shop. One of the two is required.
	Site Site
	// Journal and Evidence are required.
	Journal  Journal
	Evidence Evidence
	// Gateway is required by Run and RunOnce, and not by Rehearse.
	Gateway Gateway

	// WorkerID and SiteName are required. The worker takes the tasks whose site
	// is SiteName.
	WorkerID string
	SiteName string
	// Account names the account that the shop is signed in to. The journal is bound
	// to it. Without one, the worker takes only tasks that name no account.
	Account string
	// Name and Version are shown in the gateway's list of workers.
	Name    string
	Version string

	// Mode is ModeDryRun by default: the worker takes only dry runs, and never
	// presses. A ModeLive worker takes both kinds.
	Mode orderqueue.Mode
	// SubmitByPerson makes the worker prepare and guard the order, take the
	// permit, and wait for a person to press. The checkouts must be [AttendedPurchase]s.
	SubmitByPerson bool
	// PersonWait is how long that person has. The default is 10 minutes.
	PersonWait time.Duration

	// MaxTotalYen and DailyMaxTotalYen are MaxTotal and DailyMaxTotal in yen.
	MaxTotalYen      int64
	DailyMaxTotalYen int64

	// SettleTime is how long an order may take to show in the history. Give the
	// gateway the same. The default is 15 minutes.
	SettleTime time.Duration
	// StepTimeout cancels a call to the site, so that a hung one cannot hold the
	// lane for ever. The default is 90 seconds.
	StepTimeout time.Duration
	// LeaseWait is the length of one long poll. The default is 30 seconds.
	LeaseWait time.Duration

	// ReadGap is the least time between two reads of the site outside a checkout.
	// The default is 1 second, and it can be Off.
	ReadGap time.Duration
	// DailyReads is the quota of such reads for a day. Background jobs
	// may use 60% of it, and the last 10% is for recovery alone. The default is 5,000.
	DailyReads int
	// Patience is how long a task waits in all for a site that answers 429 or 503.
	// The default is 2 minutes, and it can be Off.
	Patience time.Duration
	// OrderGap is the least time from one press to the next lease. The default is none.
	OrderGap time.Duration

	// MonitorEvery is how often a new order is read, and payment deadlines are
	// checked. After 6 such intervals an order is read at every 6th, and after 288
	// at every 24th. The default of 5 minutes makes that half-hourly after half
	// an hour, and two-hourly after a day.
	MonitorEvery time.Duration
	// SyncEvery is how often the worker asks the gateway for its account's tasks,
	// to learn of decisions. The default is 5 minutes.
	SyncEvery time.Duration
	// SpotCheckEvery is how often some recent paid orders are read again. The
	// default is 2 hours, and it can be Off.
	SpotCheckEvery time.Duration
	// OrphanScanEvery is how often the history is searched for orders that belong
	// to no task. The default is 1 hour, and it can be Off.
	OrphanScanEvery time.Duration

	// Queries sets up the answering of account queries.
	Queries QueryConfig

	// Now is the wall clock. The default is time.Now.
	Now func() time.Time
	// Logger is silent by default.
	Logger *slog.Logger

	// Shop is where the worker buys. It is required, unless Site is set.
	Shop Shop
	// MaxTotal limits an order whose intent has no limit. With neither, the task
	// stops before the press. So does a limit in another currency than the shop's.
	MaxTotal orderqueue.Money
	// DailyMaxTotal limits the sum of a day's orders, those in doubt included. The
	// default is no limit.
	DailyMaxTotal orderqueue.Money
	// Location says when a day begins, for the daily limit, the quota of reads and
	// a query's date. The default is Japan's.
	Location *time.Location
	// Recover lets the worker take a stale task by itself, which otherwise waits
	// for a person's reclaim. It checks the history first, and a task that had a
	// permit gets no second one.
	Recover bool

	// KeepJournal is how long a closed task keeps its intent and its history in the
	// journal, which must be a [PrunableJournal]. Its order numbers and the record of
	// its presses stay. The least is 8 days, and the default is no limit.
	KeepJournal time.Duration
	// KeepEvidence is how long a closed task keeps its evidence, with the same least
	// and default. It needs a [PrunableEvidence] and a [PrunableJournal].
	KeepEvidence time.Duration
}

// withDefaults checks the config and fills in its zero values.
func (c Config) withDefaults() (Config, error) {
	if err := cmp.Or(c.checkIdentity(), c.checkNumbers(), c.checkRetention()); err != nil {
		return c, err
	}
	if c.Shop == nil {
		c.Shop = ShopOf(c.Site)
	}
	if currency := c.Shop.Terms().Currency; !isCurrency(currency) {
		return c, fmt.Errorf("Config.Shop has the currency %q: it must be an ISO 4217 code, such as USD", currency)
	}
	c.MaxTotal = amount.Either(c.MaxTotal, nilIfZero(c.MaxTotalYen))
	c.DailyMaxTotal = amount.Either(c.DailyMaxTotal, nilIfZero(c.DailyMaxTotalYen))
	// Japan has no daylight saving time, so it needs no zone database.
	c.Location = cmp.Or(c.Location, time.FixedZone("JST", 9*60*60))
	for _, d := range []struct {
		field    string
		value    *time.Duration
		standard time.Duration
		canBeOff bool
	}{
		{"PersonWait", &c.PersonWait, 10 * time.Minute, false},
		{"SettleTime", &c.SettleTime, 15 * time.Minute, false},
		{"StepTimeout", &c.StepTimeout, 90 * time.Second, false},
		{"LeaseWait", &c.LeaseWait, 30 * time.Second, false},
		{"ReadGap", &c.ReadGap, time.Second, true},
		{"Patience", &c.Patience, 2 * time.Minute, true},
		{"OrderGap", &c.OrderGap, Off, true},
		{"MonitorEvery", &c.MonitorEvery, 5 * time.Minute, false},
		{"SyncEvery", &c.SyncEvery, 5 * time.Minute, false},
		{"SpotCheckEvery", &c.SpotCheckEvery, 2 * time.Hour, true},
		{"OrphanScanEvery", &c.OrphanScanEvery, time.Hour, true},
	} {
		if *d.value < 0 && (*d.value != Off || !d.canBeOff) {
			return c, fmt.Errorf("%s is %s: it must be positive", "Config."+d.field, *d.value)
		}
		*d.value = cmp.Or(*d.value, d.standard)
	}
	c.Mode = cmp.Or(c.Mode, orderqueue.ModeDryRun)
	c.DailyReads = cmp.Or(c.DailyReads, 5000)
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	var err error
	c.Queries, err = c.Queries.withDefaults()
	return c, err
}

func (c Config) checkIdentity() error {
	switch {
	case c.Site == nil && c.Shop == nil:
		return errors.New("Config.Site is required, or else Config.Shop")
	case c.Site != nil && c.Shop != nil:
		return errors.New("Config.Site and Config.Shop are both set: a worker has one shop")
	case c.Journal == nil:
		return errors.New("Config.Journal is required")
	case c.Evidence == nil:
		return errors.New("Config.Evidence is required")
	case c.WorkerID == "":
		return errors.New("Config.WorkerID is required")
	case c.SiteName == "":
		return errors.New("Config.SiteName is required")
	case c.Account == orderqueue.AnyAccount:
		return errors.New("Config.Account is *: a worker serves one account")
	case c.Mode != "" && c.Mode != orderqueue.ModeLive && c.Mode != orderqueue.ModeDryRun:
		return fmt.Errorf("Config.Mode is %q: it must be live or dry_run", c.Mode)
	}
	err := cmp.Or(ids.Check("Config.WorkerID", c.WorkerID), ids.CheckName("Config.SiteName", c.SiteName))
	if err == nil && c.Account != "" {
		err = ids.CheckName("Config.Account", c.Account)
	}
	return err
}

func (c Config) checkNumbers() error {
	if c.DailyReads < 0 {
		return fmt.Errorf("Config.DailyReads is %d: it must be positive", c.DailyReads)
	}
	return cmp.Or(
		checkLimit("Config.MaxTotal", c.MaxTotal, c.MaxTotalYen),
		checkLimit("Config.DailyMaxTotal", c.DailyMaxTotal, c.DailyMaxTotalYen),
	)
}

func checkLimit(field string, limit orderqueue.Money, yen int64) error {
	switch {
	case yen < 0:
		return fmt.Errorf("%sYen is %d: it must be positive", field, yen)
	case limit.IsZero():
	case limit.Minor <= 0 || !isCurrency(limit.Currency):
		return fmt.Errorf("%s is %s: it must be positive, and have an ISO 4217 code", field, limit)
	case yen != 0 && limit != orderqueue.Yen(yen):
		return fmt.Errorf("%[1]s is %[2]s, and %[1]sYen is %[3]d: set one of them", field, limit, yen)
	}
	return nil
}

func isCurrency(code string) bool {
	_, known := iso4217.Decimals(code)
	return known
}
