package ordersql

import (
	"slices"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

func (r reader) Task(id string) (record orderqueue.Record, found bool, err error) {
	err = r.query("SELECT "+readColumns+" FROM tasks WHERE task_id = ?", []any{id}, func(v row) {
		record, found = decodeRecord(v), true
	})
	return record, found, err
}

func (r reader) Tasks(q orderqueue.TaskQuery) (records []orderqueue.Record, err error) {
	if q.ClaimID != "" {
		// Nearly every claim is new, and this is the cheapest way to learn it.
		if seq, err := r.number("SELECT task_seq FROM task_claims WHERE claim_id = ?", q.ClaimID); seq == 0 {
			return nil, err
		}
	}
	index, err := r.sqliteIndex(q)
	if err != nil {
		return nil, err
	}
	nearby, err := r.pageIsNearby(q, index)
	if err != nil {
		return nil, err
	}
	if nearby {
		index = bySeq
	}
	w := conditions(q)
	if q.Before > 0 {
		w.add("seq < ?", q.Before)
	}
	order := " ORDER BY seq DESC"
	if q.OldestFirst {
		order = " ORDER BY seq"
	}
	// The page is chosen on an index, and only then are its rows read.
	page := "SELECT seq FROM tasks" + index + w.String() + order + w.page(q.Limit, q.Offset)
	page = withinBytes(page, "tasks", "octet_length(intent_json) + octet_length(record_json)", order, q.MaxBytes, w)
	err = r.query("SELECT "+readColumns+" FROM tasks WHERE seq IN ("+page+")"+order, w.args, func(v row) {
		records = append(records, decodeRecord(v))
	})
	return records, err
}

// conditions returns the WHERE clause for q, without its paging.
func conditions(q orderqueue.TaskQuery) *where {
	w := &where{}
	if len(q.Statuses) > 0 {
		w.add("status IN (" + statusList(q.Statuses) + ")")
	}
	if len(q.Sites) > 0 {
		w.addIn("site", q.Sites)
	}
	if q.NoAccount {
		w.add("account = ''")
	}
	if q.Leased {
		w.add("held = 1")
	}
	w.addIf("replace(lower(task_id), ?, '') <> lower(task_id)", nullText(q.IDContains)) // LIKE would take _ for a wildcard
	w.addIf("site = ?", nullText(q.Site))
	w.addIf("account = ? AND account <> ''", nullText(q.Account))
	w.addIf("seq IN (SELECT task_seq FROM task_orders WHERE task_orders.site_order_id = ?)", nullText(q.SiteOrderID))
	w.addIf("seq IN (SELECT task_seq FROM task_claims WHERE claim_id = ?)", nullText(q.ClaimID))
	w.addIf("created_at >= ?", nullTime(q.CreatedSince))
	w.addIf("created_at < ?", nullTime(q.CreatedUntil))
	w.addIf("ordered_at >= ?", nullTime(q.OrderedSince))
	w.addIf("ordered_at < ?", nullTime(q.OrderedUntil))
	w.addIf("due_at <= ?", nullTime(q.DueBy))
	if q.Leased {
		w.addIf("seq IN (SELECT seq FROM tasks WHERE recent_at >= ?)", nullTime(q.OpenOrUpdatedSince))
	} else {
		w.addIf(`seq IN (SELECT seq FROM tasks WHERE recent_at >= ?
			UNION ALL SELECT seq FROM tasks WHERE status = 'queued' AND recent_at IS NULL)`, nullTime(q.OpenOrUpdatedSince))
	}
	return w
}

// statusList writes out the known statuses among those given. They are not
// arguments, since the best plan for a rare status is not that for a common one.
func statusList(statuses []orderqueue.Status) string {
	var known []string
	for _, status := range orderqueue.Statuses() {
		if slices.Contains(statuses, status) {
			known = append(known, string(status))
		}
	}
	return "'" + strings.Join(known, "', '") + "'"
}

func (r reader) Active() ([]orderqueue.ActiveTask, error) { return r.active(map[string]string{}) }

// active also notes in lanes which task holds each.
func (r reader) active(lanes map[string]string) (active []orderqueue.ActiveTask, err error) {
	err = r.query(selectActive, nil, func(v row) { active = append(active, decodeActive(v, lanes)) })
	return active, err
}

const selectActive = "SELECT task_id, site, account, lease_owner, lease_expires_at, handover, lane FROM tasks WHERE status IN ('leased', 'running')"

func decodeActive(v row, lanes map[string]string) orderqueue.ActiveTask {
	lanes[v.text(6)] = v.text(0)
	return orderqueue.ActiveTask{
		TaskID: v.text(0), Site: v.text(1), Account: v.text(2), WorkerID: v.text(3),
		LeaseExpiresAt: v.time(4), Handover: v.integer(5) != 0,
	}
}
