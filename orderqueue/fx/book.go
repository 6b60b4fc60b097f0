package fx

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// Alerter takes the alerts about rates. A *orderqueue.Queue is one.
type Alerter interface {
	Raise(ctx context.Context, n orderqueue.Notice) (orderqueue.Alert, error)
}

// Book holds the quotes. It is safe for concurrent use, and several gateways
// can keep theirs in one database.
type Book struct {
	db     *bun.DB
	cfg    Config
	quotes atomic.Pointer[map[string]quote]
	runner atomic.Pointer[periodic.Runner]
}

// New makes its tables in db if need be, and loads the quotes that are there.
// It fetches nothing.
func New(ctx context.Context, db *bun.DB, cfg Config) (*Book, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := sqldb.Migrate(ctx, db, component, schema); err != nil {
		return nil, fmt.Errorf("fx: %w", err)
	}
	db = sqldb.Bounded(db)
	quotes, err := loadQuotes(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("fx: %w", err)
	}
	b := &Book{db: db, cfg: cfg}
	b.quotes.Store(&quotes)
	return b, nil
}

// Quote returns the rate for a new task. Set it as orderqueue.Config.Quote.
func (b *Book) Quote(currency string) (orderqueue.Settlement, error) {
	currency = strings.ToUpper(currency)
	quotes := *b.quotes.Load()
	q, ok := find(quotes, currency)
	switch {
	case len(quotes) == 0:
		return orderqueue.Settlement{}, fmt.Errorf("there is no rate for %s: none has been fetched yet", currency)
	case !ok:
		return orderqueue.Settlement{}, fmt.Errorf("there is no rate for %s, only for %s",
			currency, strings.Join(slices.Sorted(maps.Keys(quotes)), " "))
	case b.tooOld(q):
		return orderqueue.Settlement{}, fmt.Errorf("the rate for %s is too old: it was last current at %s",
			currency, q.CurrentUntil.UTC().Format(time.RFC3339))
	}
	return orderqueue.Settlement{
		Currency: currency, Decimals: decimals(currency), Source: q.Source, QuotedAt: q.QuotedAt.Time,
		MidRate: q.Mid.String(), Markup: b.cfg.Markup.String(),
		Rate: q.Mid.Mul(b.cfg.Markup.Add(decimal.NewFromInt(1))).String(),
	}, nil
}

// CrossRates returns the mid rates into currency, as decimal text, by the code of the
// currency that they convert from. It leaves out the yen, whose rate Quote gives, and
// rates that are too old. It returns nil if currency has no usable rate. Set it as
// orderqueue.Config.CrossRates.
func (b *Book) CrossRates(currency string) map[string]string {
	quotes := *b.quotes.Load()
	to, ok := find(quotes, strings.ToUpper(currency))
	if !ok || b.tooOld(to) {
		return nil
	}
	rates := make(map[string]string, len(quotes))
	for code, from := range quotes {
		if code != to.Currency && code != "JPY" && !b.tooOld(from) {
			rates[code] = crossRate(to.Mid, from.Mid).String()
		}
	}
	return rates
}

func (b *Book) tooOld(q quote) bool { return b.cfg.Now().Sub(q.CurrentUntil.Time) > b.cfg.MaxAge }

// Run refreshes the rates at once, and then at each interval, until ctx ends.
func (b *Book) Run(ctx context.Context, alerts Alerter) error {
	runner, err := periodic.New(periodic.Config{Logger: b.cfg.Logger}, periodic.Job{
		Name: "exchange-rates", Every: b.cfg.Every,
		Run: func(ctx context.Context) error { return b.Refresh(ctx, alerts) },
	})
	if err != nil {
		return err
	}
	b.runner.Store(runner)
	return runner.Run(ctx)
}

// Routines tells how Run's refreshes are going.
func (b *Book) Routines() []orderqueue.Routine {
	if runner := b.runner.Load(); runner != nil {
		return runner.Status()
	}
	return nil
}
