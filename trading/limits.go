package trading

import (
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

// limits holds an order to the worker's limits: one for each order, and one for the day.
type limits struct {
	orderYen, dayYen int64
	journal          *journalCache
	now              func() time.Time
}

// guardTotal holds the whole order's total to the approved total, else to the
// intent's limit, else to the worker's.
func guardTotal(total int64, approved, intended *int64, configured int64) error {
	limit, whose := configured, "the worker's limit"
	switch {
	case approved != nil:
		limit, whose = *approved, "the approved total"
	case intended != nil:
		limit, whose = *intended, "the intent's max_total_yen"
	case configured == 0:
		return fmt.Errorf("%w: the total is %s yen, and neither the intent's max_total_yen nor the worker sets a limit",
			errOverLimit, yen.Format(total))
	}
	if total > limit {
		return fmt.Errorf("%w: the total is %s yen, and %s is %s", errOverLimit, yen.Format(total), whose, yen.Format(limit))
	}
	return nil
}

// guardDay holds the day's sum to the limit. A limit of 0 is none.
func guardDay(total, spent, limit int64) error {
	if limit > 0 && total > limit-spent {
		return fmt.Errorf("%w: %s yen more would pass the limit of %s, with %s ordered or in doubt today",
			errDailyLimit, yen.Format(total), yen.Format(limit), yen.Format(spent))
	}
	return nil
}

// spentSince is what the task has ordered, or may have, since the given time.
func (e *Entry) spentSince(since time.Time) (sum int64) {
	if !e.hasOrder() {
		for _, m := range e.Markers {
			if m.state() == markerArmed && !m.Cleared && (m.ClosedAt.IsZero() || !m.ClosedAt.Before(since)) {
				sum += m.TotalYen
			}
		}
		return sum
	}
	if e.PayableYen == nil || e.OrderedAt.Before(since) {
		return 0
	}
	orders := len(e.Duplicates)
	if e.State != orderqueue.StateCancelled {
		orders++
	}
	return int64(orders) * *e.PayableYen
}

func (l *limits) spentToday() (sum int64) {
	if l.dayYen == 0 {
		return 0
	}
	today := dayStart(l.now())
	for _, entry := range l.journal.where(func(e *Entry) bool { return e.spentSince(today) > 0 }) {
		sum += entry.spentSince(today)
	}
	return sum
}

// dayIsFull also counts as reached a limit that has stopped an order
// today and would stop it again. Otherwise the last few yen of the day would
// send every queued task to a person.
func (l *limits) dayIsFull() error {
	spent, wanted := l.spentToday(), int64(1)
	if header := l.journal.header(); dayStart(header.RefusedAt).Equal(dayStart(l.now())) {
		wanted = header.RefusedYen
	}
	if guardDay(wanted, spent, l.dayYen) == nil {
		return nil
	}
	return fmt.Errorf("%w reached: %s of %s yen is ordered or in doubt today",
		errDailyLimit, yen.Format(spent), yen.Format(l.dayYen))
}
