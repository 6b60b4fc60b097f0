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
// history lists. They never learn from the judge whose order is whose.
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
			must(p.gateway.queue().Sweep(p.ctx))
		}
		return
	}
	if !p.workUntilDone() {
		return
	}
	// A worker that has stopped leasing for good is stuck too.
	if p.Probe {
		for _, a := range p.accounts {
			p.submit(Task{ID: "probe-" + a.name, Lines: []Line{{"probe", 1}}, Account: a.name})
			p.sleep(time.Millisecond)
		}
	}
	for p.workUntilDone() && p.sleep(aftermath) {
		p.readAlerts()
		check, flaw := p.restless()
		if flaw == "" {
			return
		}
		if p.elapsed() > p.Storm+deadline {
			p.judge.fail(check, "%s", flaw)
			return
		}
	}
}

func (p *person) restless() (Check, string) {
	if open := p.judge.open(); len(open) > 0 {
		return NeverStuck, open[0] + " keeps coming back"
	}
	for _, m := range p.machines {
		for _, message := range sure(m.disk().Outbox(p.ctx)) {
			if message.Parked == "" {
				return NeverStuck, m.id + " has a message that it does not send"
			}
		}
	}
	return NothingHidden, p.judge.untold()
}

// readAlerts takes back an order number that the worker could not find, if the
// person does not find it either.
func (p *person) readAlerts() {
	for _, alert := range sure(p.gateway.queue().Alerts(p.ctx, orderqueue.AlertFilter{Kind: orderqueue.AlertOrderDrift})).Items {
		task, err := p.gateway.queue().Get(p.ctx, alert.Subject)
		if _, offered := offer(task, orderqueue.DecisionReopen); err == nil && offered && strings.HasSuffix(task.SiteOrderID, typo) {
			p.resolve(newResolution(task, orderqueue.DecisionReopen, noteLooked))
		}
	}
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
	must(p.gateway.queue().Sweep(p.ctx))
	if p.again != nil {
		p.resolve(*p.again)
		p.again = nil
	}
	for _, a := range p.accounts {
		switch {
		case d.chance(0.4) && a.shop.PersonFinishes():
			p.tracef("person finishes the open page of account %s", a.name)
			p.judge.look()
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
		if task, err := p.gateway.queue().Get(p.ctx, id); err == nil && d.chance(0.7) {
			p.attend(task, d)
		}
	}
}

func (p *person) attend(task orderqueue.Task, d dice) {
	switch {
	case task.Status == orderqueue.StatusQueued && p.DailyLimit > 0 && p.waited(task) > time.Hour:
		p.cancel(task) // it would wait for tomorrow
	case len(task.Choices) == 0:
	case !p.stormy() && !p.alerted(task):
		// After the storm, nobody looks at a task that the gateway does not point to.
	case task.Status == orderqueue.StatusSucceeded:
	case task.Status == orderqueue.StatusStale && task.LeaseCount < 5 && d.chance(0.6):
		m := pick(d, slices.DeleteFunc(slices.Clone(p.machines), func(m *machine) bool { return m.account.name != task.Account })...)
		_, err := p.gateway.queue().Reclaim(p.ctx, orderqueue.Claim{TaskID: task.ID, WorkerID: m.id})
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

// waitsOn reports whether the person still leaves a task alone. Reports that keep coming
// do not make them wait for ever.
func (p *person) waitsOn(task orderqueue.Task) bool {
	longAgo := !task.PermitGrantedAt.IsZero() && p.gatewayNow().Sub(task.PermitGrantedAt) > 5*patience
	return p.waited(task) < patience && !longAgo
}

func (p *person) alerted(task orderqueue.Task) bool {
	alerts, err := p.gateway.queue().Alerts(p.ctx, orderqueue.AlertFilter{Subject: task.ID})
	must(err)
	return alerts.Total > 0
}

func (p *person) cancel(task orderqueue.Task) {
	_, err := p.gateway.queue().CancelWith(p.ctx, orderqueue.Cancellation{TaskID: task.ID, Revision: task.Revision})
	p.tracef("person cancels %s: %v", task.ID, err)
	p.judge.look()
}

func (p *person) resolve(r orderqueue.Resolution) bool {
	_, err := p.gateway.queue().Resolve(p.ctx, r)
	p.tracef("person decides %s %s %s force=%v (%s): %v", r.TaskID, r.Decision, r.SiteOrderID, r.Force, r.Note, err)
	p.judge.look()
	return err == nil
}
