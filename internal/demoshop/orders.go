package demoshop

import (
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Line is an item in a cart or an order.
type Line struct {
	ID        int               `json:"-"`
	Code      string            `json:"code"`
	Title     string            `json:"title"`
	VariantID string            `json:"variant_id,omitzero"`
	Options   map[string]string `json:"options,omitzero"`
	Quantity  int               `json:"quantity"`
	PriceYen  int64             `json:"price_yen"`
}

// Order is all that the shop knows of an order.
type Order struct {
	Number   string           `json:"order_number"`
	Account  string           `json:"account"`
	Lines    []Line           `json:"lines"`
	TotalYen int64            `json:"total_yen"`
	PlacedAt time.Time        `json:"placed_at"`
	State    orderqueue.State `json:"state"`
	// Payments counts the times that it was charged, so that a second shows.
	Payments int `json:"payments"`

	paidAt    time.Time
	cancelled bool
}

// Sale is an order as the ledger has it. For an order of several lines, ItemURL
// and Quantity are those of the first.
type Sale struct {
	OrderNumber string `json:"order_number"`
	ItemURL     string `json:"item_url"`
	Quantity    int    `json:"quantity"`
	TotalYen    int64  `json:"total_yen"`
}

// Ledger returns every order that the shop took, listed yet or not, oldest first.
func (s *Shop) Ledger() []Sale { return s.ledger(s.url) }

func (s *Shop) ledger(origin string) []Sale {
	sales := []Sale{}
	for _, o := range s.Orders() {
		sales = append(sales, Sale{o.Number, origin + itemPath(o.Lines[0].Code), o.Lines[0].Quantity, o.TotalYen})
	}
	return sales
}

// Orders returns the ledger's orders in full.
func (s *Shop) Orders() []Order {
	s.mu.Lock()
	defer s.mu.Unlock()
	orders := make([]Order, len(s.orders))
	for i, o := range s.orders {
		orders[i] = s.currentOrder(o)
	}
	return orders
}

// Presses counts the order forms that the shop has acted on, whatever the result. It
// shows a repeat that the one-time token kept out of the ledger.
func (s *Shop) Presses() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.presses
}

// Cart returns the lines in an account's cart.
func (s *Shop) Cart(account string) []Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.carts[account])
}

// recordOrder records an order, and takes its lines out of the cart.
func (s *Shop) recordOrder(account string, lines []Line, totalYen int64) *Order {
	o := &Order{
		Number:  fmt.Sprintf("%s-%04d", s.numberPrefix, len(s.orders)+1),
		Account: account, Lines: lines, TotalYen: totalYen, PlacedAt: s.cfg.Now(),
	}
	if !hasItem(lines, ItemPayLater) && !hasItem(lines, ItemPayAfter) {
		s.charge(o)
	}
	s.orders = append(s.orders, o)
	for _, line := range lines {
		s.dropLine(account, line.ID)
	}
	return o
}

func (s *Shop) charge(o *Order) {
	o.Payments++
	if o.Payments == 1 {
		o.paidAt = s.cfg.Now()
	}
}

func (s *Shop) find(number string) *Order {
	if i := slices.IndexFunc(s.orders, func(o *Order) bool { return o.Number == number }); i >= 0 {
		return s.orders[i]
	}
	return nil
}

func (s *Shop) listed(o *Order) bool { return !s.cfg.Now().Before(o.PlacedAt.Add(s.cfg.ListLag)) }

// currentOrder copies an order and works out its state, which follows from the clock.
func (s *Shop) currentOrder(o *Order) Order {
	order := *o
	order.Lines = slices.Clone(o.Lines)
	switch sincePaid := s.cfg.Now().Sub(o.paidAt); {
	case o.cancelled:
		order.State = orderqueue.StateCancelled
	case o.Payments == 0:
		order.State = orderqueue.StateAwaitingPayment
	case sincePaid < s.cfg.ShipAfter:
		order.State = orderqueue.StatePaid
	case sincePaid < 2*s.cfg.ShipAfter:
		order.State = orderqueue.StateShipped
	default:
		order.State = orderqueue.StateDelivered
	}
	return order
}

// PayDeadline is when an unpaid order must be paid, and zero for any other.
func (o Order) PayDeadline() time.Time {
	if o.State != orderqueue.StateAwaitingPayment {
		return time.Time{}
	}
	return o.PlacedAt.Add(72 * time.Hour)
}

func hasItem(lines []Line, code string) bool {
	return slices.ContainsFunc(lines, func(l Line) bool { return l.Code == code })
}

func subtotal(lines []Line) (yen int64) {
	for _, l := range lines {
		yen += l.PriceYen * int64(l.Quantity)
	}
	return yen
}

// stateLabels are the shop's words for an order's states.
var stateLabels = map[orderqueue.State]string{
	orderqueue.StateAwaitingPayment: "Awaiting payment",
	orderqueue.StatePaid:            "Paid",
	orderqueue.StateShipped:         "Shipped",
	orderqueue.StateDelivered:       "Delivered",
	orderqueue.StateCancelled:       "Cancelled",
}
