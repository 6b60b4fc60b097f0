package sim

import (
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// checkPress checks a press as it reaches the shop.
func (j *judge) checkPress(v *visit) {
	r := v.task
	switch {
	case v.pressed || v.permit == 0:
		j.fail(AtMostOnce, "%s was pressed without a permit of its own", v.name)
	case r.DryRun:
		j.fail(AtMostOnce, "%s was pressed, and is a dry run", v.name)
	case j.w.Workers != Buyer:
	case v.total > r.limit:
		j.fail(WithinLimit, "%s was pressed at %d, and its limit is %d", v.name, v.total, r.limit)
	case v.lines != nil && !r.wants(v.lines, true):
		j.fail(WithinLimit, "%s was pressed although its page showed other goods", v.name)
	}
	v.pressed = true

	presses, unrecorded := 0, 0
	for _, earlier := range r.visits {
		if earlier.pressed {
			presses++
		}
		// A slow press can reach the shop after a later one.
		if earlier.pressed && earlier != v && (j.bothRecordsLost(earlier, v) || j.bothRecordsLost(v, earlier)) {
			unrecorded++
		}
	}
	switch {
	case presses > 1+r.releases+unrecorded:
		j.fail(AtMostOnce, "%s was pressed %d times with %d releases", r.ID, presses, r.releases)
	case presses > 1+r.releases:
		j.w.count(string(limitBothRecords))
	}
}

func (j *judge) checkNewOrder(o *order) {
	r := o.visit.task
	if r.withdrawn && o.visit.forgotten {
		j.excuse(o.visit, limitForgotten) // the gateway took the cancel for one from before the permit
	}
	if r.withdrawn && o.visit.excuse == "" {
		j.fail(TrueEnding, "%s was ordered after its cancel was accepted", r.ID)
	}
	if o.Intent.Checkout["address"] != r.Address {
		j.fail(TrueEnding, "order %s of %s goes to %q", o.Number, r.ID, o.Intent.Checkout["address"])
	}
}

// standing returns the task's purchases that have a live order which no limit covers.
func (r *record) standing() (visits []*visit) {
	for _, v := range r.visits {
		if v.excuse == "" && v.liveOrder() != nil {
			visits = append(visits, v)
		}
	}
	return visits
}

// checkOrders holds at every instant, and not only at rest: a caller may buy
// again the moment that it reads "failed".
func (j *judge) checkOrders(r *record) {
	standing, status := r.standing(), r.summary.Status
	denied := slices.Contains([]orderqueue.Status{
		orderqueue.StatusFailed, orderqueue.StatusCancelled, orderqueue.StatusExpired, orderqueue.StatusQueued, orderqueue.StatusScheduled,
	}, status)
	switch {
	case len(standing) > 1 && !j.excuse(standing[0], j.whyUnknown(standing[0])):
		j.fail(AtMostOnce, "%s has the live orders %s and %s", r.ID, standing[0].liveOrder().Number, standing[1].liveOrder().Number)
	case len(standing) == 1 && denied && !j.excuse(standing[0], j.whyUnknown(standing[0])):
		j.fail(TrueEnding, "%s is %s, and its order %s is live", r.ID, status, standing[0].liveOrder().Number)
	}
}

// reported follows a worker's report, and checks the order or the success that it gave the task.
func (j *judge) reported(r *record, before *orderqueue.Summary, report *orderqueue.Report) {
	if report.Outcome != "" && report.ErrorCode != orderqueue.ReasonChallenge {
		for _, v := range r.visits {
			if v.closed.IsZero() && v.underWay == 0 {
				v.closed = j.w.now()
			}
		}
	}
	number := r.summary.SiteOrderID
	o := j.order(number)
	if number != "" && number != before.SiteOrderID && !slices.Contains(r.given, number) {
		j.checkOwnOrder(r, o)
	}
	if r.summary.Status != orderqueue.StatusSucceeded || before.Status == orderqueue.StatusSucceeded || r.DryRun || len(r.given) > 0 {
		return
	}
	switch {
	case number == "" && !slices.ContainsFunc(r.visits, func(v *visit) bool { return len(v.orders) > 0 }):
		j.fail(TrueEnding, "%s succeeded without an order", r.ID)
	case o != nil && o.State == orderqueue.StateAwaitingPayment && !r.Unpaid:
		j.fail(TrueEnding, "%s succeeded, and its order %s is not paid", r.ID, number)
	}
}

func (j *judge) checkOwnOrder(r *record, o *order) {
	switch {
	case o == nil:
		j.fail(TrueEnding, "%s has the order %s, which the shop never took", r.ID, r.summary.SiteOrderID)
	case o.visit != nil && o.visit.task == r:
	case !j.looksAlike(r, o):
		j.fail(TrueEnding, "%s has the order %s, which is not its own", r.ID, o.Number)
	case o.visit == nil || o.visit.excuse != "":
		j.w.count(string(limitLookalike))
	default:
		j.excuse(o.visit, limitLookalike)
	}
}

// decided follows a decision that the gateway has accepted. One that says "there
// is no order" is the person's own mistake only if they forced it, or if they
// had the order before their eyes, in the history or in the task.
func (j *judge) decided(r *record, decision *orderqueue.Resolution) {
	j.w.count("decision " + string(decision.Decision))
	r.limit = max(r.limit, decision.ApprovedTotal.Minor)
	switch decision.Decision {
	case orderqueue.DecisionReopen:
		return
	case orderqueue.DecisionOrdered:
		r.given = append(r.given, decision.SiteOrderID)
		if o := j.order(decision.SiteOrderID); o != nil && o.visit != nil && o.visit.task != r {
			j.excuse(o.visit, limitMisread)
		}
		return
	case orderqueue.DecisionNotOrdered:
		r.releases++
	}
	advised := decision.Note != noteLooked // a policy's release rests on the product's word too
	if advised && decision.Decision == orderqueue.DecisionNotOrdered {
		j.w.count("release on advice alone, by " + decision.Actor)
	}
	for _, v := range r.visits {
		switch o := v.liveOrder(); {
		case v.excuse != "":
		case decision.Force && (o != nil || v.permit > 0 && v.underWay > 0):
			j.excuse(v, limitForced)
		case decision.Actor == orderqueue.ActorReleaseAbsent && v.pressesLate():
			j.excuse(v, limitAbsent)
		case o == nil:
		case !advised && (j.w.listed(&o.Sale) || o.Number == r.summary.SiteOrderID):
			j.excuse(v, limitMisread)
		case j.excuse(v, j.whyUnknown(v)):
		case advised && j.clockJumped(o):
			j.excuse(v, limitClockJump)
		default:
			j.fail(SoundAdvice, "%s took %s without force (%s), and its order %s is live", r.ID, decision.Decision, decision.Note, o.Number)
		}
	}
}

// atRest makes the checks that hold only once all is quiet.
func (j *judge) atRest() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.catchUp()
	for _, r := range j.tasks {
		j.w.result.Statuses[r.ID] = r.summary.Status
		j.w.count("task " + string(r.summary.Status))
	}
	for _, a := range j.w.accounts {
		j.checkDailyLimit(a)
	}
	for _, o := range j.orders {
		switch {
		case o.visit == nil || !o.live():
		case !j.told(o) && j.w.Workers == Buyer && j.whyUnnamed(o) != "":
			j.w.count(string(j.whyUnnamed(o)))
		case j.named[o.Number] && o.visit.excuse == limitForced:
			j.w.count("order named despite a wrong forced decision")
		}
	}
}

// untold returns something about an order that a person has yet to hear, or "".
func (j *judge) untold() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.catchUp()
	if j.w.Workers != Buyer {
		return ""
	}
	for _, o := range j.orders {
		if o.visit != nil && o.live() && !j.told(o) && j.whyUnnamed(o) == "" {
			return "nothing names the order " + o.Number + " of " + o.visit.name
		}
	}
	for _, r := range j.tasks {
		number := r.summary.SiteOrderID
		if r.summary.Status == orderqueue.StatusSucceeded && number != "" && j.drifted(r, j.order(number)) && !j.warned(r) {
			return r.ID + " succeeded, and no alert says that " + number + " is not what it asked for"
		}
	}
	return ""
}

// drifted reports whether the shop shows that a task's order is not what was guarded.
func (j *judge) drifted(r *record, o *order) bool {
	if o == nil {
		return r.summary.Account != "" // a person gave a number that the shop does not have
	}
	// Only the journal that pressed knows what was guarded.
	own := o.visit != nil && o.visit.task == r && o.visit.journal == o.visit.machine.disk() && !slices.Contains(r.given, o.Number)
	shown := o.live() && !o.Hidden && j.w.Shop.Quirks.Lines != tradingtest.LinesNowhere
	return own && shown && !r.wants(o.Lines, !j.w.Shop.Terse)
}

// warned reports whether an alert has said that something is wrong with the task's order.
func (j *judge) warned(r *record) bool {
	return slices.Contains(r.alerts, orderqueue.AlertOrderDrift) || slices.Contains(r.alerts, orderqueue.AlertDuplicateOrder)
}

// told reports whether a person has been pointed to the order: by its number, or
// by a warning about another order of the same press.
func (j *judge) told(o *order) bool {
	return j.named[o.Number] || len(o.visit.orders) > 1 && j.warned(o.visit.task)
}

// checkDailyLimit adds up what each journal let through on each day. A purchase
// that spans midnight belongs to neither day.
func (j *judge) checkDailyLimit(a *account) {
	type ledger struct {
		journal trading.Journal
		day     int
	}
	spent := map[ledger]int64{}
	for _, v := range j.visits {
		o := v.liveOrder()
		if j.w.DailyLimit == 0 || v.machine.account != a || o == nil || v.excuse != "" {
			continue
		}
		key := ledger{v.journal, v.opened.In(japan).YearDay()}
		if key.day != o.PlacedAt.In(japan).YearDay() {
			continue
		}
		// The worker can know only what the page showed, and what the shop says now.
		spent[key] += min(v.total, o.Total.Minor)
		if spent[key] > j.w.DailyLimit {
			j.fail(WithinLimit, "account %s spent %d in a day, and its limit is %d", a.name, spent[key], j.w.DailyLimit)
		}
	}
}
