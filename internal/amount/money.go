package amount

import (
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

// Either returns an amount in whichever of its two forms it came. Records and
// programs from before other currencies have only the one for yen.
func Either(money orderqueue.Money, yen *int64) orderqueue.Money {
	if money.IsZero() && yen != nil {
		return orderqueue.Yen(*yen)
	}
	return money
}

// Show writes an amount for people: "1,980 yen" or "12.50 USD".
func Show(money orderqueue.Money) string {
	if money.Currency == "JPY" {
		return yen.Format(money.Minor) + " yen"
	}
	return money.String()
}

// InYen returns the value for an older field that holds only yen. It is 0 for any other currency.
func InYen(money orderqueue.Money) int64 {
	if money.Yen() == nil {
		return 0
	}
	return money.Minor
}
