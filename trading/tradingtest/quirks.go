package tradingtest

import "time"

// Quirks are things that real shops do, and that make an order hard to find or
// to trust. The zero value is a shop that does none of them.
type Quirks struct {
	// Splits makes two orders of any purchase of more than one unit. The "done"
	// page names only the first.
	Splits bool
	// Drafts makes a draft when the confirmation page opens, unless there is one. The
	// history lists it as cancelled. The next press turns it into an order, which keeps
	// the draft's number and date. See also [Shop.LeaveDraft].
	Drafts bool
	// StaleDrafts orders the items that a draft had when it was made, whatever the
	// confirmation page showed.
	StaleDrafts bool
	// Resend says what happens when one press reaches the shop twice.
	Resend Resend
	// NeverLists shows the "done" page, and makes the order [Sale.Hidden].
	NeverLists bool
	// ExtraItem is the URL of an item that the shop adds to the order when the
	// confirmation page opens.
	ExtraItem string
	// NoConfirmationLines leaves the lines out of a confirmation.
	NoConfirmationLines bool
	// KeepsCart empties the cart only on the "done" page. That page counts as
	// loaded at the purchase's next Snapshot, so a crash before then leaves the lines.
	KeepsCart bool

	// Lines says where an order's lines are shown, and Items how they name an item.
	Lines LinesShown
	Items ItemsShown
	// States and Dates say how an order's state and date are shown.
	States StatesShown
	Dates  DatesShown
	// NoTotals leaves an order's total out of the history and of its page.
	NoTotals bool
	// ClockAhead is added to each date that the history shows. It may be negative.
	ClockAhead time.Duration
	// OldestFirst lists the oldest order first. That breaks the contract of
	// [trading.Shop.Orders], as a wrong site profile would.
	OldestFirst bool
}

// Resend is what comes of a press that the network or the browser sends again.
// [Shop.Presses] still counts one.
type Resend int

// The outcomes of a resent press.
const (
	NoResend Resend = iota
	// ResendOrders makes a second order. The "done" page names that one.
	ResendOrders
	// ResendIsRefused makes one order, and answers with the refusal of the copy.
	ResendIsRefused
)

// LinesShown is where a shop shows an order's lines.
type LinesShown int

// The places for an order's lines.
const (
	LinesInList LinesShown = iota
	LinesOnOrderPage
	LinesNowhere
)

// ItemsShown is how an order's line names its item.
type ItemsShown int

// The ways to name an item. All of them show its title too.
const (
	ItemsByURL ItemsShown = iota
	ItemsBySKU
	ItemsByTitle
	// ItemsByOtherLink gives a link that is not the item's page.
	ItemsByOtherLink
	// ItemsByTitleAsLink has the title where the link should be.
	ItemsByTitleAsLink
)

// StatesShown is how a shop shows an order's state.
type StatesShown int

// The ways to show a state.
const (
	StatesKnown StatesShown = iota
	StatesNone
	// StatesUnknown shows words that the reader does not know. Every order, even a
	// cancelled one, is then "ordered" with [trading.Order.StateUnsure].
	StatesUnknown
)

// DatesShown is how exactly a shop dates an order.
type DatesShown int

// The ways to date an order.
const (
	DatesWithTime DatesShown = iota
	// DatesOnly shows the day, in the time zone of [ShopConfig.Now].
	DatesOnly
	DatesNone
)

// EditQuirks changes the shop's quirks, also in the middle of a purchase.
func (s *Shop) EditQuirks(change func(*Quirks)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.quirks)
}
