package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// Quiet draws a schedule of ordinary orders of one line in which nothing goes
// wrong, and nobody would help if it did. Add a Crash to it.
func Quiet(seed uint64, payment trading.Payment) Plan {
	p := drawOrdinary(newDice(seed, 0), seed)
	p.Person, p.Storm, p.Recover = Absent, p.lastSubmit()+time.Minute, true
	p.Shop.Payment, p.Shop.Payer = payment, true
	return p
}

// Stormy draws a schedule in which anything may go wrong. Each one switches on
// only some kinds of fault: with all at once, no order would get as far as the press.
func Stormy(seed uint64) Plan {
	d := newDice(seed, 0)
	p := drawOrdinary(d, seed)
	p.SQLite = seed%200 == 0
	p.Workers = maybe(d, 0.14, Handler, Careless)
	p.Standby, p.Recover = d.chance(0.3), d.chance(0.5)
	p.Person = pick(d, Careful, Careful, Careful, Reckless)
	p.GatewayAhead = maybe(d, 0.2, 6*time.Minute, -10*time.Minute)

	if d.chance(0.6) {
		p.Accounts = p.Accounts[:1] // where tasks are most easily confused
	}

	for i := range p.Tasks {
		p.Tasks[i].vary(d)
		p.Tasks[i].Account = maybe(d, 0.75, p.Accounts...)
	}
	p.Storm = p.lastSubmit() + d.between(time.Minute, pick(d, 3*time.Minute, 10*time.Minute, 35*time.Minute))
	p.Midnight = maybe(d, 0.2, pick(d, p.Tasks...).At+d.between(0, 15*time.Second), d.between(time.Second, p.Storm))
	if p.Workers == Buyer {
		p.varyShop(d)
	} else {
		p.Shop.Payment, p.Shop.Notes = trading.PaymentAtSubmit, true
		p.Items[0].Flaw = maybe(d, 0.15, Refuses, HidesOrderNumber)
		p.Verify, p.Retry = d.chance(0.6), d.chance(0.5)
		p.ReleaseAbsent = p.Verify && d.chance(0.5)
	}
	p.Probe = p.DailyLimit == 0 && d.chance(0.15)
	p.drawFaults(d)
	return p
}

func drawOrdinary(d dice, seed uint64) Plan {
	p := Plan{
		Seed:      seed,
		Accounts:  []string{"a", "b"},
		Scope:     pick(d, orderqueue.ScopeGlobal, orderqueue.ScopeAccount),
		LeaseTTL:  pick(d, 20*time.Second, time.Minute, 5*time.Minute, 5*time.Minute),
		JobsEvery: pick(d, 5*time.Minute, 20*time.Minute, 30*time.Minute, 30*time.Minute),
		Click:     Span{50 * time.Millisecond, 150 * time.Millisecond},
		Shop: tradingtest.ShopConfig{
			Currency: pick(d, "JPY", "USD"),
			ListLag:  pick(d, 0, 30*time.Second, d.between(0, maxListLag), maxListLag),
			PageSize: pick(d, 1, 3, 10),
			Terse:    d.chance(0.2),
			Checkout: map[string][]string{"address": nil},
		},
		// Two cost the same, so that a total alone does not tell them apart.
		Items: []Item{{Code: "tea", Price: 1000}, {Code: "cup", Price: 700}, {Code: "pot", Price: 1000}},
	}
	within := pick(d, 10*time.Second, 10*time.Second, 2*time.Minute, 10*time.Minute)
	for i := range pick(d, 2, 2, 2, 3, 3, 5) {
		p.Tasks = append(p.Tasks, Task{
			ID: fmt.Sprint("t", i+1), At: d.between(time.Second, within),
			Lines: []Line{{pick(d, "tea", "tea", "cup"), pick(d, 1, 1, 1, 2)}}, Account: pick(d, "a", "a", "b", ""),
		})
	}
	return p
}

func (p *Plan) lastSubmit() (last time.Duration) {
	for _, task := range p.Tasks {
		last = max(last, task.At)
	}
	return last
}

func (t *Task) vary(d dice) {
	if d.chance(0.3) {
		for _, item := range pick(d, []string{"pot"}, []string{"cup", "tea"}, []string{"tea", "cup", "pot"}) {
			if item != t.Lines[0].Item {
				t.Lines = append(t.Lines, Line{item, 1})
			}
		}
	}
	t.Address = maybe(d, 0.2, "home", "office")
	t.Limit = pick(d, 0, 0, 4000, 4000, 1500*int64(len(t.Lines)), 1000*int64(t.Lines[0].Quantity+len(t.Lines)-1))
	t.DryRun, t.Unpaid = d.chance(0.05), d.chance(0.1)
	if d.chance(0.15) {
		t.ExpiresAfter = d.between(2*time.Second, pick(d, 30*time.Second, 20*time.Minute))
	}
}

// varyShop draws what only the shop worker has to deal with.
func (p *Plan) varyShop(d dice) {
	p.SubmitByPerson = d.chance(0.1)
	p.DailyLimit = maybe[int64](d, 0.1, 4000)
	p.OldOrders = pick(d, 0, 0, 1, 4)
	p.Shop.Attended = p.SubmitByPerson || d.chance(0.5)
	p.Shop.Notes, p.Shop.Payer = d.chance(0.25), d.chance(0.7)
	p.Shop.Tracking = p.Shop.Notes
	p.Shop.Payment = maybe(d, 0.3, trading.PaymentAtSubmit, trading.PaymentOnDelivery)
	for i := range p.Items {
		p.Items[i].Payment = pick(d, trading.PaymentAtSubmit, trading.PaymentAtSubmit, trading.PaymentByWorker, trading.PaymentByWorker, trading.PaymentByPerson)
		p.Items[i].Flaw = maybe(d, 0.25, Flaw(d.IntN(int(flaws))))
	}
	if d.chance(0.6) {
		p.Shop.Quirks = drawQuirks(d)
	}
}

func drawQuirks(d dice) tradingtest.Quirks {
	q := tradingtest.Quirks{
		Splits: d.chance(0.15), Drafts: d.chance(0.25), KeepsCart: d.chance(0.25), NoConfirmationLines: d.chance(0.3),
		Lines:    maybe(d, 0.4, tradingtest.LinesOnOrderPage, tradingtest.LinesNowhere),
		Items:    maybe(d, 0.4, tradingtest.ItemsBySKU, tradingtest.ItemsByTitle, tradingtest.ItemsByOtherLink, tradingtest.ItemsByTitleAsLink),
		States:   maybe(d, 0.25, tradingtest.StatesNone, tradingtest.StatesUnknown),
		Dates:    maybe(d, 0.35, tradingtest.DatesOnly, tradingtest.DatesOnly, tradingtest.DatesNone),
		NoTotals: d.chance(0.1), OldestFirst: d.chance(0.08),
		ClockAhead: maybe(d, 0.3, 10*time.Minute, -6*time.Minute, 9*time.Hour, -9*time.Hour),
	}
	// A shop that shows no states is taken to list only live orders.
	q.Drafts = q.Drafts && q.States != tradingtest.StatesNone
	q.StaleDrafts = q.Drafts && d.chance(0.4)
	return q
}

func (p *Plan) drawFaults(d dice) {
	p.Rates = Rates{
		Network: pick(d, 0, 0.02, 0.1, 0.3), Site: pick(d, 0, 0.01, 0.05), Disk: pick(d, 0, 0, 0.005, 0.02),
		Mishap: pick(d, 0.003, 0.01, 0.03), NearPress: pick(d, 1.0, 4, 10), Aimed: maybe(d, 0.35, 0.3, 0.7),
	}
	if p.Workers != Buyer {
		p.Rates.Mishap *= 3 // they make far fewer calls
	}
	for m := range mishaps {
		if d.chance(m.share()) && p.admits(m) {
			p.Rates.Mishaps = append(p.Rates.Mishaps, m)
		}
	}
	if len(p.Rates.Mishaps) == 0 {
		p.Rates.Mishaps = []Mishap{Crash}
	}
	for range d.IntN(4) {
		p.Incidents = append(p.Incidents, Incident{At: d.between(0, p.Storm/2), Mishap: pick(d, p.Rates.Mishaps...), Machine: d.IntN(len(p.Accounts))})
	}
}

// admits leaves out the mishaps against which the docs promise nothing in this plan.
func (p *Plan) admits(m Mishap) bool {
	switch {
	case p.Standby && slices.Contains([]Mishap{GatewayClockJump, Restore, CopyBack}, m):
		// They end a lease behind its holder's back. The only guard is to run one
		// worker for each account.
		return false
	case m == Sleep && p.Standby && p.mayHave(WorkerClockJump):
		// Only the wall clock shows a sleep, and one that is set back hides it.
		return false
	case p.Workers != Buyer:
		// These read no history and no cart, and keep no journal.
		return m < StrayLine && m != LostJournal && m != FullDisk
	}
	// The day of a limit is the day on the worker's clock.
	return m != WorkerClockJump || p.DailyLimit == 0 || p.Midnight == 0
}
