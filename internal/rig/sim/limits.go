package sim

import (
	"slices"
	"time"

	"github.com/orderonce/orderonce/trading/tradingtest"
)

// limit is an exception to the checks. Each is one that the docs state, and every
// use is counted under its name.
type limit string

const (
	limitForced      limit = "limit: a wrong decision was forced"
	limitMisread     limit = "limit: a person misread the history"
	limitPaidByHand  limit = "limit: a person paid for another task's order, just before its worker did"
	limitLookalike   limit = "limit: a look-alike order was adopted"
	limitUnlisted    limit = "limit: the shop did not list an order"
	limitRefusedCopy limit = "limit: a resent press was refused, and its order listed later"
	limitForgotten   limit = "limit: the gateway lost a permit and could not know"
	limitBothRecords limit = "limit: a second press after both records were lost"
	limitUnwatched   limit = "limit: an order outlived the journal that knew of its press"
	limitWrongWay    limit = "limit: a history without times ran the wrong way"
	limitBuried      limit = "limit: a revived draft lay below the first page of the history"
	limitAbsent      limit = "limit: ReleaseAbsent released a frozen worker's job"
	limitClockJump   limit = "limit: a worker's clock jumped over the settle time"
	limitFrozen      limit = "limit: a worker froze between its last check and a write"
)

// excuse puts a purchase's orders under a limit, and reports whether there was one.
func (j *judge) excuse(v *visit, why limit) bool {
	if why != "" && v.excuse == "" {
		v.excuse = why
		j.w.count(string(why))
		j.w.tracef("EXCUSED %s: %s", v.name, why)
	}
	return why != ""
}

// whyUnknown returns the limit under which the product cannot know of a live order.
func (j *judge) whyUnknown(v *visit) limit {
	switch {
	case v.forgotten:
		return limitForgotten
	case v.liveOrder().Hidden && (v.disturbed || len(v.orders) > 1):
		return limitUnlisted
	case v.refused && j.w.Shop.ListLag > 0:
		return limitRefusedCopy
	case j.runsTheWrongWay(v.machine.account):
		return limitWrongWay
	case j.buried(v.liveOrder()) && v.disturbed:
		return limitBuried
	}
	return ""
}

// whyUnnamed returns the limit under which no alert may ever name a live order.
func (j *judge) whyUnnamed(o *order) limit {
	switch {
	case o.Hidden:
		return limitUnlisted
	case o.visit.journal != o.visit.machine.disk():
		return limitUnwatched
	case j.runsTheWrongWay(o.account):
		return limitWrongWay
	case j.buried(o):
		return limitBuried
	case j.clockJumped(o) && (j.w.Shop.Quirks.Dates == tradingtest.DatesNone || j.w.Shop.Quirks.ClockAhead < 0):
		return limitClockJump // the search ended early, and the scan goes by dates
	}
	return ""
}

// runsTheWrongWay reports whether the first page of the history lacks the newest orders,
// and no times of day give that away.
func (j *judge) runsTheWrongWay(a *account) bool {
	if !j.w.Shop.Quirks.OldestFirst || j.w.Shop.Quirks.Dates == tradingtest.DatesWithTime {
		return false
	}
	rows := len(a.shop.Ledger())
	if j.w.Shop.Quirks.Drafts {
		rows++
	}
	return rows > j.w.Shop.PageSize
}

// buried reports whether the order began as a draft, and a page of later orders
// stood above it by the time of its press.
func (j *judge) buried(o *order) bool {
	above := 0
	for _, other := range j.orders[:slices.Index(j.orders, o)] {
		if other.account == o.account && other.PlacedAt.After(o.draftedAt) {
			above++
		}
	}
	return !o.draftedAt.IsZero() && above >= j.w.Shop.PageSize
}

func (j *judge) frozeBeforeWrite(m *machine) bool {
	return j.w.now().Sub(j.checked[m]) > maxSiteLatency
}

// pressesLate reports whether a purchase has outlived its permit by more than a
// running worker and the slowest shop take together.
func (v *visit) pressesLate() bool {
	o := v.liveOrder()
	return v.permit > 0 && v.underWay > 0 || o != nil && o.PlacedAt.Sub(v.permitted) > maxShopDelay+30*time.Second
}

// bothRecordsLost reports whether neither the gateway nor the worker of a later
// purchase has a record of an earlier press.
func (j *judge) bothRecordsLost(earlier, later *visit) bool {
	return earlier.forgotten && (j.w.Workers != Buyer || earlier.journal != later.journal)
}

// clockJumped reports whether the clock of a worker on the account jumped forward
// between the purchase and the listing of its order.
func (j *judge) clockJumped(o *order) bool {
	return slices.ContainsFunc(j.w.machines, func(m *machine) bool {
		return m.account == o.account && m.jumpedForward(o.visit.opened, o.PlacedAt.Add(j.w.Shop.ListLag))
	})
}

// looksAlike reports whether nothing that the shop shows tells the order from one
// that a permitted purchase of the task could have placed.
func (j *judge) looksAlike(r *record, o *order) bool {
	if o.visit != nil && o.knownAsOthers(r) {
		return false
	}
	return slices.ContainsFunc(r.visits, func(v *visit) bool {
		same := r.wants(o.Lines, !j.w.Shop.Terse)
		if j.w.Shop.Quirks.Lines == tradingtest.LinesNowhere {
			same = o.Total.Minor == v.total || o.charged == v.total
		}
		// Only the journal that pressed knows when a draft came alive, and a forced decision overrules it.
		seemsOld := !o.draftedAt.IsZero() && (o.visit.journal != v.journal || o.visit.excuse == limitForced)
		dated := j.datedWithin(v, o.PlacedAt) || seemsOld && j.datedWithin(v, o.draftedAt)
		// Nor does another know when a page that waited for a person was closed.
		dated = dated || v.challenged && j.w.Standby && j.datedWithin(v, o.PlacedAt.Add(-j.w.Shop.Quirks.ClockAhead))
		return v.permit > 0 && v.machine.account == o.account && same && dated
	})
}

// knownAsOthers reports whether something shows that another task's order is not r's.
func (o *order) knownAsOthers(r *record) bool {
	owner := o.visit.task
	switch {
	case o.Note != "":
		return true
	case o.visit.excuse != "" || !owner.wants(o.Lines, true):
		return false // its owner has lost track of it, or asked for other goods
	case owner.summary.SiteOrderID == "":
		return owner.Address != r.Address
	}
	return owner.summary.SiteOrderID == o.Number && !slices.Contains(owner.given, o.Number)
}

// datedWithin reports whether an order's date, as the shop shows it, is from 15
// minutes before the purchase to 30 after its permit. A page that waits for a
// person counts until 15 minutes after it has closed.
func (j *judge) datedWithin(v *visit, placedAt time.Time) bool {
	quirks := j.w.Shop.Quirks
	earliest := placedAt.Add(quirks.ClockAhead).In(japan)
	latest := earliest
	switch quirks.Dates {
	case tradingtest.DatesNone:
		return true
	case tradingtest.DatesOnly:
		earliest = time.Date(earliest.Year(), earliest.Month(), earliest.Day(), 0, 0, 0, 0, japan)
		latest = earliest.AddDate(0, 0, 1)
	}
	// Our own clocks may be wrong too.
	slack := j.w.GatewayAhead.Abs() + maxGatewayJump
	if j.w.mayHave(WorkerClockJump) {
		slack += longestMishap
	}
	inTime := earliest.Before(v.permitted.Add(30*time.Minute + slack))
	if j.w.SubmitByPerson || v.challenged {
		inTime = inTime || v.closed.IsZero() || earliest.Before(v.closed.Add(15*time.Minute+slack))
	}
	return inTime && latest.After(v.opened.Add(-15*time.Minute-slack))
}

// memory is what the gateway knew when a backup was taken.
type memory struct {
	elapsed time.Duration
	cursor  int64
	tasks   []record
}

// remember goes with a backup. There is one at a time.
func (j *judge) remember() (then memory, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.backedUp {
		return then, false
	}
	j.catchUp()
	j.backedUp, then = true, memory{elapsed: j.w.elapsed(), cursor: j.cursor}
	for _, r := range j.tasks {
		then.tasks = append(then.tasks, *r)
	}
	return then, true
}

// rollBack has the gateway go back to a backup, and returns the tasks that it lost.
func (j *judge) rollBack(then memory, marked bool, goBack func()) (lost []Task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.catchUp()
	goBack()
	j.backedUp, j.cursor = false, then.cursor
	for i, r := range j.tasks {
		var old record
		if i < len(then.tasks) {
			old = then.tasks[i]
		} else {
			lost = append(lost, r.Task)
		}
		r.summary, r.withdrawn = old.summary, old.withdrawn && !marked
		for _, v := range r.visits {
			if v.permit > old.permits {
				j.w.count("permit lost with the database")
				v.forgotten = v.forgotten || !marked || old.ID == ""
			}
		}
	}
	return lost
}
