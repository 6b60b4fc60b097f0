package fx

import (
	"fmt"
	"time"

	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// quote is what is known of one currency.
type quote struct {
	bun.BaseModel `bun:"table:fx_quotes"`

	Currency string `bun:",pk"`
	Source   string
	// Mid is the rate that new tasks get, before the markup.
	Mid      decimal.Decimal
	QuotedAt sqldb.Time
	// Market is the last good rate from the source.
	Market       decimal.Decimal
	CurrentUntil sqldb.Time
}

// follow returns the quote after the source has given market, or says why that
// is not believed. q is zero for a new currency.
func (q quote) follow(currency string, market decimal.Decimal, rates *Rates, cfg *Config, now time.Time) (quote, error) {
	switch {
	case !isCode(currency):
		return q, fmt.Errorf("%.16q is not a currency code", currency)
	case !market.IsPositive():
		return q, fmt.Errorf("the rate for %s is zero, negative or unreadable", currency)
	case q.Currency != "" && cfg.MaxJump.IsPositive() && moved(q.Market, market, *cfg.MaxJump):
		return q, fmt.Errorf("the rate for %s jumped from %s to %s", currency, q.Market, market)
	}
	if q.Source != rates.Source || moved(q.Mid, market, *cfg.Buffer) || now.Sub(q.QuotedAt.Time) >= 24*time.Hour {
		q.Mid, q.QuotedAt = market, sqldb.At(now)
	}
	q.Currency, q.Source, q.Market = currency, rates.Source, market
	if q.CurrentUntil = sqldb.At(rates.CurrentUntil); rates.CurrentUntil.IsZero() {
		q.CurrentUntil = sqldb.At(now)
	}
	return q, nil
}

// moved reports whether to differs from from by more than the fraction.
func moved(from, to, fraction decimal.Decimal) bool {
	return to.Sub(from).Abs().GreaterThan(from.Mul(fraction))
}
