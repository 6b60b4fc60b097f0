package ordersql

import (
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// task_counts counts the tasks by site and status, once under scopeAll and once
// under each named account, so that a list's total and the health are no scan.
const (
	scopeAll     = "all"
	scopeAccount = "account:"
)

type countKey struct {
	scope, site string
	status      orderqueue.Status
}

type countChange struct {
	countKey
	by int64
}

func (t *txn) moveCount(r, before *orderqueue.Record) {
	if before != nil {
		if before.Damage != "" {
			// Nobody knows under which key a damaged row was counted.
			t.recount = true
			return
		}
		if before.Status == r.Status && before.Account == r.Account && before.Site == r.Site {
			return
		}
		t.count(before, -1)
	}
	t.count(r, +1)
}

func (t *txn) count(r *orderqueue.Record, by int64) {
	t.counts = append(t.counts, countChange{countKey{scopeAll, r.Site, r.Status}, by})
	if r.Account != "" {
		t.counts = append(t.counts, countChange{countKey{scopeAccount + r.Account, r.Site, r.Status}, by})
	}
}

var countChanges = insertInto("task_counts", "ttti", 0,
	"ON CONFLICT (scope, site, status) DO UPDATE SET tasks = task_counts.tasks + excluded.tasks")

func (t *txn) saveCounts() {
	if t.recount {
		t.exec("DELETE FROM task_counts")
		t.exec("INSERT INTO task_counts SELECT '" + scopeAll + "', site, status, count(*) FROM tasks GROUP BY site, status")
		t.exec("INSERT INTO task_counts SELECT '" + scopeAccount + "' || account, site, status, count(*) FROM tasks" +
			" WHERE account <> '' GROUP BY account, site, status")
		return
	}
	sums := make(map[countKey]int64, len(t.counts))
	for _, change := range t.counts {
		sums[change.countKey] += change.by
	}
	for key, by := range sums {
		if by != 0 {
			t.put(countChanges, key.scope, key.site, string(key.status), by)
		}
	}
}

func (r reader) CountTasks(q orderqueue.TaskQuery) (int, error) { return r.countTasks(q, nil) }

func (t *txn) CountTasks(q orderqueue.TaskQuery) (int, error) {
	if t.recount {
		return t.countRows(q)
	}
	return t.countTasks(q, t.counts)
}

// countTasks adds to task_counts the changes that are not yet saved there.
func (r reader) countTasks(q orderqueue.TaskQuery, unsaved []countChange) (int, error) {
	if !counted(q) {
		return r.countRows(q)
	}
	scope := scopeAll
	if q.Account != "" {
		scope = scopeAccount + q.Account
	}
	var total int64
	add := func(key countKey, n int64) {
		if key.scope == scope && (q.Site == "" || q.Site == key.site) &&
			(len(q.Sites) == 0 || slices.Contains(q.Sites, key.site)) &&
			(len(q.Statuses) == 0 || slices.Contains(q.Statuses, key.status)) {
			total += n
		}
	}
	for _, change := range unsaved {
		add(change.countKey, change.by)
	}
	err := r.query("SELECT site, status, tasks FROM task_counts WHERE scope = ?", []any{scope}, func(v row) {
		add(countKey{scope, v.text(0), orderqueue.Status(v.text(1))}, v.integer(2))
	})
	return int(total), err
}

// counted reports whether q selects by nothing but status, site and account.
func counted(q orderqueue.TaskQuery) bool {
	return q.SiteOrderID == "" && q.ClaimID == "" && !q.NoAccount && !q.Leased &&
		q.CreatedSince.IsZero() && q.CreatedUntil.IsZero() && q.OrderedSince.IsZero() && q.OrderedUntil.IsZero() &&
		q.DueBy.IsZero() && q.OpenOrUpdatedSince.IsZero()
}

func (r reader) countRows(q orderqueue.TaskQuery) (int, error) {
	index, err := r.sqliteIndex(q)
	if err != nil {
		return 0, err
	}
	w := conditions(q)
	n, err := r.number("SELECT count(*) FROM tasks"+index+w.String(), w.args...)
	return int(n), err
}
