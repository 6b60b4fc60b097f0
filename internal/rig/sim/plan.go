package sim

import (
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

const (
	siteName   = "shop"
	settleTime = 15 * time.Minute
	// workerLimit is the limit of a task that has none of its own. Like every
	// amount here, it counts the smallest unit of the plan's currency.
	workerLimit = 5000

	// The settle time is the operator's word for how late an order can show, so
	// these three together stay below it.
	maxListLag     = 10 * time.Minute
	maxShopDelay   = 2 * time.Minute
	maxGatewayJump = 80 * time.Second // either way, so one jump is twice this at most
)

// Plan is all that is decided before a schedule starts.
type Plan struct {
	Seed uint64
	// SQLite keeps the gateway's store and the journals in files.
	SQLite   bool
	Scope    orderqueue.Scope
	LeaseTTL time.Duration
	// GatewayAhead is how far the gateway's clock is off from the start.
	GatewayAhead time.Duration
	// Midnight is when the day ends. If it is zero, the day outlasts the schedule.
	Midnight time.Duration

	// Accounts each have a worker of that kind.
	Accounts []string
	Workers  Kind
	// Standby runs a second worker on the first account.
	Standby        bool
	Recover        bool
	SubmitByPerson bool
	DailyLimit     int64
	// Verify, ReleaseAbsent and Retry are for a [Handler].
	Verify, ReleaseAbsent, Retry bool
	// JobsEvery paces the workers' periodic jobs.
	JobsEvery time.Duration
	// Click is the time from the call that presses a button until the request has
	// left the machine. A crash within it loses the press.
	Click Span

	// Shop is each account's. Its clock and its order prefix are filled in.
	Shop  tradingtest.ShopConfig
	Items []Item
	// OldOrders is how many orders each account has from earlier days.
	OldOrders int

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

// Span is a range of durations.
type Span struct{ From, To time.Duration }

// Kind is the program that the machines run.
type Kind int

// The kinds of worker.
const (
	// Buyer is [trading.Worker].
	Buyer Kind = iota
	// Handler is [orderqueue.Work], whose one step is a whole order.
	Handler
	// Careless has no journal, looks at nothing, and asks again for a permit after
	// any trouble. Only the gateway stands between it and a second order.
	Careless
)

// String names the kind.
func (k Kind) String() string { return [...]string{"shop worker", "Work", "careless worker"}[k] }

// Item is something that the shop sells.
type Item struct {
	Code    string
	Price   int64
	Payment trading.Payment
	Flaw    Flaw
}

// Flaw is an item's own way of going wrong.
type Flaw int

// The flaws.
const (
	Plain Flaw = iota
	SoldOut
	Refuses
	RefusesPayment
	Challenges
	ChallengesPayment
	HidesOrderNumber
	flaws
)

// Task is one submit.
type Task struct {
	ID    string
	At    time.Duration
	Lines []Line
	// Address is a checkout value, or empty.
	Address string
	// Account is empty for a task that either account may take.
	Account string
	// Limit and ExpiresAfter are zero for none.
	Limit        int64
	ExpiresAfter time.Duration
	DryRun       bool
	Unpaid       bool
}

// Line is one item of a task.
type Line struct {
	Item     string
	Quantity int
}

// Rates are the chances that one call of a worker goes wrong.
type Rates struct {
	Network, Site, Disk float64
	// Mishap is the chance that one of Mishaps strikes at the call.
	Mishap  float64
	Mishaps []Mishap
	// NearPress multiplies all of them from the confirmation page to the end of the
	// purchase, where a fault matters most.
	NearPress float64
	// Aimed is the chance that one of the calls from a permit onwards is struck,
	// most often by a crash. Chance alone seldom hits the short steps there.
	Aimed float64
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
	// Reckless forces at once, on the word of a history that lags, and makes slips.
	Reckless
	// Absent never comes, so whatever heals has healed by itself.
	Absent
)

func (p *Plan) money(minor int64) orderqueue.Money {
	if minor == 0 {
		return orderqueue.Money{}
	}
	return orderqueue.Money{Minor: minor, Currency: p.Shop.Currency}
}

func (p *Plan) mayHave(mishaps ...Mishap) bool {
	return slices.ContainsFunc(mishaps, func(m Mishap) bool { return slices.Contains(p.Rates.Mishaps, m) })
}

// wants reports whether the lines are the task's goods, with or without their quantities.
func (t *Task) wants(lines []trading.Line, quantities bool) bool {
	return len(lines) == len(t.Lines) && !slices.ContainsFunc(t.Lines, func(want Line) bool {
		return !slices.ContainsFunc(lines, func(line trading.Line) bool {
			return line.ItemURL == tradingtest.ItemURL(want.Item) && (!quantities || line.Quantity == want.Quantity)
		})
	})
}
