package tradingtest

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// CartLines returns what the cart holds.
func (s *Shop) CartLines() []trading.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cloneLines(s.cart)
}

// PutInCart adds a line as the account's owner would. Only ItemURL is required.
func (s *Shop) PutInCart(line trading.Line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(s.complete(line))
}

// Cart reads the cart.
func (s *Shop) Cart(ctx context.Context) (trading.Cart, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return trading.Cart{}, err
	}
	return trading.Cart{Lines: cloneLines(s.cart), Page: s.cartPage()}, nil
}

// Remove takes out the line with that ID.
func (s *Shop) Remove(ctx context.Context, line trading.Line) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return err
	}
	s.recordWrite(OpRemove, trading.Intent{})
	s.removeLines([]trading.Line{line})
	return nil
}

// add merges equal lines, as real carts do, so a repeated add shows only in the quantity.
func (s *Shop) add(line trading.Line) {
	for i, held := range s.cart {
		if held.ItemURL == line.ItemURL && held.VariantID == line.VariantID && maps.Equal(held.Options, line.Options) {
			s.cart[i].Quantity += line.Quantity
			return
		}
	}
	s.linesMade++
	line.ID = "line-" + strconv.Itoa(s.linesMade)
	s.cart = append(s.cart, line)
}

func (s *Shop) removeLines(lines []trading.Line) {
	s.cart = slices.DeleteFunc(s.cart, func(held trading.Line) bool {
		return slices.ContainsFunc(lines, func(line trading.Line) bool { return line.ID == held.ID })
	})
}

func (s *Shop) cartPage() evidence.Page {
	text := "Cart"
	for _, line := range s.cart {
		text += ", " + strconv.Itoa(line.Quantity) + " of " + line.Title
	}
	return page(shopURL+"/cart", text)
}

func cloneLines(lines []trading.Line) []trading.Line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Options = maps.Clone(lines[i].Options)
	}
	return lines
}
