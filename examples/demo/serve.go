package main

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

// stayUp leaves a person some things to decide, and serves until it is interrupted.
func (s *story) stayUp(ctx context.Context) error {
	fmt.Fprintln(s.out, "\nSome more that only a person can settle")
	for _, task := range []struct{ id, item string }{
		{"unpaid", demoshop.ItemPayLater},
		{"in-doubt", demoshop.ItemNeverArrives},
	} {
		if err := s.submit(ctx, task.id, task.item); err != nil {
			return err
		}
		if err := s.follow(ctx, task.id, orderqueue.EventNeedsHuman); err != nil {
			return err
		}
	}
	number, err := s.shop.OrderByHand(demoshop.DefaultAccount, "teapot", 1)
	if err != nil {
		return err
	}
	s.say("someone", "places order %s by hand, which the worker will notice", number)

	fmt.Fprintf(s.out, `
Open the console, and sign in with the token:

  console  %s/console/
  token    %s

To see the shop's side, sign in at %s/orders with the password %q.
Press Ctrl-C to stop.
`, s.gatewayURL, s.token, s.shop.URL(), demoshop.Password)
	<-ctx.Done()
	return nil
}
