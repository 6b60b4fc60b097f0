package tradingtest

import (
	"cmp"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// product merges the settings of the purchase's items.
func (p *purchase) product() (all Product) {
	for i, line := range p.lines {
		one := p.shop.product(line.ItemURL)
		if i == 0 {
			all.Payment, all.PayWithin = cmp.Or(p.shop.cfg.Payment, one.Payment), one.PayWithin
		}
		all.Refuse = all.Refuse || one.Refuse || one.SoldOut
		all.RefusePayment = all.RefusePayment || one.RefusePayment
		all.Challenge = all.Challenge || one.Challenge
		all.ChallengePayment = all.ChallengePayment || one.ChallengePayment
		all.HideOrderNumber = all.HideOrderNumber || one.HideOrderNumber
	}
	return all
}

// place is the shop's answer to a press.
func (p *purchase) place() (trading.Placement, error) {
	product := p.product()
	if product.Refuse {
		return trading.Placement{}, p.refuse()
	}
	sale := p.recordOrder(product)
	switch p.shop.quirks.Resend {
	case ResendOrders:
		sale = p.recordOrder(product)
	case ResendIsRefused:
		return trading.Placement{}, p.refuse()
	}
	placement := trading.Placement{OrderNumber: sale.Number, Payment: product.Payment, PayDeadline: sale.PayDeadline}
	if product.HideOrderNumber {
		placement.OrderNumber = ""
	}
	p.sold, p.page = p.confirmed, page(shopURL+"/submit", "Thank you for your order "+placement.OrderNumber)
	return placement, nil
}

func (p *purchase) refuse() error {
	p.page = page(shopURL+"/submit", "We cannot take this order")
	return fmt.Errorf("%w: the shop cannot take this order", trading.ErrRefused)
}

// recordOrder enters what was confirmed in the ledger, and returns its first order.
func (p *purchase) recordOrder(product Product) Sale {
	s := p.shop
	first, stale := s.draft, s.draft != nil && s.quirks.StaleDrafts
	s.draft = nil
	if first == nil {
		first = s.newRow(nil)
	}
	if !stale {
		first.setLines(p.confirmed, p.total)
	}
	rows := []*row{first}
	if kept, moved := split(first.Lines); s.quirks.Splits && len(kept) > 0 {
		second := s.newRow(moved)
		first.setLines(kept, s.money(first.Total.Minor-second.Total.Minor))
		rows = append(rows, second)
	}
	for _, r := range rows {
		r.Intent, r.Hidden = p.intent, s.quirks.NeverLists
		if s.cfg.Notes {
			r.Note = p.reference
		}
		s.sell(r, firstState(product.Payment))
		if r.State == orderqueue.StateAwaitingPayment && product.PayWithin > 0 {
			r.PayDeadline = r.PlacedAt.Add(product.PayWithin)
		}
	}
	if !s.quirks.KeepsCart {
		s.removeLines(p.confirmed)
	}
	return first.Sale
}

func firstState(payment trading.Payment) orderqueue.State {
	switch payment {
	case trading.PaymentAtSubmit:
		return orderqueue.StatePaid
	case trading.PaymentOnDelivery:
		return orderqueue.StateOrdered
	}
	return orderqueue.StateAwaitingPayment
}

// split moves the last line to a second order, or one unit of the only line.
// Nothing is kept if there is only one unit.
func split(lines []trading.Line) (kept, moved []trading.Line) {
	if len(lines) == 1 && lines[0].Quantity > 1 {
		kept, moved = cloneLines(lines), cloneLines(lines)
		kept[0].Quantity, moved[0].Quantity = lines[0].Quantity-1, 1
		return kept, moved
	}
	last := max(len(lines)-1, 0)
	return lines[:last], lines[last:]
}

// pay is the shop's answer to a payment.
func (p *purchase) pay(number string) error {
	p.shop.recordWrite(OpPay, p.intent)
	r, product := p.shop.row(number), p.product()
	if r == nil || product.RefusePayment {
		return fmt.Errorf("%w: the payment for %q was declined", trading.ErrRefused, number)
	}
	pay := func() (trading.Placement, error) {
		if orderqueue.StatePaid.After(r.State) {
			r.State = orderqueue.StatePaid
		}
		p.page = page(shopURL+"/pay", number+" is paid")
		return trading.Placement{OrderNumber: number, Payment: trading.PaymentAtSubmit}, nil
	}
	if product.ChallengePayment {
		return p.challenge(pay)
	}
	_, err := pay()
	return err
}
