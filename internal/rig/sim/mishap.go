package sim

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// Mishap is something that befalls a machine, the gateway or an account.
type Mishap int

// The mishaps, in that order.
const (
	// Crash is followed by a restart inside the lease, and LongCrash by a later one.
	Crash Mishap = iota
	LongCrash
	LostJournal
	Terminate
	Freeze
	WorkerClockJump
	FullDisk

	// Sleep moves every wall clock on while no timer runs.
	Sleep
	GatewayClockJump
	Outage
	GatewayCrash
	// Restore takes a backup, and later restores it. CopyBack puts it back without
	// telling the gateway.
	Restore
	CopyBack
	Cancel

	SignOut
	Throttle
	StrayLine
	CutHistory
	PriceRise
	OrderByHand
	ResentPress
	ExtraLine
	NeverListed
	OrderVanishes
	OrderChanges
	mishaps
)

// String names the mishap.
func (m Mishap) String() string {
	return [mishaps]string{
		"crash", "long crash", "lost journal", "SIGTERM", "freeze", "worker clock jump", "full disk",
		"sleep", "gateway clock jump", "outage", "gateway crash", "restore", "database copied back", "cancel",
		"sign-out", "throttling", "stray line", "cut history", "price rise", "order by hand",
		"resent presses", "extra line", "orders never listed", "order vanishes", "order changes",
	}[m]
}

// share is the part of the schedules in which the mishap may strike.
func (m Mishap) share() float64 {
	switch {
	case m == Crash || m == LongCrash:
		return 0.4
	case m == CopyBack || m >= ResentPress:
		return 0.12
	}
	return 0.25
}

const longestMishap = 25 * time.Minute

func (w *world) strike(mishap Mishap, m *machine, d dice) {
	lasts := d.between(time.Second, pick(d, time.Minute, 8*time.Minute, longestMishap))
	w.tracef("%s: %s (%s)", m.id, mishap, lasts.Round(time.Second))
	w.count(mishap.String())
	switch {
	case mishap < Sleep:
		w.judge.disturbed(m)
		m.strikeMachine(mishap, lasts, d)
	case mishap < SignOut:
		w.strikeGateway(mishap, lasts, d)
	default:
		w.strikeShop(mishap, m.account.shop, lasts, d)
	}
	w.judge.look()
}

func (m *machine) strikeMachine(mishap Mishap, lasts time.Duration, d dice) {
	switch mishap {
	case Crash:
		// The last renewal is at most a fifth of the lease ago.
		m.crash(d.between(time.Second, m.LeaseTTL*3/4), false)
	case LongCrash:
		m.crash(m.LeaseTTL+lasts, false)
	case LostJournal:
		m.crash(lasts, true)
	case Terminate:
		m.set(func() {
			if m.terminate != nil {
				m.terminate()
			}
		})
	case Freeze:
		// To cut a freeze short would wake only a part of the process.
		m.set(func() { m.frozenUntil = time.Now().Add(max(lasts, time.Until(m.frozenUntil))) })
	case WorkerClockJump:
		skew := pick(d, lasts, -lasts)
		m.tracef("%s: its clock is off by %s", m.id, skew.Round(time.Second))
		m.setClock(skew)
		m.after(d.between(time.Second, 10*time.Minute), func() { m.setClock(0) })
	case FullDisk:
		m.set(func() { m.fullUntil = time.Now().Add(lasts) })
	}
}

func (w *world) strikeGateway(mishap Mishap, lasts time.Duration, d dice) {
	switch mishap {
	case Sleep:
		w.finishSlowOrders()
	case GatewayCrash:
		w.gateway.restart()
	case Restore, CopyBack:
		w.loseLaterWrites(mishap == Restore, lasts, d)
	case Cancel:
		id := pick(d, w.Tasks...).ID
		_, err := w.gateway.queue().Cancel(w.ctx, id)
		w.tracef("person cancels %s: %v", id, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch mishap {
	case Sleep:
		w.ahead += lasts
	case GatewayClockJump:
		w.gatewayJump = d.between(-maxGatewayJump, maxGatewayJump)
	case Outage, GatewayCrash:
		w.outageUntil = time.Now().Add(lasts)
	}
}

// loseLaterWrites takes a backup now, and goes back to it later in the storm. The
// caller then submits the lost tasks again, without a look at the shop.
func (w *world) loseLaterWrites(marked bool, pausedFor time.Duration, d dice) {
	then, ok := w.judge.remember()
	if !ok {
		return
	}
	backup := w.gateway.backUp()
	w.after(min(d.between(0, pick(d, 5*time.Second, time.Minute, 20*time.Minute)), w.Storm-w.elapsed()), func() {
		w.tracef("the gateway goes back to its backup of %s, marked=%v", then.elapsed.Truncate(time.Millisecond), marked)
		lost := w.judge.rollBack(then, marked, func() { w.gateway.rollBack(backup, marked) })
		for _, task := range lost {
			w.count("task lost with the database")
			w.submit(task)
		}
		w.after(pausedFor, func() { must(w.gateway.queue().Resume(context.Background(), "")) })
	})
}

func (w *world) strikeShop(mishap Mishap, shop *tradingtest.Shop, lasts time.Duration, d dice) {
	item := tradingtest.ItemURL(pick(d, w.Items...).Code)
	switch mishap {
	case SignOut:
		shop.SignOut()
		w.after(lasts, shop.SignIn)
	case Throttle:
		shop.Throttle(lasts)
	case CutHistory:
		shop.CutHistory(pick(d, 1, -1))
		w.after(lasts, func() { shop.CutHistory(0) })
	case StrayLine:
		shop.PutInCart(trading.Line{ItemURL: pick(d, item, tradingtest.ItemURL("stray")), Price: w.money(300)})
	case PriceRise:
		shop.Edit(item, func(p *tradingtest.Product) { p.Price.Minor += pick[int64](d, 1, 600, 4100) })
	case OrderByHand:
		number := shop.OrderByHand(trading.Line{ItemURL: item, Quantity: pick(d, 1, 1, 2)})
		w.tracef("the owner orders %s by hand: %s", item, number)
	case ResentPress, ExtraLine, NeverListed:
		shop.EditQuirks(func(q *tradingtest.Quirks) { mishap.addTo(q, d) })
		w.after(lasts, func() { shop.EditQuirks(func(q *tradingtest.Quirks) { *q = w.Shop.Quirks }) })
	case OrderVanishes, OrderChanges:
		if sales := shop.Ledger(); len(sales) > 0 {
			number := pick(d, sales...).Number
			w.tracef("it is order %s", number)
			shop.EditSale(number, func(sale *tradingtest.Sale) { mishap.change(sale, d) })
		}
	}
}

func (m Mishap) addTo(q *tradingtest.Quirks, d dice) {
	switch m {
	case ResentPress:
		q.Resend = pick(d, tradingtest.ResendOrders, tradingtest.ResendIsRefused)
	case ExtraLine:
		q.ExtraItem = tradingtest.ItemURL("gift-wrap")
	case NeverListed:
		q.NeverLists = true
	}
}

func (m Mishap) change(sale *tradingtest.Sale, d dice) {
	switch {
	case m == OrderVanishes:
		sale.Hidden = true
	case sale.State == orderqueue.StatePaid && d.chance(0.5):
		sale.State, sale.Shipments = orderqueue.StateShipped, []orderqueue.Shipment{{Carrier: "Post", TrackingNumber: "1"}}
	default:
		sale.Total.Minor += pick[int64](d, 300, -300)
	}
}
