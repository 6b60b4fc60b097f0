package trading

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
)

var errWrongCart = errors.New("cart mismatch")

// guardTitle stops a URL that has come to show another item.
func guardTitle(expected, title string) error {
	if !strings.Contains(foldText(title), foldText(expected)) {
		return fmt.Errorf("%w: the item's title is %q, which does not contain %q", ErrMismatch, title, expected)
	}
	return nil
}

// guardItems passes a purchase that has a line for each item, with the expected title.
func guardItems(items []BasketItem, lines []Line) error {
	if len(lines) != len(items) {
		return fmt.Errorf("%w: the shop gives %d lines for %d items", ErrNotUnderstood, len(lines), len(items))
	}
	for i, item := range items {
		if err := guardTitle(item.ExpectedTitle, lines[i].Title); err != nil {
			return err
		}
	}
	return nil
}

// guardCart passes a cart that holds the wanted lines and nothing else.
func guardCart(cart, wanted []Line) error {
	if pairUp(cart, wanted, sameInCart) {
		return nil
	}
	return fmt.Errorf("%w: the cart should hold only %s, but holds %s", errWrongCart, describe(wanted...), describe(cart...))
}

// guardConfirmation passes a page that has a total in the shop's currency, and no other lines than the wanted.
func guardConfirmation(page Confirmation, wanted []Line, currency string) error {
	switch {
	case page.Total.Minor <= 0: // every limit would pass it
		return fmt.Errorf("%w: the confirmation page's total reads as %s", ErrNotUnderstood, cmp.Or(amount.Show(page.Total), "nothing"))
	case page.Total.Currency != currency:
		return fmt.Errorf("%w: the confirmation page's total is %s, and the shop's currency is %s", ErrNotUnderstood, amount.Show(page.Total), currency)
	case page.Lines != nil && !pairUp(page.Lines, wanted, fits):
		return fmt.Errorf("%w: the confirmation page should show only %s, but shows %s", ErrMismatch, describe(wanted...), describe(page.Lines...))
	}
	return nil
}
