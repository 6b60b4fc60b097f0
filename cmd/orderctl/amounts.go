package main

import (
	"slices"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

func payable(f orderqueue.Facts) orderqueue.Money { return amount.Either(f.Payable, f.PayableYen) }

// amountColumn is a table's column of amounts. If all are in yen, its header
// says so. Otherwise each cell has its unit.
type amountColumn struct{ allYen bool }

func amountsOf[T any](items []T, of func(T) orderqueue.Money) amountColumn {
	return amountColumn{allYen: !slices.ContainsFunc(items, func(item T) bool { return !of(item).IsZero() && of(item).Yen() == nil })}
}

func (c amountColumn) header() string {
	if c.allYen {
		return "YEN"
	}
	return "AMOUNT"
}

func (c amountColumn) cell(m orderqueue.Money) string {
	if c.allYen && !m.IsZero() {
		return yen.Format(m.Minor)
	}
	return amount.Show(m)
}

// amountField returns the label and the value of one amount, in the manner of a column.
func amountField(label string, m orderqueue.Money) (string, string) {
	column := amountColumn{allYen: m.Yen() != nil}
	return label + textIf(column.allYen, " yen"), column.cell(m)
}
