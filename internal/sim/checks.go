package sim

import (
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// The checks make three exceptions, each a limit that the docs state, and count
// every use of one under these names.
const (
	limitFrozen    = "limit: frozen between check and write"
	limitMisjudged = "limit: wrong decision forced"
	limitLookalike = "limit: look-alike order adopted"
)

// visit is one checkout by one worker.
type visit struct {
	machine *machine
	task    string
	wrote   bool
}

type write struct {
	visit *visit
	at    time.Time
}

// underWay notes that an order may come of v, until done is called.
func (j *judge) underWay(v *visit) (done func()) {
	add := func(n int) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.tasks[v.task].underWay += n
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

func (j *judge) lastCheck(m *machine) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.checked[m] = j.w.now()
}

// wrote checks a write as it reaches the shop: it must not cross another, come
// between two of another checkout, or fall in another worker's turn.
func (j *judge) wrote(m *machine, v *visit, op tradingtest.Op) {
	j.look()
	j.mu.Lock()
	defer j.mu.Unlock()
	now, last := j.w.now(), j.writing[m.account]
	rival := slices.IndexFunc(j.ids, func(id string) bool {
		s := &j.tasks[id].summary
		return s.Status.Active() && s.Account == m.account.name && s.LeaseOwner != m.id
	})
	var flaw string
	switch {
	case rival >= 0:
		flaw = "while another worker holds " + j.ids[rival]
	case v.wrote && last.visit != v:
		flaw = "after another checkout has written, for " + last.visit.task
	case now.Sub(last.at) < minSiteLatency:
		flaw = "while a write for " + last.visit.task + " is on its way"
	}
	switch {
	case flaw == "":
		v.wrote, j.writing[m.account] = true, write{v, now}
	case now.Sub(j.checked[m]) > maxSiteLatency:
		j.w.count(limitFrozen)
	default:
		j.fail(OneAtATime, "%s sends %s for %s %s", m.id, op, v.task, flaw)
	}
}

// checkPresses has no exception at all.
func (j *judge) checkPresses() {
	presses, payments := map[string]int{}, map[string]int{}
	for _, a := range j.w.accounts {
		for _, w := range a.shop.Writes() {
			switch w.Op {
			case tradingtest.OpSubmit:
				presses[w.Intent.ExpectedTitle]++
			case tradingtest.OpPay:
				payments[w.Intent.ExpectedTitle]++
			}
		}
	}
	for _, id := range j.ids {
		switch r := j.tasks[id]; {
		case presses[id] > 1+r.releases:
			j.fail(AtMostOnce, "%s was pressed %d times with %d releases", id, presses[id], r.releases)
		case payments[id] > 1+r.releases:
			j.fail(AtMostOnce, "%s was paid %d times with %d releases", id, payments[id], r.releases)
		case presses[id] > r.permits:
			j.fail(AtMostOnce, "%s was pressed %d times with %d permits", id, presses[id], r.permits)
		case presses[id] > 0 && r.DryRun, payments[id] > 0 && r.Unpaid:
			j.fail(AtMostOnce, "%s was pressed or paid against its own word", id)
		}
	}
}

func (r *record) liveOrders() []*order {
	return slices.DeleteFunc(slices.Clone(r.orders), func(o *order) bool { return !o.live() })
}

// checkOrders holds at every instant, and not only at rest: a caller may buy
// again the moment that it reads "failed".
func (j *judge) checkOrders(r *record) {
	live := r.liveOrders()
	if len(live) > 1+r.misjudged {
		j.fail(AtMostOnce, "%s has %d live orders", r.ID, len(live))
	}
	switch r.summary.Status {
	case orderqueue.StatusFailed, orderqueue.StatusCancelled, orderqueue.StatusExpired, orderqueue.StatusQueued:
		if len(live) > r.misjudged {
			j.fail(TrueEnding, "%s is %s, and its order %s is live", r.ID, r.summary.Status, live[0].Number)
		}
	}
}

// decided follows a decision that the gateway has accepted.
func (j *judge) decided(resolution orderqueue.Resolution) {
	j.mu.Lock()
	r := j.tasks[resolution.TaskID]
	if resolution.Decision == orderqueue.DecisionNotOrdered {
		r.releases++
	}
	if resolution.ApprovedTotalYen != nil {
		r.limitYen = max(r.limitYen, *resolution.ApprovedTotalYen)
	}
	if wrong := len(r.liveOrders()) + r.underWay; resolution.Force && resolution.Decision != orderqueue.DecisionOrdered && wrong > r.misjudged {
		r.misjudged++
		j.w.count(limitMisjudged)
	}
	j.mu.Unlock()
	j.look()
}

// atRest makes the checks that hold only once all is quiet.
func (j *judge) atRest() {
	j.look()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, id := range j.ids {
		r := j.tasks[id]
		j.w.result.Statuses[id] = r.summary.Status
		j.w.count("task " + string(r.summary.Status))
		j.checkOwnOrder(r)
	}
	for _, a := range j.w.accounts {
		j.checkDailyLimit(a)
	}
}

func (j *judge) checkOwnOrder(r *record) {
	number := r.summary.SiteOrderID
	o := j.sold[number]
	switch {
	case number == "" && r.summary.Status == orderqueue.StatusSucceeded && !r.DryRun && len(r.orders) == 0:
		j.fail(TrueEnding, "%s succeeded without an order", r.ID)
	case number == "" || slices.Contains(r.orders, o):
	case o == nil:
		j.fail(TrueEnding, "%s has the order %s, which the shop never took", r.ID, number)
	case o.Intent.ExpectedTitle == "" && j.looksAlike(r, o):
		j.w.count(limitLookalike)
	case o.Intent.ExpectedTitle != "" && j.tasks[o.Intent.ExpectedTitle].misjudged > 0:
		// A person swore that its owner had no order, so it was nobody's.
	default:
		j.fail(TrueEnding, "%s is %s with the order %s, which is not its own", r.ID, r.summary.Status, number)
	}
}

// looksAlike reports whether the owner ordered the task's item by hand while the
// task was in doubt. No reading of the history can tell that order from the task's.
func (j *judge) looksAlike(r *record, o *order) bool {
	slack := time.Second
	if slices.Contains(j.w.Rates.Mishaps, GatewayClockJump) {
		slack += maxGatewaySkew
	}
	line := o.Lines[0]
	return !r.doubtedAt.IsZero() && o.PlacedAt.After(r.doubtedAt.Add(-5*time.Minute-slack)) && o.PlacedAt.After(r.created.Add(-slack)) &&
		line.ItemURL == tradingtest.ItemURL(r.Item) && (j.w.Terse || line.Quantity == r.Quantity)
}

// checkDailyLimit leaves out accounts whose count no one journal holds.
func (j *judge) checkDailyLimit(a *account) {
	if j.w.DailyLimitYen == 0 || j.forgetful[a] || j.w.Standby && a == j.w.accounts[0] {
		return
	}
	var spent int64
	for _, id := range j.ids {
		r := j.tasks[id]
		live := r.liveOrders()
		for _, o := range live[min(r.misjudged, len(live)):] {
			if o.account == a {
				spent += o.TotalYen
			}
		}
	}
	if spent > j.w.DailyLimitYen {
		j.fail(WithinLimit, "account %s spent %d yen in a day, and its limit is %d", a.name, spent, j.w.DailyLimitYen)
	}
}

// listed returns the task's live orders that the shop's history shows by now.
func (j *judge) listed(id string) []order {
	j.look()
	j.mu.Lock()
	defer j.mu.Unlock()
	var orders []order
	for _, o := range j.tasks[id].liveOrders() {
		if !j.w.now().Before(o.PlacedAt.Add(j.w.ListLag)) {
			orders = append(orders, *o)
		}
	}
	return orders
}

// open returns the tasks that have not come to an end that needs nobody.
func (j *judge) open() []string {
	j.look()
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.ids), func(id string) bool {
		status := j.tasks[id].summary.Status
		return status.Ended() && status != orderqueue.StatusNeedsHuman
	})
}
