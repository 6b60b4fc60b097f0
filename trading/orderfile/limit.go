package orderfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/iso4217"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	// limitParts are what stands before the number, the number, and what stands after it.
	limitParts = regexp.MustCompile(`^([^0-9.,]*)([0-9](?:[0-9.,'’\p{Zs}]*[0-9])?)([^0-9]*)$`)
	// Each way to write a number has its whole part, and its decimals.
	numberForms = []*regexp.Regexp{
		regexp.MustCompile(`^([0-9]+)(?:[.,]([0-9]+))?$`),
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.([0-9]+))?$`),
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,([0-9]+))?$`),
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:['’\p{Zs}][0-9]{3})+)(?:[.,]([0-9]+))?$`),
	}
	groupOrDecimals = regexp.MustCompile(`^([1-9][0-9]{0,2})([.,])([0-9]{3})$`)
	notDigit        = regexp.MustCompile(`[^0-9]`)
)

// parseLimit reads an amount as a person or a spreadsheet of any country writes
// it: "1,250.00 USD", "12,50 €", "1980円". currency is the one that is known from
// elsewhere, or "". What could mean two amounts or two currencies is refused.
func (c Config) parseLimit(text, currency string) (orderqueue.Money, error) {
	parts := limitParts.FindStringSubmatch(width.Fold.String(text))
	if parts == nil {
		return orderqueue.Money{}, fmt.Errorf("%.60q is not an amount, such as 12.50 USD", text)
	}
	currency, err := c.limitCurrency(currency, strings.TrimSpace(parts[1]), strings.TrimSpace(parts[3]))
	if err != nil {
		return orderqueue.Money{}, fmt.Errorf("%.60q %w", text, err)
	}
	number, err := plainNumber(parts[2], currency)
	if err != nil {
		return orderqueue.Money{}, fmt.Errorf("%.60q %w", text, err)
	}
	limit, err := orderqueue.ParseMoney(number + " " + currency)
	if err == nil && limit.Minor == 0 {
		err = fmt.Errorf("%.60q is not more than zero", text)
	}
	return limit, err
}

// limitCurrency finds the one currency that fits the known one and the marks
// around the number.
func (c Config) limitCurrency(known string, marks ...string) (string, error) {
	for _, mark := range marks {
		if meanings := currenciesOf(mark); known == "" && len(meanings) == 1 {
			known = meanings[0]
		}
	}
	for _, mark := range marks {
		switch meanings := currenciesOf(mark); {
		case mark == "":
		case meanings == nil:
			return "", fmt.Errorf("is not an amount: %.20q is no currency code", mark)
		case known != "" && !slices.Contains(meanings, known):
			return "", fmt.Errorf("is not in %s", known)
		}
	}
	if known == "" {
		return "", fmt.Errorf("does not say which currency; write its code, as in 12.50 USD, or give %s", c.option("Currency"))
	}
	return known, nil
}

// currenciesOf lists what a code or a sign can stand for.
func currenciesOf(mark string) []string {
	mark = strings.ToUpper(mark)
	if _, isCode := iso4217.Decimals(mark); isCode {
		return []string{mark}
	}
	switch mark {
	case "円":
		return []string{"JPY"}
	case "€":
		return []string{"EUR"}
	case "£":
		return []string{"GBP"}
	case "US$":
		return []string{"USD"}
	case "¥":
		return []string{"JPY", "CNY"}
	case `\`: // Japanese and Korean encodings have their currency's sign at this code.
		return []string{"JPY", "KRW"}
	case "$":
		return []string{"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"}
	}
	return nil
}

// plainNumber takes out the marks between thousands, and gives decimals a point.
func plainNumber(number, currency string) (string, error) {
	if parts := groupOrDecimals.FindStringSubmatch(number); parts != nil {
		decimals, _ := iso4217.Decimals(currency)
		switch whole, mark, rest := parts[1], parts[2], parts[3]; {
		case mark == "," && decimals == 0:
			return whole + rest, nil
		case mark == "." && decimals >= len(rest):
			return number, nil
		default:
			return "", fmt.Errorf("could mean %s or about %s; write it with no mark between thousands", whole+rest, whole)
		}
	}
	for _, form := range numberForms {
		if parts := form.FindStringSubmatch(number); parts != nil {
			return strings.TrimSuffix(notDigit.ReplaceAllString(parts[1], "")+"."+parts[2], "."), nil
		}
	}
	return "", errors.New("is not an amount: its digits are not grouped in threes")
}
