package fx

import (
	"context"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/orderonce/orderonce/internal/iso4217"
)

// Source gives the market's mid rates.
type Source interface {
	Fetch(ctx context.Context) (Rates, error)
}

// Rates is one set of mid rates.
type Rates struct {
	// Source is the name that tasks show.
	Source string
	// PerYen holds, for each ISO 4217 code, the units of it that one yen buys.
	PerYen map[string]decimal.Decimal
	// CurrentUntil is when newer rates will be overdue. It lets a source that
	// rests on weekends say so. If zero, the rates are current only as of now.
	CurrentUntil time.Time
}

// Fixed is a [Source] whose rates never move. It holds the yen that one unit of
// each currency costs, as people in Japan quote it: 150 for the US dollar.
type Fixed map[string]decimal.Decimal

// Fetch returns the rates.
func (f Fixed) Fetch(context.Context) (Rates, error) {
	rates := Rates{Source: "fixed", PerYen: make(map[string]decimal.Decimal, len(f))}
	for currency, yen := range f {
		rates.PerYen[currency] = divide(decimal.NewFromInt(1), yen)
	}
	return rates, nil
}

// divide cuts the quotient to 14 decimals. It never rounds up, because amounts
// are rounded up, and an amount that should be exact would gain a minor unit.
// A divisor that makes no sense gives zero, which the Book rejects.
func divide(a, b decimal.Decimal) decimal.Decimal {
	if !b.IsPositive() {
		return decimal.Zero
	}
	quotient, _ := a.QuoRem(b, 14)
	return quotient
}

// decimals is the number of digits in a currency's minor unit, by ISO 4217.
func decimals(currency string) int {
	if digits, known := iso4217.Decimals(currency); known {
		return digits
	}
	return 2
}

func isCode(currency string) bool {
	return len(currency) == 3 && !strings.ContainsFunc(currency, func(c rune) bool { return c < 'A' || c > 'Z' })
}
