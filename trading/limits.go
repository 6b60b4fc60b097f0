package trading

import (
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	errOverLimit  = errors.New("over the amount limit")
	errDailyLimit = errors.New("daily limit")
)

// limits holds an order to the worker's limits: one for each order, and one for
// the day. A zero limit is none. No limit is ever converted to another currency.
type limits struct {
	order, day orderqueue.Money
	zone       *time.Location
	journal    *journalCache
	now        func() time.Time
}

// guardOrder holds the whole order's total to the approved total, else to the
// intent's limit, else to the worker's.
func (l *limits) guardOrder(total, approved, intended orderqueue.Money) error {
	key := "max_total"
	if total.Currency == "JPY" {
		key = "max_total_yen"
	}
	limit, whose := l.order, "the worker's limit"
	switch {
	case !approved.IsZero():
		limit, whose = approved, "the approved total"
	case !intended.IsZero():
		limit, whose = intended, "the intent's "+key
	case limit.IsZero():
		return fmt.Errorf("%w: the total is %s, and neither the intent's %s nor the worker sets a limit", errOverLimit, amount.Show(total), key)
	}
	switch {
	case limit.Currency != total.Currency:
		return fmt.Errorf("%w: the total is %s, and %s is in %s, which is not converted", errOverLimit, amount.Show(total), whose, limit.Currency)
	case total.Minor > limit.Minor:
		return fmt.Errorf("%w: the total is %s, and %s is %s", errOverLimit, amount.Show(total), whose, showWithoutYen(limit))
	}
	return nil
}

// guardDay holds the day's sum to the limit.
func (l *limits) guardDay(total orderqueue.Money) error {
	if l.day.IsZero() {
		return nil
	}
	if l.day.Currency != total.Currency {
		return fmt.Errorf("%w: the total is %s, and the limit is in %s, which is not converted", errDailyLimit, amount.Show(total), l.day.Currency)
	}
	if spent := l.spentToday(); total.Minor > l.day.Minor-spent.Minor {
		return fmt.Errorf("%w: %s more would pass the limit of %s, with %s ordered or in doubt today",
			errDailyLimit, amount.Show(total), showWithoutYen(l.day), showWithoutYen(spent))
	}
	return nil
}

// fitsEmptyDay reports whether the total would pass on a day with no other order.
func (l *limits) fitsEmptyDay(total orderqueue.Money) bool {
	return total.Currency == l.day.Currency && total.Minor <= l.day.Minor
}

func (l *limits) spentToday() orderqueue.Money {
	sum, today := orderqueue.Money{Currency: l.day.Currency}, dayStart(l.now().In(l.zone))
	for _, entry := range l.journal.where(func(e *Entry) bool { return e.spentSince(today, sum.Currency) > 0 }) {
		sum.Minor += entry.spentSince(today, sum.Currency)
	}
	return sum
}

// spentSince is what the task has ordered in the currency, or may have, since the given time.
func (e *Entry) spentSince(since time.Time, currency string) int64 {
	cancelled := e.hasOrder() && e.State == orderqueue.StateCancelled
	if press := e.pressOfOrder(); press != nil {
		spent := e.orderedSince(since, currency)
		// The order that the page named may be only one part of what the press bought.
		if checked := press.total(); checked.Currency == currency && !e.OrderedAt.Before(since) {
			if cancelled {
				checked.Minor -= e.payable().Minor
			}
			spent = max(spent, checked.Minor)
		}
		return spent
	}
	if cancelled {
		return e.orderedSince(since, currency)
	}
	// A person may have named another order than the one that the press placed.
	return max(e.orderedSince(since, currency), e.pressedSince(since, currency))
}

func (e *Entry) pressedSince(since time.Time, currency string) (minor int64) {
	for _, m := range e.presses() {
		closed := m.ClosedAt
		if closed.IsZero() && e.hasOrder() {
			closed = e.OrderedAt // nothing else would ever end another machine's press
		}
		// A page that was open past midnight may have placed its order on either day.
		mayBeToday := closed.IsZero() || !closed.Before(since)
		if m.state() != markerRefused && !m.Cleared && mayBeToday && m.total().Currency == currency {
			minor += m.total().Minor
		}
	}
	return minor
}

func (e *Entry) orderedSince(since time.Time, currency string) int64 {
	if !e.hasOrder() || e.payable().Currency != currency || e.OrderedAt.Before(since) {
		return 0
	}
	orders := len(e.Duplicates)
	if e.State != orderqueue.StateCancelled {
		orders++
	}
	return int64(orders) * e.payable().Minor
}

// dayIsFull also counts as reached a limit that has stopped an order today and
// would stop it again. Otherwise the last small sum of the day would send every
// queued task to a person.
func (l *limits) dayIsFull() error {
	wanted := orderqueue.Money{Minor: 1, Currency: l.day.Currency}
	header := l.journal.header()
	refused := amount.Either(header.RefusedTotal, nilIfZero(header.RefusedYen))
	if refused.Currency == l.day.Currency && dayStart(header.RefusedAt.In(l.zone)).Equal(dayStart(l.now().In(l.zone))) {
		wanted = refused
	}
	if l.guardDay(wanted) == nil {
		return nil
	}
	return fmt.Errorf("%w reached: %s of %s is ordered or in doubt today",
		errDailyLimit, showWithoutYen(l.spentToday()), amount.Show(l.day))
}
