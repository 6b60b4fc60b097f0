package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// watchedShop sits behind the faults, and shows the judge what really arrives.
type watchedShop struct {
	trading.Shop
	m       *machine
	process *tradingtest.Process
	// visit is the latest purchase, to which a Remove belongs.
	visit *visit
}

func (m *machine) watchShop(process *tradingtest.Process) trading.Shop {
	shop := m.account.shop.AsShop()
	watched := &watchedShop{Shop: shop, m: m, process: process, visit: &visit{}}
	if payer, ok := shop.(trading.Payer); ok {
		return watchedPayer{watched, payer}
	}
	return watched
}

func (s *watchedShop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	// The shop's ledger keeps the expected title, so from here on it names the visit.
	v := s.m.judge.newVisit(s.m, basket.Items[0].ExpectedTitle)
	basket.Items = slices.Clone(basket.Items)
	basket.Items[0].ExpectedTitle = v.name
	inner, err := s.Shop.Open(ctx, basket)
	if err != nil {
		return nil, err
	}
	if s.m.Workers != Buyer {
		inner = oneStep{inner, s.m.account.shop}
	}
	s.visit = v
	p := watchedPurchase{inner, v, s.process, s.m.judge.underWay(v)}
	if attended, ok := inner.(trading.AttendedPurchase); ok {
		return watchedAttended{p, attended}, nil
	}
	return p, nil
}

func (s *watchedShop) Remove(ctx context.Context, line trading.Line) error {
	if ctx.Err() == nil {
		s.m.judge.wrote(s.m, s.visit, tradingtest.OpRemove)
	}
	return s.Shop.Remove(ctx, line)
}

type watchedPayer struct {
	*watchedShop
	payer trading.Payer
}

func (s watchedPayer) PayOrder(ctx context.Context, number string) (evidence.Page, error) {
	if ctx.Err() == nil {
		s.m.count("payment resumed")
		s.m.judge.paying(s.m, &visit{name: "the payment of " + number}, number)
	}
	defer s.m.judge.look()
	return s.payer.PayOrder(ctx, number)
}

type watchedPurchase struct {
	trading.Purchase
	visit   *visit
	process *tradingtest.Process
	closed  func()
}

func (p watchedPurchase) Close(ctx context.Context) error {
	defer p.closed()
	return p.Purchase.Close(ctx)
}

func (p watchedPurchase) Add(ctx context.Context, index int) error {
	if m := p.visit.machine; ctx.Err() == nil {
		m.judge.wrote(m, p.visit, tradingtest.OpAdd)
	}
	return p.Purchase.Add(ctx, index)
}

func (p watchedPurchase) Confirm(ctx context.Context) (trading.Confirmation, error) {
	confirmation, err := p.Purchase.Confirm(ctx)
	p.visit.machine.judge.confirmed(p.visit, confirmation)
	return confirmation, err
}

func (p watchedPurchase) Pay(ctx context.Context, number string) error {
	m := p.visit.machine
	if ctx.Err() == nil {
		m.judge.paying(m, p.visit, number)
	}
	defer m.judge.look()
	return p.Purchase.Pay(ctx, number)
}

// Submit adds the two things that come between the worker's last check and the
// order: perhaps a mishap in that very instant, and the time that the shop takes.
// Once the press has left, no crash calls it back.
func (p watchedPurchase) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	if ctx.Err() != nil {
		return p.Purchase.Submit(ctx, press)
	}
	m, allowed := p.visit.machine, press.Allowed
	d := m.dice(m.id, "press")
	var orderTime time.Duration
	m.set(func() { orderTime = m.orderTime })
	press.Allowed = func() error {
		if err := allowed(); err != nil {
			return err
		}
		if m.Workers == Buyer {
			m.judge.lastCheck(m)
		}
		m.maybeStrike(d, m.Rates.NearPress)
		m.thaw(d)
		if p.process.Crashed() {
			return tradingtest.ErrCrashed
		}
		m.judge.wrote(m, p.visit, tradingtest.OpSubmit)
		if m.stormy() && d.chance(m.Rates.Site*m.Rates.NearPress/2) {
			m.count("slow order")
			orderTime = d.between(time.Second, maxShopDelay)
		}
		m.dawdle(orderTime)
		return nil
	}

	var placement trading.Placement
	done := make(chan error, 1)
	landed := m.judge.underWay(p.visit)
	m.running.Go(func() {
		var err error
		placement, err = p.Purchase.Submit(context.WithoutCancel(ctx), press)
		late := ctx.Err()
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < maxSiteLatency {
			late = context.DeadlineExceeded // the answer has yet to travel back
		}
		m.judge.answered(p.visit, errors.Join(err, late))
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
	watchedPurchase
	attended trading.AttendedPurchase
}

func (p watchedAttended) HandOver(ctx context.Context, press trading.Press) error {
	return p.attended.HandOver(ctx, press)
}

func (p watchedAttended) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	placement, err := p.attended.AwaitPerson(ctx)
	p.visit.machine.judge.answered(p.visit, err)
	return placement, err
}
