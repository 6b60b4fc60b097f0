package browser

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// verify reads the confirmation page again, and compares it with what was confirmed.
func (c *checkout) verify(ctx context.Context, want trading.Confirmation) error {
	total, err := c.readConfirmation(ctx)
	if err == nil && orderqueue.Yen(total) != want.Total {
		return fmt.Errorf("%w: the total is now %d yen, and %s passed the checks", trading.ErrMismatch, total, want.Total)
	}
	return err
}
