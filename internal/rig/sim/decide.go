package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// A decision's note says what it rests on.
const (
	noteAdvised = "as advised"
	noteLooked  = "looked at the history"
)

// typo ends an order number that was mistyped.
const typo = "x"

// row is an order as a person sees it in the shop's history.
type row struct {
	shop     *tradingtest.Shop
	number   string
	state    orderqueue.State
	total    orderqueue.Money
	placedAt time.Time
	lines    []trading.Line
}

func newResolution(task orderqueue.Task, decision orderqueue.Decision, note string) orderqueue.Resolution {
	return orderqueue.Resolution{
		TaskID: task.ID, Decision: decision, LeaseCount: task.LeaseCount, Revision: task.Revision, Actor: "operator", Note: note,
	}
}

func offer(task orderqueue.Task, decision orderqueue.Decision) (orderqueue.Choice, bool) {
	if i := slices.IndexFunc(task.Choices, func(c orderqueue.Choice) bool { return c.Decision == decision }); i >= 0 {
		return task.Choices[i], true
	}
	return orderqueue.Choice{}, false
}

// advice is the way to run the task again that the product vouches for, if any.
func advice(task orderqueue.Task) orderqueue.Decision {
	if _, offered := offer(task, orderqueue.DecisionRetry); offered {
		return orderqueue.DecisionRetry
	}
	release, offered := offer(task, orderqueue.DecisionNotOrdered)
	if offered && !release.NeedsForce && strings.Contains(task.Detail, string(orderqueue.DecisionNotOrdered)) {
		return orderqueue.DecisionNotOrdered
	}
	return ""
}

// decide follows the product's advice without a look at the shop. Only where
// there is none does the person read the history.
func (p *person) decide(task orderqueue.Task, d dice) {
	if again := advice(task); again != "" {
		p.runAgainOrGiveUp(newResolution(task, again, noteAdvised), task, d)
		return
	}
	rows := p.likelyOrders(task)
	switch {
	case len(rows) > 0 && (isProbe(task) || d.chance(0.85)):
		p.confirm(task, rows[0], d)
	case len(rows) > 0:
		for _, r := range rows {
			p.tracef("person cancels order %s", r.number)
			r.shop.SetState(r.number, orderqueue.StateCancelled)
		}
		p.take(newResolution(task, orderqueue.DecisionAbandon, noteLooked), task, true)
	case (task.OrderKnown() || task.Accepted) && p.waitsOn(task):
		// The gateway knows of an order, so the history should come to show it.
	case task.OrderKnown() && task.KnownState != orderqueue.StateCancelled && d.chance(0.7):
		r := newResolution(task, orderqueue.DecisionOrdered, noteLooked)
		r.SiteOrderID = task.SiteOrderID
		p.take(r, task, true)
	case task.OrderKnown():
		p.take(newResolution(task, orderqueue.DecisionAbandon, noteLooked), task, true)
	default:
		p.runAgainOrGiveUp(newResolution(task, orderqueue.DecisionNotOrdered, noteLooked), task, d)
	}
}

// likelyOrders returns the live orders that the history lists and that may be the
// task's, the likeliest first.
func (p *person) likelyOrders(task orderqueue.Task) []row {
	goods := sure(trading.ParseIntent(task.Intent)).Basket().Items
	holdsGoods := func(r row) bool {
		return slices.ContainsFunc(r.lines, func(line trading.Line) bool {
			return slices.ContainsFunc(goods, func(item trading.BasketItem) bool { return item.ItemURL == line.ItemURL })
		})
	}
	tasks := sure(p.gateway.queue().List(p.ctx, orderqueue.Filter{})).Items
	var own, others []row
	for _, r := range p.history(task.Account) {
		taken := slices.ContainsFunc(tasks, func(other orderqueue.Task) bool { return other.SiteOrderID == r.number })
		switch {
		case r.state == orderqueue.StateCancelled:
		case r.number == task.SiteOrderID:
			own = append(own, r)
		case !taken && holdsGoods(r) && r.placedAt.After(task.CreatedAt.Add(-p.GatewayAhead-time.Minute)):
			others = append(others, r)
		}
	}
	if task.SiteOrderID != "" && own == nil {
		return nil
	}
	return append(own, others...)
}

func (p *person) history(account string) (rows []row) {
	for _, a := range p.accounts {
		for _, sale := range a.shop.Ledger() {
			if (account == "" || account == a.name) && p.listed(&sale) {
				rows = append(rows, row{a.shop, sale.Number, sale.State, sale.Total, sale.PlacedAt, sale.Lines})
			}
		}
	}
	return rows
}

// confirm pays for the order if need be, and gives it to the task.
func (p *person) confirm(task orderqueue.Task, order row, d dice) {
	if order.state == orderqueue.StateAwaitingPayment {
		if p.waited(task) < 6*time.Minute {
			return // a payment may be under way
		}
		p.tracef("person pays for order %s", order.number)
		order.shop.SetState(order.number, orderqueue.StatePaid)
	}
	r := newResolution(task, orderqueue.DecisionOrdered, noteLooked)
	r.SiteOrderID, r.Payable = order.number, order.total
	if p.Person == Reckless && task.SiteOrderID == "" && d.chance(0.15) {
		r.SiteOrderID += typo
	}
	p.take(r, task, true)
}

// runAgainOrGiveUp takes a decision that queues the task, or abandons it on the same grounds.
func (p *person) runAgainOrGiveUp(r orderqueue.Resolution, task orderqueue.Task, d dice) {
	// In calm weather, a decision that only comes back as doubt must work in the end.
	bounced := !p.stormy() && task.ErrorCode == orderqueue.ReasonOutcomeUnknown && task.PermitGrantedAt.IsZero()
	if !isProbe(task) && !bounced && (task.Round >= 2 || d.chance(0.25)) {
		r.Decision = orderqueue.DecisionAbandon
		p.take(r, task, false)
		return
	}
	if !task.ExpiresAt.IsZero() {
		r.ExpiresAt = p.gatewayNow().Add(time.Hour)
	}
	if task.ErrorCode == orderqueue.ReasonOverLimit && d.chance(0.7) {
		r.ApprovedTotal = p.money(6000)
	}
	if !isProbe(task) && d.chance(0.1) {
		r.Account = pick(d, p.accounts...).name
	}
	if task.ErrorCode == orderqueue.ReasonCartMismatch {
		p.emptyCart(task)
	}
	if p.take(r, task, false) && r.Decision == orderqueue.DecisionNotOrdered && d.chance(0.2) {
		p.again = &r
	}
}

func (p *person) emptyCart(task orderqueue.Task) {
	if !p.Standby && !p.mayHave(StrayLine, LostJournal, PriceRise, ExtraLine) {
		p.judge.fail(NeverStuck, "%s was stopped by a line that its own worker left in the cart", task.ID)
	}
	for _, a := range p.accounts {
		if a.name == task.Account {
			for _, line := range a.shop.CartLines() {
				_ = a.shop.Remove(p.ctx, line) // if the shop is down, the task will come back
			}
		}
	}
}

// take sends a decision, with force if it needs that and the person is sure enough.
func (p *person) take(r orderqueue.Resolution, task orderqueue.Task, sure bool) bool {
	choice, offered := offer(task, r.Decision)
	if !offered {
		p.judge.fail(NeverStuck, "%s is %s, and %s is not offered", task.ID, task.Status, r.Decision)
		return false
	}
	if choice.NeedsForce && !sure && p.Person == Careful && (!choice.SettlesAt.IsZero() || p.waitsOn(task)) {
		return false
	}
	r.Force = choice.NeedsForce
	return p.resolve(r)
}
