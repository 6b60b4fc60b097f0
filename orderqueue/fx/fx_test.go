package fx_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/fx"
)

// desk is a queue with a book, and the market that the book follows.
type desk struct {
	*testing.T
	db    *bun.DB
	store orderqueue.Store
	book  *fx.Book
	q     *orderqueue.Queue
	now   time.Time

	market fx.Rates
	fault  func(context.Context) error
	tasks  int
}

func sqlite(t *testing.T) *bun.DB {
	db, err := sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "gateway.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func newDesk(t *testing.T, db *bun.DB, cfg fx.Config) *desk {
	d := &desk{T: t, db: db, store: orderqueue.NewMemoryStore(), now: time.Date(2026, 7, 27, 9, 0, 0, 0, time.UTC)}
	d.market = fx.Rates{Source: "test", PerYen: map[string]decimal.Decimal{}}
	d.start(cfg)
	return d
}

func (d *desk) start(cfg fx.Config) {
	var err error
	if cfg.Now = func() time.Time { return d.now }; cfg.Source == nil {
		cfg.Source = d
	}
	if d.book, err = fx.New(d.Context(), d.db, cfg); err != nil {
		d.Fatal(err)
	}
	if d.q, err = orderqueue.New(d.store, orderqueue.Config{Quote: d.book.Quote, Now: cfg.Now}); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) Fetch(ctx context.Context) (fx.Rates, error) {
	if d.fault != nil {
		return fx.Rates{}, d.fault(ctx)
	}
	return d.market, nil
}

// move lets time pass, sets the dollar's rate, and refreshes.
func (d *desk) move(after time.Duration, dollar string) {
	d.now = d.now.Add(after)
	d.market.PerYen["USD"] = decimal.RequireFromString(dollar)
	_ = d.book.Refresh(d.Context(), d.q) // the alerts tell of any trouble
}

func (d *desk) submit(id, currency string) (*orderqueue.Settlement, error) {
	receipt, err := d.q.Submit(d.Context(), orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{}`), SettleCurrency: currency})
	return receipt.Settlement, err
}

func (d *desk) quotes(want string) {
	d.Helper()
	d.tasks++
	if s, err := d.submit(fmt.Sprint("t", d.tasks), "uSd"); err != nil || s.MidRate != want {
		d.Fatalf("a new task gets %+v (%v), want the mid rate %s", s, err, want)
	}
}

func (d *desk) refuses(currency, cause string) {
	d.Helper()
	if _, err := d.submit("refused", currency); !errors.Is(err, orderqueue.ErrInvalid) || !strings.Contains(err.Error(), cause) {
		d.Fatalf("got %v, want a refusal that says %q", err, cause)
	}
	if _, err := d.q.Get(d.Context(), "refused"); !errors.Is(err, orderqueue.ErrTaskNotFound) {
		d.Fatalf("the refused task was stored: %v", err)
	}
}

// alerts checks that there is one open alert, which says want, or for "" none.
func (d *desk) alerts(want string) {
	d.Helper()
	page, err := d.q.Alerts(d.Context(), orderqueue.AlertFilter{Kind: orderqueue.AlertFXStale})
	if err != nil || page.Total != min(len(want), 1) || want != "" && !strings.Contains(page.Items[0].Message, want) {
		d.Fatalf("the alerts are %+v (%v), want %q", page.Items, err, want)
	}
}

// buy finishes the next task at that price, and returns its amount in minor units.
func (d *desk) buy(yen int64) int64 {
	d.Helper()
	lease, err := d.q.Lease(d.Context(), orderqueue.LeaseRequest{WorkerID: "w1"})
	if err != nil {
		d.Fatal(err)
	}
	_, err = d.q.Report(d.Context(), orderqueue.Report{
		Claim: orderqueue.Claim{TaskID: lease.ID, WorkerID: "w1"},
		State: orderqueue.StatePaid, Terminal: true, Facts: orderqueue.Facts{PayableYen: &yen},
	})
	task, getErr := d.q.Get(d.Context(), lease.ID)
	if err := errors.Join(err, getErr); err != nil {
		d.Fatal(err)
	}
	return *task.Settlement.AmountMinor
}

func TestALaterRateChangesNoEarlierTask(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *bun.DB{
		"SQLite": sqlite, "PostgreSQL": func(t *testing.T) *bun.DB { return pgtest.Open(t) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, open(t), fx.Config{})
			d.move(0, "0.0067")
			want := orderqueue.Settlement{
				Currency: "USD", Decimals: 2, MidRate: "0.0067", Markup: "0.015", Rate: "0.0068005", Source: "test", QuotedAt: d.now,
			}
			for range 2 { // the second is a repeat, at another rate
				if got, err := d.submit("first", "usd"); err != nil || *got != want {
					t.Fatalf("got %+v (%v), want %+v", got, err, want)
				}
				d.move(time.Hour, "0.007")
			}
			d.start(fx.Config{}) // a restart keeps the quotes
			d.quotes("0.007")
			if first, second := d.buy(10000), d.buy(10000); first != 6801 || second != 7105 {
				t.Fatalf("the tasks cost %d and %d cents, want 6801 and 7105", first, second)
			}
			history, err := d.book.History(t.Context(), "usd", time.Time{})
			if err != nil || len(history) != 2 || history[1].Market.String() != "0.007" || !history[0].At.Equal(want.QuotedAt) {
				t.Fatalf("the history is %+v (%v)", history, err)
			}
		})
	}
}

func TestAmountsAreWholeMinorUnitsRoundedUp(t *testing.T) {
	price := decimal.RequireFromString
	d := newDesk(t, sqlite(t), fx.Config{
		Markup: new(decimal.Zero), Source: fx.Fixed{"krw": price("0.11"), "USD": price("150"), "KWD": price("490")},
	})
	d.move(0, "1")
	for _, c := range []struct {
		currency  string
		yen, want int64
	}{
		{"KRW", 1000, 9091}, // 9,090.9 won
		{"KRW", 1100, 10000},
		{"USD", 150, 100}, // exact, although 1/150 is not
		{"USD", 151, 101},
		{"USD", 0, 0},
		{"KWD", 1000, 2041}, // 2.0408 dinars
	} {
		if _, err := d.submit("", c.currency); err != nil {
			t.Fatal(err)
		}
		if got := d.buy(c.yen); got != c.want {
			t.Errorf("%d yen are %d minor units of %s, want %d", c.yen, got, c.currency, c.want)
		}
	}
}

func TestTheQuoteMovesOnlyPastTheBufferOrAfterADay(t *testing.T) {
	d := newDesk(t, sqlite(t), fx.Config{})
	d.move(0, "0.01")
	d.move(time.Hour, "0.0102") // exactly 2%
	d.quotes("0.01")
	d.move(time.Hour, "0.01021")
	d.quotes("0.01021")
	d.move(24*time.Hour-time.Second, "0.0101")
	d.quotes("0.01021")
	d.move(time.Second, "0.0101")
	d.quotes("0.0101")
}

func TestWhenTheSourceFailsTheLastGoodRateServesUntilItIsTooOld(t *testing.T) {
	d := newDesk(t, sqlite(t), fx.Config{})
	d.refuses("USD", "none has been fetched yet")
	d.move(0, "0.01")
	d.refuses("XYZ", "no rate for XYZ, only for USD")

	d.fault = func(context.Context) error { return errors.New("no route") }
	d.move(36*time.Hour, "0.011")
	d.move(36*time.Hour, "0.011")
	d.alerts("no route")
	d.quotes("0.01")
	d.move(time.Second, "0.011")
	d.refuses("USD", "too old")
	if s, err := d.submit("t1", "USD"); err != nil || s.MidRate != "0.01" {
		t.Fatalf("a repeat gets %+v (%v)", s, err)
	}

	d.fault = nil
	d.move(time.Minute, "0.011")
	d.alerts("")
	d.quotes("0.011")
}

func TestALongWeekendIsNoFailureAndAFrozenSourceIs(t *testing.T) {
	d := newDesk(t, sqlite(t), fx.Config{})
	d.market.CurrentUntil = d.now.Add(5 * 24 * time.Hour)
	d.move(0, "0.01")
	d.move(5*24*time.Hour, "0.01")
	d.alerts("")
	d.move(time.Minute, "0.01")
	d.alerts("newer rates were due")
	d.quotes("0.01")
	d.move(72*time.Hour, "0.01")
	d.refuses("USD", "too old")
}

func TestAZeroOrAWildJumpIsRejectedWithAnAlert(t *testing.T) {
	d := newDesk(t, sqlite(t), fx.Config{})
	d.move(0, "0.01")
	d.market.PerYen["EUR"] = decimal.RequireFromString("0.006")
	for rate, cause := range map[string]string{"0": "is zero", "-0.01": "is zero", "0.1": "jumped", "0.0079": "jumped"} {
		d.move(time.Minute, rate)
		d.alerts(cause)
		d.quotes("0.01")
	}
	if _, err := d.submit("", "EUR"); err != nil {
		t.Fatalf("the other rates were not kept: %v", err)
	}
	d.move(time.Minute, "0.008")
	d.alerts("")
	d.quotes("0.008")
}

func TestASubmitDoesNotWaitForASourceThatHangs(t *testing.T) {
	d := newDesk(t, sqlite(t), fx.Config{})
	d.move(0, "0.01")
	fetching, done := make(chan struct{}), make(chan error)
	d.fault = func(ctx context.Context) error { close(fetching); <-ctx.Done(); return ctx.Err() }
	ctx, stop := context.WithCancel(t.Context())
	go func() { done <- d.book.Run(ctx, d.q) }()
	<-fetching
	d.quotes("0.01")
	stop()
	if err := <-done; err != nil || len(d.book.Routines()) != 1 {
		t.Fatalf("Run returned %v, with the routines %v", err, d.book.Routines())
	}
	d.alerts("") // a shutdown is no failure
}

func TestAMarkupGivenInPercentIsRefused(t *testing.T) {
	_, err := fx.New(t.Context(), sqlite(t), fx.Config{Source: fx.Fixed{}, Markup: new(decimal.RequireFromString("1.5"))})
	if err == nil || !strings.Contains(err.Error(), "Config.Markup") {
		t.Fatalf("got %v", err)
	}
}
