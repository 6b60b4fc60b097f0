package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

const (
	// patience is how long a careful person leaves a task alone before forcing it.
	patience = 20 * time.Minute
	// aftermath is how long the world is watched once every task has ended, for an
	// order or a report that is still on its way.
	aftermath = 17 * time.Minute
	// deadline is how long after the storm everything must be at rest.
	deadline = 6 * time.Hour
)

// person is the operator. They see what the gateway shows and what the shop's
// history lists, and take any decision that the gateway offers without force
// for a safe one.
type person struct {
	*world
	// again is a decision to send a second time, as a stale browser tab would.
	again *orderqueue.Resolution
}

func newPerson(w *world) *person { return &person{world: w} }

// watch returns when all is at rest, or when it is plain that it never will be.
func (p *person) watch() {
	if p.Person == Absent {
		p.sleep(p.Storm)
		for end := p.Storm + time.Hour; len(p.judge.open()) > 0 && p.elapsed() < end; {
			p.sleep(5 * time.Minute)
			must(p.queue.Sweep(p.ctx))
		}
		return
	}
	if !p.workUntilDone() {
		return
	}
	// A worker that has stopped leasing for good is stuck too.
	if p.Probe {
		for _, a := range p.accounts {
			p.submit(Task{ID: "probe-" + a.name, Item: "probe", Quantity: 1, Account: a.name})
			p.sleep(time.Millisecond)
		}
	}
	for p.workUntilDone() && p.sleep(aftermath) {
		flaw := p.restless()
		if flaw == "" {
			return
		}
		if p.elapsed() > p.Storm+deadline {
			p.judge.fail(NeverStuck, "%s", flaw)
			return
		}
	}
}

func (p *person) restless() string {
	if open := p.judge.open(); len(open) > 0 {
		return open[0] + " keeps coming back"
	}
	for _, m := range p.machines {
		for _, message := range m.unsent() {
			if message.Parked == "" {
				return m.id + " has a message that it does not send"
			}
		}
	}
	return ""
}

func (p *person) workUntilDone() bool {
	for {
		open := p.judge.open()
		if len(open) == 0 && !p.stormy() {
			return true
		}
		if p.elapsed() > p.Storm+deadline {
			p.judge.fail(NeverStuck, "%s has no way out", open[0])
			return false
		}
		d := p.dice("person")
		p.sleep(d.between(10*time.Second, 4*time.Minute))
		p.makeRound(d)
	}
}

func (p *person) makeRound(d dice) {
	must(p.queue.Sweep(p.ctx))
	if p.again != nil {
		p.resolve(*p.again)
		p.again = nil
	}
	for _, a := range p.accounts {
		switch {
		case d.chance(0.4) && a.shop.PersonFinishes():
			p.tracef("person finishes the open page of account %s", a.name)
		case p.stormy() && d.chance(0.05) && a.shop.PersonLeaves():
			p.tracef("person closes the open page of account %s", a.name)
		}
		p.sleep(d.between(0, time.Second))
	}

	ids := p.judge.open()
	if id := pick(d, p.Tasks...).ID; p.stormy() && d.chance(0.2) && !slices.Contains(ids, id) {
		ids = append(ids, id) // a second look at one that has ended
	}
	for _, id := range ids {
		// One thing at a time, so that the workers wake in a seeded order.
		p.sleep(d.between(0, time.Second))
		if task, err := p.queue.Get(p.ctx, id); err == nil && d.chance(0.7) {
			p.attend(task, d)
		}
	}
}

func (p *person) attend(task orderqueue.Task, d dice) {
	switch {
	case task.Status == orderqueue.StatusQueued && p.DailyLimitYen > 0 && p.waited(task) > time.Hour:
		p.cancel(task) // it would wait for tomorrow
	case len(task.Choices) == 0:
	case !p.stormy() && !p.alerted(task):
		// After the storm, nobody looks at a task that the gateway does not point to.
	case task.Status == orderqueue.StatusStale && task.LeaseCount < 5 && d.chance(0.6):
		m := pick(d, slices.DeleteFunc(slices.Clone(p.machines), func(m *machine) bool { return m.account.name != task.Account })...)
		_, err := p.queue.Reclaim(p.ctx, orderqueue.Claim{TaskID: task.ID, WorkerID: m.id})
		p.tracef("person reclaims %s for %s: %v", task.ID, m.id, err)
		p.count("reclaim")
		p.judge.look()
	case task.Cancellable && !isProbe(task) && d.chance(0.1):
		p.cancel(task)
	default:
		p.decide(task, d)
	}
}

func isProbe(task orderqueue.Task) bool { return strings.HasPrefix(task.ID, "probe") }

func (p *person) waited(task orderqueue.Task) time.Duration {
	return p.gatewayNow().Sub(task.UpdatedAt)
}

func (p *person) alerted(task orderqueue.Task) bool {
	alerts, err := p.queue.Alerts(p.ctx, orderqueue.AlertFilter{Subject: task.ID})
	must(err)
	return alerts.Total > 0
}

func (p *person) cancel(task orderqueue.Task) {
	_, err := p.queue.Cancel(p.ctx, task.ID)
	p.tracef("person cancels %s: %v", task.ID, err)
	p.judge.look()
}

func (p *person) decide(task orderqueue.Task, d dice) {
	r := orderqueue.Resolution{TaskID: task.ID, LeaseCount: task.LeaseCount, Actor: "operator", Note: "looked at the history"}
	listed := p.judge.listed(task.ID)
	switch {
	case len(listed) > 0 && d.chance(0.85):
		r.Decision, r.SiteOrderID, r.PayableYen = orderqueue.DecisionOrdered, listed[0].Number, &listed[0].TotalYen
	case len(listed) > 0:
		r.Decision = orderqueue.DecisionAbandon
	case task.OrderKnown() && p.waited(task) < patience:
		return // the gateway names an order, so the history will show it
	case task.OrderKnown(), !isProbe(task) && (task.Round >= 2 || d.chance(0.25)):
		r.Decision = orderqueue.DecisionAbandon
	case task.MayHaveSubmitted:
		r.Decision = orderqueue.DecisionNotOrdered
	default:
		r.Decision = orderqueue.DecisionRetry
	}

	i := slices.IndexFunc(task.Choices, func(c orderqueue.Choice) bool { return c.Decision == r.Decision })
	if i < 0 {
		p.judge.fail(NeverStuck, "%s is %s, and %s is not offered", task.ID, task.Status, r.Decision)
		return
	}
	if choice := task.Choices[i]; choice.NeedsForce {
		if p.Person == Careful && (!choice.SettlesAt.IsZero() || p.waited(task) < patience) {
			return
		}
		r.Force = true
	}
	p.prepare(&r, task, listed, d)
	if p.resolve(r) && r.Decision == orderqueue.DecisionNotOrdered && d.chance(0.2) {
		p.again = &r
	}
}

// prepare does at the shop what the decision calls for, and fills in the rest of it.
func (p *person) prepare(r *orderqueue.Resolution, task orderqueue.Task, listed []order, d dice) {
	switch r.Decision {
	case orderqueue.DecisionOrdered:
		// The gateway may have given the order to another task, after a wrong decision.
		r.Force = true
		listed[0].account.shop.SetState(listed[0].Number, orderqueue.StatePaid)
	case orderqueue.DecisionAbandon:
		for _, o := range listed {
			o.account.shop.SetState(o.Number, orderqueue.StateCancelled)
		}
		p.judge.look()
	default:
		if !task.ExpiresAt.IsZero() {
			r.ExpiresAt = p.gatewayNow().Add(time.Hour)
		}
		if task.ErrorCode == orderqueue.ReasonOverLimit && d.chance(0.7) {
			r.ApprovedTotalYen = new(int64(6000))
		}
		if !isProbe(task) && d.chance(0.1) {
			r.Account = pick(d, p.accounts...).name
		}
	}
	if task.ErrorCode == orderqueue.ReasonCartMismatch {
		for _, a := range p.accounts {
			if a.name != task.Account {
				continue
			}
			for _, line := range a.shop.CartLines() {
				_ = a.shop.Remove(p.ctx, line) // if the shop is down, the task will come back
			}
		}
	}
}

func (p *person) resolve(r orderqueue.Resolution) bool {
	_, err := p.queue.Resolve(p.ctx, r)
	p.tracef("person decides %s %s force=%v: %v", r.TaskID, r.Decision, r.Force, err)
	if err == nil {
		p.count("decision " + string(r.Decision))
		p.judge.decided(r)
	}
	return err == nil
}
