package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// Result is how a schedule went.
type Result struct {
	// Violations are the checks that failed, in order.
	Violations []Violation
	// Trace has a line for everything that happened, if it was asked for.
	Trace []string
	// Counts says how often each notable thing happened.
	Counts map[string]int
	// Statuses has each task's status at the end.
	Statuses map[string]orderqueue.Status
	// Moments are the workers' calls while they held a task.
	Moments []Moment
}

// Moment is one call of a worker.
type Moment struct {
	Machine int
	Op      tradingtest.Op
	// It began, took effect At, and took so long in all.
	Began, At, Took time.Duration
}

// world is one schedule. Its mutex is never held while waiting.
type world struct {
	Plan
	ctx     context.Context
	start   time.Time
	running sync.WaitGroup
	tracing bool

	// dir has the files of a plan on SQLite.
	dir      string
	gateway  *gateway
	accounts []*account
	machines []*machine
	judge    *judge

	mu     sync.Mutex
	result Result
	// ahead is how far every wall clock is ahead of the timers.
	ahead       time.Duration
	gatewayJump time.Duration
	outageUntil time.Time
	slowOrders  []chan struct{}
	files       []io.Closer
}

// account is one account at the shop.
type account struct {
	name string
	shop *tradingtest.Shop
}

// japan is the time zone of the shop, and of the worker's day.
var japan = time.FixedZone("JST", 9*60*60)

// Run plays a plan to its end. The caller must be in a synctest bubble. A plan on
// SQLite needs an empty dir.
func Run(plan Plan, dir string, trace bool) Result {
	ctx, stop := context.WithCancel(context.Background())
	w := &world{Plan: plan, ctx: ctx, start: time.Now(), tracing: trace, dir: dir}
	w.result = Result{Counts: map[string]int{}, Statuses: map[string]orderqueue.Status{}}
	w.build()

	for _, m := range w.machines {
		w.after(w.dice("boot", m.id).between(0, time.Second), m.boot)
	}
	for _, task := range w.Tasks {
		w.after(task.At, func() { w.submit(task) })
	}
	for _, incident := range w.Incidents {
		w.after(incident.At, func() { w.strike(incident.Mishap, w.machines[incident.Machine], w.dice("incident")) })
	}
	newPerson(w).watch()
	w.judge.atRest()

	stop()
	for _, m := range w.machines {
		m.kill()
	}
	w.running.Wait()
	for _, file := range w.files {
		must(file.Close())
	}
	return w.result
}

func (w *world) build() {
	if w.Midnight > 0 {
		year, month, day := w.start.In(japan).Date()
		w.ahead = time.Date(year, month, day+1, 0, 0, 0, 0, japan).Sub(w.start) - w.Midnight
	}
	w.gateway, w.judge = newGateway(w), newJudge(w)
	for _, name := range w.Accounts {
		a := &account{name, w.newShop(name)}
		w.accounts = append(w.accounts, a)
		w.addMachine("w"+name, a)
	}
	if w.Standby {
		w.addMachine("standby", w.accounts[0])
	}
	w.count("schedule with " + w.Workers.String())
	if w.SQLite {
		w.count("schedule on SQLite")
	}
}

func (w *world) newShop(name string) *tradingtest.Shop {
	cfg := w.Shop
	cfg.OrderPrefix, cfg.Now = name, func() time.Time { return w.now().In(japan) }
	shop := tradingtest.NewShop(cfg)

	// An item's title holds every task's id, and a task expects its own id in the
	// title. That tells the judge whose purchase is whose, and tells the worker nothing.
	ids := " probe-a probe-b"
	for _, task := range w.Tasks {
		ids += " " + task.ID
	}
	for _, item := range append([]Item{{Code: "probe", Price: 1, Payment: trading.PaymentAtSubmit}}, w.Items...) {
		shop.Edit(tradingtest.ItemURL(item.Code), func(p *tradingtest.Product) {
			*p = tradingtest.Product{
				Title: item.Code + ids, Price: w.money(item.Price), Payment: item.Payment, PayWithin: 72 * time.Hour,
				SoldOut: item.Flaw == SoldOut, Refuse: item.Flaw == Refuses, RefusePayment: item.Flaw == RefusesPayment,
				Challenge: item.Flaw == Challenges, ChallengePayment: item.Flaw == ChallengesPayment,
				HideOrderNumber: item.Flaw == HidesOrderNumber,
			}
		})
	}
	for i := range w.OldOrders {
		number := shop.OrderByHand(trading.Line{ItemURL: tradingtest.ItemURL(w.Items[i%len(w.Items)].Code)})
		shop.EditSale(number, func(sale *tradingtest.Sale) {
			sale.State, sale.PlacedAt = orderqueue.StateDelivered, sale.PlacedAt.AddDate(0, 0, i-w.OldOrders-3)
		})
	}
	return shop
}

func (w *world) submit(task Task) {
	intent := trading.Intent{MaxTotal: w.money(task.Limit)}
	for _, line := range task.Lines {
		intent.Items = append(intent.Items, trading.BasketItem{ItemURL: tradingtest.ItemURL(line.Item), Quantity: line.Quantity, ExpectedTitle: task.ID})
	}
	if task.Address != "" {
		intent.Checkout = map[string]string{"address": task.Address}
	}
	if task.Unpaid {
		intent.Pay = new(false)
	}
	request := orderqueue.Request{ID: task.ID, Site: siteName, Account: task.Account}
	if task.DryRun {
		request.Mode = orderqueue.ModeDryRun
	}
	if task.ExpiresAfter > 0 {
		request.ExpiresAt = w.gatewayNow().Add(task.ExpiresAfter)
	}
	var err error
	request.Intent, err = json.Marshal(intent)
	must(err)
	w.judge.expect(task)
	_, err = w.gateway.queue().Submit(context.Background(), request)
	must(err)
	w.judge.look()
}

// now is the true time.
func (w *world) now() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Add(w.ahead)
}

func (w *world) gatewayNow() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Add(w.ahead + w.GatewayAhead + w.gatewayJump)
}

// listed reports whether the shop's history shows the order by now.
func (w *world) listed(sale *tradingtest.Sale) bool {
	return !sale.Hidden && !w.now().Before(sale.PlacedAt.Add(w.Shop.ListLag))
}

func (w *world) elapsed() time.Duration { return time.Since(w.start) }

func (w *world) stormy() bool { return w.elapsed() < w.Storm }

// dice depends on the seed, the millisecond and the names, and on no shared state,
// so it does not matter which of two goroutines draws first.
func (w *world) dice(names ...string) dice {
	hash := fnv.New64a()
	for _, name := range names {
		hash.Write([]byte(name))
	}
	return newDice(w.Seed, hash.Sum64()^uint64(w.elapsed()/time.Millisecond))
}

// after runs fn later, unless the schedule has ended by then.
func (w *world) after(d time.Duration, fn func()) {
	w.running.Go(func() {
		if w.sleep(d) {
			fn()
		}
	})
}

// sleep reports whether the schedule is still running.
func (w *world) sleep(d time.Duration) bool { return wait.Sleep(w.ctx, d) == nil }

func (w *world) tracef(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tracing && w.ctx.Err() == nil {
		line := fmt.Sprintf("%-13s", w.elapsed().Truncate(time.Millisecond)) + fmt.Sprintf(format, args...)
		w.result.Trace = append(w.result.Trace, strings.TrimSpace(line))
	}
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.Counts[what]++
}

// closeAtEnd takes an open file.
func (w *world) closeAtEnd(file io.Closer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files = append(w.files, file)
}

// must is for calls that can fail only through a mistake in the simulation.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// sure is must for a call that has a result.
func sure[T any](result T, err error) T {
	must(err)
	return result
}
