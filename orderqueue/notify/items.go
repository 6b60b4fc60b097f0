package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// item is one thing to tell a person of: an open alert, or a held task.
type item struct {
	key    string
	taskID string
	// alert is zero for a held task.
	alert orderqueue.Alert
}

// heading says what kind of thing it is, in the project's own words only.
func (it item) heading() string {
	if it.alert.Kind == "" {
		return "waits for approval"
	}
	return explain.Name(it.alert.Kind)
}

// rank orders items by how soon they can cost money, since a message has room for only a few.
func (it item) rank() int {
	first := []orderqueue.AlertKind{
		orderqueue.AlertDuplicateOrder, orderqueue.AlertLateOrder, orderqueue.AlertOrphanOrder, orderqueue.AlertOrderDrift,
		orderqueue.AlertPaymentDue, orderqueue.AlertNeedsHuman, orderqueue.AlertTaskStale,
	}
	if i := slices.Index(first, it.alert.Kind); i >= 0 {
		return i
	}
	return len(first)
}

// keyOf identifies an alert. It includes the time, because a restored database reuses
// ids. For needs_human it includes the message, because a changed finding must be sent
// again: the last one may have said that there is no order.
func keyOf(a orderqueue.Alert) string {
	key := fmt.Sprintf("alert %d %d", a.ID, a.RaisedAt.Unix())
	if a.Kind == orderqueue.AlertNeedsHuman {
		key += fmt.Sprintf(" %.8x", sha256.Sum256([]byte(a.Message)))
	}
	return key
}

// openItems reads what is open now, and not the event log, so that a service which was
// down is not told of what has been closed since.
func openItems(ctx context.Context, queue Queue) (items []item, err error) {
	for f := (orderqueue.AlertFilter{Paging: orderqueue.Paging{Limit: batch}}); ; {
		page, err := queue.Alerts(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, a := range page.Items {
			items = append(items, item{keyOf(a), a.TaskID(), a})
			f.Before = a.ID
		}
		if len(page.Items) == 0 || len(page.Items) == page.Total {
			break
		}
	}
	for f := (orderqueue.Filter{Statuses: []orderqueue.Status{orderqueue.StatusHeld}, MaxBytes: 2 << 20, Paging: orderqueue.Paging{Limit: batch}}); ; {
		page, err := queue.List(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, t := range page.Items {
			items = append(items, item{key: fmt.Sprintf("held %d %d", t.Seq, t.Round), taskID: t.ID})
			f.Before = t.Seq
		}
		if len(page.Items) == 0 || len(page.Items) == page.Total {
			break
		}
	}
	slices.Reverse(items)
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.rank(), b.rank()) })
	return items, nil
}
