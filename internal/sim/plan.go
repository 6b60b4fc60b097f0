package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

const (
	siteName   = "shop"
	settleTime = 15 * time.Minute
	// workerLimitYen is the limit of a task that has none of its own.
	workerLimitYen = 5000

	// The settle time is the operator's word for how late an order can show, so
	// these three together stay below it.
	maxListLag     = 10 * time.Minute
	maxShopDelay   = 2 * time.Minute
	maxGatewaySkew = 80 * time.Second // either way, so a jump is twice this at most
)

// Plan is all that is decided before a schedule starts.
type Plan struct {
	Seed     uint64
	Scope    orderqueue.Scope
	LeaseTTL time.Duration
	// Standby runs a second worker on the first account.
	Standby        bool
	SubmitByPerson bool
	DailyLimitYen  int64
	// JobsEvery paces the workers' periodic jobs.
	JobsEvery time.Duration

	ListLag         time.Duration
	PageSize        int
	Attended, Terse bool
	Items           []Item

	Tasks []Task
	// Storm is how long things go wrong. After it, everything must come to rest.
	Storm time.Duration
	Rates Rates
	// Incidents strike at set times, whatever the workers are doing.
	Incidents []Incident
	Person    Temper
	// Probe ends with a fresh task for each account, which must get through.
	Probe bool
}

// Item is something that the shop sells.
type Item struct {
	Code     string
	PriceYen int64
	Payment  trading.Payment
	// Quirk is how its checkout goes wrong, if it does.
	Quirk Quirk
}

// Quirk is an item's own way of going wrong.
type Quirk int

// The quirks.
const (
	Plain Quirk = iota
	SoldOut
	Refuses
	RefusesPayment
	Challenges
	ChallengesPayment
	HidesOrderNumber
	quirks
)

// Task is one submit.
type Task struct {
	ID       string
	At       time.Duration
	Item     string
	Quantity int
	// Account is empty for a task that either account may take.
	Account string
	// LimitYen and ExpiresAfter are zero for none.
	LimitYen     int64
	ExpiresAfter time.Duration
	DryRun       bool
	Unpaid       bool
}

// Rates are the chances that one call of a worker goes wrong.
type Rates struct {
	Network, Site, Disk float64
	// Mishap is the chance that one of Mishaps strikes at the call.
	Mishap  float64
	Mishaps []Mishap
	// NearPress multiplies all of them from the permit to the payment, where a
	// fault matters most.
	NearPress float64
}

// Incident is a mishap at a set time.
type Incident struct {
	At      time.Duration
	Mishap  Mishap
	Machine int
}

// Temper is how the operator behaves.
type Temper int

// The tempers.
const (
	// Careful forces a decision only after a long wait.
	Careful Temper = iota
	// Reckless forces at once, on the word of a history that lags.
	Reckless
	// Absent never comes, so whatever heals has healed by itself.
	Absent
)

// dice is a seeded source with the draws that the simulation needs.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice {
	// PCG's first draws from neighbouring seeds are alike, unless they are spread.
	const spread = 0x9E3779B97F4A7C15
	return dice{rand.New(rand.NewPCG((seed+1)*spread, (stream+1)*spread))}
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

// between is exact to the nanosecond, so two draws almost never tie. That is
// what puts the goroutines in one order.
func (d dice) between(low, high time.Duration) time.Duration {
	return low + time.Duration(d.Int64N(int64(high-low)+1))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// Stormy draws a schedule in which anything may go wrong. Each one switches on
// only some kinds of fault: with all at once, no order would get as far as the press.
func Stormy(seed uint64) Plan {
	d := newDice(seed, 0)
	p := drawShop(d, seed)
	p.Standby, p.SubmitByPerson = d.chance(0.3), d.chance(0.1)
	p.Attended = p.SubmitByPerson || d.chance(0.5)
	p.Storm = spread(p.Tasks) + d.between(time.Minute, pick(d, 3*time.Minute, 10*time.Minute, 35*time.Minute))
	p.Person = pick(d, Careful, Careful, Careful, Reckless)
	if d.chance(0.1) {
		p.DailyLimitYen = 4000
	}
	p.Probe = p.DailyLimitYen == 0 && d.chance(0.15)
	for i := range p.Items {
		p.Items[i].Payment = pick(d, trading.PaymentAtSubmit, trading.PaymentAtSubmit, trading.PaymentByWorker, trading.PaymentByWorker, trading.PaymentByPerson)
		if d.chance(0.3) {
			p.Items[i].Quirk = Quirk(d.IntN(int(quirks)))
		}
	}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.LimitYen = pick[int64](d, 0, 0, 3000, 3000, 1500, 1000*int64(t.Quantity))
		t.DryRun, t.Unpaid = d.chance(0.05), d.chance(0.1)
		if d.chance(0.15) {
			t.ExpiresAfter = d.between(2*time.Second, pick(d, 30*time.Second, 20*time.Minute))
		}
	}

	p.Rates = Rates{
		Network: pick(d, 0, 0.02, 0.1, 0.3), Site: pick(d, 0, 0.01, 0.05), Disk: pick(d, 0, 0, 0.005, 0.02),
		Mishap: pick(d, 0.003, 0.01, 0.03), NearPress: pick(d, 1.0, 4, 10),
	}
	for m := range mishaps {
		if d.chance(0.3) && p.admits(m) {
			p.Rates.Mishaps = append(p.Rates.Mishaps, m)
		}
	}
	if len(p.Rates.Mishaps) == 0 {
		p.Rates.Mishaps = []Mishap{Crash}
	}
	for range d.IntN(4) {
		p.Incidents = append(p.Incidents, Incident{At: d.between(0, p.Storm/2), Mishap: pick(d, p.Rates.Mishaps...), Machine: d.IntN(2)})
	}
	return p
}

// admits leaves out what ends a lease behind its holder's back when a second
// worker could then use the account. Against that, the only guard is to run one
// worker for each account.
func (p *Plan) admits(m Mishap) bool { return !p.Standby || m != GatewayClockJump && m != Restore }

// Quiet draws a schedule of ordinary orders in which nothing goes wrong, and
// nobody would help if it did. Add a Crash to it.
func Quiet(seed uint64, payment trading.Payment) Plan {
	p := drawShop(newDice(seed, 0), seed)
	p.Person, p.Storm = Absent, 10*time.Minute
	for i := range p.Items {
		p.Items[i].Payment = payment
	}
	return p
}

func spread(tasks []Task) (last time.Duration) {
	for _, task := range tasks {
		last = max(last, task.At)
	}
	return last
}

func drawShop(d dice, seed uint64) Plan {
	p := Plan{
		Seed:      seed,
		Scope:     pick(d, orderqueue.ScopeGlobal, orderqueue.ScopeAccount),
		LeaseTTL:  pick(d, 20*time.Second, time.Minute, 5*time.Minute, 5*time.Minute),
		ListLag:   pick(d, 0, 30*time.Second, d.between(0, maxListLag), maxListLag),
		JobsEvery: pick(d, 5*time.Minute, 20*time.Minute, 30*time.Minute, 30*time.Minute),
		PageSize:  pick(d, 1, 3, 10),
		Terse:     d.chance(0.2),
		Items:     []Item{{Code: "tea", PriceYen: 1000}, {Code: "cup", PriceYen: 700}},
	}
	within := pick(d, 10*time.Second, 10*time.Second, 2*time.Minute, 10*time.Minute)
	for i := range pick(d, 2, 2, 2, 3, 3, 5) {
		p.Tasks = append(p.Tasks, Task{
			ID: fmt.Sprint("t", i+1), At: d.between(time.Second, within),
			Item: pick(d, "tea", "tea", "cup"), Quantity: pick(d, 1, 1, 1, 2), Account: pick(d, "a", "a", "b", ""),
		})
	}
	return p
}
