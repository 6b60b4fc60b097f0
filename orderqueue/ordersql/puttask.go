package ordersql

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	claimRows  = insertInto("task_claims", "ti", 0, "ON CONFLICT DO NOTHING")
	orderRows  = insertInto("task_orders", "ti", 0, "ON CONFLICT DO NOTHING")
	reportRows = insertInto("task_reports", "ttitttttit", 2, `ON CONFLICT (task_id, state) DO UPDATE SET
		payable_yen = excluded.payable_yen, pay_deadline = excluded.pay_deadline, site_order_id = excluded.site_order_id,
		evidence_ref = excluded.evidence_ref, detail = excluded.detail, reported_at = excluded.reported_at,
		payable_minor = excluded.payable_minor, payable_currency = excluded.payable_currency`)
)

func (t *txn) PutTask(task, before *orderqueue.Record) (int64, error) {
	return t.keepTask(new(*task), before)
}

// keepTask is PutTask for a record that is the store's own. It gives r its Seq,
// and the caches share r from then on.
func (t *txn) keepTask(r, before *orderqueue.Record) (int64, error) {
	r.Damage = ""
	risky, err := t.mayBeRefused(r, before)
	if err != nil {
		return 0, err
	}

	old := before
	if before == nil {
		t.lastTask++
		r.Seq, old = t.lastTask, &orderqueue.Record{}
		values := t.wholeRow(r)
		t.put(newTasks, values[:]...)
	} else {
		r.Seq = before.Seq
		t.updateTask(r, before)
	}
	t.putKeys(claimRows, "task_claims WHERE claim_id", r.Seq, r.Claims(), old.Claims())
	t.putKeys(orderRows, "task_orders WHERE site_order_id", r.Seq, orderNumbers(r), orderNumbers(old))
	t.putReports(r, old)
	t.moveHead(r, old)
	t.moveCount(r, before)
	if r.Status.Active() || old.Status.Active() || old.Damage != "" {
		t.cacheTask(r, before)
	}
	t.lastPut.id, t.lastPut.seq, t.absent = r.ID, r.Seq, ""

	if risky {
		return r.Seq, t.savepoint()
	}
	return r.Seq, t.failure
}

// wholeRow is columns with the two that are JSON.
func (t *txn) wholeRow(r *orderqueue.Record) [colCount]any {
	values := columns(r)
	values[colIntent], values[colRecord] = string(r.Intent), t.encode(remainder{Record: r})
	return values
}

// mayBeRefused reports whether a unique index could object to r. Such a write
// goes under a savepoint, so that its refusal harms no other update.
func (t *txn) mayBeRefused(r, before *orderqueue.Record) (bool, error) {
	switch {
	case before == nil:
		return t.absent != r.ID || r.Lane != "", nil
	case r.Lane == "" || r.Lane == before.Lane:
		return before.Damage != "", nil
	}
	err := t.loadActive()
	_, taken := t.cache.lanes[r.Lane]
	return taken, err
}

// updateTask names only the columns that changed, because SQLite rewrites the
// index entries of every column that is named.
func (t *txn) updateTask(r, before *orderqueue.Record) {
	values, old := columns(r), columns(before)
	values[colRecord] = t.encode(remainder{Record: r})
	if !bytes.Equal(r.Intent, before.Intent) {
		values[colIntent] = string(r.Intent)
	}

	if t.postgres && before.Damage == "" {
		t.put(changedTasks, values[:]...)
		t.pending[len(t.pending)-1].oldLane = old[colLane]
		return
	}

	var query strings.Builder
	query.Grow(256)
	query.WriteString("UPDATE tasks SET ")
	damaged, args := before.Damage != "", make([]any, 0, colCount)
	if damaged {
		// What could not be decoded may still tell a person something.
		query.WriteString("damaged_json = coalesce(damaged_json, intent_json || ' ' || record_json), ")
	}
	for i := colSite; i < colCount; i++ {
		if values[i] != old[i] || damaged && i != colIntent {
			if len(args) > 0 {
				query.WriteString(", ")
			}
			query.WriteString(columnNames[i])
			query.WriteString(" = ?")
			args = append(args, values[i])
		}
	}
	query.WriteString(" WHERE seq = ?")
	t.execOne(query.String(), append(args, r.Seq)...)
}

func orderNumbers(r *orderqueue.Record) []string {
	if r.SiteOrderID == "" {
		return r.OtherOrderIDs
	}
	return append([]string{r.SiteOrderID}, r.OtherOrderIDs...)
}

// putKeys keeps a table by which a task is found under several values.
func (t *txn) putKeys(rows *table, tableAndKey string, seq int64, keys, old []string) {
	for _, key := range keys {
		if !slices.Contains(old, key) {
			t.put(rows, key, seq)
		}
	}
	for _, key := range old {
		if !slices.Contains(keys, key) {
			t.exec("DELETE FROM "+tableAndKey+" = ? AND task_seq = ?", key, seq)
		}
	}
}

// putReports copies the history to task_reports, for people's own SQL. The
// store reads it from record_json, with the rest of the task.
func (t *txn) putReports(r, old *orderqueue.Record) {
	for i, report := range r.Reports {
		if i < len(old.Reports) && reflect.DeepEqual(&r.Reports[i], &old.Reports[i]) {
			continue
		}
		var yen, minor any
		if report.PayableYen != nil {
			yen = *report.PayableYen
		}
		if !report.Payable.IsZero() {
			minor = report.Payable.Minor
		}
		t.put(reportRows,
			r.ID, string(report.State), yen, nullTime(report.PayDeadline), nullText(report.SiteOrderID),
			nullText(report.EvidenceRef), nullText(report.Detail), sqldb.FormatTime(report.ReportedAt),
			minor, nullText(report.Payable.Currency))
	}
	for _, gone := range old.Reports {
		if !slices.ContainsFunc(r.Reports, func(kept orderqueue.ReportRow) bool { return kept.State == gone.State }) {
			t.exec("DELETE FROM task_reports WHERE task_id = ? AND state = ?", r.ID, string(gone.State))
		}
	}
}
