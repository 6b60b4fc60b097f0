package trading

import (
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

// Each amount has two fields: one for any currency, and an older one for yen.
// Inside the worker only the first is read.

// amountOf returns whichever of the two is set.
func amountOf(amount orderqueue.Money, yen *int64) orderqueue.Money {
	if amount.IsZero() && yen != nil {
		return orderqueue.Yen(*yen)
	}
	return amount
}

// bothForms is amountOf for a yen field in which 0 means that there is no amount.
func bothForms(amount orderqueue.Money, yen int64) (orderqueue.Money, int64) {
	amount = amountOf(amount, nilIfZero(yen))
	if inYen := amount.Yen(); inYen != nil {
		return amount, *inYen
	}
	return amount, 0
}

func (o Order) withBothForms() Order {
	o.Total = amountOf(o.Total, o.TotalYen)
	o.TotalYen = o.Total.Yen()
	o.Lines = slices.Clone(o.Lines)
	for i := range o.Lines {
		line := &o.Lines[i]
		line.Price, line.PriceYen = bothForms(line.Price, line.PriceYen)
	}
	return o
}

func (e *Entry) payable() orderqueue.Money { return amountOf(e.Payable, e.PayableYen) }

func (e *Entry) setPayable(amount orderqueue.Money) { e.Payable, e.PayableYen = amount, amount.Yen() }

// total is the total that passed the guards. It is zero if that is not known.
func (m Marker) total() orderqueue.Money { return amountOf(m.Total, nilIfZero(m.TotalYen)) }

// show writes an amount for people.
func show(m orderqueue.Money) string {
	if m.Currency == "JPY" {
		return amount.Group(m.Minor) + " yen"
	}
	return m.String()
}

// showAgain is show for a sentence's second amount, which needs no unit if it is in yen.
func showAgain(m orderqueue.Money) string { return strings.TrimSuffix(show(m), " yen") }
