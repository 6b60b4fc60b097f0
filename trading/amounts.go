package trading

import (
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

// Each amount has two fields: one for any currency, and an older one for yen.
// Inside the worker only the first is read.

// bothForms fills in both from either, where 0 yen means that there is no amount.
func bothForms(money orderqueue.Money, yen int64) (orderqueue.Money, int64) {
	money = amount.Either(money, nilIfZero(yen))
	if inYen := money.Yen(); inYen != nil {
		return money, *inYen
	}
	return money, 0
}

func (o Order) withBothForms() Order {
	o.Total = amount.Either(o.Total, o.TotalYen)
	o.TotalYen = o.Total.Yen()
	o.Lines = slices.Clone(o.Lines)
	for i := range o.Lines {
		line := &o.Lines[i]
		line.Price, line.PriceYen = bothForms(line.Price, line.PriceYen)
	}
	return o
}

func (e *Entry) payable() orderqueue.Money { return amount.Either(e.Payable, e.PayableYen) }

func (e *Entry) setPayable(amount orderqueue.Money) { e.Payable, e.PayableYen = amount, amount.Yen() }

// total is the total that passed the guards. It is zero if that is not known.
func (m Marker) total() orderqueue.Money { return amount.Either(m.Total, nilIfZero(m.TotalYen)) }

// showWithoutYen is amount.Show for a sentence's second amount, which needs no unit if it is in yen.
func showWithoutYen(m orderqueue.Money) string { return strings.TrimSuffix(amount.Show(m), " yen") }
