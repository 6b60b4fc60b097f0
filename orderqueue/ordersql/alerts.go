package ordersql

import (
	"database/sql/driver"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

func (r reader) Alerts(q orderqueue.AlertQuery) (page orderqueue.Page[orderqueue.Alert], err error) {
	var w where
	if q.ID != 0 {
		w.add("id = ?", q.ID)
	}
	w.addIf("kind = ?", nullText(string(q.Kind)))
	w.addIf("subject = ?", nullText(q.Subject))
	unended := "ended_at IS NULL"
	if r.postgres && q.Subject != "" {
		// The planner takes the indexes of unended alerts for empty, also while a restore
		// raises thousands. This form keeps it to the subject's index.
		unended = "coalesce(ended_at, '') = ''"
	}
	if !q.All {
		w.add(unended + " AND acked_at IS NULL")
	} else if q.Lasting {
		w.add(unended)
	}
	count, countArgs := "SELECT count(*) FROM queue_alerts"+w.String(), w.args

	if q.Before > 0 {
		w.add("id < ?", q.Before)
	}
	query := "SELECT id, kind, subject, cause, message, raised_at, acked_at, ended_at FROM queue_alerts" +
		w.String() + " ORDER BY id DESC" + w.page(q.Limit, q.Offset)
	err = r.query(query, w.args, func(v row) {
		page.Items = append(page.Items, orderqueue.Alert{
			ID: v.integer(0), Kind: orderqueue.AlertKind(v.text(1)), Subject: v.text(2), Cause: v.text(3), Message: v.text(4),
			RaisedAt: v.time(5), AckedAt: v.time(6), EndedAt: v.time(7),
		})
	})
	page.Total = len(page.Items)
	if whole := q.Before <= 0 && q.Offset <= 0 && (q.Limit <= 0 || page.Total < q.Limit); whole || err != nil {
		return page, err
	}
	total, err := r.number(count, countArgs...)
	page.Total = int(total)
	return page, err
}

// Alerts spares most reports their savepoint on SQLite. They end any alert about
// their task after they have saved it, and there is seldom one.
func (t *txn) Alerts(q orderqueue.AlertQuery) (orderqueue.Page[orderqueue.Alert], error) {
	pending := slices.ContainsFunc(t.pending, func(w write) bool { return w.query == putAlert })
	if t.postgres || t.failure != nil || pending || q.Subject == "" || q.All && !q.Lasting {
		return t.reader.Alerts(q)
	}
	found := false
	err := t.check(t.runner.Query("SELECT id FROM queue_alerts INDEXED BY idx_queue_alerts_subject WHERE subject = ? AND ended_at IS NULL LIMIT 1",
		[]any{q.Subject}, func([]driver.Value) { found = true }))
	if !found || err != nil {
		return orderqueue.Page[orderqueue.Alert]{}, err
	}
	return t.reader.Alerts(q)
}

const putAlert = `INSERT INTO queue_alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
	kind = excluded.kind, subject = excluded.subject, cause = excluded.cause, message = excluded.message,
	raised_at = excluded.raised_at, acked_at = excluded.acked_at, ended_at = excluded.ended_at`

func (t *txn) PutAlert(a orderqueue.Alert) (int64, error) {
	if a.ID == 0 {
		last, err := t.number("SELECT max(id) FROM (SELECT max(id) AS id FROM queue_alerts UNION ALL SELECT pruned_alert FROM queue_state) AS used")
		if err != nil {
			return 0, err
		}
		a.ID = last + 1
	}
	t.exec(putAlert, a.ID, string(a.Kind), a.Subject, a.Cause, a.Message, nullTime(a.RaisedAt), nullTime(a.AckedAt), nullTime(a.EndedAt))
	return a.ID, t.failure
}
