package ordertest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// againstMemory makes the same random calls on the store and on a memory store.
// Each step has its own seed, so that it can be played on both.
func againstMemory(s *suite) {
	model := &suite{s.ctx, orderqueue.NewMemoryStore()}
	for step := range uint64(120) {
		var result error
		if step%5 == 4 {
			result = errRefused
		}
		play := func(on *suite) []string {
			d := &dice{Rand: rand.New(rand.NewPCG(step, 1))}
			err := on.try(func(tx orderqueue.Tx) {
				for range 1 + d.IntN(3) {
					d.write(tx)
				}
				if d.chance(2) {
					d.read(tx)
				}
			}, result)
			require(errors.Is(err, result), "step %d: Update returned %v", step, err)
			on.view(d.read)
			return d.answers
		}
		got, want := play(s), play(model)
		for i := range min(len(got), len(want)) {
			require(got[i] == want[i], "step %d:\n\t got %s\n\twant %s", step, got[i], want[i])
		}
		equal("the number of answers", len(got), len(want))
	}
}

type dice struct {
	*rand.Rand
	answers []string
}

func (d *dice) chance(oneIn int) bool { return d.IntN(oneIn) == 0 }

func pick[T any](d *dice, values ...T) T { return values[d.IntN(len(values))] }

// seldom returns value one time in five, and else the zero that selects all.
func seldom[T any](d *dice, value T) (zero T) {
	if d.chance(5) {
		return value
	}
	return zero
}

func (d *dice) id() string      { return fmt.Sprint("t", d.IntN(30)) }
func (d *dice) site() string    { return pick(d, "shop", "bank") }
func (d *dice) account() string { return pick(d, "", "a", "A", "all") }
func (d *dice) order() string   { return fmt.Sprint("order-", d.IntN(4)) }
func (d *dice) worker() string  { return pick(d, "w1", "W2", "w-3") }
func (d *dice) time() time.Time { return at(d.IntN(6) * 500_000) }
func (d *dice) kind() orderqueue.AlertKind {
	return pick(d, orderqueue.AlertTaskStale, orderqueue.AlertPaymentDue)
}

func (d *dice) status() orderqueue.Status {
	return pick(d, orderqueue.StatusQueued, pick(d, orderqueue.Statuses()...))
}

func (d *dice) write(tx orderqueue.Tx) {
	switch d.IntN(8) {
	case 0:
		worker := orderqueue.Registration{WorkerID: d.worker(), Name: seldom(d, hostile), Sites: seldom(d, []string{"shop"}), Account: d.account()}
		succeed(tx.PutWorker(orderqueue.Worker{Registration: worker, LastSeenAt: d.time()}))
	case 1:
		succeed(tx.PutPauses([]orderqueue.Pause{{Account: "z", Since: d.time()}, {Since: d.time()}}[:d.IntN(3)]))
	case 2, 3:
		alert := orderqueue.Alert{
			Kind: d.kind(), Subject: d.worker(), Cause: seldom(d, "late"), Message: hostile,
			RaisedAt: d.time(), AckedAt: seldom(d, d.time()), EndedAt: seldom(d, d.time()),
		}
		if d.chance(3) {
			alert.ID = d.alertID(tx)
		}
		id := must(tx.PutAlert(alert))
		require(id > 0 && (alert.ID == 0 || id == alert.ID), "PutAlert returned ID %d for %d", id, alert.ID)
	default:
		d.writeTask(tx)
	}
}

func (d *dice) writeTask(tx orderqueue.Tx) {
	id := d.id()
	change := func(r *orderqueue.Record) {
		r.Status, r.Lane, r.Account, r.UpdatedAt = d.status(), "", d.account(), d.time()
		r.DueAt, r.OrderedAt, r.Open = seldom(d, d.time()), pick(d, d.time(), time.Time{}), d.chance(2)
		r.SiteOrderID, r.OtherOrderIDs = seldom(d, d.order()), seldom(d, []string{d.order()})
		r.Releases, r.MayHaveSubmitted = seldom(d, 1), seldom(d, true)
		if status := r.Status; status.Active() {
			lease(r, "lane of "+id)
			r.Status, r.LeaseOwner, r.LeaseExpiresAt = status, d.worker(), d.time()
			r.Custody = custody(d.chance(2), append(r.Claims(), fmt.Sprint(id, "-", r.LeaseCount))...)
		}
	}
	if _, found, err := tx.Task(id); must(found, err) {
		succeed(edit(tx, id, change))
	} else {
		r := queued(id)
		r.Site, r.Priority, r.AssignedWorker, r.CreatedAt = d.site(), d.IntN(3)-1, seldom(d, "w1"), d.time()
		r.Mode = cmp.Or(seldom(d, orderqueue.ModeDryRun), orderqueue.ModeLive)
		change(&r)
		add(tx, r)
	}
	succeed(tx.AppendEvents([]orderqueue.Event{{Type: orderqueue.EventReported, TaskID: id, At: d.time()}}))
}

// alertID picks an alert by its place, since stores may number them differently.
func (d *dice) alertID(r orderqueue.Reader) int64 {
	all := must(r.Alerts(orderqueue.AlertQuery{AlertFilter: orderqueue.AlertFilter{All: true}})).Items
	return pick(d, append(all, orderqueue.Alert{})...).ID
}

func (d *dice) note(format string, args ...any) {
	d.answers = append(d.answers, fmt.Sprintf(format, args...))
}

func (d *dice) read(r orderqueue.Reader) {
	for range 3 {
		d.readTasks(r)
	}
	d.readAlerts(r)
	accounts := pick(d, nil, []string{d.account()}, []string{"", "a"})
	d.note("Heads(%q) = %+v", accounts, heads(r, accounts))
	active := slices.Clone(must(r.Active()))
	slices.SortFunc(active, func(a, b orderqueue.ActiveTask) int { return cmp.Compare(a.TaskID, b.TaskID) })
	d.note("Active() = %+v", active)
	worker := pick(d, "", d.worker())
	d.note("Workers(%q) = %+v", worker, must(r.Workers(worker)))
	d.note("Pauses() = %+v", must(r.Pauses()))

	filter := orderqueue.EventFilter{TaskID: d.id(), Limit: d.IntN(4)}
	for _, e := range must(r.Events(filter)) {
		d.note("Events(%+v) has %s at %v", filter, e.TaskID, e.At)
	}
}

func (d *dice) readTasks(r orderqueue.Reader) {
	q := orderqueue.TaskQuery{Filter: orderqueue.Filter{
		Statuses: pick(d, nil, []orderqueue.Status{d.status(), d.status()}), Site: seldom(d, d.site()), Account: seldom(d, d.account()),
		Paging: orderqueue.Paging{Limit: d.IntN(6), Offset: seldom(d, 2)},
	}}
	for range d.IntN(3) {
		pick(d,
			func() { q.SiteOrderID = d.order() },
			func() { q.CreatedSince = d.time() }, func() { q.CreatedUntil = d.time() },
			func() { q.OrderedSince = d.time() }, func() { q.OrderedUntil = d.time() },
			func() { q.Sites = []string{d.site(), "other"} }, func() { q.NoAccount = true },
			func() { q.ClaimID = d.id() + "-1" }, func() { q.DueBy = d.time() },
			func() { q.OpenOrUpdatedSince = d.time() }, func() { q.Leased = true },
		)()
	}
	q.OldestFirst = d.chance(4)
	asked := fmt.Sprintf("%+v", q)
	if cursor, found, err := r.Task(d.id()); must(found, err) && !q.OldestFirst && d.chance(3) {
		q.Before, asked = cursor.Seq, asked+" before "+cursor.ID
	}
	d.note("Tasks(%s) = %v of %d", asked, ids(must(r.Tasks(q))), must(r.CountTasks(q)))
}

func (d *dice) readAlerts(r orderqueue.Reader) {
	q := orderqueue.AlertQuery{AlertFilter: orderqueue.AlertFilter{
		Kind: seldom(d, d.kind()), Subject: seldom(d, d.worker()), All: d.chance(2),
		Paging: orderqueue.Paging{Limit: d.IntN(4), Offset: seldom(d, 1)},
	}}
	q.Lasting = q.All && d.chance(2)
	asked := fmt.Sprintf("%+v", q)
	q.ID, q.Before = seldom(d, d.alertID(r)), seldom(d, d.alertID(r))
	page := must(r.Alerts(q))
	d.note("Alerts(%s, by ID %t, with Before %t) has %d of %d", asked, q.ID != 0, q.Before != 0, len(page.Items), page.Total)
	for _, a := range page.Items {
		a.ID = 0
		d.note("an alert is %+v", a)
	}
}
