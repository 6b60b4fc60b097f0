package sim

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// watchedGateway and watchedSite sit behind the faults, and show the judge what
// really arrives.
type watchedGateway struct {
	*orderqueue.Queue
	m *machine
}

func (g watchedGateway) Lease(ctx context.Context, request orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	lease, err := g.Queue.Lease(ctx, request)
	if lease != nil {
		g.m.judge.look()
	}
	return lease, err
}

func (g watchedGateway) Permit(ctx context.Context, request orderqueue.PermitRequest) (orderqueue.Grant, error) {
	defer g.m.judge.look()
	return g.Queue.Permit(ctx, request)
}

func (g watchedGateway) Report(ctx context.Context, report orderqueue.Report) (orderqueue.Ack, error) {
	defer g.m.judge.look()
	return g.Queue.Report(ctx, report)
}

type watchedSite struct {
	*tradingtest.Shop
	m       *machine
	process *tradingtest.Process
	// visit is the latest checkout, to which a Remove belongs.
	visit *visit
}

func (s *watchedSite) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	inner, err := s.Shop.Open(ctx, intent)
	if err != nil {
		return nil, err
	}
	s.visit = &visit{machine: s.m, task: intent.ExpectedTitle}
	c := watchedCheckout{inner, s.visit, s.process, s.m.judge.underWay(s.visit)}
	if attended, ok := inner.(trading.Attended); ok {
		return watchedAttended{c, attended}, nil
	}
	return c, nil
}

func (s *watchedSite) Remove(ctx context.Context, line trading.Line) error {
	if ctx.Err() == nil {
		s.m.judge.wrote(s.m, s.visit, tradingtest.OpRemove)
	}
	return s.Shop.Remove(ctx, line)
}

type watchedCheckout struct {
	trading.Checkout
	visit   *visit
	process *tradingtest.Process
	closed  func()
}

func (c watchedCheckout) Close(ctx context.Context) error {
	defer c.closed()
	return c.Checkout.Close(ctx)
}

func (c watchedCheckout) Add(ctx context.Context) error {
	if m := c.visit.machine; ctx.Err() == nil {
		m.judge.wrote(m, c.visit, tradingtest.OpAdd)
	}
	return c.Checkout.Add(ctx)
}

func (c watchedCheckout) Pay(ctx context.Context, number string) error {
	m := c.visit.machine
	if ctx.Err() == nil {
		m.judge.wrote(m, c.visit, tradingtest.OpPay)
	}
	defer m.judge.look()
	return c.Checkout.Pay(ctx, number)
}

// Submit adds the two things that can come between the worker's last check and
// the order: a mishap in that very instant, and a shop that takes its time, so
// that the order is placed after the worker has given up.
func (c watchedCheckout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	if ctx.Err() != nil {
		return c.Checkout.Submit(ctx, press)
	}
	m, allowed := c.visit.machine, press.Allowed
	d := m.dice(m.id, "press")
	press.Allowed = func() error {
		if err := allowed(); err != nil {
			return err
		}
		m.judge.lastCheck(m)
		m.maybeStrike(d, m.Rates.NearPress)
		if m.thaw(d); c.process.Crashed() {
			return tradingtest.ErrCrashed
		}
		m.judge.wrote(m, c.visit, tradingtest.OpSubmit)
		if m.stormy() && d.chance(m.Rates.Site*m.Rates.NearPress/2) {
			m.count("slow order")
			m.dawdle(d.between(time.Second, maxShopDelay))
		}
		return nil
	}

	var placement trading.Placement
	done := make(chan error, 1)
	landed := m.judge.underWay(c.visit)
	m.running.Go(func() {
		var err error
		placement, err = c.Checkout.Submit(context.WithoutCancel(ctx), press)
		m.judge.look()
		landed()
		done <- err
	})
	select {
	case err := <-done:
		return placement, err
	case <-ctx.Done():
		m.thaw(m.dice(m.id, "give up")) // a frozen process cannot give up
		return trading.Placement{}, ctx.Err()
	}
}

// dawdle is the shop taking its time over an order.
func (w *world) dawdle(d time.Duration) {
	hurry := make(chan struct{})
	w.mu.Lock()
	w.slowOrders = append(w.slowOrders, hurry)
	w.mu.Unlock()
	select {
	case <-time.After(d):
	case <-hurry:
	}
}

// finishSlowOrders comes before a sleep, which stops timers but not the shop. An
// order that waited it out would be later than any settle time allows for.
func (w *world) finishSlowOrders() {
	w.mu.Lock()
	slow := w.slowOrders
	w.slowOrders = nil
	w.mu.Unlock()
	for _, hurry := range slow {
		close(hurry)
		time.Sleep(time.Nanosecond)
	}
}

type watchedAttended struct {
	watchedCheckout
	attended trading.Attended
}

func (c watchedAttended) HandOver(ctx context.Context, press trading.Press) error {
	return c.attended.HandOver(ctx, press)
}

func (c watchedAttended) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	return c.attended.AwaitPerson(ctx)
}
