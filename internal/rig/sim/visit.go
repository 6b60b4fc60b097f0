package sim

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// visit is one purchase by one worker. The judge's mutex guards it.
type visit struct {
	name    string
	task    *record
	machine *machine
	journal trading.Journal
	// total and lines are what its confirmation page showed.
	total int64
	lines []trading.Line

	// underWay counts its open page, and its press while the shop works on it.
	underWay int
	// permit is the place of its permit among the task's, from 1, or 0 for none.
	permit                              int
	wrote, pressed, refused, challenged bool
	// disturbed is true if something kept its worker from recording the shop's answer.
	disturbed bool
	// opened is when it began. closed is when its page closed or, if it was
	// disturbed, when a worker next said that the task had stopped.
	opened, permitted, closed time.Time

	orders []*order
	paid   bool
	// excuse is the limit that covers its orders, if one does.
	excuse limit
	// forgotten is true if the gateway lost its permit, and could not know.
	forgotten bool
}

type write struct {
	visit *visit
	at    time.Time
}

func (v *visit) liveOrder() *order { return find(v.orders, (*order).live) }

func (j *judge) newVisit(m *machine, taskID string) *visit {
	journal := m.disk()
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.task(taskID)
	v := &visit{name: fmt.Sprint(taskID, "/", len(r.visits)+1), task: r, machine: m, journal: journal, opened: j.w.now()}
	r.visits, j.visits = append(r.visits, v), append(j.visits, v)
	return v
}

func (j *judge) visitOf(intent trading.Intent) *visit {
	name := intent.ExpectedTitle
	if len(intent.Items) > 0 {
		name = intent.Items[0].ExpectedTitle
	}
	return find(j.visits, func(v *visit) bool { return v.name == name })
}

// underWay notes that an order may come of v, until done is called.
func (j *judge) underWay(v *visit) (done func()) {
	add := func(n int) {
		j.mu.Lock()
		defer j.mu.Unlock()
		v.underWay += n
		if v.underWay == 0 && !v.disturbed {
			v.closed = j.w.now()
		}
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// disturbed notes trouble on a machine, for the purchase that it has open.
func (j *judge) disturbed(m *machine) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, v := range j.visits {
		v.disturbed = v.disturbed || v.machine == m && v.underWay > 0
	}
}

func (j *judge) confirmed(v *visit, confirmation trading.Confirmation) {
	j.mu.Lock()
	defer j.mu.Unlock()
	v.total, v.lines = confirmation.Total.Minor, confirmation.Lines
	if a := v.machine.account; j.w.Shop.Quirks.Drafts && j.drafts[a].IsZero() && v.total > 0 {
		j.drafts[a] = j.w.now()
	}
}

// answered takes what came of a press.
func (j *judge) answered(v *visit, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	v.refused = v.refused || errors.Is(err, trading.ErrRefused)
	v.challenged = v.challenged || errors.Is(err, trading.ErrChallenge)
	v.disturbed = v.disturbed || err != nil
	j.catchUp()
}

// permitted gives the permit to its holder's latest purchase.
func (j *judge) permitted(r *record) {
	r.permits++
	for _, v := range slices.Backward(r.visits) {
		if v.machine.id == r.summary.LeaseOwner {
			v.permit, v.permitted = r.permits, j.w.now()
			return
		}
	}
}

func (j *judge) hasSpentItsPermit(id string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.task(id)
	return r.permits > r.releases
}

func (j *judge) lastCheck(m *machine) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.checked[m] = j.w.now()
}

// wrote checks a write as it reaches the shop: it must not cross another, come
// between two of another purchase, or fall in another worker's turn.
func (j *judge) wrote(m *machine, v *visit, op tradingtest.Op) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.readLog()
	now, last := j.w.now(), j.writing[m.account]
	rival := find(j.tasks, func(r *record) bool {
		return r.summary.Status.Active() && r.summary.Account == m.account.name && r.summary.LeaseOwner != m.id
	})
	var flaw string
	switch {
	case j.w.Workers == Careless: // it does not watch its lease
	case rival != nil:
		flaw = "while another worker holds " + rival.ID
	case v.wrote && last.visit != v:
		flaw = "after another purchase has written, for " + last.visit.name
	case now.Sub(last.at) < minSiteLatency:
		flaw = "while a write for " + last.visit.name + " is on its way"
	}
	switch {
	case flaw == "":
		v.wrote, j.writing[m.account] = true, write{v, now}
	case j.frozeBeforeWrite(m):
		j.w.count(string(limitFrozen))
	default:
		j.fail(OneAtATime, "%s sends %s for %s %s", m.id, op, v.name, flaw)
	}
}

// paying checks a payment as it reaches the shop.
func (j *judge) paying(m *machine, during *visit, number string) {
	j.wrote(m, during, tradingtest.OpPay)
	j.mu.Lock()
	defer j.mu.Unlock()
	switch o := j.order(number); {
	case o == nil || o.visit == nil || o.visit.machine != m || o.visit.task.Unpaid:
		j.fail(AtMostOnce, "%s pays for %s, which is not for it to pay", m.id, number)
	case o.visit.paid:
		j.fail(AtMostOnce, "%s pays for %s a second time", m.id, number)
	case o.live() && o.State != orderqueue.StateAwaitingPayment && j.frozeBeforeWrite(m):
		j.w.count(string(limitFrozen))
	case o.live() && o.State != orderqueue.StateAwaitingPayment && o.visit.excuse == limitMisread:
		j.w.count(string(limitPaidByHand))
	case o.live() && o.State != orderqueue.StateAwaitingPayment:
		j.fail(AtMostOnce, "%s pays for %s, which a person has paid", m.id, number)
	default:
		o.visit.paid = true
	}
}
