package trading

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	errWrongCart  = errors.New("cart mismatch")
	errOverLimit  = errors.New("over the amount limit")
	errDailyLimit = errors.New("daily limit")
)

// guardTitle stops a URL that has come to show another item. Full-width forms,
// capitals and spacing make no difference.
func guardTitle(expected, title string) error {
	squeeze := func(text string) string {
		return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(text))), " ")
	}
	if !strings.Contains(squeeze(title), squeeze(expected)) {
		return fmt.Errorf("%w: the item's title is %q, which does not contain %q", ErrMismatch, title, expected)
	}
	return nil
}

// guardCart passes a cart that holds the wanted line and nothing else.
func guardCart(cart []Line, wanted Line) error {
	if len(cart) == 1 && cart[0].Same(wanted) {
		return nil
	}
	return fmt.Errorf("%w: the cart should hold only %s, but holds %s", errWrongCart, describe(wanted), describe(cart...))
}

func describe(lines ...Line) string {
	if len(lines) == 0 {
		return "nothing"
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = fmt.Sprintf("%d of %s", line.Quantity, line.ItemURL)
		if line.VariantID != "" {
			texts[i] += fmt.Sprintf(" in variant %q", line.VariantID)
		}
		for _, name := range slices.Sorted(maps.Keys(line.Options)) {
			texts[i] += fmt.Sprintf(" with %q: %q", name, line.Options[name])
		}
	}
	return strings.Join(texts, "; ")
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
			if !m.Void && !m.Refused && !m.Cleared && (m.ClosedAt.IsZero() || !m.ClosedAt.Before(since)) {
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

func (w *Worker) spentToday() (sum int64) {
	if w.cfg.DailyMaxTotalYen == 0 {
		return 0
	}
	today := dayStart(w.now())
	for _, entry := range w.book.where(func(e *Entry) bool { return e.spentSince(today) > 0 }) {
		sum += entry.spentSince(today)
	}
	return sum
}

// dailyLimitReached also counts as reached a limit that has stopped an order
// today and would stop it again. Otherwise the last few yen of the day would
// send every queued task to a person.
func (w *Worker) dailyLimitReached() error {
	spent, wanted := w.spentToday(), int64(1)
	if header := w.book.head(); dayStart(header.RefusedAt).Equal(dayStart(w.now())) {
		wanted = header.RefusedYen
	}
	if guardDay(wanted, spent, w.cfg.DailyMaxTotalYen) == nil {
		return nil
	}
	return fmt.Errorf("%w reached: %s of %s yen is ordered or in doubt today",
		errDailyLimit, yen.Format(spent), yen.Format(w.cfg.DailyMaxTotalYen))
}
