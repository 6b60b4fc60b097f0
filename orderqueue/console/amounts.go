package console

import (
	"cmp"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

// Currency is the one that the task is known to use, or else the yen.
func (p taskPage) Currency() string {
	currency := cmp.Or(p.Payable.Currency, p.ApprovedTotal.Currency)
	for _, row := range p.Reports {
		currency = cmp.Or(currency, row.Payable.Currency)
	}
	for _, suspect := range p.SuspectDetails {
		currency = cmp.Or(currency, suspect.Total.Currency)
	}
	return cmp.Or(currency, p.Basket.Limit.Currency, "JPY")
}

// HasLimit reports whether a new limit means anything to the task's worker.
func (p taskPage) HasLimit() bool { return p.IsOrder || p.ErrorCode == orderqueue.ReasonOverLimit }

// AmountField is the form's name for an amount in the task's currency.
func (p taskPage) AmountField(name string) string { return amountField(name, p.Currency()) }

func amountField(name, currency string) string {
	if currency == "JPY" {
		return name + "_yen"
	}
	return name
}

// readAmount reads an amount that has its currency's code, or else is in the
// currency that the form showed.
func readAmount(v *visit, name string) (orderqueue.Money, error) {
	currency := cmp.Or(v.field("currency"), "JPY")
	field := amountField(name, currency)
	text := v.field(field)
	if text == "" {
		return orderqueue.Money{}, nil
	}
	m, err := orderqueue.ParseMoney(text)
	switch {
	case err == nil:
	case currency == "JPY":
		m, err = amount.Yen.Parse(text)
	default:
		m, err = orderqueue.ParseMoney(text + " " + currency)
	}
	if err != nil {
		return m, coded.New(coded.Invalid, "%s: %v", field, err)
	}
	return m, nil
}
