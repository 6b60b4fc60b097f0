package fx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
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

// updated returns the quote with the source's market rate, or an error that
// says why that rate is rejected. q is zero for a new currency.
func (q quote) updated(currency string, market decimal.Decimal, rates *Rates, cfg *Config, now time.Time) (quote, error) {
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
	q.CurrentUntil = sqldb.At(rates.CurrentUntil)
	if rates.CurrentUntil.IsZero() {
		q.CurrentUntil = sqldb.At(now)
	}
	return q, nil
}

// moved reports whether to differs from from by more than the fraction.
func moved(from, to, fraction decimal.Decimal) bool {
	return to.Sub(from).Abs().GreaterThan(from.Mul(fraction))
}

// find returns a currency's quote. A source need not list the yen: its rate is 1,
// and it is as current as the most current of the others.
func find(quotes map[string]quote, currency string) (q quote, ok bool) {
	q, ok = quotes[currency]
	if ok || currency != "JPY" || len(quotes) == 0 {
		return q, ok
	}
	q = slices.MaxFunc(slices.Collect(maps.Values(quotes)), func(a, b quote) int {
		return cmp.Or(a.CurrentUntil.Compare(b.CurrentUntil.Time), a.QuotedAt.Compare(b.QuotedAt.Time))
	})
	q.Currency, q.Mid = currency, decimal.NewFromInt(1)
	return q, true
}

// crossRate divides two rates from the yen, to 10 significant digits. Both were cut, so an
// exact quotient comes out a little off: rounding at the next digit corrects that. The
// last step never rounds up, for the reason given at divide.
func crossRate(to, from decimal.Decimal) decimal.Decimal {
	const digits = 10
	quotient := to.DivRound(from, 40)
	places := digits - int32(quotient.NumDigits()) - quotient.Exponent()
	return quotient.Round(places + 1).RoundDown(places)
}
