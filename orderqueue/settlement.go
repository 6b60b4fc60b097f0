package orderqueue

import (
	"cmp"
	"math/big"
	"time"

	"github.com/orderonce/orderonce/internal/iso4217"
)

// Settlement is the exchange rate that was locked when a task was submitted,
// and the task's amount at that rate. Rates are decimal text, in units of
// Currency for one yen, or for one whole unit of From.
type Settlement struct {
	// Currency is an ISO 4217 code in upper case.
	Currency string `json:"currency"`
	// Decimals is the number of digits in the currency's minor unit.
	Decimals int    `json:"decimals"`
	MidRate  string `json:"mid_rate"`
	// Markup is a fraction: "0.015" is 1.5%.
	Markup string `json:"markup"`
	// Rate is MidRate with the markup added.
	Rate     string    `json:"rate"`
	Source   string    `json:"source"`
	QuotedAt time.Time `json:"quoted_at"`
	// AmountMinor is the payable amount times Rate, computed exactly and rounded up
	// to a whole minor unit. It is nil until both are known.
	AmountMinor *int64 `json:"amount_minor,omitzero"`
	// From is the order's currency, once that is known and is not the yen. MidRate
	// and Rate are then those that were locked for it, or empty if none was.
	From string `json:"from,omitzero"`
}

// Amount returns AmountMinor in whole units of the currency, such as "63.44", or
// "" while it is unknown.
func (s *Settlement) Amount() string {
	if s == nil || s.AmountMinor == nil {
		return ""
	}
	return new(big.Rat).SetFrac(big.NewInt(*s.AmountMinor), powerOfTen(s.Decimals)).FloatString(s.Decimals)
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// settlement returns the locked rate from the order's currency, with the amount.
// The stored Settlement always has the rate from the yen.
func (r *Record) settlement() *Settlement {
	if r.Settlement == nil {
		return nil
	}
	s := *r.Settlement
	if from := unlessYen(r.Payable).Currency; from != "" {
		s.From, s.MidRate = from, r.Custody.c.CrossRates[from]
		if from == s.Currency {
			s.MidRate = "1"
		}
		s.Rate = withMarkup(s.MidRate, s.Markup)
	}
	return s.priced(r.Payable)
}

// withMarkup returns mid × (1 + markup) exactly, or "" if either is not a number.
func withMarkup(mid, markup string) string {
	rate, okMid := new(big.Rat).SetString(mid)
	factor, okMarkup := new(big.Rat).SetString(cmp.Or(markup, "0"))
	if !okMid || !okMarkup {
		return ""
	}
	rate.Mul(rate, factor.Add(factor, big.NewRat(1, 1)))
	digits, _ := rate.FloatPrec()
	return rate.FloatString(digits)
}

// priced returns a copy of s with the amount for payable, if its rate starts from that currency.
func (s *Settlement) priced(payable Money) *Settlement {
	if s == nil {
		return nil
	}
	out := *s
	out.AmountMinor = nil
	rate, ok := new(big.Rat).SetString(s.Rate)
	if !ok || payable.Currency != cmp.Or(s.From, "JPY") {
		return &out
	}
	decimals, _ := iso4217.Decimals(payable.Currency)
	minor, divisor := powerOfTen(s.Decimals), powerOfTen(decimals)
	minor.Mul(minor, big.NewInt(payable.Minor)).Mul(minor, rate.Num())
	minor, rest := minor.QuoRem(minor, divisor.Mul(divisor, rate.Denom()), new(big.Int))
	if rest.Sign() > 0 {
		minor.Add(minor, big.NewInt(1))
	}
	if minor.IsInt64() {
		out.AmountMinor = new(minor.Int64())
	}
	return &out
}
