package ordersql

import (
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

const (
	byOrderDate  = " INDEXED BY idx_tasks_ordered"
	byCreateDate = " INDEXED BY idx_tasks_created"
	bySeq        = " NOT INDEXED"

	// few is how many tasks are read sooner than an unknown number in a range of dates.
	few = 5000
)

// listIndex is an index that gives tasks in the order of Seq, with the part of a query that it serves.
type listIndex struct {
	index  string
	serves orderqueue.TaskQuery
}

// sqliteIndex picks the index for a list. SQLite has no statistics here, and would walk the
// whole table to save itself a sort. Where several indexes would do, task_counts
// tells which has the fewest tasks.
func (r reader) sqliteIndex(q orderqueue.TaskQuery) (string, error) {
	switch {
	case r.postgres:
		return "", nil
	case q.SiteOrderID != "" || q.ClaimID != "" || !q.OpenOrUpdatedSince.IsZero():
		return bySeq, nil // from the subquery
	case !q.DueBy.IsZero():
		return " INDEXED BY idx_tasks_due", nil
	case slices.Equal(q.Statuses, []orderqueue.Status{orderqueue.StatusStale}):
		return " INDEXED BY idx_tasks_status", nil // a lease asks this, and should not wait for counts
	}
	indexes, best := listIndexesFor(q), dateIndex(q)
	if len(indexes) == 1 && best == "" {
		return indexes[0].index, nil
	}
	fewest := few
	for _, candidate := range indexes {
		n, err := r.countTasks(candidate.serves, nil)
		if err != nil {
			return "", err
		}
		if n < fewest || best == "" {
			best, fewest = candidate.index, n
		}
	}
	return best, nil
}

func listIndexesFor(q orderqueue.TaskQuery) (indexes []listIndex) {
	add := func(applies bool, index string, f orderqueue.Filter) {
		if applies {
			indexes = append(indexes, listIndex{" INDEXED BY " + index, orderqueue.TaskQuery{Filter: f}})
		}
	}
	add(len(q.Statuses) > 0, "idx_tasks_status", orderqueue.Filter{Statuses: q.Statuses})
	add(q.Account != "", "idx_tasks_account", orderqueue.Filter{Account: q.Account})
	add(q.Site != "", "idx_tasks_site", orderqueue.Filter{Site: q.Site})
	return indexes
}

func dateIndex(q orderqueue.TaskQuery) string {
	switch {
	case !q.OrderedSince.IsZero() || !q.OrderedUntil.IsZero():
		return byOrderDate
	case !q.CreatedSince.IsZero() || !q.CreatedUntil.IsZero():
		return byCreateDate
	}
	return ""
}

// pageIsNearby reports whether a later page of a list by date lies among the tasks
// just before its cursor, as it most often does. The date's index would read the whole
// range again for each page.
func (r reader) pageIsNearby(q orderqueue.TaskQuery, index string) (bool, error) {
	const tasksPerItem = 64
	if index != byOrderDate && index != byCreateDate || q.Before <= 0 || q.Limit <= 0 || q.Offset > 0 {
		return false, nil
	}
	w := conditions(q)
	w.add("seq < ? AND seq >= ?", q.Before, q.Before-int64(q.Limit)*tasksPerItem)
	query := "SELECT seq FROM tasks" + bySeq + w.String() + " ORDER BY seq DESC" + w.page(1, q.Limit-1)
	last, err := r.number(query, w.args...)
	return last > 0, err
}

// withinBytes narrows a query for a page's Seqs, so that the page ends with the row
// that brings it to limit. octet_length reads no more than a row's header.
func withinBytes(page, table, size, order string, limit int, w *where) string {
	if limit <= 0 {
		return page
	}
	w.args = append(w.args, int64(limit))
	return "SELECT seq FROM (SELECT seq, sum(" + size + ") OVER (" + order + ") - (" + size + ") AS earlier FROM " + table +
		" WHERE seq IN (" + page + ")) AS sized WHERE earlier < CAST(? AS BIGINT)"
}
