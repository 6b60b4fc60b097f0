package orderqueue

import (
	"math/big"
	"time"
)

// Settlement is the exchange rate that was locked when a task was submitted,
// and the task's amount at that rate. Rates are decimal text, in units of
// Currency for one yen.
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
	// AmountMinor is the payable yen times Rate, computed exactly and rounded up
	// to a whole minor unit. It is nil until the payable yen is known.
	AmountMinor *int64 `json:"amount_minor,omitzero"`
}

// Amount returns AmountMinor in whole units of the currency, such as "63.44", or
// "" while it is unknown.
func (s *Settlement) Amount() string {
	if s == nil || s.AmountMinor == nil {
		return ""
	}
	return new(big.Rat).SetFrac(big.NewInt(*s.AmountMinor), s.minorUnits()).FloatString(s.Decimals)
}

func (s *Settlement) minorUnits() *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.Decimals)), nil)
}

// priced returns a copy of s with the amount for yen.
func (s *Settlement) priced(yen *int64) *Settlement {
	if s == nil {
		return nil
	}
	out := *s
	out.AmountMinor = nil
	rate, ok := new(big.Rat).SetString(s.Rate)
	if yen == nil || !ok {
		return &out
	}
	minor := s.minorUnits()
	minor.Mul(minor, big.NewInt(*yen)).Mul(minor, rate.Num())
	minor, rest := minor.QuoRem(minor, rate.Denom(), new(big.Int))
	if rest.Sign() > 0 {
		minor.Add(minor, big.NewInt(1))
	}
	if minor.IsInt64() {
		out.AmountMinor = new(minor.Int64())
	}
	return &out
}
