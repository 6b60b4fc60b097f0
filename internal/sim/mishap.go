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

// The mishaps.
const (
	// Crash is followed by a restart inside the lease, and LongCrash by a later one.
	Crash Mishap = iota
	LongCrash
	LostJournal
	Terminate
	Freeze
	// Sleep moves every wall clock on while no timer runs.
	Sleep
	WorkerClockJump
	GatewayClockJump
	FullDisk
	Outage
	Restore
	Cancel
	SignOut
	Throttle
	CutHistory
	StrayLine
	PriceRise
	OrderByHand
	mishaps
)

// String names the mishap.
func (m Mishap) String() string {
	return [mishaps]string{
		"crash", "long crash", "lost journal", "SIGTERM", "freeze", "sleep", "worker clock jump", "gateway clock jump",
		"full disk", "outage", "restore", "cancel", "sign-out", "throttling", "cut history", "stray line", "price rise", "order by hand",
	}[m]
}

func (w *world) strike(mishap Mishap, m *machine, d dice) {
	lasts := d.between(time.Second, pick(d, time.Minute, 8*time.Minute, 25*time.Minute))
	w.tracef("%s: %s (%s)", m.id, mishap, lasts.Round(time.Second))
	w.count(mishap.String())

	switch mishap {
	case Crash:
		// The last renewal is at most a fifth of the lease ago.
		m.crash(d.between(time.Second, w.LeaseTTL*3/4), false)
	case LongCrash:
		m.crash(w.LeaseTTL+lasts, false)
	case LostJournal:
		m.crash(lasts, true)
	case Terminate:
		m.set(func() {
			if m.terminate != nil {
				m.terminate()
			}
		})
	case Freeze:
		m.set(func() { m.frozenUntil = time.Now().Add(lasts) })
	case WorkerClockJump:
		skew := pick(d, lasts, -lasts)
		w.tracef("%s: its clock is off by %s", m.id, skew.Round(time.Second))
		m.set(func() { m.skew = skew })
		w.after(d.between(time.Second, 10*time.Minute), func() { m.set(func() { m.skew = 0 }) })
	case FullDisk:
		m.set(func() { m.fullUntil = time.Now().Add(lasts) })
	case Sleep, GatewayClockJump, Outage, Restore, Cancel:
		w.strikeGateway(mishap, lasts, d)
	default:
		w.strikeShop(mishap, m.account.shop, lasts, d)
	}
	w.judge.look()
}

func (w *world) strikeGateway(mishap Mishap, lasts time.Duration, d dice) {
	switch mishap {
	case Sleep:
		w.finishSlowOrders()
	case Restore:
		must(w.queue.MarkRestored(context.Background()))
		w.after(lasts, func() { must(w.queue.Resume(context.Background(), "")) })
		return
	case Cancel:
		id := pick(d, w.Tasks...).ID
		_, err := w.queue.Cancel(w.ctx, id)
		w.tracef("person cancels %s: %v", id, err)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch mishap {
	case Sleep:
		w.slept += lasts
	case GatewayClockJump:
		w.gatewaySkew = d.between(-maxGatewaySkew, maxGatewaySkew)
	case Outage:
		w.outageUntil = time.Now().Add(lasts)
	}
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
		shop.CutHistory(1)
		w.after(lasts, func() { shop.CutHistory(0) })
	case StrayLine:
		shop.PutInCart(trading.Line{ItemURL: pick(d, item, tradingtest.ItemURL("stray")), PriceYen: 300})
	case PriceRise:
		shop.Edit(item, func(p *tradingtest.Product) { p.PriceYen += pick[int64](d, 1, 600, 4100) })
	case OrderByHand:
		number := shop.OrderByHand(trading.Line{ItemURL: item})
		w.tracef("the owner orders %s by hand: %s", item, number)
		if d.chance(0.3) {
			w.after(lasts, func() { shop.SetState(number, orderqueue.StateShipped) })
		}
	}
}
