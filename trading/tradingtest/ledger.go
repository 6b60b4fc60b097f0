package tradingtest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// Sale is an order that the shop took, whether or not it is listed yet.
type Sale struct {
	Number   string
	PlacedAt time.Time
	Lines    []trading.Line
	// TotalYen is Total if that is in yen, and otherwise 0.
	TotalYen int64
	State    orderqueue.State
	// PayDeadline is zero for an order that was paid at once.
	PayDeadline time.Time
	// Intent is what the purchase was opened for, with its checkout values. It is
	// zero for an order by hand.
	Intent trading.Intent

	Total     orderqueue.Money
	Note      string
	Shipments []orderqueue.Shipment
	// Hidden leaves the order out of the history, and makes its page "not found".
	Hidden bool
}

// row is a sale or a draft.
type row struct {
	Sale
	// draftedAt is zero unless it began as a draft, whose date it then keeps.
	draftedAt time.Time
}

// Write is a request that reached the shop and could change something.
type Write struct {
	// Op is OpAdd, OpRemove, OpSubmit or OpPay.
	Op Op
	At time.Time
	// Intent is that of the purchase. It is zero for OpRemove.
	Intent trading.Intent
}

// Ledger returns every order that the shop took, oldest first. A draft is not one.
func (s *Shop) Ledger() []Sale {
	s.mu.Lock()
	defer s.mu.Unlock()
	var sales []Sale
	for _, r := range s.taken {
		sale := r.Sale
		sale.Lines, sale.Shipments = cloneLines(sale.Lines), slices.Clone(sale.Shipments)
		sales = append(sales, sale)
	}
	return sales
}

// Writes returns every write that reached the shop, refused ones too, oldest first.
func (s *Shop) Writes() []Write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// Presses counts the presses of the order button, by a worker or by a person
// to whom it was handed over.
func (s *Shop) Presses() int { return s.count(OpSubmit) }

// Payments counts the payments that a worker sent.
func (s *Shop) Payments() int { return s.count(OpPay) }

func (s *Shop) count(op Op) int {
	return len(slices.DeleteFunc(s.Writes(), func(w Write) bool { return w.Op != op }))
}

// OrderByHand places an order as the account's owner would, and returns its
// number. Only ItemURL is required.
func (s *Shop) OrderByHand(line trading.Line) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.newRow(s.completeAll([]trading.Line{line}))
	s.sell(r, orderqueue.StatePaid)
	return r.Number
}

// LeaveDraft makes a draft, as an earlier visit to the checkout would have, and
// returns its number. The next press turns it into an order: see [Quirks.Drafts].
func (s *Shop) LeaveDraft(lines ...trading.Line) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.makeDraft(s.completeAll(lines))
	return s.draft.Number
}

// SetState pays for, ships, delivers or cancels an order. It panics if the shop
// has no such order.
func (s *Shop) SetState(number string, state orderqueue.State) {
	s.EditSale(number, func(sale *Sale) { sale.State = state })
}

// SetTotal changes an order's amount, in yen whatever the shop's currency: for another,
// use [Shop.EditSale]. It panics if the shop has no such order.
func (s *Shop) SetTotal(number string, yen int64) {
	s.EditSale(number, func(sale *Sale) { sale.Total = orderqueue.Yen(yen) })
}

// EditSale changes an order after the fact: its Lines, Total, State, PlacedAt,
// Note or Shipments, or whether it is Hidden. It panics if the shop has no such order.
func (s *Shop) EditSale(number string, change func(*Sale)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.row(number)
	if r == nil {
		panic(fmt.Sprintf("tradingtest: the shop has no order %q", number))
	}
	change(&r.Sale)
	r.TotalYen = amount.InYen(r.Total)
}

func (s *Shop) completeAll(lines []trading.Line) (completed []trading.Line) {
	for _, line := range lines {
		completed = append(completed, s.complete(line))
	}
	return completed
}

// newRow gives the lines a number and their total.
func (s *Shop) newRow(lines []trading.Line) *row {
	r := &row{Sale: Sale{Number: s.cfg.OrderPrefix + "-" + strconv.Itoa(len(s.rows)+1)}}
	r.setLines(lines, s.total(lines))
	s.rows = append(s.rows, r)
	return r
}

func (r *row) setLines(lines []trading.Line, total orderqueue.Money) {
	r.Lines, r.Total, r.TotalYen = cloneLines(lines), total, amount.InYen(total)
}

func (s *Shop) makeDraft(lines []trading.Line) {
	s.draft = s.newRow(lines)
	s.draft.draftedAt, s.draft.State = s.cfg.Now(), orderqueue.StateCancelled
}

// sell enters a row in the ledger.
func (s *Shop) sell(r *row, state orderqueue.State) {
	r.PlacedAt, r.State = s.cfg.Now(), state
	s.taken = append(s.taken, r)
}

func (s *Shop) row(number string) *row {
	if i := slices.IndexFunc(s.rows, func(r *row) bool { return r.Number == number }); i >= 0 {
		return s.rows[i]
	}
	return nil
}

func (s *Shop) recordWrite(op Op, intent trading.Intent) {
	s.writes = append(s.writes, Write{Op: op, At: s.cfg.Now(), Intent: intent})
}
