// Package yen reads and writes amounts in yen. Package amount does so for any currency.
package yen

import "github.com/orderonce/orderonce/internal/amount"

// Max is the largest amount that Parse returns.
const Max = amount.Max

// Parse returns the one amount in text, as [amount.Format.Parse] does.
func Parse(text string) (int64, error) {
	money, err := amount.Yen.Parse(text)
	return money.Minor, err
}

// Format writes an amount with its thousands grouped, and no unit: "31,000".
func Format(number int64) string { return amount.Group(number) }
