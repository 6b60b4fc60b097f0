package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

const limitYen int64 = 30_000

// story is the caller's side: it submits tasks, and tells what becomes of them.
type story struct {
	*system
	out io.Writer
	// lastSeq is the last event of the gateway's log that has been told.
	lastSeq int64
}

func (s *story) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"A normal order", s.normalOrder},
		{"Three items in one order", s.severalItems},
		{"The same order, sent twice", s.sentTwice},
		{"The price goes up at the last page", s.overTheLimit},
		{"The shop takes the order, but its answer is lost", s.answerLost},
		{"The worker dies just after the press", s.workerDies},
	} {
		fmt.Fprintf(s.out, "\n%d. %s\n", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return fmt.Errorf("%s: %w", scene.title, err)
		}
	}
	return nil
}

func (s *story) normalOrder(ctx context.Context) error {
	if err := s.submit(ctx, "normal", "green-tea"); err != nil {
		return err
	}
	return s.follow(ctx, "normal", orderqueue.EventSucceeded)
}

// One permit and one limit cover them all, and shipping is paid once.
func (s *story) severalItems(ctx context.Context) error {
	if err := s.submit(ctx, "tea-set", "teacup", "saucer", demoshop.ItemShipping); err != nil {
		return err
	}
	return s.follow(ctx, "tea-set", orderqueue.EventSucceeded)
}

// A caller that is unsure whether its request arrived just sends it again.
func (s *story) sentTwice(ctx context.Context) error {
	for range 2 {
		if err := s.submit(ctx, "sent-twice", "coffee-beans"); err != nil {
			return err
		}
	}
	return s.follow(ctx, "sent-twice", orderqueue.EventSucceeded)
}

// The item's page says 1,000 yen, and the confirmation page 31,000.
func (s *story) overTheLimit(ctx context.Context) error {
	if err := s.submit(ctx, "over-limit", demoshop.ItemPriceRaised); err != nil {
		return err
	}
	return s.follow(ctx, "over-limit", orderqueue.EventNeedsHuman)
}

// An ordinary queue would take the 502 for a failure, and buy again.
func (s *story) answerLost(ctx context.Context) error {
	if err := s.submit(ctx, "answer-lost", demoshop.ItemBadGateway); err != nil {
		return err
	}
	return s.follow(ctx, "answer-lost", orderqueue.EventSucceeded)
}

// An ordinary queue would hand the task out again, and buy again.
func (s *story) workerDies(ctx context.Context) error {
	s.worker.process.Inject(tradingtest.Fault{Op: tradingtest.OpSubmit, After: true, Crash: true})
	if err := s.submit(ctx, "worker-dies", "rice-crackers"); err != nil {
		return err
	}
	if err := s.follow(ctx, "worker-dies", orderqueue.EventPermitted); err != nil {
		return err
	}
	select {
	case <-s.worker.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.say("worker", "presses, and is killed before it can write down or report the order")
	if err := s.startWorker(ctx); err != nil {
		return err
	}
	s.say("worker", "starts again; its journal says that it may have pressed, so it only looks")
	return s.follow(ctx, "worker-dies", orderqueue.EventSucceeded)
}

// submit asks for one order. The task's id is what makes it safe to repeat.
func (s *story) submit(ctx context.Context, id string, items ...string) error {
	order := trading.Intent{MaxTotal: orderqueue.Yen(limitYen)}
	for _, item := range items {
		order.Items = append(order.Items, trading.BasketItem{ItemURL: s.shop.ItemURL(item)})
	}
	intent, err := json.Marshal(order)
	if err != nil {
		return err
	}
	receipt, err := s.orders.Submit(ctx, orderqueue.Request{ID: id, Site: demoshop.SiteName, Intent: intent})
	if err != nil {
		return err
	}
	s.say("you", "submit task %q: buy %s, for at most %s yen", id, strings.Join(items, " and "), yen.Format(limitYen))
	if !receipt.Created {
		s.say("gateway", "has that task already, and makes no second one")
	}
	return nil
}
